// Package seating steers pending pods to the node that was bought for them. kube-scheduler never sees a plan, and left
// alone it would spread the pods over the first nodes to open. So a new node is cordoned until its pods have their seats.
package seating

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	// maxWait is how long an initialized node waits for its DaemonSets or for other nodes. It leaves time for seating
	// before the cordon's deadline, 25 s after initialization.
	maxWait = 20 * time.Second
	// nominationLife is how long after a node is initialized a nomination to it may stand. The node opens in half that time.
	nominationLife = time.Minute
)

// ReadyAt returns when an initialized claim's pods may be seated. That is at once, unless a DaemonSet has yet
// to get its pod there: opening the node would let other pods take the room that was kept for it.
func ReadyAt(s *cluster.Snapshot, h *cluster.Host) time.Time {
	if awaitsDaemons(s, h) {
		return h.InitializedAt().Add(maxWait)
	}
	return time.Time{}
}

func awaitsDaemons(s *cluster.Snapshot, h *cluster.Host) bool {
	taints := h.Taints()
	return slices.ContainsFunc(s.DaemonSets, func(ds *appsv1.DaemonSet) bool {
		owned := func(p *cluster.Pod) bool { return metav1.IsControlledBy(p.Pod, ds) }
		if ds.DeletionTimestamp != nil || slices.ContainsFunc(h.Pods, owned) {
			return false
		}
		lands, _ := plan.DaemonSetLands(ds, h.Labels(), taints)
		return lands
	})
}

// Mode is how the pods planned for a new node are steered to it.
type Mode string

// The ways of seating.
const (
	Nominating Mode = "nominate"
	Binding    Mode = "bind"
	Off        Mode = "off"
)

// Seat returns the action that steers a pending pod to a node, or nil if it needs none or is not ours to steer.
// nominated is the node that Joinery last nominated the pod to, or "".
func Seat(s *cluster.Snapshot, how Mode, node *corev1.Node, p *cluster.Pod, nominated string) action.Action {
	current := p.Status.NominatedNodeName
	switch {
	case p.Spec.NodeName != "", !usesDefaultScheduler(p):
	case current != "" && current != node.Name && !ownsNomination(p, nominated):
	case how == Binding && bindable(s, node, p):
		return action.Bind{Pod: p.Pod, Node: node.Name}
	case current != node.Name:
		return nominate(p, node.Name)
	}
	return nil
}

// nominate sets the pod's nominated node. An empty name withdraws the nomination.
func nominate(p *cluster.Pod, node string) action.Action {
	pod := p.DeepCopy()
	pod.Status.NominatedNodeName = node
	return action.Update{From: p.Pod, To: pod}
}

// ownsNomination reports whether the pod has a nomination that is Joinery's to change. nominated is the node that this
// process last nominated it to. A pod that never preempts cannot have had its nomination from a preemption, and
// kube-scheduler never clears it, so that one is taken to be an earlier process's.
func ownsNomination(p *cluster.Pod, nominated string) bool {
	neverPreempts := p.Spec.PreemptionPolicy != nil && *p.Spec.PreemptionPolicy == corev1.PreemptNever
	current := p.Status.NominatedNodeName
	return current != "" && (current == nominated || neverPreempts && usesDefaultScheduler(p))
}

// usesDefaultScheduler reports whether kube-scheduler places the pod. Other schedulers promise nothing about nominations.
func usesDefaultScheduler(p *cluster.Pod) bool {
	return p.Spec.SchedulerName == "" || p.Spec.SchedulerName == corev1.DefaultSchedulerName
}

// bindable reports whether kube-scheduler would do nothing for the pod but choose its node.
func bindable(s *cluster.Snapshot, node *corev1.Node, p *cluster.Pod) bool {
	if len(p.Spec.SchedulingGates) > 0 || len(p.Spec.ResourceClaims) > 0 {
		return false
	}
	for _, request := range p.Shape.Amounts {
		if _, listed := node.Status.Allocatable[request.Name]; !listed {
			return false // dynamic resource allocation serves it
		}
	}
	for _, key := range p.VolumeClaims() {
		// Between nodes, only kube-scheduler enforces ReadWriteOncePod.
		pvc := s.VolumeClaims[key]
		if pvc == nil || pvc.Status.Phase != corev1.ClaimBound || cluster.ForOnePod(pvc) {
			return false
		}
	}
	return true
}

// Withdrawals returns the writes that clear Joinery's nominations which a plan does not bear out, or which kube-scheduler
// has not taken up. kube-scheduler would go on keeping that room from other pods, and pods nominated for one node can keep
// each other off it, since they count towards its topology spread.
//
// s is the snapshot that the plan was made from, so a nomination written since then stays. nominated has, by pod,
// the node that this process nominated it to.
func Withdrawals(s *cluster.Snapshot, placements []plan.Placement, nominated map[types.UID]string) []action.Action {
	planned := map[types.UID]string{}
	for _, placement := range placements {
		h := placement.Host
		if at := h.InitializedAt(); h.Node == nil || !at.IsZero() && !h.Seating() && s.Now.Sub(at) > nominationLife {
			continue
		}
		for _, pod := range placement.Pods {
			if pod.Status.NominatedNodeName != "" {
				planned[pod.UID] = h.Node.Name
			}
		}
	}
	var withdrawals []action.Action
	for _, pod := range s.Pending {
		if ownsNomination(pod, nominated[pod.UID]) && planned[pod.UID] != pod.Status.NominatedNodeName {
			withdrawals = append(withdrawals, nominate(pod, ""))
		}
	}
	return withdrawals
}

// Order returns the pods smallest first. Those that are hardest to place come last, when a nomination is likeliest to survive.
func Order(pods []*cluster.Pod) []*cluster.Pod {
	const bytesPerMilli = 4 << 20 // 4 GiB to a core
	size := func(p *cluster.Pod) int64 {
		return p.Shape.Requests.Cpu().MilliValue() + p.Shape.Requests.Memory().Value()/bytesPerMilli
	}
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *cluster.Pod) int { return cmp.Compare(size(a), size(b)) })
}
