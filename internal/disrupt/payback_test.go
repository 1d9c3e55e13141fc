package disrupt_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/disrupt/search"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/plan/trend"
)

// tenCentsEach is the eviction price at which an eviction costs $0.10: a day's worth of the monthly figure.
const tenCentsEach = 0.1 * 730 / 24

// searchFor searches once a minute, as the loop does, until there is a move or the time is up. It returns how long that took.
func (w *world) searchFor(limit time.Duration) (took time.Duration, moves string) {
	if w.in.History == nil {
		w.in.History = &disrupt.History{}
	}
	for ; took < limit; took, w.now = took+time.Minute, w.now.Add(time.Minute) {
		p := search.Run(w.input(), nil)
		if len(p.Moves) > 0 {
			return took, brief(p.Moves)
		}
		w.in.History.NoteSurplus(p.Surplus, p.Looks, w.now)
	}
	return took, ""
}

// spareNode returns a world in which node a, at $0.40 an hour, has two pods that fit on b.
func spareNode(t *testing.T) *world {
	w := newWorld(t)
	w.in.Settings.EvictionPrice = tenCentsEach
	w.only("m.8")
	w.node("a", "m.8")
	w.node("b", "m.8")
	w.pods("a", "web", 2, 1)
	w.pods("b", "api", 5, 1)
	w.editNode("b", func(n *corev1.Node) { n.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
	return w
}

func asJob(started time.Time) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.RestartPolicy, p.OwnerReferences[0].Kind, p.Status.StartTime = corev1.RestartPolicyNever, "Job", new(metav1.NewTime(started))
	}
}

func TestAMoveWaitsUntilItsNodesHaveWastedWhatItCosts(t *testing.T) {
	const never = 6 * time.Hour
	for name, tc := range map[string]struct {
		change      func(*world)
		least, most time.Duration
	}{
		"two evictions cost half an hour of the node": {func(*world) {}, 30 * time.Minute, 31 * time.Minute},
		"free evictions need no wait":                 {func(w *world) { w.in.Settings.EvictionPrice = 0 }, 0, 0},
		"a falling load shortens the wait": {func(w *world) {
			w.in.Trends = map[string]trend.Trend{"default": {Falling: true}}
		}, 3 * time.Minute, 20 * time.Minute},
		"room that the pool expects to need is kept": {func(w *world) {
			w.in.Trends = map[string]trend.Trend{"default": {Reserve: plan.Room{MilliCPU: 2000}}}
		}, never, never},
		"but no more than that": {func(w *world) {
			w.in.Trends = map[string]trend.Trend{"default": {Reserve: plan.Room{MilliCPU: 1000}}}
		}, 30 * time.Minute, 31 * time.Minute},
		// The Jobs use a quarter of the node and have run for two hours: 0.4t = 0.2 + 0.1(2+t), so t is 80 minutes.
		"a Job's lost work is part of the cost": {func(w *world) { w.editPods("a", asJob(noon.Add(-2*time.Hour))) }, 80 * time.Minute, 81 * time.Minute},
		"the wait goes on while a budget's window is closed": {func(w *world) {
			w.budgets(v1.Budget{Nodes: "0", Schedule: "0 12 * * *", Duration: "1h"})
		}, time.Hour, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			w := spareNode(t)
			tc.change(w)
			if took, moves := w.searchFor(never); took < tc.least || took > tc.most {
				t.Errorf("the move %q came after %s, want from %s to %s", moves, took, tc.least, tc.most)
			}
		})
	}
}

func TestAShortNeedDelaysAMoveAndALongOneStartsItAgain(t *testing.T) {
	for need, want := range map[time.Duration][2]time.Duration{time.Minute: {10 * time.Minute, 13 * time.Minute}, 3 * time.Hour: {29 * time.Minute, 31 * time.Minute}} {
		w := spareNode(t)
		w.searchFor(20 * time.Minute)
		extra := w.newPod("b", "extra", resources("3", "1Gi"))
		w.state.Apply(extra)
		if _, moves := w.searchFor(need); moves != "" {
			t.Fatalf("%s while there is no room", moves)
		}
		w.state.Delete(extra)
		if took, _ := w.searchFor(time.Hour); took < want[0] || took > want[1] {
			t.Errorf("after a need of %s the move took %s more, want within %v", need, took, want)
		}
	}
}

func TestAReplacementMustRepayItsOverlap(t *testing.T) {
	w := newWorld(t)
	w.in.Settings.EvictionPrice = 0
	w.node("a", "m.16")
	w.pods("a", "web", 1, 8)
	w.editClaim("a", func(c *v1.NodeClaim) { c.CreationTimestamp = metav1.NewTime(dayAgo.Add(-6 * time.Minute)) })
	// The new node costs as much as the move saves, and takes six minutes to start.
	if took, moves := w.searchFor(time.Hour); moves != "a>m.8" || took < 6*time.Minute || took > 24*time.Minute {
		t.Errorf("%q after %s, want a>m.8 after a few times six minutes", moves, took)
	}
}

func TestTheSmallestSavingIsTakenAfterADay(t *testing.T) {
	w := newWorld(t)
	w.in.Settings.EvictionPrice = 40 // the move saves $0.064 an hour, which is $46.72 a month
	w.only("m.8", "c.8")
	w.node("a", "m.8")
	w.state.Apply(w.newPod("a", "web", resources("7", "1Gi")))
	if took, moves := w.searchFor(25 * time.Hour); moves != "a>c.8" || took < 20*time.Hour {
		t.Errorf("%q after %s, want a>c.8 after about a day", moves, took)
	}
	if wait := search.Explain(w.input(), w.host("a")).Wait; wait < 20*time.Hour || wait > 24*time.Hour {
		t.Errorf("the explanation gives a wait of %s", wait)
	}
}

func TestSurplusNodesAreAvoided(t *testing.T) {
	w := spareNode(t)
	taints := func() (names []string) {
		var steering disrupt.Steering
		writes, _ := steering.Step(w.snapshot(), w.in.History, nil)
		for _, write := range writes {
			names = append(names, write.To.GetName())
		}
		return names
	}
	w.searchFor(time.Minute)
	if got := taints(); !slices.Equal(got, []string{"a"}) {
		t.Errorf("%v are tainted, want a", got)
	}
	w.pods("b", "api", 3, 1)
	w.searchFor(10 * time.Minute)
	if got := taints(); len(got) > 0 {
		t.Errorf("%v are tainted, although both nodes are needed", got)
	}
}

func TestASurplusNodeIsStillAvoidedOnceItIsEmpty(t *testing.T) {
	w := spareNode(t)
	w.searchFor(time.Minute)
	for _, p := range w.host("a").Pods {
		w.state.Delete(p.Pod)
	}
	w.searchFor(time.Hour)
	if !w.in.History.Avoided("a", w.now) {
		t.Error("new pods may go to the empty node")
	}
}

func TestTheEasiestNodesOfAChangingPoolAreAvoided(t *testing.T) {
	apart := func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: p.Labels}},
		}
	}
	for name, tc := range map[string]struct {
		nodes    int
		changing bool
		edit     func(*corev1.Pod)
		want     string
	}{
		"the nodes with the fewest pods":    {nodes: 10, changing: true, want: "n0 n1"},
		"none under steady load":            {nodes: 10},
		"none in a small pool":              {nodes: 5, changing: true},
		"none that keep pods apart by wish": {nodes: 10, changing: true, edit: apart},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.in.Trends = map[string]trend.Trend{"default": {Changing: tc.changing}}
			for i := range tc.nodes { // all are full
				node := fmt.Sprint("n", i)
				w.node(node, "m.16")
				w.pods(node, "web", i, 1)
				w.pods(node, "web", 1, float64(16-i))
				if tc.edit != nil {
					w.editPods(node, tc.edit)
				}
			}
			if got := strings.Join(slices.Sorted(maps.Keys(search.Run(w.input(), nil).Surplus)), " "); got != tc.want {
				t.Errorf("%q are avoided, want %q", got, tc.want)
			}
		})
	}
}

// observing returns a world with a history, and a function that lets time pass and has the history see the cluster.
func observing(t *testing.T) (w *world, observe func(time.Duration)) {
	w = newWorld(t)
	w.in.History = &disrupt.History{}
	return w, func(after time.Duration) {
		w.now = w.now.Add(after)
		w.in.History.Observe(w.snapshot())
	}
}

func TestMovesStopWhenTheyAreUndoneAgainAndAgain(t *testing.T) {
	w, observe := observing(t)
	w.in.Settings.EvictionPrice = 0
	w.node("n0", "m.16")
	w.pods("n0", "web", 1, 4)
	observe(0)
	wantText(t, w.why("n0"), "controller started recently")
	observe(time.Minute)

	moves := 0
	for ; len(w.propose().Moves) > 0 && moves < 20; moves++ {
		// The pod is evicted, finds no room, and gets another node that is too large.
		from, to := fmt.Sprint("n", moves), fmt.Sprint("n", moves+1)
		w.setCondition(from, v1.ConditionDisruptionReason, string(v1.ReasonUnderutilized), "")
		w.editClaim(from, func(c *v1.NodeClaim) { c.DeletionTimestamp = new(metav1.NewTime(w.now)) })
		observe(time.Second)
		w.node(to, "m.16")
		w.editClaim(to, func(c *v1.NodeClaim) { c.CreationTimestamp = metav1.NewTime(w.now) })
		pod := w.newPod(to, "web", resources("4", "16Gi"))
		pod.CreationTimestamp = metav1.NewTime(w.now)
		w.state.Apply(pod)
		w.state.Delete(w.host(from).Node)
		w.state.Delete(w.host(from).Claim)
		observe(time.Second)
		observe(9 * time.Minute)
		w.wantSearch("")
		wantText(t, w.why(to), "was moved recently")
		observe(2 * time.Minute)
	}
	if moves < 2 || moves > 6 {
		t.Errorf("the pod was moved %d times, want a few", moves)
	}
}

func TestWhichJobsRestartConsolidateAfter(t *testing.T) {
	for name, tc := range map[string]struct {
		cores    string
		runFor   time.Duration
		alone    bool
		restarts bool
	}{
		"a small and short one does not":      {cores: "0.5", runFor: time.Minute},
		"a large one does":                    {cores: "12", runFor: time.Minute, restarts: true},
		"a long one does":                     {cores: "0.5", runFor: 40 * time.Minute, restarts: true},
		"any does on a node that is for Jobs": {cores: "0.5", runFor: time.Minute, alone: true, restarts: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, observe := observing(t)
			w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = "1h" })
			w.node("a", "m.16")
			if !tc.alone {
				w.pods("a", "web", 1, 1)
			}
			observe(0)
			job := w.newPod("a", "job", resources(tc.cores, "1Gi"))
			asJob(w.now)(job)
			w.state.Apply(job)
			observe(tc.runFor)
			wantText(t, w.why("a"), "changed recently") // while it runs, any does
			w.state.Delete(job)
			observe(0)
			observe(time.Minute)
			if got := strings.Contains(w.why("a"), "changed recently"); got != tc.restarts {
				t.Errorf("the wait has begun again: %t; against the node: %s", got, w.why("a"))
			}
		})
	}
}
