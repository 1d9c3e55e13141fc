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

// successorSizes returns the requests of the subjects' successors, where they may be larger than the subjects' own.
//
// The successor of a pod that was resized in place is made from the template, which is not known. It is planned at
// the largest of the pod's present size, its size before the resize, and the sizes of the template's other pods.
func successorSizes(s *cluster.Snapshot, subjects []*cluster.Pod) map[*corev1.Pod]resizable {
	var moving []*cluster.Pod
	largest := map[podTemplate]resizable{}
	for _, pod := range subjects {
		if pod.Spec.NodeName == "" || pod.Generation == 1 || len(pod.OwnerReferences) == 0 { // the first generation was never resized
			continue
		}
		moving = append(moving, pod)
		if template, ok := templateOf(pod); ok {
			largest[template] = resizable{}
		}
	}
	measure := func(pods []*cluster.Pod) {
		for _, pod := range pods {
			template, _ := templateOf(pod)
			if size, wanted := largest[template]; wanted && size.atLeast(pod.Shape) != size {
				largest[template] = size.atLeast(pod.Shape)
			}
		}
	}
	if len(largest) > 0 {
		measure(s.Pending)
		for _, h := range s.Hosts {
			measure(h.Pods)
		}
	}
	sizes := map[*corev1.Pod]resizable{}
	for _, pod := range moving {
		template, _ := templateOf(pod)
		size := largest[template].atLeast(pod.Shape)
		if before := s.BeforeResize[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]; before != nil {
			size = size.atLeast(before.Shape)
		}
		if size != (resizable{}).atLeast(pod.Shape) {
			sizes[pod.Pod] = size
		}
	}
	return sizes
}
