package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

const (
	// awaitReplacement is how long after an eviction a new pod of the same owner and size is taken for its replacement.
	awaitReplacement = 10 * time.Minute
	// keepFinished is how long a run may be late in a replay before it is deleted.
	keepFinished = time.Hour
)

// run is the demand for one pod that no controller counts, such as a Job's or an operator's.
type run struct {
	namespace, name string // of the owner, or of a pod that has none
	owned           bool
	like            string // the same for runs that can replace each other
	template        *corev1.PodTemplateSpec
	node            string // at the start of the recording

	from, until time.Time     // until is zero while it lasts
	finished    bool          // by itself, and not by a deletion
	length      time.Duration // of the attempt that finished
}

func (r *run) finish(now time.Time, length time.Duration) {
	r.until, r.finished, r.length = now, true, max(length.Round(time.Second), time.Second)
}

type runs struct {
	all         []*run
	dated       int               // how many of them have their from
	interrupted map[string][]*run // by like, the oldest first
}

func (rs *runs) begin(now time.Time, pod *corev1.Pod, owner *metav1.OwnerReference) *run {
	r := &run{namespace: pod.Namespace, name: pod.Name, like: string(pod.UID), template: new(plainTemplate(pod))}
	if owner != nil {
		r.name, r.owned = owner.Name, true
		r.like = string(owner.UID) + r.template.Spec.Containers[0].Resources.String()
	}
	rs.expire(r.like, now)
	if waiting := rs.interrupted[r.like]; len(waiting) > 0 {
		rs.interrupted[r.like], waiting[0].until = waiting[1:], time.Time{}
		return waiting[0]
	}
	if n := len(rs.all); n > 0 && equality.Semantic.DeepEqual(rs.all[n-1].template, r.template) {
		r.template = rs.all[n-1].template
	}
	rs.all = append(rs.all, r)
	return r
}

// interrupt ends a run, unless a replacement comes. r may be nil.
func (rs *runs) interrupt(r *run, now time.Time) {
	if r != nil {
		r.until, rs.interrupted[r.like] = now, append(rs.interrupted[r.like], r)
	}
}

func (rs *runs) expire(like string, now time.Time) {
	rs.interrupted[like] = slices.DeleteFunc(rs.interrupted[like], func(r *run) bool { return now.Sub(r.until) > awaitReplacement })
	if len(rs.interrupted[like]) == 0 {
		delete(rs.interrupted, like)
	}
}

func (rs *runs) flush(now time.Time) {
	for ; rs.dated < len(rs.all); rs.dated++ {
		rs.all[rs.dated].from = now
	}
	for like := range rs.interrupted {
		rs.expire(like, now)
	}
}

// playedRuns returns the changes that play the runs, and the workloads that were on each node at the start.
// Runs of one owner that are alike share a workload.
func (r *Recorder) playedRuns() (changes []change, placed map[string][]string) {
	type alike struct {
		like        string
		template    *corev1.PodTemplateSpec
		from, until time.Duration // until is negative if it does not end
		length      time.Duration
	}
	var order []alike
	groups := map[alike][]*run{}
	for _, each := range r.runs.all[:r.runs.dated] {
		key := alike{each.like, each.template, r.offset(each.from), -1, each.length}
		switch {
		case each.finished:
			key.until = key.from + each.length + keepFinished
		case !each.until.IsZero():
			key.until = max(r.offset(each.until), key.from)
		}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], each)
	}
	placed = map[string][]string{}
	for i, key := range order {
		obj := groups[key][0].workload(i+1, int32(len(groups[key])))
		changes = append(changes, change{at: key.from, object: obj})
		if key.until >= 0 && key.until <= r.offset(r.now) {
			changes = append(changes, change{at: key.until, object: obj, deleted: true})
		}
		for _, each := range groups[key] {
			placed[each.node] = append(placed[each.node], nameOf(obj))
		}
	}
	return changes, placed
}

// workload returns an object that plays n runs like this one. If a replay evicts its pods, they start again.
func (r *run) workload(serial int, n int32) cluster.Object {
	meta := metav1.ObjectMeta{Namespace: r.namespace, Name: fmt.Sprintf("%s-run-%d", strings.TrimRight(r.name[:min(len(r.name), 45)], "-."), serial)}
	template := *r.template.DeepCopy()
	if r.finished {
		template.Annotations[v1.AnnotationRunFor] = r.length.String()
	}
	switch {
	case !r.owned:
		meta.Labels, meta.Annotations = template.Labels, template.Annotations
		return &corev1.Pod{ObjectMeta: meta, Spec: template.Spec}
	case r.finished || template.Spec.RestartPolicy != "":
		return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Parallelism: &n, Template: template}}
	}
	return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: &n, Template: template}}
}
