package disrupt_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

func TestBlockers(t *testing.T) {
	protect := func(value string) func(*world) {
		return func(w *world) {
			w.editPods("a", func(p *corev1.Pod) { p.Annotations[v1.AnnotationDoNotDisrupt] = value })
		}
	}
	for name, tc := range map[string]struct {
		change func(*world)
		want   string // empty if the node goes
	}{
		"nothing":                  {func(*world) {}, ""},
		"a protected pod":          {protect("true"), "pod shop/web-abc-1 is protected by karpenter.sh/do-not-disrupt"},
		"a timed protection":       {protect("25h"), "do-not-disrupt until 2026-03-04 13:00:00 UTC"},
		"a protection that is out": {protect("23h"), ""},
		"a protected node": {func(w *world) {
			w.editNode("a", func(n *corev1.Node) { n.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
		}, "the node has the annotation"},
		"a PDB with room":   {func(w *world) { w.pdb("web", "web", 1) }, ""},
		"another app's PDB": {func(w *world) { w.pdb("api", "api", 0) }, ""},
		"a closed PDB":      {func(w *world) { w.pdb("web", "web", 0) }, "PodDisruptionBudget shop/web allows no eviction of pod web-abc-1 (1 healthy, 1 required)"},
		"a PDB of a whole namespace": {func(w *world) {
			edit(w, w.pdb("all", "", 0), func(p *policyv1.PodDisruptionBudget) { p.Spec.Selector = &metav1.LabelSelector{} })
		}, "shop/all"},
		"a PDB without a selector": {func(w *world) {
			edit(w, w.pdb("none", "", 0), func(p *policyv1.PodDisruptionBudget) { p.Spec.Selector = nil })
		}, ""},
		"two PDBs": {func(w *world) {
			w.pdb("one", "web", 1)
			w.pdb("two", "web", 1)
		}, "one and two both select it"},
		"an unhealthy pod that may always go": {func(w *world) {
			edit(w, w.pdb("web", "web", 0), func(p *policyv1.PodDisruptionBudget) { p.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) })
			w.editPods("a", func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse })
		}, ""},
		"consolidateAfter": {func(w *world) {
			w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = "1h" })
			w.editClaim("a", func(c *v1.NodeClaim) { c.Status.LastPodEventTime = metav1.NewTime(noon.Add(-time.Minute)) })
		}, "changed recently; waiting until 2026-03-04 12:59:00 UTC"},
		"Never":         {func(w *world) { w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = v1.Never }) }, "Never"},
		"a static pool": {func(w *world) { w.editPool(func(p *v1.NodePool) { p.Spec.Replicas = new(int64(1)) }) }, "is static"},
		"a closed window": {func(w *world) {
			w.budgets(v1.Budget{Nodes: "5"}, v1.Budget{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: "8h"})
		}, "budget 2 of pool default (nodes: 0) allows no disruption for the reason Underutilized until 2026-03-04 17:00:00 UTC"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.node("a", "m.16")
			w.pods("a", "web", 1, 4)
			tc.change(w)
			if goes := len(w.propose().Moves) == 1; goes != (tc.want == "") {
				t.Errorf("the node goes: %t; against it: %q", goes, w.why("a"))
			}
			wantText(t, w.why("a"), tc.want)
		})
	}
}

func TestEmpty(t *testing.T) {
	w := newWorld(t)
	w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidationPolicy = v1.WhenEmpty })
	for _, name := range []string{"bare", "busy", "daemons", "filler", "fresh"} {
		w.node(name, "m.4")
	}
	w.pods("busy", "web", 1, 1)
	w.pods("daemons", "cni", 1, 1)
	w.editPods("daemons", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" })
	w.pods("filler", "spare", 1, 1)
	w.editPods("filler", func(p *corev1.Pod) { p.Spec.Priority = new(int32(-1 << 25)) })
	w.editClaim("fresh", func(c *v1.NodeClaim) { c.Status.LastPodEventTime = metav1.NewTime(noon) })

	moves, wake := w.view().Empty()
	if got, want := brief(moves), "bare> daemons>"; got != want || !wake.Equal(noon.Add(15*time.Second)) {
		t.Errorf("got %q and a wake at %v, want %q and one in 15 s", got, wake, want)
	}
	w.node("large", "m.8")
	w.budgets(v1.Budget{Nodes: "2"})
	moves, _ = w.view().Empty()
	if brief(moves) != "large> bare>" {
		t.Errorf("got %q with a budget of 2, want the most expensive first", brief(moves))
	}
}

func TestAllowed(t *testing.T) {
	workday := v1.Budget{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: "8h"}
	for name, tc := range map[string]struct {
		budgets []v1.Budget
		zone    string
		want    int
	}{
		"the default is a tenth, rounded up": {nil, "", 2},
		"the strictest holds":                {[]v1.Budget{{Nodes: "50%"}, {Nodes: "3"}}, "", 3},
		"another reason's":                   {[]v1.Budget{{Nodes: "0", Reasons: []v1.DisruptionReason{v1.ReasonDrifted}}}, "", disrupt.Unlimited},
		"inside its window":                  {[]v1.Budget{workday}, "", 0},
		"outside its window":                 {[]v1.Budget{workday}, "America/Los_Angeles", disrupt.Unlimited},
		"a window that has just ended":       {[]v1.Budget{{Nodes: "0", Schedule: "@daily", Duration: "12h"}}, "", disrupt.Unlimited},
		"a window that has just begun":       {[]v1.Budget{{Nodes: "0", Schedule: "0 12 * * *", Duration: "1h"}}, "", 0},
		"a day that never comes":             {[]v1.Budget{{Nodes: "0", Schedule: "0 0 30 2 *", Duration: "1h"}}, "", disrupt.Unlimited},
		"an unknown zone":                    {[]v1.Budget{{Nodes: "5", Schedule: "@daily", Duration: "1h"}}, "Mars/Olympus", 0},
		"a bad schedule":                     {[]v1.Budget{{Nodes: "5", Schedule: "a b c d e", Duration: "1h"}}, "", 0},
		"a huge number":                      {[]v1.Budget{{Nodes: strings.Repeat("9", 30)}}, "", disrupt.Unlimited},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.budgets(tc.budgets...)
			w.annotatePool(v1.AnnotationTimeZone, tc.zone)
			for i := range 11 {
				w.node(fmt.Sprint(i), "m.2")
			}
			if got := disrupt.NewPolicy(w.input(), disrupt.Live).Pool("default").Allowed(v1.ReasonEmpty); got != tc.want {
				t.Errorf("got %d, want %d", got, tc.want)
			}
		})
	}
}

func TestUnavailableNodesUseUpTheBudget(t *testing.T) {
	w := newWorld(t)
	w.budgets(v1.Budget{Nodes: "5"})
	for _, name := range []string{"well", "unwell", "perhaps-chosen", "chosen", "deleted", "terminating"} {
		w.node(name, "m.2")
	}
	// The write of its condition has timed out, and may have taken effect.
	w.editClaim("perhaps-chosen", func(c *v1.NodeClaim) {
		c.Annotations = map[string]string{v1.AnnotationMove: `{"hosts":["perhaps-chosen"]}`}
	})
	w.editNode("unwell", func(n *corev1.Node) { n.Status.Conditions = nil })
	w.setCondition("chosen", v1.ConditionDisruptionReason, "Empty", "")
	w.setCondition("terminating", v1.ConditionInstanceTerminating, "", "")
	for _, name := range []string{"deleted", "terminating"} {
		w.editClaim(name, func(c *v1.NodeClaim) { c.DeletionTimestamp = &dayAgo })
	}
	if got := disrupt.NewPolicy(w.input(), disrupt.Live).Pool("default").Allowed(v1.ReasonDrifted); got != 1 {
		t.Errorf("got %d, want 1", got)
	}
}

func FuzzBudget(f *testing.F) {
	f.Add("10%", "0 9 * * mon-fri", "8h", "Europe/Berlin")
	f.Add("3", "TZ=", "1m", "")
	f.Add("0", "* * * * *", "999999h", "UTC")
	f.Fuzz(func(t *testing.T, nodes, schedule, duration, zone string) {
		if n, err := cluster.BudgetNodes(nodes, 7); n < 0 || err != nil && n != 0 {
			t.Errorf("%q allows %d nodes, with the error %v", nodes, n, err)
		}
		active, until, err := cluster.BudgetWindow(v1.Budget{Schedule: schedule, Duration: v1.Duration(duration)}, zone, noon)
		if active && err != nil || !until.IsZero() && !until.After(noon) {
			t.Errorf("active: %t, until %v, with the error %v", active, until, err)
		}
	})
}
