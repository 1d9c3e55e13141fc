package promise

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
)

// Unsettled says what keeps the cluster from being at rest.
func (a *Auditor) Unsettled() (reasons []string) {
	say := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	if _, waiting := a.plane.PodCounts(); waiting > 0 {
		say("%d pods are waiting", waiting)
	}
	claimed := map[*machine]bool{}
	for _, c := range apiserver.List[*v1.NodeClaim](a.plane.API) {
		m := a.machineOf(c)
		switch {
		case leaving(c):
			say("claim %s is leaving", c.Name)
		case !c.Status.Conditions.IsTrue(v1.ConditionInitialized) && (m == nil || m.servedAt.IsZero()):
			say("claim %s is not initialized", c.Name)
		case m == nil || m.Gone(a.now()):
			say("claim %s has no instance", c.Name)
		case claimed[m]:
			say("instance %s has two claims", m.ID())
		}
		claimed[m] = true
	}
	for _, id := range slices.Sorted(maps.Keys(a.machines)) {
		// A Ready node whose pool has gone is reported, and left for a person.
		if m := a.machines[id]; m.Owned() && !m.Gone(a.now()) && !claimed[m] && (a.pools[m.NodePool].exists() || !a.healthy(m)) {
			say("instance %s has no claim", m.ID())
		}
	}
	for _, node := range apiserver.List[*corev1.Node](a.plane.API) {
		switch m := a.machines[node.Spec.ProviderID]; {
		case m != nil && m.Gone(a.now()):
			say("node %s has no instance", node.Name)
		case node.Annotations[v1.AnnotationSeating] != "", claimed[m] && hasTaint(node.Spec.Taints, v1.DisruptedTaint()):
			say("node %s is closed", node.Name)
		}
	}
	return reasons
}
