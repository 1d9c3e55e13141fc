package disrupt_test

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

func nonePaused(string) bool { return false }

func nextToGo(w *world) {
	w.editNode("a", func(n *corev1.Node) { n.Spec.Taints = append(n.Spec.Taints, v1.NextToGoTaint()) })
}

func TestDeletionCostWrites(t *testing.T) {
	type annotations = map[string]string
	const cost, mark = "controller.kubernetes.io/pod-deletion-cost", "joinery.sh/deletion-cost"
	ours := annotations{cost: "-1", mark: "-1"}
	stays := func(*world) {}
	drifted := func(w *world) { w.setCondition("a", v1.ConditionDrifted, "NodePoolDrifted", "") }
	replaces := func(old string) func(*world) {
		return func(w *world) {
			nextToGo(w)
			w.node("old", "m.2")
			w.editClaim("old", func(c *v1.NodeClaim) { c.DeletionTimestamp = &dayAgo })
			w.editClaim("a", func(c *v1.NodeClaim) { metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1.AnnotationReplaces, old) })
		}
	}
	pods := func(change func(*corev1.Pod)) func(*world) {
		return func(w *world) {
			nextToGo(w)
			w.editPods("a", change)
		}
	}
	for name, c := range map[string]struct {
		prepare   func(*world)
		off       bool
		has, want annotations
	}{
		"a node that stays":          {prepare: stays},
		"a surplus node":             {prepare: nextToGo, want: ours},
		"a drifted node":             {prepare: drifted, want: ours},
		"a replacement":              {prepare: replaces("old")},
		"a former replacement":       {prepare: replaces("gone"), want: ours},
		"a StatefulSet's pod":        {prepare: pods(func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "StatefulSet" })},
		"a terminating pod":          {prepare: pods(func(p *corev1.Pod) { p.DeletionTimestamp = &dayAgo })},
		"no longer next to go":       {prepare: stays, has: ours},
		"the gate is off":            {prepare: nextToGo, off: true},
		"the gate was turned off":    {prepare: nextToGo, off: true, has: ours},
		"a user's cost":              {prepare: nextToGo, has: annotations{cost: "5"}, want: annotations{cost: "5"}},
		"a user's cost, like ours":   {prepare: stays, has: annotations{cost: "-1"}, want: annotations{cost: "-1"}},
		"a user changed ours":        {prepare: nextToGo, has: annotations{cost: "5", mark: "-1"}, want: annotations{cost: "5"}},
		"and the node is to stay":    {prepare: stays, has: annotations{cost: "5", mark: "-1"}, want: annotations{cost: "5"}},
		"a user removed ours":        {prepare: nextToGo, has: annotations{mark: "-1"}, want: ours},
		"other annotations are kept": {prepare: stays, has: annotations{cost: "-1", mark: "-1", "a": "b"}, want: annotations{"a": "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.node("a", "m.2")
			w.pods("a", "web", 1, 0.5)
			w.editPods("a", func(p *corev1.Pod) { p.Annotations = maps.Clone(c.has) })
			c.prepare(w)
			shape := w.host("a").Pods[0].Shape.ID
			for _, write := range disrupt.DeletionCostWrites(w.snapshot(), !c.off, nonePaused, 10) {
				w.state.Apply(write.To)
			}
			if pod := w.host("a").Pods[0]; !maps.Equal(pod.Annotations, c.want) || pod.Shape.ID != shape {
				t.Errorf("the pod has %v, want %v; its shape went from %d to %d", pod.Annotations, c.want, shape, pod.Shape.ID)
			}
			if again := disrupt.DeletionCostWrites(w.snapshot(), !c.off, nonePaused, 10); len(again) > 0 {
				t.Errorf("a second pass writes %v", again[0].To.GetAnnotations())
			}
		})
	}
}

func TestDeletionCostWritesAreBounded(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.2")
	w.pods("a", "web", 5, 0.1)
	nextToGo(w)
	if n := len(disrupt.DeletionCostWrites(w.snapshot(), true, nonePaused, 3)); n != 3 {
		t.Errorf("%d writes, want 3", n)
	}
	if n := len(disrupt.DeletionCostWrites(w.snapshot(), true, func(namespace string) bool { return namespace == "shop" }, 3)); n != 0 {
		t.Errorf("%d writes in a paused namespace", n)
	}
}

func TestOnlyAUsersDeletionCostCounts(t *testing.T) {
	for want, annotations := range map[string]map[string]string{
		"":   {corev1.PodDeletionCost: "-1", v1.AnnotationDeletionCost: "-1"},
		"-1": {corev1.PodDeletionCost: "-1"},
		"9":  {corev1.PodDeletionCost: "9", v1.AnnotationDeletionCost: "-1"},
	} {
		pod := &cluster.Pod{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}}
		if got, set := disrupt.UserDeletionCost(pod); got != want || set != (want != "") {
			t.Errorf("%v: got %q, %t", annotations, got, set)
		}
	}
}
