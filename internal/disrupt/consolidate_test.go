package disrupt_test

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/disrupt/search"
)

// only narrows the default pool to some instance types.
func (w *world) only(names ...string) {
	w.editPool(func(p *v1.NodePool) {
		p.Spec.Template.Spec.Requirements = append(p.Spec.Template.Spec.Requirements, in(corev1.LabelInstanceTypeStable, names...))
	})
}

// smallNodes adds three nodes of four cores, each with a pod that leaves no room for another.
func smallNodes(w *world) {
	w.only("m.4", "m.8")
	for _, name := range []string{"a", "b", "c"} {
		w.node(name, "m.4")
		w.pods(name, "web", 1, 2.5)
	}
}

func TestConsolidation(t *testing.T) {
	for name, tc := range map[string]struct {
		build      func(*world)
		want, stay string // stay is what is said of node a
	}{
		"pods fit elsewhere": {want: "a>", build: func(w *world) {
			w.node("a", "m.8")
			w.node("b", "m.8")
			w.pods("a", "web", 2, 1)
			w.pods("b", "api", 6, 1)
		}},
		"a smaller node": {want: "a>m.4", build: func(w *world) {
			w.node("a", "m.16")
			w.pods("a", "web", 1, 3)
		}},
		"an oversized node is split": {want: "a>m.32+m.8", build: func(w *world) {
			w.only("m.8", "m.32", "m.64")
			w.node("a", "m.64")
			w.pods("a", "db", 1, 28)
			w.pods("a", "web", 3, 4)
		}},
		"two nodes share one": {want: "a+b>m.8", build: func(w *world) {
			w.catalog.InstanceTypes[8].Offerings[0].Price = 0.3 // m.8
			w.only("m.4", "m.8")
			w.node("a", "m.4")
			w.node("b", "m.4")
			w.pods("a", "web", 1, 3)
			w.pods("b", "api", 1, 3)
		}},
		"a node is deleted rather than merged into a new one of its type": {want: "a>", build: func(w *world) {
			w.only("m.8")
			w.node("a", "m.8")
			w.node("b", "m.8")
			w.pods("a", "web", 1, 2)
			w.pods("b", "api", 2, 1)
		}},
		"pods are not sent to a node that must then be replaced": {want: "a+b>m.8", build: func(w *world) {
			w.only("m.8", "m.32")
			w.node("a", "m.32")
			w.node("b", "m.32")
			w.pods("a", "web", 2, 2)
			w.pods("b", "api", 2, 2)
		}},
		"three small nodes become one, although two would save nothing": {want: "a+b+c>m.8", build: smallNodes},
		"and so they do when the budget is one node": {want: "a+b+c>m.8", build: func(w *world) {
			smallNodes(w)
			w.budgets(v1.Budget{Nodes: "1"})
		}},
		"unless the replacement would pass a limit meanwhile": {stay: "costs $0.2000 an hour against $0.2000 now", build: func(w *world) {
			smallNodes(w)
			w.budgets(v1.Budget{Nodes: "1"})
			w.editPool(func(p *v1.NodePool) {
				p.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("12")}
			})
		}},
		"a node that adds nothing is left out of a group": {want: "a+b+c>m.8", build: func(w *world) {
			smallNodes(w)
			w.node("d", "m.8")
			w.pods("d", "db", 1, 7)
		}},
		"a full node": {stay: "costs $0.4000 an hour against $0.4000 now", build: func(w *world) {
			w.node("a", "m.8")
			w.pods("a", "web", 8, 1)
		}},
		"a small saving": {stay: "saves $0.0100 an hour (2.4%), and evicting 8 pods needs a saving of $0.0205", build: func(w *world) {
			w.catalog.InstanceTypes[8].Offerings[0].Price = 0.41
			w.node("a", "m.8")
			w.pods("a", "web", 8, 1)
		}},
		"a small saving that the pool accepts": {want: "a>m.4+m.4", build: func(w *world) {
			w.catalog.InstanceTypes[8].Offerings[0].Price = 0.41
			w.only("m.4", "m.8")
			w.annotatePool(v1.AnnotationMinSaving, "1%")
			w.node("a", "m.8")
			w.pods("a", "web", 8, 1)
		}},
		"too many evictions for the saving": {stay: "evicting 100 pods needs", build: func(w *world) {
			w.node("a", "r.2")
			w.pods("a", "web", 100, 0.019)
		}},
		"anti-affinity keeps pods apart": {stay: "costs $0.0840 an hour against $0.0840", build: func(w *world) {
			for _, node := range []string{"a", "b"} {
				w.node(node, "c.2")
				w.pods(node, "web", 1, 0.25)
				w.editPods(node, func(p *corev1.Pod) {
					p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
						RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
							TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
						}},
					}}
				})
			}
		}},
		"pending pods get free room first": {want: "a>m.2", build: func(w *world) {
			w.node("a", "m.8")
			w.node("b", "m.8")
			w.pods("a", "web", 2, 1)
			w.pods("b", "api", 6, 1)
			w.editNode("b", func(n *corev1.Node) { n.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
			pending := w.newPod("", "new", resources("2", "8Gi"))
			pending.Status.NominatedNodeName = "b"
			w.state.Apply(pending)
		}},
		"WhenEmpty": {stay: "consolidationPolicy: WhenEmpty", build: func(w *world) {
			w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidationPolicy = v1.WhenEmpty })
			w.node("a", "m.16")
			w.pods("a", "web", 4, 1)
		}},
		"Balanced refuses many evictions for a small saving": {stay: "save 20.0% of its cost while disturbing 100.0%", build: func(w *world) {
			w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidationPolicy = v1.Balanced })
			w.catalog.InstanceTypes[14].Offerings[0].Price = 0.5 // r.8
			w.node("a", "r.8")
			w.pods("a", "web", 1, 8)
		}},
		"Balanced accepts a large saving": {want: "a>m.4", build: func(w *world) {
			w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidationPolicy = v1.Balanced })
			w.node("a", "m.16")
			w.pods("a", "web", 1, 4)
		}},
		"a pod that can go nowhere": {stay: "fits nowhere else", build: func(w *world) {
			w.node("a", "m.16")
			w.pods("a", "web", 1, 1)
			w.editPods("a", func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"rack": "7"} })
		}},
		"limits leave the outgoing node out": {want: "a>m.4", build: func(w *world) {
			w.editPool(func(p *v1.NodePool) {
				p.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16")}
			})
			w.node("a", "m.16")
			w.pods("a", "web", 1, 4)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			tc.build(w)
			w.wantSearch(tc.want)
			wantText(t, w.why("a"), tc.stay)
		})
	}
}

func TestReplacementSavesAtItsHighestPrice(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.8")
	w.pods("a", "web", 1, 3)
	launch := w.wantSearch("a>m.4").Launches[0]
	highest := 0.0
	for _, c := range launch.Choices() {
		highest = max(highest, c.Offering.Price)
	}
	if len(launch.Alternatives) == 0 || highest > 0.95*0.4 {
		t.Errorf("the launch has %d alternatives and may cost $%.3f, want some, and none above $0.38", len(launch.Alternatives), highest)
	}
}

// Packed by hand, the pods of a fit on b and c. kube-scheduler sends the largest to the emptier node, and leaves one without room.
func TestSavingIsPricedAfterBinding(t *testing.T) {
	w := newWorld(t)
	for name, used := range map[string]float64{"b": 2, "c": 4} {
		w.node(name, "m.8")
		w.pods(name, "fixed", 1, used)
		w.editNode(name, func(n *corev1.Node) { n.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
	}
	w.node("a", "m.16")
	w.pods("a", "large", 1, 4)
	w.pods("a", "small", 2, 3)
	if m := w.propose().Moves; len(m) != 1 || m[0].After == 0 {
		t.Errorf("the search proposes %q, want a launch for the pod that would have no room", brief(m))
	}
}

func TestSpotToSpot(t *testing.T) {
	w := newWorld(t)
	w.editPool(func(p *v1.NodePool) {
		p.Spec.Template.Spec.Requirements = []v1.Requirement{in(v1.LabelCapacityType, v1.CapacitySpot)}
	})
	w.node("a", "m.8/spot")
	w.pods("a", "web", 1, 1)
	w.wantSearch("")
	wantText(t, w.why("a"), "SpotToSpotConsolidation is off")

	w.in.Settings.SpotToSpot = true
	w.wantSearch("")
	wantText(t, w.why("a"), "a choice of 15 cheaper spot types, and there are 7")

	more := testCatalog()
	for i := range 20 {
		twin := *more.InstanceTypes[6]
		twin.Name = fmt.Sprint("twin.", i)
		more.InstanceTypes = append(more.InstanceTypes, &twin)
	}
	w.sell(more)
	if n := 1 + len(w.wantSearch("a>c.2").Launches[0].Alternatives); n != 15 {
		t.Errorf("the replacement has %d types, want 15", n)
	}
}

func TestIndependentMovesShareTheBudget(t *testing.T) {
	w := newWorld(t)
	w.budgets(v1.Budget{Nodes: "3"})
	for i := range 10 {
		w.node(fmt.Sprint("n", i), "m.16")
		w.pods(fmt.Sprint("n", i), fmt.Sprint("app", i), 4, 1)
	}
	p := w.propose()
	var going []string
	for _, m := range p.Moves {
		going = append(going, disrupt.HostNames(m.Hosts)...)
	}
	if len(going) != 3 {
		t.Errorf("%v go at once, want 3", going)
	}
	// Forty cores need three such nodes, so the other seven are surplus.
	if maps.DeleteFunc(p.Surplus, func(_ string, saving float64) bool { return saving < 0.79 }); len(p.Surplus) != 7 {
		t.Errorf("the nodes whose whole price is surplus are %v, with %v going", p.Surplus, going)
	}
}

func TestRevalidate(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		holds  bool
	}{
		"nothing has changed":     {func(*world) {}, true},
		"a pod's status changed":  {func(w *world) { w.editPods("a", func(p *corev1.Pod) { p.Status.PodIP = "10.0.0.1" }) }, true},
		"a pod has arrived":       {func(w *world) { w.pods("a", "api", 1, 1) }, false},
		"a PDB has closed":        {func(w *world) { w.pdb("web", "web", 0) }, false},
		"pods are on their way":   {func(w *world) { w.in.Awaited = map[string]bool{"a": true} }, false},
		"the budget has closed":   {func(w *world) { w.budgets(v1.Budget{Nodes: "0"}) }, false},
		"the pool was edited":     {func(w *world) { w.only("r.4") }, false},
		"the limit has been used": {func(w *world) { w.node("b", "m.16") }, false},
		"enough of it is left":    {func(w *world) { w.node("b", "m.4") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.editPool(func(p *v1.NodePool) {
				p.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16")}
			})
			w.node("a", "m.16")
			w.pods("a", "web", 1, 4)
			m := w.wantSearch("a>m.4")
			tc.change(w)
			if holds := len(w.view().Revalidate([]disrupt.Move{m})) == 1; holds != tc.holds {
				t.Errorf("the move holds: %t, want %t", holds, tc.holds)
			}
		})
	}
}

func TestPreview(t *testing.T) {
	w := newWorld(t)
	w.budgets(v1.Budget{Nodes: "1"})
	w.node("empty", "m.4")
	for _, name := range []string{"a", "b", "c", "d"} {
		w.node(name, "m.16")
		w.pods(name, name, 4, 1)
	}
	w.editClaim("empty", func(c *v1.NodeClaim) { c.Annotations[v1.AnnotationAdopted] = "true" })
	f := search.Preview(w.input())
	evictions := 0
	for _, m := range f.Moves {
		evictions += m.Evictions
	}
	got := fmt.Sprintf("%d nodes, $%.2f to $%.2f, %d moves, %d evictions, %v", f.Nodes, f.Today, f.Reachable, len(f.Moves), evictions, f.NeedOptIn)
	if want := "5 nodes, $3.40 to $0.80, 4 moves, 12 evictions, [default]"; got != want {
		t.Errorf("got %s, want %s; moves: %s", got, want, brief(f.Moves))
	}
}
