package loop_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// oneOldNode returns a world with three pods on a first node and three on a second, in a pool whose budget allows no move.
// The first node is drifted. A ReplicaSet that is not steered takes pods from the second, since they are newer.
func oneOldNode(t *testing.T, settings *loop.Settings, forbidden bool) (w *simulate.World, old string) {
	t.Helper()
	pool := simtest.Pool("general", simtest.In(corev1.LabelInstanceTypeStable, "c4"))
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "0"}}
	w = simtest.Start(t, simulate.Config{Settings: settings}, pool, simtest.Deployment("web", 3, 1200, 128))
	w.ForbidPodPatches(forbidden)
	w.Run(2 * time.Minute)
	old = w.Nodes()[0].Name
	drift(t, w)
	simtest.Must(t, w.Scale("deployment/web", 6))
	if w.Run(2 * time.Minute); !w.AllRunning() || len(w.Nodes()) != 2 {
		t.Fatalf("%d nodes; all running: %t", len(w.Nodes()), w.AllRunning())
	}
	return w, old
}

func withDeletionCosts(on bool) *loop.Settings {
	settings := loop.DefaultSettings()
	settings.Disruption.DeletionCosts = on
	return &settings
}

func countPods(w *simulate.World, counts func(*corev1.Pod) bool) int {
	return len(slices.DeleteFunc(slices.Clone(w.Pods()), func(p *corev1.Pod) bool { return !counts(p) }))
}

func hasDeletionCost(p *corev1.Pod) bool { return p.Annotations[corev1.PodDeletionCost] != "" }

func TestAScaleDownEmptiesTheNodeThatShouldGo(t *testing.T) {
	for on, want := range map[bool]int{true: 0, false: 3} {
		w, old := oneOldNode(t, withDeletionCosts(on), false)
		simtest.Must(t, w.Scale("deployment/web", 3))
		w.Run(2 * time.Minute)
		if left := countPods(w, func(p *corev1.Pod) bool { return p.Spec.NodeName == old }); left != want || len(w.Evictions()) > 0 {
			t.Errorf("gate %t: %d pods are left on the drifted node, want %d; %d evictions", on, left, want, len(w.Evictions()))
		}
	}
}

func TestDeletionCostsGoWhenTheGateIsTurnedOff(t *testing.T) {
	settings := withDeletionCosts(true)
	w, _ := oneOldNode(t, settings, false)
	if n := countPods(w, hasDeletionCost); n != 3 {
		t.Fatalf("%d pods have a cost, want 3", n)
	}
	settings.Disruption.DeletionCosts = false
	w.Restart(time.Second)
	if w.Run(time.Minute); countPods(w, hasDeletionCost) > 0 {
		t.Error("pods still have a cost")
	}
}

func TestAForbiddenDeletionCostIsReportedOnceAndSeldomRetried(t *testing.T) {
	w, _ := oneOldNode(t, withDeletionCosts(true), true)
	w.Run(100 * time.Minute)
	if errs := notes(w, loop.NoteError); len(errs) != 1 || !strings.Contains(errs[0].Message, "podDeletionCostManagement") {
		t.Errorf("want one error that names the setting, got %v", errs)
	}
	w.ForbidPodPatches(false)
	if w.Run(10 * time.Minute); countPods(w, hasDeletionCost) > 0 {
		t.Error("the write was tried again before its pause had ended")
	}
	if w.Run(20 * time.Minute); countPods(w, hasDeletionCost) != 3 {
		t.Error("the write was not tried again")
	}
}
