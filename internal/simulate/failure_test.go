package simulate_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

const fleet = 20 // nodes, each with three of web's pods

func poolOfM4(name string, weight int32) *v1.NodePool {
	pool := simtest.Pool(name, simtest.In(corev1.LabelInstanceTypeStable, "m4"))
	pool.Spec.Weight = &weight
	return pool
}

func diagnosed(w *simulate.World, id cause.ID) bool {
	return slices.ContainsFunc(w.Claims(), func(c *v1.NodeClaim) bool {
		condition := c.Status.Conditions.Get(v1.ConditionDiagnosed)
		return condition != nil && condition.Reason == id.Reason()
	})
}

// docs/reliability.md quotes what this test logs.
func TestABrokenPoolIsNamedRoutedAroundAndNotPaidFor(t *testing.T) {
	for _, id := range []cause.ID{
		cause.NodeRoleNotMapped, cause.BootstrapTokenInvalid, cause.CAMismatch, cause.APIServerUnreachable, cause.APIServerDNS,
		cause.KubeletConfigInvalid, cause.SwapEnabled, cause.CNINotInstalled, cause.CNIConfigMismatch,
	} {
		t.Run(string(id), func(t *testing.T) {
			w := simtest.Start(t, simulate.Config{}, poolOfM4("broken", 50), poolOfM4("healthy", 10), simtest.Deployment("web", 3*fleet, 1200, 1024))
			simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: id, Pool: "broken"}))

			if !w.RunUntil(5*time.Minute, func() bool { return diagnosed(w, id) }) {
				t.Fatal("no claim names the cause")
			}
			named := w.Now().Sub(w.Cloud.History()[0].SymptomAt)
			if !w.RunUntil(5*time.Minute-w.Elapsed(), w.AllRunning) {
				t.Fatal("pods still wait after five minutes")
			}
			running := w.Elapsed()
			w.Run(time.Hour - w.Elapsed())

			// Under Karpenter's rule the whole fleet is always there: each machine is replaced when its 15 minutes are up.
			wasted := w.Waste().Time
			share := wasted.Hours() / fleet
			t.Logf("named %s after the evidence; all pods ran after %s; %.2f machine-hours wasted, %.1f%% of %d",
				named.Round(time.Second), running, wasted.Hours(), 100*share, fleet)
			if named > 30*time.Second || share > 0.1 || wasted == 0 {
				t.Error("want the cause within 30s, and at most a tenth of the waste")
			}
		})
	}
}

func TestAWrongDiagnosisDoesNotKeepAPoolFromItsFullSize(t *testing.T) {
	for _, id := range []cause.ID{cause.SwapEnabled, cause.APIServerUnreachable, cause.CNIConfigMismatch} {
		t.Run(string(id), func(t *testing.T) {
			w := simtest.Start(t, simulate.Config{}, poolOfM4("general", 1), simtest.Deployment("web", 3*fleet, 1200, 1024))
			simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: id, Misleading: true}))
			if !w.RunUntil(3*time.Minute, func() bool { return diagnosed(w, id) }) {
				t.Fatal("the false evidence was not believed, so this proves nothing")
			}
			simtest.Settle(t, w, 10*time.Minute)
			t.Logf("at full size after %s and %d launches", w.Elapsed(), len(w.Cloud.History()))
			if n := len(w.Nodes()); n != fleet {
				t.Errorf("%d nodes, want %d", n, fleet)
			}

			// The configuration has joined now, so the same evidence holds nothing back.
			before := len(w.Notes())
			simtest.Must(t, w.Scale("deployment/web", 6*fleet))
			simtest.Settle(t, w, 4*time.Minute)
			if slices.ContainsFunc(w.Notes()[before:], func(n loop.Note) bool { return n.Kind == loop.NoteBreakerOpened }) {
				t.Error("a breaker opened on a configuration that had joined")
			}
		})
	}
}
