package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/redact"
)

func testdata(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func documents(t *testing.T, text string) []any {
	t.Helper()
	var all []any
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		all = append(all, document)
	}
}

func TestPlantedSecretsAreHiddenInEveryForm(t *testing.T) {
	text := testdata(t, "planted.txt")
	indented, _ := json.MarshalIndent(documents(t, text), "", "    ")
	compact, _ := json.Marshal(documents(t, text))
	quoted, _ := json.Marshal(map[string]string{"userData": text})
	forms := map[string]string{
		"YAML": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "coloured": strings.ReplaceAll(text, ": ", "\x1b[0m: \x1b[32m"),
		"JSON": string(indented), "compact JSON": string(compact), "JSON string": string(quoted),
	}
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			got := redact.Text(form)
			for word := range strings.FieldsFuncSeq(got, func(r rune) bool { return r == '\n' || r == ',' }) {
				if strings.Contains(word, "planted") {
					t.Errorf("not hidden: %.200s", word)
				}
			}
			for _, kept := range []string{"controlplane", "/var/etc/app.conf", "robot", "grpc_tunnel", "pl4nt1.xxxxxxxxxxxxxxxx"} {
				if !strings.Contains(got, kept) {
					t.Errorf("%q is lost", kept)
				}
			}
			if before, after := strings.Count(form, "\n"), strings.Count(got, "\n"); before != after {
				t.Errorf("%d lines became %d", before, after)
			}
			documents(t, got)
		})
	}
}

func TestSecretsOfEveryKindAreHidden(t *testing.T) {
	for _, text := range strings.Split(testdata(t, "hidden.txt"), "\n\n")[1:] {
		quoted, _ := json.Marshal(text)
		for _, form := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), "  " + strings.ReplaceAll(text, "\n", "\n  "), string(quoted)} {
			got := redact.Text(form)
			if strings.Contains(got, "Zq") || strings.Count(got, "keep") != strings.Count(form, "keep") {
				t.Errorf("a secret is left, or something is lost:\n%s", got)
				break
			}
		}
	}
}

func TestWhatDiagnosisNeedsIsKept(t *testing.T) {
	for line := range strings.Lines(testdata(t, "kept.txt")) {
		if got := redact.Text(line); got != line {
			t.Errorf("got  %swant %s", got, line)
		}
	}
}

func TestTheManualIsKept(t *testing.T) {
	for _, entry := range cause.All() {
		for _, text := range []string{entry.Title, entry.About, entry.Fix} {
			if got := redact.Text(text); got != text {
				t.Errorf("Text(%q) = %q", text, got)
			}
		}
	}
}

func TestTextThatIsTooDenseIsHiddenWhole(t *testing.T) {
	if got := redact.Text("a\n[" + strings.Repeat("1,", redact.MaxValues)); got != redact.Mask+"\n" {
		t.Errorf("got %.40q", got)
	}
}

func TestJSONKeepsItsLayout(t *testing.T) {
	got := redact.JSON([]byte("{\"token\": 12345,\n \"a\u202e\": [\"DB_PASS=x\\n\\u001b\u009b\"]}"))
	if want := "{\"token\": 12345,\n \"a \": [\"DB_PASS=REDACTED\\n  \"]}"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLines(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	// Split so that secret scanners pass over this file.
	jwt := "eyJ" + "hbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2lnbmF0dXJl"
	for line, want := range map[string]string{
		"kubeadm join 10.0.0.1:6443 --token abcdef.0123456789abcdef --v 2":           "kubeadm join 10.0.0.1:6443 --token abcdef.xxxxxxxxxxxxxxxx --v 2",
		"tried abcdef.0123456789abcdef.":                                             "tried abcdef.xxxxxxxxxxxxxxxx.",
		"az login --password hunter2 --tenant t":                                     "az login --password REDACTED --tenant t",
		"export AWS_SECRET_ACCESS_KEY='a b'":                                         "export AWS_SECRET_ACCESS_KEY='REDACTED'",
		"- content: a file of its own":                                               "- content: REDACTED",
		"aws_secret_access_key = abc":                                                "aws_secret_access_key = REDACTED",
		"key AKIA" + "IOSFODNN7EXAMPLE and wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY": "key REDACTED and REDACTED",
		`curl -H "Authorization: Basic dXNlcjpwYXNz1" https://x`:                     `curl -H "Authorization: Basic REDACTED" https://x`,
		"got " + jwt + " back":                                                       "got REDACTED back",
		"secret is abc8Q" + "~0123456789abcdefghijklmnopqrstuvwx":                    "secret is REDACTED",
		`msg="config {\"password\":\"a\"}`:                                           `msg="config {\"password\":\"REDACTED\"}`,
		"UserData=" + encode("#!/bin/sh\nexport API_TOKEN=abc\necho hello\n"):        "UserData=" + encode("#!/bin/sh\nexport API_TOKEN=REDACTED\necho hello\n"),
		"k " + encode("-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n"):                   "k REDACTED",
		"-----BEGIN PRIVATE KEY----- MIIEvQIBADANBgkqhkiG9w0B -----END":              "-----BEGIN PRIVATE KEY-----REDACTED-----END",
	} {
		if got := redact.Text(line); got != want {
			t.Errorf("Text(%q)\n got %q\nwant %q", line, got, want)
		}
	}
}

func TestEvidenceIsKept(t *testing.T) {
	for _, text := range []string{
		"failed to get token: Unauthorized",
		"failed to refresh cached credentials: operation error STS: AssumeRoleWithWebIdentity",
		"automountServiceAccountToken: true",
		`token: ""`,
		"token: ${BOOTSTRAP_TOKEN}",
		"- key: node.kubernetes.io/not-ready",
		"- key: CriticalAddonsOnly",
		"topologyKey: topology.kubernetes.io/zone",
		"AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/eks.amazonaws.com/serviceaccount/token",
		"requiredDuringSchedulingIgnoredDuringExecution:",
		"arn:aws:iam::111122223333:role/AmazonEKSTFWorkerNodeIAMRoleForProdEUWest1Cluster",
		"https://0123456789ABCDEF0123456789ABCDEF.gr7.us-east-1.eks.amazonaws.com",
		"/providers/Microsoft.Compute/virtualMachineScaleSets/aks1/virtualMachines/0",
		"image: registry.example:5000/app@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
		"name: web-7d9f8b.17a2b3c4d5e6f7a8",
		"data:\n  mapRoles: |\n    - rolearn: arn:aws:iam::1:role/node\nkind: ConfigMap",
		"kind: Secret\ndata:\n  expiration: MjAyNA==",
		"env:\n  ENABLE_PREFIX_DELEGATION: \"true\"",
	} {
		if got := redact.Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestRandomKeysAreHiddenWithoutAName(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{30, 32, 64, 600} {
		missed := 0
		for range 1000 {
			key := make([]byte, size)
			_, _ = random.Read(key)
			if redact.Text(base64.StdEncoding.EncodeToString(key)) != redact.Mask {
				missed++
			}
		}
		if missed > 5 {
			t.Errorf("%d of 1000 keys of %d bytes are not hidden", missed, size)
		}
	}
}

func TestRandomTokensAreHiddenWithoutAName(t *testing.T) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(1, 2))
	for size, mostMissed := range map[int]int{20: 80, 32: 30, 48: 5} {
		missed := 0
		for range 1000 {
			token := make([]byte, size)
			for i := range token {
				token[i] = alphabet[random.IntN(len(alphabet))]
			}
			if strings.Contains(redact.Text("got vendor_"+string(token)), string(token)) {
				missed++
			}
		}
		if missed > mostMissed {
			t.Errorf("%d of 1000 tokens of %d characters are not hidden", missed, size)
		}
	}
}

func FuzzText(f *testing.F) {
	for text := range strings.SplitSeq(testdata(f, "hidden.txt"), "\n\n") {
		for lines := range slices.Chunk(strings.SplitAfter(text, "\n"), 6) {
			f.Add(strings.Join(lines, ""))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := redact.Text(text)
		if strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("Text(%q) = %q, with other lines", text, got)
		}
		if again := redact.Text(got); again != got {
			t.Errorf("Text(%q) = %q, and then %q", text, got, again)
		}
	})
}

func BenchmarkMessage(b *testing.B) {
	for b.Loop() {
		redact.Text("launched m6i.large in us-east-1a for 3 pods: i-0123456789abcdef0")
	}
}

func BenchmarkText(b *testing.B) {
	log := strings.Repeat(`I0301 10:00:00.000000 1234 reconciler_common.go:251] "attached volume \"kube-api-access-x7k2p\"" pod="shop/web-5d78c9869d-7xk2p"`+"\n"+
		`{"level":"INFO","time":"2025-03-01T10:00:00.000Z","message":"launched nodeclaim","NodeClaim":{"name":"default-x7k2p"}}`+"\n", 2000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		redact.Text(log)
	}
}
