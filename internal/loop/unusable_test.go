package loop_test

import (
	"slices"
	"strings"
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

func poolDiagnosis(w *simulate.World) string {
	if c := w.Pools()[0].Status.Conditions.Get(v1.ConditionDiagnosed); c != nil {
		return c.Message
	}
	return ""
}

func TestAPoolWhoseNodesAreTaintedPaysForOneProbe(t *testing.T) {
	for _, fault := range []cause.ID{fake.AgentTaint, fake.AgentTaintNoExecute} {
		for _, consolidateAfter := range []v1.Duration{"0s", v1.Never} {
			t.Run(string(fault)+"/"+string(consolidateAfter), func(t *testing.T) {
				const nodes = 5
				pool := simtest.Pool("general")
				pool.Spec.Disruption.ConsolidateAfter = consolidateAfter
				w := simtest.Start(t, simulate.Config{}, pool, simtest.Deployment("web", nodes, 12_000, 512))
				simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fault}))
				w.Run(5 * time.Minute)
				if w.RunUntil(time.Hour, func() bool { return len(w.Cloud.Machines()) > 1 }) {
					t.Fatalf("%d machines are paid for at %s", len(w.Cloud.Machines()), w.Elapsed())
				}
				if got := poolDiagnosis(w); !strings.HasPrefix(got, "unexpected-taint") || !strings.Contains(got, fake.AgentTaintKey) {
					t.Errorf("the pool says %q", got)
				}
				// One failure opens no breaker, so a node that fails a moment before the others is replaced. Then a probe lasts a quarter of an hour.
				if n := len(w.Cloud.History()); n > nodes+1+4 {
					t.Errorf("%d machines were launched", n)
				}
				w.Cloud.Fix(fault)
				if !w.RunUntil(30*time.Minute, w.AllRunning) || poolDiagnosis(w) != "" {
					t.Errorf("after the fix, pods still wait, or the pool says %q", poolDiagnosis(w))
				}
			})
		}
	}
}

func TestATaintThatSoonGoesBuysNoSecondNode(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fake.AgentTaint}))
	w.Run(75 * time.Second)
	simtest.Must(t, simulate.Edit(w, "node/"+w.Nodes()[0].Name, func(n *corev1.Node) { n.Spec.Taints = nil }))
	if w.Run(time.Minute); !w.AllRunning() || len(w.Cloud.History()) != 1 {
		t.Errorf("all pods run: %t, on %d machines", w.AllRunning(), len(w.Cloud.History()))
	}
}

func TestNodesThatExpireBeforeTheyRunAPodOpenTheBreaker(t *testing.T) {
	for name, replicas := range map[string]*int64{"dynamic": nil, "static": new(int64(2))} {
		pool := simtest.Pool("general")
		pool.Spec.Template.Spec.ExpireAfter, pool.Spec.Replicas = "20s", replicas
		w := simtest.Start(t, simulate.Config{}, pool, simtest.Deployment("web", 4, 500, 512))
		w.Run(time.Hour)
		// Probes come after 30 s, 1, 2, 4 and 8 minutes, and then every 10.
		if n := len(w.Cloud.History()); n > 12 || !strings.HasPrefix(poolDiagnosis(w), "expiry-too-short") {
			t.Errorf("%s: %d machines were launched, and the pool says %q", name, n, poolDiagnosis(w))
		}
	}
}

func stuckPool() *v1.NodePool {
	pool := simtest.Pool("general")
	pool.Spec.Template.Spec.StartupTaints = []corev1.Taint{{Key: "example.com/agent", Effect: corev1.TaintEffectNoSchedule}}
	return pool
}

func TestANodeThatHasServedOutlastsItsStartUpDeadline(t *testing.T) {
	start := func() *simulate.World {
		// The pod stays on a node that hangs, which is therefore not empty.
		web := simtest.With(simtest.Deployment("web", 1, 500, 512), simtest.Tolerating("example.com/agent"), simtest.Tolerating(corev1.TaintNodeUnreachable))
		w := simtest.Start(t, simulate.Config{}, stuckPool(), web)
		simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: cause.StartupTaintStuck}))
		w.Run(2 * time.Hour)
		return w
	}
	w := start()
	first := w.Claims()[0]
	w.Cloud.Hang(first.Status.ProviderID)
	w.Run(time.Hour)
	if slices.ContainsFunc(notes(w, loop.NoteRemoving), func(n loop.Note) bool { return n.Host.Name() == first.Name }) {
		t.Error("it was deleted for not being Ready")
	}

	w = start()
	simtest.Must(t, w.Delete("deployment/web"))
	if w.Run(5 * time.Minute); len(w.Cloud.Machines()) > 0 || notes(w, loop.NoteRemoving)[0].Reason != "empty" {
		t.Errorf("once it is empty, want it removed as such; got %v", notes(w, loop.NoteRemoving))
	}
}

func TestANodeThatInitializesLateIsStillSeated(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, stuckPool(), simtest.DaemonSet("agent", 10, 16), simtest.Deployment("web", 6, 200, 256))
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fake.SlowAgent}))
	w.Run(5 * time.Minute)
	if seated := notes(w, loop.NoteSeated); len(seated) != 1 || seated[0].Pods != 6 || len(notes(w, loop.NoteOpenedUnseated)) > 0 {
		t.Errorf("seated: %v; opened before seating: %v", seated, notes(w, loop.NoteOpenedUnseated))
	}
}

func TestANominationThatNoLongerFitsIsWithdrawn(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 1, 500_000, 512), simtest.NeverPreempting())
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), web)
	w.Run(time.Minute)
	simtest.Must(t, simulate.Edit(w, "pod/"+w.Pods()[0].Name, func(p *corev1.Pod) { p.Status.NominatedNodeName = "gone" }))
	if w.Run(time.Minute); w.Pods()[0].Status.NominatedNodeName != "" {
		t.Error("the pod is still nominated")
	}
}
