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
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	// seatingTime is how long a node stays cordoned once its pods could run on it. It leaves time for the write, so
	// that the cordon is gone within 30 s.
	seatingTime = 25 * time.Second
	// maxDaemonWait leaves time for seating before that.
	maxDaemonWait = 20 * time.Second
	// maxCordonAfterReady bounds the wait for a device plugin or a startup taint, which may itself need the node open.
	maxCordonAfterReady = 3 * time.Minute
	// maxCordonBeforeReady bounds the cordon of a node that is not Ready, while a pending pod could run on it even so.
	// That pod may be what makes nodes Ready, such as a CNI's operator.
	maxCordonBeforeReady = time.Minute
	// cordonPoll is how often a cordon is judged again, since its deadline depends on the pending pods.
	cordonPoll = 10 * time.Second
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
	if deadline := CordonDeadline(in.Snapshot, h); deadline.IsZero() || in.now().Before(deadline) {
		return Step{Wake: earliest(deadline, in.now().Add(cordonPoll))}
	}
	return open.reaching(OpenedUnseated)
}

// CordonDeadline returns when a host is opened, whether or not its pods have their seats; zero if that is not in sight.
func CordonDeadline(s *cluster.Snapshot, h *cluster.Host) time.Time {
	if !h.Ready() {
		if registered := h.Claim.Status.Conditions.Get(v1.ConditionRegistered); registered != nil && slices.ContainsFunc(s.Pending, runsBeforeReady) {
			return registered.LastTransitionTime.Add(maxCordonBeforeReady)
		}
		return time.Time{}
	}
	ready := h.Condition(corev1.NodeReady).LastTransitionTime.Time
	if ready.After(s.Now.Add(2 * time.Second)) {
		return s.Now // the node's clock is wrong, and would put off the deadline
	}
	latest := ready.Add(maxCordonAfterReady)
	switch reason, _ := unfinished(h); {
	case h.Claim.Status.Conditions.IsTrue(v1.ConditionInitialized):
		return earliest(initializedAt(h).Add(seatingTime), latest)
	case reason == "" || keepsPlannedPodsOff(s, h, reason):
		return latest
	}
	return ready.Add(seatingTime)
}

func runsBeforeReady(p *cluster.Pod) bool {
	return constraint.Tolerates(p.Spec.Tolerations, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
}

// keepsPlannedPodsOff reports whether a pod that the host was bought for must wait for it to finish initializing.
func keepsPlannedPodsOff(s *cluster.Snapshot, h *cluster.Host, reason string) bool {
	taints := withoutTaint(slices.Clone(h.Node.Spec.Taints), corev1.TaintNodeUnschedulable)
	return slices.ContainsFunc(plan.PlannedFor(h.Claim, s.Pending), func(p *cluster.Pod) bool {
		_, untolerated := constraint.Untolerated(taints, p.Spec.Tolerations)
		return untolerated || reason == reasonResource
	})
}

// initializedAt returns when the claim's Initialized condition last changed. It must have one.
func initializedAt(h *cluster.Host) time.Time {
	return h.Claim.Status.Conditions.Get(v1.ConditionInitialized).LastTransitionTime.Time
}

// Open lifts Joinery's cordon. The taint that mirrors the cordon goes in the same write,
// or kube-scheduler would fail the seated pods once more and drop their nominations.
func Open(cordoned *corev1.Node) action.Action {
	node := cordoned.DeepCopy()
	node.Spec.Unschedulable = false
	node.Spec.Taints = withoutTaint(node.Spec.Taints, corev1.TaintNodeUnschedulable)
	delete(node.Annotations, v1.AnnotationSeating)
	delete(node.Annotations, v1.AnnotationDrainCordon)
	return action.Update{From: cordoned, To: node}
}

// SeatAt returns when an initialized claim's pods may be seated. That is at once, unless a DaemonSet has yet
// to get its pod there: opening the node would let other pods take the room that was kept for it.
func SeatAt(s *cluster.Snapshot, h *cluster.Host) time.Time {
	if awaitsDaemons(s, h) {
		return initializedAt(h).Add(maxDaemonWait)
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

// Seat returns the action that steers a pending pod to a node, or nil if it needs none or is not ours to steer.
// nominated is the node that Joinery last nominated the pod to, or "".
func Seat(s *cluster.Snapshot, how Seating, node *corev1.Node, p *cluster.Pod, nominated string) action.Action {
	current := p.Status.NominatedNodeName
	switch {
	case p.Spec.NodeName != "", !usesDefaultScheduler(p):
	case current != "" && current != node.Name && !OwnsNomination(p, nominated):
	case how == SeatByBinding && bindable(s, node, p):
		return action.Bind{Pod: p.Pod, Node: node.Name}
	case current != node.Name:
		return Nominate(p, node.Name)
	}
	return nil
}

// Nominate sets the pod's nominated node. An empty name withdraws the nomination.
func Nominate(p *cluster.Pod, node string) action.Action {
	pod := p.DeepCopy()
	pod.Status.NominatedNodeName = node
	return action.Update{From: p.Pod, To: pod}
}

// OwnsNomination reports whether the pod has a nomination that is Joinery's to change. nominated is the node that this
// process last nominated it to. A pod that never preempts cannot have had its nomination from a preemption, and
// kube-scheduler never clears it, so that one is taken to be an earlier process's.
func OwnsNomination(p *cluster.Pod, nominated string) bool {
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
	for _, key := range volumeClaims(p) {
		// Between nodes, only kube-scheduler enforces ReadWriteOncePod.
		pvc := s.VolumeClaims[key]
		if pvc == nil || pvc.Status.Phase != corev1.ClaimBound || slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod) {
			return false
		}
	}
	return true
}
