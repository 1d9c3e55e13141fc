// Package release lets go of a cluster whose controller has been removed. The nodes keep running.
package release

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

// Unfinished is a machine that was on its way in or out. Released, it could run on outside the cluster, and cost money unseen.
type Unfinished struct {
	Host   *cluster.Host
	Reason string
}

// Decide returns the updates that release the hosts and the node classes. Unfinished hosts are left as they are,
// and keep their classes, unless force is set.
func Decide(hosts []*cluster.Host, classes []v1.NodeClass, force bool) (updates []action.Update, unfinished []Unfinished) {
	update := func(from, to cluster.Object) {
		if !equality.Semantic.DeepEqual(from, to) {
			updates = append(updates, action.Update{From: from, To: to})
		}
	}
	needed := map[v1.NodeClassReference]bool{}
	for _, h := range hosts {
		if reason := whyUnfinished(h); reason != "" {
			unfinished = append(unfinished, Unfinished{h, reason})
			if !force {
				needed[h.Claim.Spec.NodeClassRef] = true
				continue
			}
		}
		for _, a := range disrupt.Reattach(h) {
			updates = append(updates, a.(action.Update))
		}
		updates = append(updates, disrupt.ClearDeletionCosts(h)...)
		if h.Node != nil {
			update(h.Node, released(h))
		}
		if h.Claim != nil {
			update(h.Claim, without(h.Claim, v1.Finalizer))
		}
	}
	for _, class := range classes {
		if ref := class.Reference(); !needed[ref] {
			update(class, without(class, ref.Group+"/termination"))
		}
	}
	return updates, unfinished
}

func whyUnfinished(h *cluster.Host) string {
	switch {
	case h.Claim == nil || !slices.Contains(h.Claim.Finalizers, v1.Finalizer):
		return ""
	case h.Deleting():
		return "was being terminated"
	case !h.Launched():
		return "was being launched"
	case !h.Registered():
		return "had not joined"
	}
	return ""
}

func without(obj cluster.Object, finalizer string) cluster.Object {
	return lifecycle.Unfinalize(obj, finalizer).(action.Update).To
}

// released is the host's Node with nothing left that only the controller would undo. A cordon of someone else's stays.
func released(h *cluster.Host) cluster.Object {
	node := h.Node
	if h.Seating() || node.Annotations[v1.AnnotationDrainCordon] != "" {
		node = lifecycle.Open(node).(action.Update).To.(*corev1.Node)
	}
	node = without(node, v1.Finalizer).(*corev1.Node)
	// While its claim owns it, deleting a pool or a CRD would delete the Node.
	node.OwnerReferences = slices.DeleteFunc(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "NodeClaim" })
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == v1.TaintDisrupted || t.Key == v1.TaintNextToGo
	})
	if node.Labels[corev1.LabelNodeExcludeBalancers] == "karpenter" {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	return node
}
