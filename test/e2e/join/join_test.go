//go:build e2e

// Package join_test breaks real kubelets under the real controller, and fixes them.
package join_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/test/testbed"
)

// nodes is how many each pool needs. Two failures open a breaker.
const nodes = 2

type stage struct {
	*testbed.Cluster
	cloud      *cloud
	controller *testbed.Process
	metrics    string
}

func start(t *testing.T) *stage {
	t.Helper()
	testbed.RequireKubelets(t)
	s := &stage{Cluster: testbed.Start(t)}
	s.InstallCRDs(t)
	s.cloud = startCloud(t, s.Network(t))
	port := testbed.FreePort(t)
	s.metrics = fmt.Sprintf("http://127.0.0.1:%d/metrics", port)
	s.controller = s.Joinery(t, "run", "--provider=fake", "--fake-cloud="+s.cloud.url, "--join-grace=12s", "--log-format=text",
		"--bind-address=127.0.0.1", fmt.Sprint("--metrics-port=", port), "--health-probe-port=0").Start(t)
	return s
}

// demand makes a tainted pool, and a Deployment of the same name that needs a node of it for each pod.
func (s *stage) demand(t *testing.T, pool string) {
	t.Helper()
	s.Apply(t, fmt.Sprintf(`
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  template:
    spec:
      nodeClassRef: {group: fake.joinery.sh, kind: FakeNodeClass, name: default}
      requirements: []
      taints: [{key: dedicated, value: %[1]s, effect: NoSchedule}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: default}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      tolerations: [{key: dedicated, value: %[1]s}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %[1]s}}}
      containers: [{name: app, image: %[3]s, command: [sleep, "86400"]}]
`, pool, nodes, testbed.BusyboxImage))
}

// expectCause waits until a claim of the pool names the cause and its fix, and then for the pool to.
func (s *stage) expectCause(t *testing.T, pool string, id cause.ID) {
	t.Helper()
	s.controller.Eventually(t, "a claim of "+pool+" names "+string(id), func() error {
		var claims v1.NodeClaimList
		if err := s.Client.List(t.Context(), &claims, client.MatchingLabels{v1.LabelNodePool: pool}); err != nil {
			return err
		}
		for _, claim := range claims.Items {
			c := claim.Status.Conditions.Get(v1.ConditionDiagnosed)
			if c != nil && c.Reason != id.Reason() {
				t.Fatalf("%s has the wrong cause: %s", claim.Name, c.Message)
			}
			if c != nil && strings.Contains(c.Message, "Fix: ") {
				return nil
			}
		}
		return fmt.Errorf("none of %d claims is diagnosed", len(claims.Items))
	})
	s.expectOutput(t, string(id), "describe", "nodepool", pool)
	s.expectOutput(t, string(id), "describe", "pods", "-l", "app="+pool)
}

func (s *stage) expectOutput(t *testing.T, want string, kubectl ...string) {
	t.Helper()
	s.controller.Eventually(t, "kubectl "+strings.Join(kubectl, " ")+" says "+want, func() error {
		if out := s.Kubectl(t, kubectl...); !strings.Contains(out, want) {
			return fmt.Errorf("it says:\n%s", out)
		}
		return nil
	})
}

func (s *stage) expectOneProbe(t *testing.T, pool string) {
	t.Helper()
	s.expectOutput(t, "RegistrationFailed", "describe", "nodepool", pool)
	s.controller.Eventually(t, pool+" pays for one node", func() error {
		if running, _ := s.cloud.count(pool); running != 1 {
			return fmt.Errorf("%d machines run", running)
		}
		return nil
	})
}

func (s *stage) expectRecovery(t *testing.T, pool string) {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: pool}}
	s.WaitFor(t, deployment, "its pods run", func() bool { return deployment.Status.ReadyReplicas == nodes })
	stored := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: pool}}
	s.WaitFor(t, stored, "it is healthy again", func() bool {
		return stored.Status.Conditions.IsTrue(v1.ConditionNodeRegistrationHealthy) && !stored.Status.Conditions.IsTrue(v1.ConditionDiagnosed)
	})
}

func (s *stage) scrape(t *testing.T) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.metrics, nil)
	testbed.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	return string(body)
}

func TestSmokeSwapIsNamedRecordedAndRecoveredFrom(t *testing.T) {
	s := start(t)
	s.cloud.afflict("swap", testbed.Swap)
	s.demand(t, "swap")
	s.expectCause(t, "swap", cause.SwapEnabled)
	s.expectOneProbe(t, "swap")
	metrics := s.scrape(t)
	for _, want := range []string{
		`joinery_join_failures_total{cause="swap-enabled",nodepool="swap"} 2`,
		`joinery_breakers_open{nodepool="swap"} 1`,
		`karpenter_nodeclaims_created_total{min_values_relaxed="false",nodepool="swap",reason="provisioned"} 2`,
		`operator_status_condition_count{group="karpenter.sh",kind="NodePool",name="swap",namespace="",reason="Ready",status="True",type="Ready"} 1`,
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}

	s.cloud.fix(t, "swap")
	s.expectRecovery(t, "swap")

	// The claim that was deleted can still be asked about.
	for _, m := range s.cloud.History() {
		if m.GoneAt.IsZero() {
			continue
		}
		if out := s.Joinery(t, "why", "node/"+m.ClaimName).Run(t); !strings.Contains(out.Stdout, string(cause.SwapEnabled)) {
			t.Errorf("why says: %+v", out)
		}
	}
	if out := s.Joinery(t, "doctor").Run(t); out.Status != 0 || !strings.Contains(out.Stdout, "("+string(cause.SwapEnabled)+")") {
		t.Errorf("doctor should find no fault now, and recall the earlier one: %+v", out)
	}
}

// Each pool has a fault of its own, all at once, so none may take another's cause or hold another up.
func TestFaultsBeforeRegistration(t *testing.T) {
	s := start(t)
	faults := []struct {
		pool  string
		fault testbed.Fault
		cause cause.ID
	}{
		{"flag", testbed.BadKubeletFlag, cause.KubeletConfigInvalid},
		{"credentials", testbed.RejectedCredentials, cause.BootstrapTokenInvalid},
		{"authority", testbed.WrongCA, cause.CAMismatch},
		{"firewall", testbed.BlockedAPIServer, cause.APIServerUnreachable},
	}
	for _, f := range faults {
		s.cloud.afflict(f.pool, f.fault)
		s.demand(t, f.pool)
	}
	for _, f := range faults {
		s.expectCause(t, f.pool, f.cause)
		s.expectOneProbe(t, f.pool)
	}
	for _, f := range faults {
		s.cloud.fix(t, f.pool)
	}
	for _, f := range faults {
		s.expectRecovery(t, f.pool)
	}
}

func TestACNIThatDoesNotLandIsFoundBeforeTheLaunch(t *testing.T) {
	s := start(t)
	s.Apply(t, testbed.CNIDaemonSet(testbed.TolerateNotReady))
	s.cloud.afflict("network", testbed.NoCNI)
	s.demand(t, "network")
	s.expectCause(t, "network", cause.CNINotScheduled)
	if _, booted := s.cloud.count("network"); booted != 1 {
		t.Errorf("%d machines were booted, want one probe", booted)
	}
	s.Apply(t, testbed.CNIDaemonSet(testbed.TolerateEverything))
	s.expectRecovery(t, "network")
}
