package manifest

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// Workload is an object that stands for pods.
type Workload struct {
	Object   cluster.Object
	Replicas int // how many run at once; zero for a DaemonSet
	// Template is what each pod is made from, once admitted.
	Template *corev1.PodTemplateSpec

	replicasUnset            bool
	replicasField, specField string
	owner                    []metav1.OwnerReference
	podPrefix                string
	standIn                  standIn // zero for a workload that was written as it is
}

// workloadOf returns the workload with its template as written.
func workloadOf(obj cluster.Object) (Workload, bool) {
	w := Workload{Object: obj, replicasField: "spec.replicas", specField: "spec.template.spec"}
	scaled := func(replicas *int32, template *corev1.PodTemplateSpec) {
		w.Replicas, w.replicasUnset, w.Template = int(ptr.Deref(replicas, 1)), replicas == nil, template
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		w.Replicas, w.Template, w.specField = 1, &corev1.PodTemplateSpec{ObjectMeta: o.ObjectMeta, Spec: o.Spec}, "spec"
	case *appsv1.DaemonSet:
		w.Template = &o.Spec.Template
	case *appsv1.Deployment:
		scaled(o.Spec.Replicas, &o.Spec.Template)
	case *appsv1.ReplicaSet:
		scaled(o.Spec.Replicas, &o.Spec.Template)
	case *appsv1.StatefulSet:
		scaled(o.Spec.Replicas, &o.Spec.Template)
	case *corev1.ReplicationController:
		scaled(o.Spec.Replicas, new(ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{})))
	case *batchv1.Job:
		w.Replicas, w.Template, w.replicasField = running(o.Spec, o.Status), &o.Spec.Template, "spec.parallelism"
	case *batchv1.CronJob:
		job := &o.Spec.JobTemplate.Spec
		w.Template, w.replicasField, w.specField = &job.Template, "spec.jobTemplate.spec.parallelism", "spec.jobTemplate.spec.template.spec"
		if !stored(o) && !ptr.Deref(o.Spec.Suspend, false) { // one run; in a dump, its Jobs say what runs
			w.Replicas = running(*job, batchv1.JobStatus{})
		}
	default:
		return Workload{}, false
	}
	return w, true
}

// running is how many of a Job's pods run at once.
func running(spec batchv1.JobSpec, status batchv1.JobStatus) int {
	over := slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if over || ptr.Deref(spec.Suspend, false) {
		return 0
	}
	n := ptr.Deref(spec.Parallelism, 1)
	if spec.Completions != nil {
		n = min(n, max(*spec.Completions-status.Succeeded, 0))
	}
	return int(n)
}

// unsettled reports whether a workload's status explains why it may have other pods than its replicas: a rollout, a
// quota, or a wait for an earlier pod. Where a settled one differs, someone has edited the file to see what follows.
func unsettled(obj cluster.Object) bool {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return o.Status.Replicas != o.Status.UpdatedReplicas || o.Status.UnavailableReplicas > 0
	case *appsv1.StatefulSet:
		return o.Status.Replicas != o.Status.ReadyReplicas || o.Status.CurrentRevision != o.Status.UpdateRevision
	case *appsv1.ReplicaSet:
		return len(o.Status.Conditions) > 0 // the only one is ReplicaFailure
	case *corev1.ReplicationController:
		return len(o.Status.Conditions) > 0
	case *batchv1.Job:
		return o.Status.StartTime != nil
	}
	return false
}

// claimsPerPod counts the volume claims that each of the workload's pods mounts.
func (w Workload) claimsPerPod() (n int) {
	if set, ok := w.Object.(*appsv1.StatefulSet); ok {
		n = len(set.Spec.VolumeClaimTemplates)
	}
	if w.Template == nil {
		return n
	}
	for _, volume := range w.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil {
			n++
		}
	}
	return n
}

// Name is in the form NAMESPACE/KIND/NAME.
func (w Workload) Name() string { return w.source().String() }

// source is the object that the user wrote.
func (w Workload) source() key {
	if w.standIn.custom != nil {
		return w.standIn.key
	}
	return keyOf(w.Object)
}

// admitted returns the workload with its own copy of the template, as its controller and the API server would leave it.
func (w Workload) admitted(a admission) (Workload, []fault) {
	id := keyOf(w.Object)
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: id.kind, Name: id.name, Controller: new(true)}
	labels := map[string]string{}
	switch id.kind {
	case "Deployment":
		sum := fnv.New32a()
		sum.Write([]byte(w.Template.String()))
		hash := fmt.Sprintf("%08x", sum.Sum32())
		labels[appsv1.DefaultDeploymentUniqueLabelKey], owner.Kind, owner.Name = hash, "ReplicaSet", id.name+"-"+hash
	case "Job", "CronJob":
		labels[batchv1.JobNameLabel], labels["job-name"], owner.APIVersion = id.name, id.name, "batch/v1"
	case "ReplicationController":
		owner.APIVersion = "v1"
	}
	if w.podPrefix = owner.Name; w.standIn.custom != nil && !w.standIn.group.PerNode {
		owner = w.standIn.owner
	}
	w.Template, w.owner = w.Template.DeepCopy(), []metav1.OwnerReference{owner}
	maps.Copy(labels, w.Template.Labels)
	w.Template.Labels = labels

	faults := a.admit(id.namespace, w.Template)
	for i := range faults {
		faults[i].field = join(w.specField, faults[i].field)
	}
	return w, faults
}

// Pod returns the workload's pod with index i, pending, and the volume claims that are made for it.
// The pod shares the template's maps and slices.
func (w Workload) Pod(i int) (*corev1.Pod, []*corev1.PersistentVolumeClaim) {
	pod := &corev1.Pod{Spec: w.Template.Spec, Status: unschedulable}
	pod.Namespace, pod.Labels, pod.Annotations = w.Object.GetNamespace(), w.Template.Labels, w.Template.Annotations
	pod.Name, pod.OwnerReferences = fmt.Sprintf("%s-%d", w.podPrefix, i), w.owner
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status = gated
	}

	var claims []*corev1.PersistentVolumeClaim
	switch o := w.Object.(type) {
	case *corev1.Pod:
		pod.Name, pod.OwnerReferences = o.Name, nil
	case *appsv1.StatefulSet:
		pod.Name = fmt.Sprintf("%s-%d", o.Name, i+int(ptr.Deref(o.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start))
		pod.Spec.Volumes = slices.Clip(pod.Spec.Volumes)
		for _, template := range o.Spec.VolumeClaimTemplates {
			claim := newClaim(pod.Namespace, template.Name+"-"+pod.Name, template.Spec)
			volume := corev1.Volume{Name: template.Name}
			volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}
			pod.Spec.Volumes, claims = append(pod.Spec.Volumes, volume), append(claims, claim)
		}
	}
	pod.UID = types.UID(w.Name() + "/" + pod.Name)
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			claim := newClaim(pod.Namespace, pod.Name+"-"+volume.Name, volume.Ephemeral.VolumeClaimTemplate.Spec)
			claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
			claims = append(claims, claim)
		}
	}
	return pod, claims
}

// The statuses of a pod for which kube-scheduler has found no node, and of one that it may not look at yet.
var unschedulable, gated = pending(corev1.PodReasonUnschedulable), pending(corev1.PodReasonSchedulingGated)

func pending(reason string) corev1.PodStatus {
	return corev1.PodStatus{
		Phase:      corev1.PodPending,
		Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason}},
	}
}

func newClaim(namespace, name string, spec corev1.PersistentVolumeClaimSpec) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
}

// Workloads returns the set's workloads, bare pods and DaemonSets included, as a cluster with the set's
// LimitRanges and RuntimeClasses would admit their pods. Those that it would refuse are problems instead.
func (s *Set) Workloads() ([]Workload, []Problem) {
	return s.workloads(newAdmission(s.Objects))
}

func (s *Set) workloads(a admission) (workloads []Workload, problems []Problem) {
	for _, obj := range s.Objects {
		w, ok := workloadOf(obj)
		if _, isPod := obj.(*corev1.Pod); !ok || isPod && stored(obj) {
			continue
		}
		w.standIn = s.standIns[keyOf(obj)]
		w, faults := w.admitted(a)
		for _, f := range faults {
			problems = append(problems, s.origins[obj].problem(f))
		}
		if len(faults) == 0 {
			workloads = append(workloads, w)
		}
	}
	return workloads, problems
}
