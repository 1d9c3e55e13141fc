package promise

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/joinery-sh/joinery/api/buffer"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

// A node that holds room which a buffer needs is not empty, and a buffer that lacks room is a reason to buy. Whether some
// pods fit on some nodes is hard to say exactly. So the auditor blames only for what is sure: that a buffer would not fit
// even with the nodes to itself, or that all of them fit however they are placed.

// maxBufferRounds is how often, while the demand stays the same, consolidation may remove nodes that were bought for buffers.
const maxBufferRounds = 6

// spareRoom is what one buffer asks for.
type spareRoom struct {
	name     string
	pod      *corev1.Pod
	requests corev1.ResourceList
	count    int
}

// buffers returns those that ask for any room.
func (a *Auditor) buffers() (all []spareRoom) {
	if !a.settings.Buffers {
		return nil
	}
	for _, b := range apiserver.List[*buffer.CapacityBuffer](a.plane.API) {
		template, replicas := a.templateOf(b)
		if template == nil {
			continue
		}
		room := spareRoom{name: b.Name, pod: &corev1.Pod{Spec: template.Spec}, count: int(ptr.Deref(b.Spec.Replicas, 0))}
		room.requests = resourcehelper.PodRequests(room.pod, resourcehelper.PodResourcesOptions{})
		for name, q := range resourcehelper.PodLimits(room.pod, resourcehelper.PodResourcesOptions{}) {
			if _, requested := room.requests[name]; !requested {
				room.requests[name] = q
			}
		}
		room.count = max(room.count, int(math.Ceil(float64(replicas)*float64(ptr.Deref(b.Spec.Percentage, 0))/100)))
		allowed := timesIn(b.Spec.Limits, room.requests, false)
		if unsized := b.Spec.Replicas == nil && b.Spec.Percentage == nil; allowed < room.count || unsized && allowed < math.MaxInt {
			room.count = allowed
		}
		if room.count > 0 {
			all = append(all, room)
		}
	}
	return all
}

func (a *Auditor) templateOf(b *buffer.CapacityBuffer) (template *corev1.PodTemplateSpec, replicas int32) {
	if ref := b.Spec.PodTemplateRef; ref != nil {
		if found := apiserver.Get[*corev1.PodTemplate](a.plane.API, b.Namespace, ref.Name); found != nil {
			return &found.Template, 0
		}
	} else if ref := b.Spec.ScalableRef; ref != nil {
		for _, workload := range a.plane.API.Named(ref.Kind, ref.Name) {
			if count := cluster.ReplicasOf(workload); workload.GetNamespace() == b.Namespace && count != nil {
				return plane.TemplateOf(workload), ptr.Deref(*count, 1)
			}
		}
	}
	return nil, 0
}

// timesIn returns how many times the requests fit. A resource that room lacks is either absent or unlimited.
func timesIn(room, requests corev1.ResourceList, absentIsNone bool) int {
	times := math.MaxInt
	for name, q := range requests {
		if have, listed := room[name]; !q.IsZero() && (listed || absentIsNone) {
			times = min(times, int(max(have.MilliValue(), 0)/q.MilliValue()))
		}
	}
	return times
}

// roomOn returns for how many of the buffer's pods a node has room, as far as resources, labels and taints say.
func (a *Auditor) roomOn(node *corev1.Node, b spareRoom) int {
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(b.pod).Match(node)
	repelled := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !fake.Tolerates(b.pod.Spec.Tolerations, t)
	})
	if !selected || repelled || node.Spec.Unschedulable || !ready(node) {
		return 0
	}
	free, slots := node.Status.Allocatable.DeepCopy(), int(node.Status.Allocatable.Pods().Value())
	for _, pod := range a.plane.PodsOn(node.Name) {
		if apiserver.Finished(pod) {
			continue
		}
		slots--
		for name, q := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
			left := free[name]
			left.Sub(q)
			free[name] = left
		}
	}
	return max(min(slots, timesIn(free, b.requests, true)), 0)
}

// stayingNodes returns the Nodes that nothing is taking away.
func (a *Auditor) stayingNodes() []*corev1.Node {
	return slices.DeleteFunc(apiserver.List[*corev1.Node](a.plane.API), func(node *corev1.Node) bool {
		m := a.byNode[node.Name]
		c := a.claimOf(m)
		return node.DeletionTimestamp != nil || m != nil && !m.StopsAt.IsZero() || c != nil && leaving(c.NodeClaim)
	})
}

// surelyFit reports whether the buffers fit on the nodes however they are placed: every pod could be the largest.
func (a *Auditor) surelyFit(buffers []spareRoom, nodes []*corev1.Node) bool {
	largest, wanted := corev1.ResourceList{}, 0
	for _, b := range buffers {
		spec := &b.pod.Spec
		if spec.Affinity != nil || len(spec.TopologySpreadConstraints) > 0 || spec.HostNetwork || len(spec.ResourceClaims) > 0 ||
			slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
				return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 })
			}) {
			return false
		}
		wanted += b.count
		for name, q := range b.requests {
			if q.Cmp(largest[name]) > 0 {
				largest[name] = q
			}
		}
	}
	for _, node := range nodes {
		least := wanted
		for _, b := range buffers {
			b.requests = largest
			least = min(least, a.roomOn(node, b))
		}
		wanted -= least
	}
	return wanted <= 0
}

// lacking returns for how many of the buffer's pods the nodes would have no room even if it had them to itself.
func (a *Auditor) lacking(b spareRoom, nodes []*corev1.Node) int {
	n := b.count
	for _, node := range nodes {
		n -= min(a.roomOn(node, b), n)
	}
	return n
}

// ShortBuffers says which buffers surely lack room now.
func (a *Auditor) ShortBuffers() (short []string) {
	for _, b := range a.buffers() {
		if n := a.lacking(b, a.stayingNodes()); n > 0 {
			short = append(short, fmt.Sprintf("buffer %s lacks room for %d of its %d pods", b.name, n, b.count))
		}
	}
	return short
}

// buffersMayLackRoom reports whether a buffer could be the reason for a purchase.
func (a *Auditor) buffersMayLackRoom() bool {
	if a.buffersChangedAt.After(a.known().Add(-planning)) {
		return true
	}
	buffers := a.buffers()
	if len(buffers) == 0 {
		return false
	}
	for _, c := range a.claims {
		if c.goneAt.IsZero() && leaving(c.NodeClaim) || c.leftAt.After(a.known().Add(-planning)) {
			return true
		}
	}
	return !a.surelyFit(buffers, a.stayingNodes())
}

// idleNodesForBuffers returns those of the claims that run nothing, and that a buffer may be keeping: each has room for
// one of its pods, and there are no more of them than pods.
func (a *Auditor) idleNodesForBuffers(claims []*claim) map[*claim]bool {
	buffers := a.buffers()
	if len(buffers) == 0 {
		return nil
	}
	busy := slices.DeleteFunc(a.stayingNodes(), func(node *corev1.Node) bool {
		m := a.byNode[node.Name]
		return m != nil && m.Owned() && len(a.workloadPods(m)) == 0
	})
	if a.surelyFit(buffers, busy) {
		return nil
	}
	pods, kept := 0, map[*claim]bool{}
	for _, b := range buffers {
		pods += b.count
	}
	for _, c := range claims {
		m := a.machineOf(c.NodeClaim)
		if m == nil || len(kept) == pods || !a.emptyAndUnprotected(c, m) {
			continue
		}
		if slices.ContainsFunc(buffers, func(b spareRoom) bool { return a.roomOn(a.node(m.NodeName), b) > 0 }) {
			kept[c], m.forBuffer = true, true
		}
	}
	return kept
}

// checkBufferRoom checks a claim that has just been chosen for consolidation with no replacement. It leaves alone the
// cases in which the controller could not know, in which more nodes are coming, or in which real pods may need the limits.
func (a *Auditor) checkBufferRoom(c *claim) {
	m, buffers := a.machineOf(c.NodeClaim), a.buffers()
	if mv, _ := moveOf(c); m == nil || len(buffers) == 0 || len(mv.Replacements) > 0 || !consolidation(reasonOf(c.NodeClaim)) {
		return
	}
	recently := a.known().Add(-planning)
	starting := slices.ContainsFunc(slices.Collect(maps.Values(a.claims)), func(other *claim) bool {
		return other.goneAt.IsZero() && !other.Status.Conditions.IsTrue(v1.ConditionInitialized)
	})
	node := a.node(m.NodeName)
	if node == nil || starting || !a.calm() || latest(a.podsChangedAt, a.buffersChangedAt).After(recently) || a.podWaitsSince(a.now()) {
		return
	}
	for _, b := range buffers {
		if n := a.lacking(b, a.stayingNodes()); n > 0 && a.roomOn(node, b) > 0 {
			a.Breach(Savings, "node %s is removed as %s, which leaves buffer %s without room for %d of its %d pods",
				node.Name, reasonOf(c.NodeClaim), b.name, n, b.count)
		}
	}
}

// countBufferNode checks, as a node that was bought for a buffer and ran nothing is deleted, that such purchases stop.
func (a *Auditor) countBufferNode(c *claim) {
	if !consolidation(c.movedFor) {
		return
	}
	a.bufferRounds = withRound(a.bufferRounds, c.CreationTimestamp.Time, a.calmAt)
	if len(a.bufferRounds) > maxBufferRounds {
		a.Breach(Savings, "nodes were bought for buffers and consolidated away more than %d times, and the demand has not changed", maxBufferRounds)
	}
}
