package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An assistant is a real client of `joinery mcp`, which runs in an empty folder that is also its home.
type assistant struct {
	*mcp.ClientSession
	home string
}

type arguments map[string]any

func newAssistant(t *testing.T, flags ...string) assistant {
	t.Helper()
	a := assistant{home: t.TempDir()}
	var err error
	transport := &mcp.CommandTransport{Command: a.joinery(append([]string{"mcp"}, flags...)...)}
	a.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil {
			t.Errorf("the server did not end in order: %v", err)
		}
		if written, _ := os.ReadDir(a.home); len(written) > 0 {
			t.Errorf("the server wrote %s", written[0].Name())
		}
	})
	return a
}

func (a assistant) joinery(args ...string) *exec.Cmd {
	cmd := exec.Command("joinery", args...)
	cmd.Dir, cmd.Env = a.home, []string{"HOME=" + a.home, "AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (a assistant) call(t *testing.T, tool string, args arguments) (text string, failed bool) {
	t.Helper()
	result, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

// A new input must be as harmless as these: none changes anything, writes a file or chooses the cluster.
func TestMCPOffersOnlyReading(t *testing.T) {
	t.Parallel()
	got := map[string]string{}
	for tool, err := range newAssistant(t).Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		if !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s is not marked as read-only", tool.Name)
		}
		var schema struct {
			Properties map[string]struct{ Type string } // one type each
		}
		if data, err := json.Marshal(tool.InputSchema); err != nil || json.Unmarshal(data, &schema) != nil {
			t.Fatalf("%s has the schema %v", tool.Name, tool.InputSchema)
		}
		got[tool.Name] = strings.Join(slices.Sorted(maps.Keys(schema.Properties)), " ")
	}
	want := map[string]string{
		"doctor": "files live namespace nodeClaims provider text verbose",
		"why":    "catalog defaultPool files live namespace subject text",
		"plan":   "catalog defaultPool files live namespace text wide",
		"causes": "name",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const (
	mcpSwapLog = `E0102 15:04:05.000000 1 run.go:72] "command failed" err="running with swap on is not supported" token=hunter2hunter2` + "\n"
	mcpWebPod  = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}"
)

func TestMCPAnswersAsTheCommands(t *testing.T) {
	t.Parallel()
	a := newAssistant(t)
	pod := filepath.Join(t.TempDir(), "a, b.yaml")
	if err := os.WriteFile(pod, []byte(mcpWebPod), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		command []string
		args    arguments
		want    string
		status  int
	}{
		{[]string{"doctor", "-"}, arguments{"text": mcpSwapLog}, "[swap-enabled]", 1},
		{[]string{"plan", "-f", pod, "--default-pool"}, arguments{"files": []string{pod}, "defaultPool": true}, "Launch 1 node for 1 pod", 0},
		{[]string{"why", "pod/web", "-f", "-", "-n", "shop"}, arguments{"subject": "pod/web", "text": mcpWebPod, "namespace": "shop"}, "NodePool", 1},
		{[]string{"causes", "pdb-blocks"}, arguments{"name": "pdb-blocks"}, "kubectl get pdb", 0},
	} {
		command := a.joinery(tc.command...)
		pasted, _ := tc.args["text"].(string)
		command.Stdin = strings.NewReader(pasted)
		printed, _ := command.Output() // its status is checked below
		got, failed := a.call(t, tc.command[0], tc.args)
		if failed || !strings.HasPrefix(got, string(bytes.TrimRight(printed, "\n"))) || !strings.Contains(got, tc.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: want %q and no secret. The tool says:\n%s\nThe command says:\n%s", tc.command[0], tc.want, got, printed)
		}
		if command.ProcessState.ExitCode() != tc.status || !strings.Contains(got, fmt.Sprint("Exit status ", tc.status)) {
			t.Errorf("%s: want status %d. The command has %v, and the tool says:\n%s", tc.command[0], tc.status, command.ProcessState, got)
		}
	}
}

func TestMCPRefusesBadInput(t *testing.T) {
	t.Parallel()
	a := newAssistant(t)
	for _, tc := range []struct {
		tool string
		args arguments
		want string
	}{
		{"doctor", arguments{"text": " \n"}, "there is nothing to read"},
		{"doctor", arguments{"text": mcpSwapLog, "fix": true}, `additional properties ["fix"]`},
		{"doctor", arguments{"files": []string{"--fix"}}, "--fix: "},
		{"doctor", arguments{"files": []string{os.DevNull}}, "is not a file or a folder"},
		{"doctor", arguments{"files": "password=hunter2hunter2"}, "password=REDACTED"},
		{"doctor", arguments{"files": strings.Repeat("long ", 100_000)}, "bytes are left out here"},
		{"doctor", arguments{"text": mcpSwapLog, "nodeClaims": []string{"a"}}, "set live too"},
		{"why", arguments{"text": mcpWebPod}, `missing properties: ["subject"]`},
		{"why", arguments{"text": mcpWebPod, "subject": "--help"}, "there is no pod --help"},
		{"plan", arguments{"live": true}, "there is no cluster"},
		{"causes", arguments{"name": "pdb-block"}, "did you mean pdb-blocks?"},
	} {
		if got, failed := a.call(t, tc.tool, tc.args); !failed || !strings.Contains(got, tc.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: want an error with %q, got %.500s", tc.tool, tc.want, got)
		}
	}
}

func TestMCPSaysWhenItCuts(t *testing.T) {
	t.Parallel()
	var pods strings.Builder
	for i := range 40 {
		name := fmt.Sprint(strings.Repeat("long-", 40), i)
		fmt.Fprintf(&pods, "---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {unknown-%[1]s: 1, containers: [{name: a, image: a}]}}\n", name)
	}
	got, _ := newAssistant(t).call(t, "plan", arguments{"text": pods.String()})
	if len(got) > 50_000 || !strings.Contains(got, "bytes are left out here") || !strings.Contains(got, "This answer was cut") {
		t.Errorf("got %d bytes:\n%s", len(got), got)
	}
}

// mcpCluster serves an API server, and returns the flags that choose it. It is not the kubeconfig's current context.
func mcpCluster(t *testing.T, handler http.HandlerFunc) []string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf("{kind: Config, apiVersion: v1, clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: mine, context: {cluster: c}}]}", server.URL)
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{"--kubeconfig", path, "--context", "mine"}
}

func TestMCPOnlyReadsTheCluster(t *testing.T) {
	t.Parallel()
	a := newAssistant(t, mcpCluster(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		kind, items := "List", ""
		switch r.URL.Path {
		case "/apis":
			kind = "APIGroupList"
		case "/api/v1/nodes":
			kind, items = "NodeList", `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker-7"}, "status": {"conditions": [{"type": "Ready", "status": "False",
				"lastTransitionTime": "2020-01-01T00:00:00Z", "message": "cni plugin not initialized"}]}}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": %q, "items": [%s]}`, kind, items)
	})...)
	if got, failed := a.call(t, "doctor", arguments{"live": true}); failed || !strings.Contains(got, "worker-7") {
		t.Errorf("doctor: %s", got)
	}
	if got, failed := a.call(t, "why", arguments{"live": true, "subject": "node/worker-7"}); failed || !strings.Contains(got, "worker-7") {
		t.Errorf("why: %s", got)
	}
}

func TestMCPEndsACancelledCall(t *testing.T) {
	t.Parallel()
	call, cancel := context.WithCancel(t.Context())
	gone, noteGone := context.WithCancel(t.Context())
	defer noteGone()
	a := newAssistant(t, mcpCluster(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		noteGone()
	})...)
	if _, err := a.CallTool(call, &mcp.CallToolParams{Name: "plan", Arguments: arguments{"live": true}}); call.Err() == nil {
		t.Fatalf("the call ended before it reached the cluster: %v", err)
	}
	<-gone.Done()
	if got, failed := a.call(t, "causes", nil); failed || !strings.Contains(got, "pdb-blocks") {
		t.Errorf("the next call: %s", got)
	}
}
