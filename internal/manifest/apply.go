package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// MaxPods is how many pods the workloads of a set may stand for. It is well past what one cluster can run.
const MaxPods = 500_000

// maxMounts is how many volume claims those pods may mount in all. Each may be an object that has to be made.
const maxMounts = 500_000

// Outcome is a cluster once a set has been applied to it and its workloads have their pods.
type Outcome struct {
	Objects []cluster.Object
	// Problems are those that show only when the objects are put together.
	Problems []Problem
	// Assumptions say what was made up for objects that the files refer to and do not hold.
	Assumptions []string
	// Schedules are those of the workloads whose pods were made, and run only at times.
	Schedules []Schedule
}

// world is a cluster being put together.
type world struct {
	Outcome
	set     *Set
	objects map[key]cluster.Object
	before  map[key]cluster.Object   // what the set's objects replace
	pods    map[string][]*corev1.Pod // those that exist and count as replicas, by workload
	running []*corev1.Pod            // the same, all together
	made    int                      // pods
	mounts  int                      // of volume claims, by those pods
	isDump  bool                     // there are only files, and they hold a cluster's nodes and pods

	autoscalers map[key]autoscaler // by target
	buffered    map[key]bool       // the workloads that a CapacityBuffer names
	scaled      int                // workloads that have one
}

// Apply returns the cluster that the set describes. Each workload gets pending pods up to its replicas.
func (s *Set) Apply() Outcome { return s.apply(nil, true) }

// ApplyTo returns what applying the set would make of a whole cluster.
// A workload keeps the pods that it has there, unless the set changes where they can run.
func (s *Set) ApplyTo(live []cluster.Object) Outcome { return s.apply(live, false) }

func (s *Set) apply(live []cluster.Object, filesOnly bool) Outcome {
	w := &world{set: s, objects: map[key]cluster.Object{}, before: map[key]cluster.Object{}}
	for _, obj := range live {
		w.put(obj)
	}
	for _, obj := range s.Objects {
		if old := w.objects[keyOf(obj)]; old != nil {
			w.before[keyOf(obj)] = old
			obj = overlaid(old, obj)
		}
		w.put(obj)
	}
	w.isDump = filesOnly && holdsStored[*corev1.Node](s) && holdsStored[*corev1.Pod](s)
	admission := newAdmission(w.sorted())
	admitted, problems := s.workloads(admission)
	w.Problems, w.Assumptions = problems, slices.Clone(s.Notes)
	for _, obj := range s.Objects {
		if _, ok := workloadOf(obj); ok && !stored(obj) {
			w.restore(keyOf(obj)) // it comes back if it was admitted
		}
	}
	w.indexWorkloads()
	w.indexBuffers()
	for _, workload := range slices.Concat(admitted, w.scaledLive(live, admission)) {
		w.run(workload)
	}
	w.explainBound()
	if filesOnly {
		w.completeDump()
		w.addMissingClaims()
		w.addMissingDeviceClasses()
	}
	w.completeVolumes(filesOnly)
	w.completeNamespaces()
	w.Objects = w.sorted()
	return w.Outcome
}

// overlaid keeps what the cluster has added to an object that a file writes again.
func overlaid(old, obj cluster.Object) cluster.Object {
	switch o := obj.(type) {
	case *v1.NodePool:
		pool := old.(*v1.NodePool).DeepCopy()
		pool.Spec = o.Spec
		return pool
	case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume: // the binding matters, and cannot be changed
		return old
	case *storagev1.StorageClass: // of two default classes, the newer counts
		class := o.DeepCopy()
		class.CreationTimestamp = old.GetCreationTimestamp()
		return class
	}
	return obj
}

func (w *world) put(obj cluster.Object) { w.objects[keyOf(obj)] = obj }

func (w *world) restore(id key) {
	delete(w.objects, id)
	if old := w.before[id]; old != nil {
		w.put(old)
	}
}

func (w *world) sorted() []cluster.Object {
	keys := slices.SortedFunc(maps.Keys(w.objects), func(a, b key) int {
		return cmp.Or(strings.Compare(a.kind, b.kind), strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name))
	})
	objects := make([]cluster.Object, len(keys))
	for i, id := range keys {
		objects[i] = w.objects[id]
	}
	return objects
}

// every returns the world's objects of one type, by namespace and name.
func every[T cluster.Object](w *world) []T {
	var found []T
	for _, obj := range w.objects {
		if o, ok := obj.(T); ok {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b T) int {
		return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
	})
	return found
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// run does the work of a workload's controller.
func (w *world) run(workload Workload) {
	id := keyOf(workload.Object)
	switch o := workload.Object.(type) {
	case *appsv1.DaemonSet:
		daemonSet := *o
		daemonSet.Spec.Template = *workload.Template
		w.put(&daemonSet)
		if w.changed(workload) {
			w.remove(w.podsOf(workload)) // so that the new template is what counts
		}
		return
	case *appsv1.ReplicaSet:
		if owner := metav1.GetControllerOf(o); owner != nil && owner.Kind == "Deployment" {
			if _, listed := w.set.index[key{owner.Kind, o.Namespace, owner.Name}]; listed || len(w.pods[key{owner.Kind, o.Namespace, owner.Name}.String()]) > 0 {
				return // the Deployment, or its pods, stand for it
			}
		}
	case *corev1.Pod:
		if w.before[id] != nil {
			return
		}
	}

	if _, scaled := w.autoscalers[id]; w.isDump && unsettled(workload.Object) && (!scaled || w.set.bound == AsWritten) {
		return // as in the live cluster, its pods say what there is
	}
	have, want := w.podsOf(workload), w.replicas(workload)
	w.keepForBuffers(workload, want)
	if w.changed(workload) {
		w.remove(have)
		have = nil
	}
	if want <= len(have) {
		if id.kind == "StatefulSet" { // the highest ordinals go
			slices.SortStableFunc(have, func(a, b *corev1.Pod) int { return len(a.Name) - len(b.Name) })
		} else { // unbound pods go first
			slices.SortStableFunc(have, func(a, b *corev1.Pod) int { return min(len(b.Spec.NodeName), 1) - min(len(a.Spec.NodeName), 1) })
		}
		w.remove(have[want:])
		return
	}
	if w.made+want-len(have) > MaxPods {
		reason := fmt.Sprintf("with these %d, the files describe more than %d pods", want, MaxPods)
		w.Problems = append(w.Problems, w.set.Locate(workload.Object, workload.replicasField, reason))
		return
	}
	mounts := (want - len(have)) * workload.claimsPerPod()
	if w.mounts+mounts > maxMounts {
		reason := fmt.Sprintf("with these %d, the files' pods mount more than %d volume claims", want, maxMounts)
		w.Problems = append(w.Problems, w.set.Locate(workload.Object, workload.replicasField, reason))
		return
	}
	w.mounts += mounts
	w.schedule(workload)
	if len(have) > 0 && id.kind == "Deployment" { // a real pod shows what webhooks add, and has the real template hash
		model := slices.MaxFunc(have, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		workload.Template, workload.owner = &corev1.PodTemplateSpec{ObjectMeta: model.ObjectMeta, Spec: model.Spec}, model.OwnerReferences
		workload.Template.Spec.NodeName, workload.podPrefix = "", model.OwnerReferences[0].Name
	}
	w.addPods(workload, want-len(have))
}

func (w *world) addPods(workload Workload, count int) {
	w.made += count
	_, isStateful := workload.Object.(*appsv1.StatefulSet)
	_, isBare := workload.Object.(*corev1.Pod)
	for i := 0; count > 0; i++ {
		pod, claims := workload.Pod(i)
		if other, taken := w.objects[keyOf(pod)].(*corev1.Pod); taken {
			switch sibling := (&cluster.Pod{Pod: other}).Workload() == workload.Name(); {
			case isBare || !sibling && isStateful:
				pod.Name += "-" + strings.ToLower(keyOf(workload.Object).kind)
			case !isStateful || other.DeletionTimestamp == nil && !finished(other):
				continue
			}
		}
		w.put(pod)
		for _, claim := range claims {
			if w.objects[keyOf(claim)] == nil {
				w.put(claim)
			}
		}
		count--
	}
}

func (w *world) remove(pods []*corev1.Pod) {
	for _, pod := range pods {
		delete(w.objects, keyOf(pod))
	}
}

// changed reports whether the set gives a workload of the live cluster a template that rolls its pods.
func (w *world) changed(workload Workload) bool {
	old, existed := workloadOf(w.before[keyOf(workload.Object)])
	written, _ := workloadOf(workload.Object)
	return existed && workload.standIn.custom == nil && !equality.Semantic.DeepEqual(essence(written.Template), essence(old.Template))
}

// essence is what decides where a template's pods run. The API server adds no defaults to these fields.
func essence(template *corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	spec := template.Spec
	out := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, Resources: spec.Resources,
		TopologySpreadConstraints: spec.TopologySpreadConstraints, HostNetwork: spec.HostNetwork, RuntimeClassName: spec.RuntimeClassName,
		ResourceClaims: spec.ResourceClaims,
	}}
	for name, c := range containers(&spec) {
		out.Spec.Containers = append(out.Spec.Containers, corev1.Container{Name: name, Resources: c.Resources, RestartPolicy: c.RestartPolicy})
	}
	return out
}
