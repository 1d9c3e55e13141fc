package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/api/wellknown"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

func (in Input) register() Step {
	h, claim := in.Host, in.edit()
	in.set(claim, v1.ConditionLaunched, metav1.ConditionTrue, "", "")
	if h.Node == nil {
		if claim.Status.Conditions.IsTrue(v1.ConditionRegistered) {
			return in.awaitLostNode()
		}
		if failure := in.Memory.FailedLate; failure != nil {
			reason := removal.JoinFailed
			if failure.NoCapacity {
				reason = removal.InsufficientCapacity
			}
			return in.abandon(reason, "its instance failed to start: "+failure.Message)
		}
		deadline := in.since(v1.ConditionLaunched).Add(in.Timeouts.Registration)
		if !in.now().Before(deadline) {
			return in.abandon(removal.RegistrationTimeout, fmt.Sprintf("no Node registered within %s", in.Timeouts.Registration))
		}
		in.awaitNode(claim)
		return in.save(claim).wakingAt(deadline)
	}

	var actions []action.Action
	if !h.Registered() {
		actions = append(actions, action.Update{From: h.Node, To: in.registeredNode()})
		claim.Status.Conditions.Remove(v1.ConditionRegistered) // a Node that comes back gets its full time to initialize
	} else if !owned(h.Node, claim) {
		node := h.Node.DeepCopy()
		own(node, claim)
		actions = append(actions, action.Update{From: h.Node, To: node})
	}
	claim.Status.NodeName = h.Node.Name
	in.set(claim, v1.ConditionRegistered, metav1.ConditionTrue, "", "")
	forgetTrouble(claim)
	return Step{Actions: append(actions, in.save(claim).Actions...), Milestone: Registered}
}

// awaitLostNode handles a Node that was removed past its finalizer. Its kubelet registers again only if
// it restarts, so the machine is given as long as a new one would be, from when the loss was seen.
func (in Input) awaitLostNode() Step {
	claim := in.edit()
	const reason = "NodeNotFound"
	c := claim.Status.Conditions.Get(v1.ConditionConsistentStateFound)
	if c == nil || c.Reason != reason {
		claim.Status.Conditions.Remove(v1.ConditionConsistentStateFound)
		in.set(claim, v1.ConditionConsistentStateFound, metav1.ConditionFalse, reason,
			fmt.Sprintf("Node %s no longer exists", claim.Status.NodeName))
		in.set(claim, v1.ConditionStalled, metav1.ConditionTrue, reason, "")
		return in.save(claim)
	}
	deadline := c.LastTransitionTime.Add(in.Timeouts.Registration)
	if !in.now().Before(deadline) {
		return in.abandon(removal.InstanceGone, c.Message)
	}
	return Step{Wake: deadline}
}

func (in Input) awaitNode(claim *v1.NodeClaim) {
	in.set(claim, v1.ConditionRegistered, metav1.ConditionUnknown, "NodeNotFound",
		"No Node has the provider id "+claim.Status.ProviderID+" yet")
}

// registeredNode is the Node with everything that it takes from its claim, in one write.
func (in Input) registeredNode() *corev1.Node {
	claim, node := in.Host.Claim, in.Host.Node.DeepCopy()
	own(node, claim)
	allowed := maps.Clone(claim.Labels)
	maps.DeleteFunc(allowed, func(key, _ string) bool {
		_, set := node.Labels[key]
		return wellknown.ReservedByCloud(key) && (set || in.Memory.RegistrationDenied)
	})
	node.Labels = labels.Merge(node.Labels, allowed)
	node.Labels[v1.LabelRegistered] = "true"
	for key, value := range claim.Annotations {
		if !strings.HasPrefix(key, v1.Domain+"/") && key != corev1.LastAppliedConfigAnnotation {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
		}
	}

	// An adopted node has started already, and nothing would remove a startup taint again.
	taints := claim.Spec.Taints
	if claim.Annotations[v1.AnnotationAdoptedInstance] == "" {
		taints = slices.Concat(taints, claim.Spec.StartupTaints)
	}
	node.Spec.Taints = withoutTaint(node.Spec.Taints, v1.TaintUnregistered)
	if node.Labels[v1.LabelDoNotSyncTaints] != "true" {
		for _, t := range taints {
			if !cluster.HasTaint(node.Spec.Taints, t) {
				node.Spec.Taints = append(node.Spec.Taints, t)
			}
		}
	}

	if in.Seat && !node.Spec.Unschedulable {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationSeating, "true")
	}
	return node
}

func owned(node *corev1.Node, claim *v1.NodeClaim) bool {
	return slices.ContainsFunc(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == claim.UID })
}

// own ties a Node's life to its claim's.
func own(node *corev1.Node, claim *v1.NodeClaim) {
	if !slices.Contains(node.Finalizers, v1.Finalizer) {
		node.Finalizers = append(node.Finalizers, v1.Finalizer)
	}
	node.OwnerReferences = slices.DeleteFunc(node.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.Kind == "NodeClaim"
	})
	node.OwnerReferences = append(node.OwnerReferences, metav1.OwnerReference{
		APIVersion: v1.GroupVersion.String(), Kind: "NodeClaim", Name: claim.Name, UID: claim.UID,
		BlockOwnerDeletion: new(true),
	})
}

func withoutTaint(taints []corev1.Taint, key string) []corev1.Taint {
	return slices.DeleteFunc(taints, func(t corev1.Taint) bool { return t.Key == key })
}
