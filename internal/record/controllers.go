package record

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// annotationRevision changes a template at each rollout, since the image that really changed is not recorded.
const annotationRevision = v1.Domain + "/revision"

// controller is a Deployment, a ReplicaSet that has none, or a StatefulSet. Its template is taken from one of its pods,
// which shows what webhooks add.
type controller struct {
	name    string
	object  cluster.Object // nil until it is seen, and once it is gone
	changed bool

	pods     map[string]int // by revision
	replicas int32          // as last recorded
	revision string
	created  time.Time // the pod that gave the template
	rollouts int
	template *corev1.PodTemplateSpec
}

func (r *Recorder) controllerOf(name string) *controller {
	if r.controllers[name] == nil {
		r.controllers[name] = &controller{name: name, pods: map[string]int{}}
	}
	return r.controllers[name]
}

func (r *Recorder) observeController(obj cluster.Object, exists bool) {
	if owner := metav1.GetControllerOf(obj); owner != nil && owner.Kind == "Deployment" && kindOf(obj) == "ReplicaSet" {
		return
	}
	c := r.controllerOf(nameOf(obj))
	if c.object, c.changed = obj, true; !exists {
		c.object, r.changed[c.name] = nil, nil
		r.forget(c)
	}
}

func (r *Recorder) leave(c *controller, revision string) {
	if c.pods[revision]--; c.pods[revision] == 0 {
		delete(c.pods, revision)
	}
	r.forget(c)
}

func (r *Recorder) forget(c *controller) {
	if c.object == nil && len(c.pods) == 0 {
		delete(r.controllers, c.name)
	}
}

// add takes the first pod of another revision for the start of a rollout. A pod that replaces one of an old revision is not.
func (c *controller) add(pod *corev1.Pod, revision string) {
	if c.template == nil || revision != c.revision && c.pods[revision] == 0 && !pod.CreationTimestamp.Time.Before(c.created) {
		c.rollouts++
		c.template, c.revision, c.created = new(plainTemplate(pod)), revision, pod.CreationTimestamp.Time
		c.template.Annotations[annotationRevision] = strconv.Itoa(c.rollouts)
	}
	c.pods[revision]++
	c.changed = true
}

// demand returns the replicas that have had a pod. Those that a quota, a gate or an unready ordinal holds back
// asked for no node, and one whose pod was evicted still does.
func (c *controller) demand(wanted *int32) *int32 {
	pods := 0
	for _, n := range c.pods {
		pods += n
	}
	c.replicas = min(max(c.replicas, int32(pods)), ptr.Deref(wanted, 1))
	return new(c.replicas)
}

func (c *controller) stateful() bool { return strings.Contains(c.name, "/StatefulSet/") }

// plain returns the controller as the scenario has it, or nil if it is gone or has had no pod yet.
func (c *controller) plain() cluster.Object {
	if c.template == nil {
		return nil
	}
	switch o := c.object.(type) {
	case *appsv1.Deployment:
		spec := appsv1.DeploymentSpec{Replicas: c.demand(o.Spec.Replicas), Strategy: o.Spec.Strategy, Template: *c.template}
		return &appsv1.Deployment{ObjectMeta: plainMeta(o), Spec: spec}
	case *appsv1.ReplicaSet:
		return &appsv1.ReplicaSet{ObjectMeta: plainMeta(o), Spec: appsv1.ReplicaSetSpec{Replicas: c.demand(o.Spec.Replicas), Template: *c.template}}
	case *appsv1.StatefulSet:
		spec := appsv1.StatefulSetSpec{Replicas: c.demand(o.Spec.Replicas), Template: *c.template, PodManagementPolicy: appsv1.ParallelPodManagement}
		own := map[string]bool{}
		for _, claim := range o.Spec.VolumeClaimTemplates {
			own[claim.Name] = true
			spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates,
				corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}, Spec: plainClaimSpec(claim.Spec)})
		}
		spec.Template.Spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Template.Spec.Volumes), func(v corev1.Volume) bool { return own[v.Name] })
		return &appsv1.StatefulSet{ObjectMeta: plainMeta(o), Spec: spec}
	}
	return nil
}

// onlyReplicasDiffer returns the new replicas if they are all that has changed, and otherwise nil.
func onlyReplicasDiffer(old, updated cluster.Object) *int32 {
	if old == nil || cluster.ReplicasOf(updated) == nil {
		return nil
	}
	scaled := cluster.Copy(old)
	if *cluster.ReplicasOf(scaled) = *cluster.ReplicasOf(updated); !equality.Semantic.DeepEqual(scaled, updated) {
		return nil
	}
	return *cluster.ReplicasOf(updated)
}
