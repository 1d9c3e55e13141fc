package loop_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// midSeating returns a world in which the first seats have just been written. The limit of one pod's pool
// is lifted then, so that it stands for a pod that a plan on half of the seats would leave out.
func midSeating(t *testing.T, more ...cluster.Object) *simulate.World {
	t.Helper()
	late := simtest.Deployment("late", 1, 100, 128)
	late.Spec.Template.Spec.NodeSelector = map[string]string{v1.LabelNodePool: "late"}
	full := simtest.Pool("late")
	full.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: resource.MustParse("0")}
	roomy := simtest.Pool("general", simtest.In(corev1.LabelInstanceTypeStable, "c16"))
	w := simtest.Start(t, simulate.Config{}, append(more, roomy, full, simtest.Deployment("web", 24, 100, 128), late)...)
	nominated := func(p *corev1.Pod) bool { return p.Status.NominatedNodeName != "" }
	for !slices.ContainsFunc(w.Pods(), nominated) && w.Elapsed() < time.Minute {
		w.Run(10 * time.Millisecond)
	}
	simtest.Must(t, w.Apply(simtest.Pool("late")))
	return w
}

// lastPurchase runs until every pod does, and returns when the last claim was made.
func lastPurchase(t *testing.T, w *simulate.World) time.Time {
	t.Helper()
	if !w.RunUntil(5*time.Minute, w.AllRunning) {
		t.Fatal("pods still wait")
	}
	claimed := notes(w, loop.NoteClaimed)
	return claimed[len(claimed)-1].At
}

func TestNothingIsBoughtInTheMiddleOfASlowSeating(t *testing.T) {
	w := midSeating(t)
	start := w.Now()
	w.SetChaos(simulate.Chaos{Slowness: 1})
	w.After(15*time.Second, func() { w.SetChaos(simulate.Chaos{}) })
	bought, seated := lastPurchase(t, w), notes(w, loop.NoteSeated)[0].At
	if took := seated.Sub(start); took < 10*time.Second {
		t.Fatalf("the seating took %s, want a slow one", took)
	}
	if after := bought.Sub(seated); after < 0 || after > 5*time.Second {
		t.Errorf("the last node was bought %s after the seating", after)
	}
}

func TestNothingIsBoughtWhileKubeSchedulerIsStillBinding(t *testing.T) {
	const turns, pace = 20, 500 * time.Millisecond
	label := func(turn int) string { return fmt.Sprint("example.com/turn-", turn) }
	var stragglers []cluster.Object // each is bound once the node has its label
	for turn := range turns {
		d := simtest.Deployment(fmt.Sprint("straggler-", turn), 1, 1, 1)
		d.Spec.Template.Spec.NodeSelector = map[string]string{label(turn): "true"}
		stragglers = append(stragglers, d)
	}
	w := midSeating(t, stragglers...)
	for turn := range turns {
		w.Run(pace)
		for _, node := range w.Nodes() {
			simtest.Must(t, simulate.Edit(w, "node/"+node.Name, func(n *corev1.Node) { n.Labels[label(turn)] = "true" }))
		}
	}
	end := w.Now()
	if after := lastPurchase(t, w).Sub(end); after < 0 || after > 3*time.Second {
		t.Errorf("the last node was bought %s after the last pod could be bound", after)
	}
}

func TestASeatThatIsLostIsWrittenAgain(t *testing.T) {
	const pods = 24
	pool := simtest.Pool("general", simtest.In(corev1.LabelInstanceTypeStable, "c4"))
	w := simtest.Start(t, simulate.Config{}, pool, simtest.Deployment("web", pods, 100, 128))
	w.SetChaos(simulate.Chaos{Conflict: 0.15})
	if !w.RunUntil(5*time.Minute, w.AllRunning) {
		t.Fatal("pods still wait")
	}
	if seated := notes(w, loop.NoteSeated); len(seated) != 1 || seated[0].Pods != pods {
		t.Errorf("want one node seated with %d pods, got %d nodes, the first with %d", pods, len(seated), seated[0].Pods)
	}
}
