package manifest

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
)

// Files are rarely a whole cluster. What they leave out gets its defaults.

func (w *world) assume(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.Assumptions, text) {
		w.Assumptions = append(w.Assumptions, text)
	}
}

// completeDump makes demand of the pods whose nodes are not there, and overhead of DaemonSets known only by their pods.
func (w *world) completeDump() {
	if w.isDump && holdsStored[*v1.NodeClaim](w.set) && len(every[*policyv1.PodDisruptionBudget](w)) == 0 {
		w.assume("The dump has no PodDisruptionBudget, so none blocks a move. If the cluster has any, add pdb to the kubectl get.")
	}
	for _, pod := range every[*corev1.Pod](w) {
		p := &cluster.Pod{Pod: pod}
		if finished(pod) {
			continue
		}
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "DaemonSet" && w.objects[key{owner.Kind, pod.Namespace, owner.Name}] == nil {
			w.put(daemonSetOf(pod, owner))
			w.assume("DaemonSets that are not in the files are assumed to match their pods.")
		}
		switch node := pod.Spec.NodeName; {
		case node != "" && w.hasNode(node):
		case node == "" && p.TiedToNode() && w.awaitsKnownNode(pod):
		case p.TiedToNode():
			delete(w.objects, keyOf(pod))
		case node == "" && w.isDump && pod.Status.QOSClass != "": // the status is the API server's own, so a scheduler has yet to look
		case node != "" || len(pod.Status.Conditions) == 0:
			unbound := *pod
			unbound.Spec.NodeName, unbound.Status = "", unschedulable
			w.put(&unbound)
			if node != "" {
				w.assume("Pods whose nodes are not in the files are assumed to need new nodes.")
			}
		}
	}
}

// awaitsKnownNode reports whether a DaemonSet's pending pod is meant for a node that is in the files.
func (w *world) awaitsKnownNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(constraint.ForPod(nil, pod.Spec.Affinity), func(term constraint.Requirements) bool {
		r, _ := term.Get(constraint.NodeName)
		names, _ := r.Values()
		return slices.ContainsFunc(names, w.hasNode)
	})
}

func (w *world) hasNode(name string) bool { return w.objects[key{kind: "Node", name: name}] != nil }

func daemonSetOf(pod *corev1.Pod, owner *metav1.OwnerReference) *appsv1.DaemonSet {
	daemonSet := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID}}
	spec := pod.Spec.DeepCopy()
	spec.NodeName, spec.Affinity = "", nil // the controller has replaced the affinity with the node's name
	daemonSet.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: *spec}
	return daemonSet
}

// completeNamespaces gives each namespace in use the label that namespace selectors rely on.
func (w *world) completeNamespaces() {
	names := map[string]bool{}
	for id := range w.objects {
		names[id.namespace] = true
	}
	delete(names, "")
	for name := range names {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}
		if written := w.objects[keyOf(namespace)]; written != nil {
			maps.Copy(namespace.Labels, written.GetLabels())
		}
		w.put(namespace)
	}
}
