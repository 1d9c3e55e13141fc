package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// resizable is the part of a pod's requests that can be changed in place.
type resizable struct{ cpu, memory int64 }

// atLeast returns the larger of each amount and the shape's.
func (r resizable) atLeast(shape *cluster.Shape) resizable {
	for _, a := range shape.Amounts {
		switch a.Name {
		case corev1.ResourceCPU:
			r.cpu = max(r.cpu, a.Value)
		case corev1.ResourceMemory:
			r.memory = max(r.memory, a.Value)
		}
	}
	return r
}

// podTemplate identifies what a controller made some pods from.
type podTemplate struct {
	owner    types.UID
	revision string
}

func templateOf(pod *cluster.Pod) (podTemplate, bool) {
	if pod == nil {
		return podTemplate{}, false
	}
	owner := metav1.GetControllerOfNoCopy(pod.Pod)
	if owner == nil || owner.UID == "" {
		return podTemplate{}, false
	}
	switch owner.Kind {
	case "ReplicaSet", "ReplicationController", "Job":
		return podTemplate{owner: owner.UID}, true
	case "StatefulSet":
		return podTemplate{owner.UID, pod.Labels[appsv1.ControllerRevisionHashLabelKey]}, true
	}
	return podTemplate{}, false // other controllers may make pods of any size
}

// findLargerSiblings records, for each shape, the largest size among the pods of its template if that is above its own.
// One pod speaks for a shape, whose labels include its template's hash.
func (p *planner) findLargerSiblings() {
	largest := map[podTemplate]resizable{}
	for _, info := range p.pods.shapes {
		if template, ok := templateOf(info.sample); ok {
			largest[template] = largest[template].atLeast(info.shape)
		}
	}
	p.rules.mayGrow = len(p.s.BeforeResize) > 0
	for _, info := range p.pods.shapes {
		if template, ok := templateOf(info.sample); ok && largest[template] != (resizable{}).atLeast(info.shape) {
			info.largerSibling, p.rules.mayGrow = largest[template], true
		}
	}
}

// successorOf returns the least that a moving pod's successor is planned at, or zero if that is the pod's own size.
//
// The successor of a pod that was resized in place is made from the template, which is not known. It is planned at
// the largest of the pod's present size, its size before the resize, and the sizes of the template's other pods.
func (p *planner) successorOf(pod *cluster.Pod, info *shapeInfo) resizable {
	if !p.rules.mayGrow || pod.Spec.NodeName == "" || pod.Generation == 1 { // the first generation was never resized
		return resizable{}
	}
	if before := p.s.BeforeResize[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]; before != nil {
		return info.largerSibling.atLeast(before.Shape)
	}
	return info.largerSibling
}
