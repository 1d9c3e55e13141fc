package plane

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
)

// workload is an object that makes pods, with what its controller remembers.
type workload struct {
	object   cluster.Object // nil once it is deleted
	template *corev1.PodTemplateSpec
	revision string
	replicas int

	succeeded int       // a Job's pods
	lastRun   time.Time // of a CronJob
}

// TemplateOf returns the pod template of a workload, or nil for any other object.
func TemplateOf(obj cluster.Object) *corev1.PodTemplateSpec {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return &obj.Spec.Template
	case *appsv1.ReplicaSet:
		return &obj.Spec.Template
	case *appsv1.StatefulSet:
		return &obj.Spec.Template
	case *appsv1.DaemonSet:
		return &obj.Spec.Template
	case *batchv1.Job:
		return &obj.Spec.Template
	case *batchv1.CronJob:
		return &obj.Spec.JobTemplate.Spec.Template
	}
	return nil
}

func nameOf(obj cluster.Object) string {
	return obj.GetNamespace() + "/" + apiserver.Kind(obj) + "/" + obj.GetName()
}

func revisionOf(template *corev1.PodTemplateSpec) string {
	encoded, _ := template.Marshal() // every value has an encoding
	sum := fnv.New32a()
	sum.Write(encoded)
	return strconv.FormatUint(uint64(sum.Sum32()), 36)
}

func (p *Plane) workloadChanged(obj cluster.Object, exists bool) {
	name := nameOf(obj)
	w := p.workloads[name]
	if w == nil || w.object == nil {
		w = &workload{lastRun: p.clock.Now()}
		p.workloads[name] = w
	}
	w.object, w.template, w.replicas = nil, TemplateOf(obj), 0
	if exists {
		w.object, w.revision = obj, revisionOf(w.template)
		if field := cluster.ReplicasOf(obj); field != nil {
			w.replicas = int(*cmp.Or(*field, new(int32(1))))
		}
	}
	p.workloadQueue.Add(name)
	for _, b := range p.budgets {
		p.budgetQueue.Add(b)
	}
}

func (p *Plane) syncWorkload(name string) {
	w := p.workloads[name]
	if w == nil {
		return
	}
	var active []*corev1.Pod
	for _, pod := range slices.Clone(p.byWorkload[name]) {
		if pod.Status.Phase == corev1.PodSucceeded {
			w.succeeded++
		}
		if w.object == nil || apiserver.Finished(pod) {
			p.remove(pod, nil)
		} else if pod.DeletionTimestamp == nil {
			active = append(active, pod)
		}
	}
	switch obj := w.object.(type) {
	case nil:
		delete(p.workloads, name)
	case *appsv1.Deployment:
		p.roll(w, obj, active)
	case *appsv1.ReplicaSet:
		p.resize(w, active, w.replicas)
	case *appsv1.StatefulSet:
		p.syncStatefulSet(w, obj, active)
	case *batchv1.Job:
		want := min(w.replicas, int(*cmp.Or(obj.Spec.Completions, new(int32(w.replicas))))-w.succeeded)
		if obj.Spec.Suspend != nil && *obj.Spec.Suspend {
			want = 0
		}
		p.resize(w, active, max(0, want))
	case *batchv1.CronJob:
		p.syncCronJob(name, w, obj)
	}
}

// resize adds pods, or removes them in a ReplicaSet's order: unbound, pending and unready pods first, then by deletion cost,
// then those with the most replicas on their node, and then the newest.
func (p *Plane) resize(w *workload, pods []*corev1.Pod, want int) {
	for range want - len(pods) {
		pod := p.podOf(w.object, w.template, w.revision)
		pod.GenerateName = pod.OwnerReferences[0].Name + "-"
		pod.Name = pod.GenerateName + p.suffix()
		for p.createPod(pod) != nil {
			pod.Name += p.suffix()
		}
	}
	if len(pods) <= want {
		return
	}
	neighbours := map[string]int{}
	for _, pod := range pods {
		neighbours[pod.Spec.NodeName]++
	}
	progress := func(pod *corev1.Pod) int {
		switch {
		case Ready(pod):
			return 3
		case pod.Status.Phase == corev1.PodRunning:
			return 2
		}
		return min(1, len(pod.Spec.NodeName))
	}
	_, isJob := w.object.(*batchv1.Job)
	cost := func(pod *corev1.Pod) int64 {
		text, set := pod.Annotations[corev1.PodDeletionCost]
		if !set || isJob {
			return 0
		}
		n, _ := strconv.ParseInt(text, 10, 32) // the API server refuses any other text
		return n
	}
	slices.Reverse(pods) // the newest first
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(progress(a)-progress(b), cmp.Compare(cost(a), cost(b)), neighbours[b.Spec.NodeName]-neighbours[a.Spec.NodeName])
	})
	for _, pod := range pods[:len(pods)-want] {
		p.remove(pod, nil)
	}
}

// roll takes a Deployment one step toward its replicas and its template.
func (p *Plane) roll(w *workload, d *appsv1.Deployment, pods []*corev1.Pod) {
	var current, old []*corev1.Pod
	ready := 0
	for _, pod := range pods {
		if pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != w.revision {
			old = append(old, pod)
		} else if current = append(current, pod); Ready(pod) {
			ready++
		}
	}
	surge, unavailable := 0, w.replicas
	if d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		rolling, quarter := cmp.Or(d.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}), new(intstr.FromString("25%"))
		surge = share(cmp.Or(rolling.MaxSurge, quarter), w.replicas, true)
		unavailable = max(share(cmp.Or(rolling.MaxUnavailable, quarter), w.replicas, false), 1-surge)
	}
	p.resize(w, old, min(len(old), max(0, w.replicas-unavailable-ready)))
	p.resize(w, current, min(w.replicas, max(len(current), w.replicas+surge-len(old))))
}

// share is a number, or a percentage of total. A malformed one is zero.
func share(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}

func (p *Plane) syncStatefulSet(w *workload, set *appsv1.StatefulSet, active []*corev1.Pod) {
	ordered, settled := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement, true
	wanted := map[string]bool{}
	for i := range w.replicas {
		name := fmt.Sprintf("%s-%d", set.Name, i)
		wanted[name] = true
		pod := apiserver.Get[*corev1.Pod](p.API, set.Namespace, name)
		if pod == nil && (settled || !ordered) {
			p.createMember(w, set, name)
		}
		settled = settled && pod != nil && Ready(pod) && pod.DeletionTimestamp == nil
	}
	stopping := len(active) < len(p.byWorkload[nameOf(set)])
	for _, pod := range slices.Backward(active) {
		outdated := pod.Labels[appsv1.StatefulSetRevisionLabel] != w.revision && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
		if !wanted[pod.Name] && (!ordered || !stopping) || outdated && settled && !stopping {
			p.remove(pod, nil)
			stopping = true
		}
	}
}

func (p *Plane) createMember(w *workload, set *appsv1.StatefulSet, name string) {
	pod := p.podOf(set, w.template, w.revision)
	pod.Name, pod.Labels[appsv1.StatefulSetPodNameLabel] = name, name
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: template.Name + "-" + name}, Spec: template.Spec}
		p.createVolumeClaim(claim)
		pod.Spec.Volumes = append(slices.Clip(pod.Spec.Volumes), corev1.Volume{
			Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
		})
	}
	_ = p.createPod(pod) // the name was free a moment ago
}

func (p *Plane) syncCronJob(name string, w *workload, c *batchv1.CronJob) {
	schedule, err := cron.ParseStandard("CRON_TZ=" + *cmp.Or(c.Spec.TimeZone, new("UTC")) + " " + c.Spec.Schedule)
	if err != nil || c.Spec.Suspend != nil && *c.Spec.Suspend {
		return
	}
	if due := schedule.Next(w.lastRun); !due.IsZero() && !due.After(p.clock.Now()) {
		previous := fmt.Sprintf("%s/Job/%s-%d", c.Namespace, c.Name, w.lastRun.Unix()/60)
		busy := len(p.byWorkload[previous]) > 0
		if busy && c.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent {
			p.workloadQueue.AddAt(name, p.clock.Now().Add(10*time.Second))
			return
		}
		if last := p.workloads[previous]; last != nil && last.object != nil && (!busy || c.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent) {
			p.remove(last.object, nil)
		}
		w.lastRun = p.clock.Now()
		p.ensure(&batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: c.Namespace, Name: fmt.Sprintf("%s-%d", c.Name, w.lastRun.Unix()/60), OwnerReferences: controlledBy(c),
			},
			Spec: c.Spec.JobTemplate.Spec,
		})
	}
	p.workloadQueue.AddAt(name, schedule.Next(w.lastRun))
}

func controlledBy(owner cluster.Object) []metav1.OwnerReference {
	kind, version := apiserver.Kind(owner), "apps/v1"
	if kind == "Job" || kind == "CronJob" {
		version = "batch/v1"
	}
	return []metav1.OwnerReference{{APIVersion: version, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}

// podOf returns a pod without a name. A Deployment's belongs to a ReplicaSet that is not stored.
func (p *Plane) podOf(owner cluster.Object, template *corev1.PodTemplateSpec, revision string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), Labels: labels.Merge(template.Labels, nil), Annotations: template.Annotations,
			OwnerReferences: controlledBy(owner),
		},
		Spec: template.Spec,
	}
	switch ref := &pod.OwnerReferences[0]; ref.Kind {
	case "Deployment":
		ref.Kind, ref.Name, ref.UID = "ReplicaSet", ref.Name+"-"+revision, ref.UID+types.UID("-"+revision)
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = revision
	case "StatefulSet", "DaemonSet":
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = revision
	case "Job":
		pod.Labels[batchv1.JobNameLabel], pod.Labels["job-name"] = ref.Name, ref.Name
	}
	return pod
}

func (p *Plane) suffix() string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	letters := make([]byte, 5)
	for i := range letters {
		letters[i] = alphabet[p.random.IntN(len(alphabet))]
	}
	return string(letters)
}
