package lifecycle

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	// maxCordon leaves time for the write, so that the cordon is gone within 30 s of Ready.
	maxCordon = 25 * time.Second
	// maxDaemonWait leaves time for seating before that.
	maxDaemonWait = 20 * time.Second
)

// cordon decides what to do about a cordon of ours.
func (in Input) cordon() Step {
	h := in.Host
	if !h.Seating() {
		return Step{}
	}
	open := Step{Actions: []action.Action{Open(h.Node)}}
	if in.Memory.Seated || h.Leaving() {
		return open
	}
	if !h.Ready() {
		return Step{}
	}
	if deadline := CordonDeadline(h, in.now()); in.now().Before(deadline) {
		return Step{Wake: deadline}
	}
	return open
}

// CordonDeadline returns when a host that has been Ready is opened, whether or not its pods have their seats.
func CordonDeadline(h *cluster.Host, now time.Time) time.Time {
	ready := h.Condition(corev1.NodeReady)
	// A Ready time in the future comes from a wrong clock, and would put off the deadline.
	if ready == nil || ready.LastTransitionTime.After(now.Add(2*time.Second)) {
		return now
	}
	return ready.LastTransitionTime.Add(maxCordon)
}

// Open lifts Joinery's cordon. The taint that mirrors the cordon goes in the same write,
// or kube-scheduler would fail the seated pods once more and drop their nominations.
func Open(cordoned *corev1.Node) action.Action {
	node := cordoned.DeepCopy()
	node.Spec.Unschedulable = false
	node.Spec.Taints = withoutTaint(node.Spec.Taints, corev1.TaintNodeUnschedulable)
	delete(node.Annotations, v1.AnnotationSeating)
	return action.Update{From: cordoned, To: node}
}

// SeatAt returns when an initialized host's pods may be seated. That is at once, unless a DaemonSet has yet
// to get its pod there: opening the node would let other pods take the room that was kept for it.
func SeatAt(s *cluster.Snapshot, h *cluster.Host) time.Time {
	if ready := h.Condition(corev1.NodeReady); ready != nil && awaitsDaemons(s, h) {
		return ready.LastTransitionTime.Add(maxDaemonWait)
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

// Seating is how the pods planned for a new node are steered to it.
type Seating string

// The ways of seating.
const (
	SeatByNominating Seating = "nominate"
	SeatByBinding    Seating = "bind"
	SeatOff          Seating = "off"
)

// Seat returns the action that steers a pending pod to a node, or nil if it needs none or is meant for another.
func Seat(s *cluster.Snapshot, how Seating, node string, p *cluster.Pod) action.Action {
	switch nominated := p.Status.NominatedNodeName; {
	case p.Spec.NodeName != "", nominated != "" && nominated != node:
	case how == SeatByBinding && bindable(s, p):
		return action.Bind{Pod: p.Pod, Node: node}
	case nominated == "":
		pod := p.DeepCopy()
		pod.Status.NominatedNodeName = node
		return action.Update{From: p.Pod, To: pod}
	}
	return nil
}

// bindable reports whether kube-scheduler would do nothing for the pod but choose its node.
func bindable(s *cluster.Snapshot, p *cluster.Pod) bool {
	spec := &p.Spec
	if spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName ||
		len(spec.SchedulingGates) > 0 || len(spec.ResourceClaims) > 0 {
		return false
	}
	for _, key := range volumeClaims(p) {
		if pvc := s.VolumeClaims[key]; pvc == nil || pvc.Status.Phase != corev1.ClaimBound {
			return false
		}
	}
	return true
}
