package lifecycle

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
)

const (
	detachPoll = 2 * time.Second
	// forcedDetachWait covers Kubernetes' removal of the pods of an out-of-service Node, which runs every 20 s.
	forcedDetachWait = time.Minute
)

// awaitVolumes holds the instance until its volumes are detached. Terminating it sooner would keep them
// from their pods' next node for several minutes.
func (in Input) awaitVolumes() (step Step, done bool) {
	claim, attached := in.edit(), in.attachedVolumes()
	deadline := in.deadline()
	waiting := false
	switch {
	case len(attached) == 0:
		in.set(claim, v1.ConditionVolumesDetached, metav1.ConditionTrue, "", "")
	case !deadline.IsZero() && !in.now().Before(deadline):
		in.set(claim, v1.ConditionVolumesDetached, metav1.ConditionFalse, "TerminationGracePeriodElapsed",
			"Still attached at the deadline: "+strings.Join(attached, ", "))
	default:
		waiting = true
		in.set(claim, v1.ConditionVolumesDetached, metav1.ConditionUnknown, "AwaitingVolumeDetachment",
			"Still attached: "+strings.Join(attached, ", "))
	}
	step = in.save(claim)
	if !waiting {
		return step, len(step.Actions) == 0
	}
	if len(step.Actions) > 0 {
		step.Actions = append(step.Actions, action.Event{
			Object: in.Host.Node, Reason: "AwaitingVolumeDetachment", Message: "Still attached: " + strings.Join(attached, ", "),
		})
	}
	return step.wakingAt(in.now().Add(detachPoll)), false
}

// detachFromLostMachine marks a Node out of service once the cloud has confirmed that its machine is gone, and waits
// briefly for its volumes. Without that taint, Kubernetes keeps them from their pods' next node for six minutes or more.
func (in Input) detachFromLostMachine() (step Step, done bool) {
	node := in.Host.Node
	if node == nil || !in.hasAttachments(node.Name) {
		return Step{}, true
	}
	i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
	if i < 0 {
		tainted := node.DeepCopy()
		tainted.Spec.Taints = append(tainted.Spec.Taints, corev1.Taint{
			Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute,
			TimeAdded: new(metav1.NewTime(in.now().Truncate(time.Second))),
		})
		return Step{Actions: []action.Action{action.Update{From: node, To: tainted}}}, false
	}
	if added := node.Spec.Taints[i].TimeAdded; added == nil || in.now().Sub(added.Time).Abs() >= forcedDetachWait {
		return Step{}, true
	}
	return Step{Wake: in.now().Add(detachPoll)}, false
}

func (in Input) hasAttachments(node string) bool {
	for _, a := range in.Snapshot.VolumeAttachments {
		if a.Spec.NodeName == node {
			return true
		}
	}
	return false
}

// attachedVolumes names the node's volumes, other than those of pods that stay on it to the end.
func (in Input) attachedVolumes() []string {
	staying := map[string]bool{}
	for _, p := range in.Host.Pods {
		for _, key := range p.VolumeClaims() {
			if pvc := in.Snapshot.VolumeClaims[key]; pvc != nil {
				staying[pvc.Spec.VolumeName] = true
			}
		}
	}
	var volumes []string
	for _, a := range in.Snapshot.VolumeAttachments {
		if name := a.Spec.Source.PersistentVolumeName; a.Spec.NodeName == in.Host.Node.Name && name != nil && !staying[*name] {
			volumes = append(volumes, *name)
		}
	}
	slices.Sort(volumes)
	return volumes
}
