package disrupt_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

func TestSteering(t *testing.T) {
	taint := func(w *world, name string) {
		w.editNode(name, func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{v1.NextToGoTaint()} })
	}
	startMove := func(w *world) { w.setCondition("a", v1.ConditionDisruptionReason, string(v1.ReasonUnderutilized), "") }
	replaceA := func(w *world) {
		w.editClaim("c", func(c *v1.NodeClaim) { c.Annotations[v1.AnnotationReplaces] = "a" })
	}
	for name, tc := range map[string]struct {
		build          func(*world)
		chosen, closed []string // nothing is chosen after a restart
		after          time.Duration
		want           string // + adds the taint to a node, and - removes it
		mayDrain       bool
	}{
		"nothing to do":                         {build: func(*world) {}, mayDrain: true},
		"a drain waits for the taints":          {build: startMove, chosen: []string{"b"}, want: "+b"},
		"but only for a minute":                 {build: startMove, chosen: []string{"b"}, after: 61 * time.Second, want: "+b", mayDrain: true},
		"a new choice replaces the old":         {build: func(w *world) { taint(w, "c") }, chosen: []string{"b"}, want: "+b -c"},
		"the taint stays just after a move":     {build: func(w *world) { taint(w, "b") }, chosen: []string{"b"}, after: 59 * time.Second, mayDrain: true},
		"and goes after a minute":               {build: func(w *world) { taint(w, "b") }, chosen: []string{"b"}, after: time.Minute, want: "-b"},
		"a restart keeps it while pods move":    {build: func(w *world) { startMove(w); taint(w, "b") }, mayDrain: true},
		"a restart removes it if none do":       {build: func(w *world) { taint(w, "b") }, want: "-b", mayDrain: true},
		"a replacement waits for its drain":     {build: func(w *world) { startMove(w); replaceA(w) }, chosen: []string{}, want: "+c"},
		"a replacement that a pacer keeps shut": {build: startMove, chosen: []string{}, closed: []string{"c"}, want: "+c"},
		"a replacement opens once its drain begins": {want: "-c", mayDrain: true, build: func(w *world) {
			startMove(w)
			replaceA(w)
			taint(w, "c")
			w.editClaim("a", func(c *v1.NodeClaim) { c.DeletionTimestamp = &dayAgo })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, node := range []string{"a", "b", "c"} {
				w.node(node, "m.4")
			}
			w.pods("a", "web", 1, 1)
			tc.build(w)
			var steering disrupt.Steering
			if tc.chosen != nil {
				steering.Choose(tc.chosen, w.now)
			}
			w.now = w.now.Add(tc.after)
			writes, mayDrain := steering.Step(w.snapshot(), &disrupt.History{}, tc.closed)
			var got []string
			for _, write := range writes {
				w.state.Apply(write.To)
				sign := "-"
				if disrupt.NextToGo(w.host(write.To.GetName())) {
					sign = "+"
				}
				got = append(got, sign+write.To.GetName())
			}
			if strings.Join(got, " ") != tc.want || mayDrain != tc.mayDrain {
				t.Errorf("got %q and mayDrain %t, want %q and %t", got, mayDrain, tc.want, tc.mayDrain)
			}
		})
	}
}

func TestSteeringBoundsItsWritesExceptForReplacements(t *testing.T) {
	w := newWorld(t)
	var chosen []string
	for i := range 60 {
		chosen = append(chosen, fmt.Sprint("n", i))
		w.node(chosen[i], "m.2")
	}
	w.node("replacement", "m.2")
	w.editClaim("replacement", func(c *v1.NodeClaim) { c.Annotations[v1.AnnotationReplaces] = "old" })
	var steering disrupt.Steering
	steering.Choose(chosen, w.now)
	writes, _ := steering.Step(w.snapshot(), &disrupt.History{}, []string{"replacement"})
	if len(writes) != 51 || writes[50].To.GetName() != "replacement" {
		t.Errorf("got %d writes, want 50 and then the replacement's", len(writes))
	}
}
