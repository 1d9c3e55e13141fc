//go:build e2e

// Package scale_test runs the real binary on a real control plane, with the fake cloud.
package scale_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/joinery-sh/joinery/internal/report"
	"github.com/joinery-sh/joinery/test/fakecloud"
	"github.com/joinery-sh/joinery/test/testbed"
)

// allowance is how much more expensive than its plan a fleet may be, once kube-scheduler has had the last word.
const allowance = 1.08

// stage is a control plane with Joinery's CRDs and a cloud.
type stage struct {
	*testbed.Cluster
	cloud *fakecloud.Cloud
}

func newStage(t *testing.T) *stage {
	c := testbed.Start(t)
	c.InstallCRDs(t)
	return &stage{c, fakecloud.Start(t, c)}
}

func (s *stage) run(t *testing.T) *testbed.Process {
	controller := s.Joinery(t, s.cloud.RunArgs()...).Start(t)
	controller.WaitForLog(t, "starting")
	return controller
}

// plan returns the report of `joinery plan`, whatever its exit status.
func (s *stage) plan(t *testing.T, args ...string) *report.Plan {
	t.Helper()
	result := s.Joinery(t, append([]string{"plan", "-o", "json"}, args...)...).Run(t)
	var p report.Plan
	if err := json.Unmarshal([]byte(result.Stdout), &p); err != nil {
		t.Fatalf("plan %v: %v: %s", args, err, result.Stderr)
	}
	return &p
}

func plannedPods(p *report.Plan) (n int) {
	for _, launch := range p.Launch {
		for _, pods := range launch.Pods {
			n += pods.Count
		}
	}
	return n
}

// running fails until every pod runs, and the Deployments have that many.
func (s *stage) running(t *testing.T, want int) error {
	var pods corev1.PodList
	if err := s.Client.List(t.Context(), &pods, client.MatchingFields{"status.phase": "Pending"}, client.Limit(1)); err != nil {
		return err
	}
	if len(pods.Items) > 0 {
		return fmt.Errorf("pod %s is pending", pods.Items[0].Name)
	}
	var deployments appsv1.DeploymentList
	if err := s.Client.List(t.Context(), &deployments); err != nil {
		return err
	}
	ready := 0
	for _, d := range deployments.Items {
		ready += int(d.Status.ReadyReplicas)
	}
	if ready != want {
		return fmt.Errorf("%d of %d pods are ready", ready, want)
	}
	return nil
}

func (s *stage) scaleToZero(t *testing.T, controller *testbed.Process) {
	var deployments appsv1.DeploymentList
	testbed.Must(t, s.Client.List(t.Context(), &deployments))
	for _, d := range deployments.Items {
		testbed.Must(t, s.Client.Patch(t.Context(), &d, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`))))
	}
	controller.Eventually(t, "no node, claim or instance is left", func() error { return s.cloud.Empty(t) })
}

// settled fails until every planned pod runs, on a fleet that costs about what was planned.
func (s *stage) settled(t *testing.T, planned *report.Plan) error {
	if err := s.running(t, plannedPods(planned)); err != nil {
		return err
	}
	machines, cost := s.cloud.Machines(), 0.0
	for _, m := range machines {
		cost += m.Price
	}
	outcome := fmt.Sprintf("%d pods run on %d nodes at $%.3f an hour: %.3f times the plan of %d nodes",
		plannedPods(planned), len(machines), cost, cost/planned.HourlyCost, len(planned.Launch))
	if cost > allowance*planned.HourlyCost {
		return errors.New(outcome)
	}
	t.Log(outcome)
	return nil
}

func TestSmokePlanRunAndScaleToZero(t *testing.T) {
	const pool, web = "testdata/pool.yaml", "testdata/web.yaml"
	s := newStage(t)
	why := func(subject string, status int, want string) {
		t.Helper()
		testbed.Eventually(t, "why "+subject, func() error {
			if got := s.Joinery(t, "why", subject).Run(t); got.Status != status || !strings.Contains(got.Stdout, want) {
				return fmt.Errorf("want status %d and %q, got %+v", status, want, got)
			}
			return nil
		})
	}

	// With no controller, the live cluster and its files give one plan.
	s.ApplyFiles(t, pool, web)
	fromFiles := s.plan(t, "-f", pool, "-f", web)
	testbed.Eventually(t, "the live plan matches", func() error {
		if live := s.plan(t); plannedPods(live) != 6 || live.HourlyCost != fromFiles.HourlyCost {
			return fmt.Errorf("%d pods at $%v, not 6 at $%v", plannedPods(live), live.HourlyCost, fromFiles.HourlyCost)
		}
		return nil
	})

	controller := s.run(t)
	controller.Eventually(t, "the fleet has settled", func() error { return s.settled(t, fromFiles) })
	why("deployment/web", 0, "bound to node/")
	if p := s.plan(t, "--live", "-f", web); len(p.Launch)+len(p.Existing) > 0 {
		t.Errorf("applying the same file again is planned as %+v", p)
	}

	s.Kubectl(t, "run", "huge", "--image=pause", `--overrides={"spec": {"nodeSelector": {"node.kubernetes.io/instance-type": "m6i.larg"}}}`)
	why("pod/huge", 1, "m6i.large")
	s.scaleToZero(t, controller)
}

// TestSmokePlansHoldForAnIndependentChecker has the shared folder's checker verify and price a plan for each of its workloads.
func TestSmokePlansHoldForAnIndependentChecker(t *testing.T) {
	shared := os.Getenv("SHARED")
	if shared == "" {
		t.Skip("SHARED is not set")
	}
	python := filepath.Join(filepath.Dir(testbed.Tool(t, "moto_server")), "python3") // moto's, which has the YAML library
	check := testbed.Command{Path: python, Args: []string{filepath.Join(shared, "tools/check-plans"), testbed.Joinery(t)}}
	result := check.Run(t)
	if t.Log("\n", result.Stdout, result.Stderr); result.Status != 0 {
		t.Error("not every plan holds")
	}
}
