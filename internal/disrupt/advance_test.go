package disrupt_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/plan"
)

// downsizing returns a world in which node a is being replaced, and the name of its replacement.
func downsizing(t *testing.T, prepare func(*world)) (*world, string) {
	w := newWorld(t)
	w.node("a", "m.16")
	w.pods("a", "web", 1, 4)
	prepare(w)
	return w, w.start(w.wantSearch("a>m.4"))[0]
}

func (w *world) wantStage(t *testing.T, stage disrupt.Stage, says string) {
	t.Helper()
	step := w.advance()
	if step.Stage != stage {
		t.Fatalf("the move is at stage %d (%s), want %d", step.Stage, step.Why, stage)
	}
	wantText(t, step.Why, says)
}

func (w *world) wantUnmarked(t *testing.T, name string) {
	t.Helper()
	if h := w.host(name); disrupt.Marked(h) {
		t.Errorf("%s is still marked: %v, %v, %v", name, h.Claim.Annotations, h.Claim.Status.Conditions, h.Node.Spec.Taints)
	}
}

func TestMoveDrainsOnlyAfterItsReplacementHasJoined(t *testing.T) {
	w, replacement := downsizing(t, func(*world) {})
	w.wantStage(t, disrupt.Waiting, "is starting")
	if a := w.host("a"); a.Deleting() || !cluster.HasTaint(a.Node.Spec.Taints, v1.DisruptedTaint()) {
		t.Fatal("the old node should be closed, and not yet deleted")
	}
	w.join(replacement)
	w.now = w.now.Add(time.Minute)
	if moves, _ := w.view().Empty(); len(moves) > 0 {
		t.Errorf("the replacement is taken for an empty node: %s", brief(moves))
	}
	w.wantStage(t, disrupt.Draining, "")
	if !w.host("a").Deleting() {
		t.Error("the old claim has not been deleted")
	}
}

func TestMoveIsUndone(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(w *world, replacement string)
		stage  disrupt.Stage
		says   string
	}{
		"a crash came before the replacement": {func(w *world, r string) { w.state.Delete(w.host(r).Claim) }, disrupt.Failed, "could not be launched"},
		"the replacement stalls":              {func(w *world, r string) { w.setCondition(r, v1.ConditionStalled, "", "No route.") }, disrupt.Failed, "No route"},
		"a window closes":                     {func(w *world, _ string) { w.budgets(v1.Budget{Nodes: "0"}) }, disrupt.Cancelled, "allows no disruption"},
		"a pod is protected": {func(w *world, _ string) {
			w.editPods("a", func(p *corev1.Pod) { p.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
		}, disrupt.Cancelled, "do-not-disrupt"},
		"the room is taken": {func(w *world, r string) {
			w.join(r)
			w.pods(r, "api", 1, 1)
		}, disrupt.Failed, "need more room"},
		"a PDB stays closed": {func(w *world, r string) {
			w.join(r)
			w.pdb("web", "web", 0)
			w.now = w.now.Add(disrupt.DrainStartTimeout)
		}, disrupt.Failed, "PodDisruptionBudget shop/web"},
		"the mark is Karpenter's": {func(w *world, _ string) {
			w.editClaim("a", func(c *v1.NodeClaim) { delete(c.Annotations, v1.AnnotationMove) })
		}, disrupt.Cancelled, "no move"},
	} {
		t.Run(name, func(t *testing.T) {
			w, replacement := downsizing(t, func(*world) {})
			w.wantStage(t, disrupt.Waiting, "")
			tc.change(w, replacement)
			w.wantStage(t, tc.stage, tc.says)
			w.wantUnmarked(t, "a")
		})
	}
}

func TestPartlyMarkedMoveIsUndone(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.2")
	w.node("b", "m.2")
	marks, _ := w.view().Start(disrupt.Move{Reason: v1.ReasonUnderutilized, Hosts: w.snapshot().Hosts}, nil)
	w.do(marks[:1])
	w.wantStage(t, disrupt.Cancelled, "partly begun")
	w.wantUnmarked(t, "a")
}

func TestEmptyNodeThatGetsAPodStays(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.2")
	moves, _ := w.view().Empty()
	w.start(moves[0])
	w.pods("a", "web", 1, 1)
	w.wantStage(t, disrupt.Cancelled, "a pod has arrived")
}

func TestDrainWaitsWhileALostNodeUsesTheBudget(t *testing.T) {
	w, replacement := downsizing(t, func(w *world) { w.budgets(v1.Budget{Nodes: "1"}) })
	w.join(replacement)
	w.node("b", "m.2")
	w.editNode("b", func(n *corev1.Node) { n.Status.Conditions = nil })
	w.wantStage(t, disrupt.Waiting, "allows 1 at a time")
}

func TestNothingIsLaunchedTwiceForAMove(t *testing.T) {
	w, replacement := downsizing(t, func(*world) {})
	w.join(replacement)
	w.wantStage(t, disrupt.Draining, "")
	w.pods(replacement, "api", 1, 4)
	launches := func() int { return len(plan.Plan(disrupt.WithoutPlannedPods(w.snapshot()), plan.Options{}).Launches) }
	if n := launches(); n != 0 {
		t.Errorf("%d launches as the drain begins, want 0", n)
	}
	w.now = w.now.Add(2 * time.Minute)
	if n := launches(); n != 1 {
		t.Errorf("%d launches for a drain that is slow and has lost its room, want 1", n)
	}
}

func TestSuccessorStartsFirst(t *testing.T) {
	optIn := func(p *corev1.Pod) { p.Annotations[v1.AnnotationStartBeforeEvict] = "true" }
	begin := func() (*world, string) {
		w, replacement := downsizing(t, func(w *world) {
			w.editPods("a", optIn)
			edit(w, w.pdb("web", "web", 0), func(p *policyv1.PodDisruptionBudget) { p.Spec.MinAvailable = new(intstr.FromInt32(1)) })
		})
		w.join(replacement)
		w.wantStage(t, disrupt.Waiting, "the successor of pod shop/web-abc-1 is not Ready")
		if hash := w.host("a").Pods[0].Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
			t.Fatalf("the pod still belongs to ReplicaSet %s", hash)
		}
		return w, replacement
	}

	w, replacement := begin()
	w.pods(replacement, "web", 1, 4)
	w.editPods(replacement, optIn)
	w.pdb("web", "web", 1)
	w.wantStage(t, disrupt.Draining, "")

	w, _ = begin()
	w.now = w.now.Add(disrupt.DrainStartTimeout)
	w.wantStage(t, disrupt.Failed, "successor")
	if pod := w.host("a").Pods[0]; pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "abc" || disrupt.Detached(pod) {
		t.Errorf("the pod was not given back: %v, %v", pod.Labels, pod.Annotations)
	}
}
