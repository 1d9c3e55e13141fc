package manifest

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/manifest/operator"
)

// custom is an object of a kind that is not read as it is, and that may stand for pods.
// It becomes built-in workloads once all the files are read, since it may refer to a later one.
type custom struct {
	operator.Description
	owner  metav1.OwnerReference // for its pods
	key    key
	parent types.UID // of the object that made it, if any
	stored bool
	at     origin
}

// standIn says which custom object a built-in one stands in for.
type standIn struct {
	*custom
	group operator.Group
}

// has reports whether an existing pod is one of the group's.
func (s standIn) has(pod *corev1.Pod, selector labels.Selector) bool {
	return pod.Namespace == s.key.namespace && strings.HasPrefix(pod.Name, s.group.Prefix) && selector.Matches(labels.Set(pod.Labels))
}

// addCustom keeps an object of a kind that is not in Kinds, if it may stand for pods.
func (s *Set) addCustom(obj *unstructured.Unstructured, at origin, opts Options) {
	kind := obj.GroupVersionKind().GroupKind()
	spec := operator.New(kind)
	if spec == nil && !mayMakePods(kind) {
		return
	}
	c := &custom{
		Description: operator.Description{Partial: true}, stored: stored(obj), at: at,
		key: key{kind.Kind, cmp.Or(obj.GetNamespace(), opts.Namespace, metav1.NamespaceDefault), cmp.Or(obj.GetName(), obj.GetGenerateName())},
	}
	c.owner = metav1.OwnerReference{APIVersion: obj.GetAPIVersion(), Kind: c.key.kind, Name: c.key.name, UID: obj.GetUID(), Controller: new(true)}
	if parent := metav1.GetControllerOf(obj); parent != nil {
		c.parent = parent.UID
	}
	if spec != nil {
		var faults []fault
		c.Description, faults = describeCustom(obj, c.key.name, spec)
		if s.report(at, faults); failed(faults) {
			return
		}
	}
	s.custom = append(s.custom, c)
}

func describeCustom(obj *unstructured.Unstructured, name string, spec operator.Spec) (operator.Description, []fault) {
	check := fieldCheck{unknown: unknownWarned, partial: reflect.TypeOf(spec).Elem().PkgPath()}
	if stored(obj) {
		check.unknown = unknownIgnored
	}
	check.value(obj.Object["spec"], reflect.TypeOf(spec), "spec")
	if name == "" {
		check.failf("metadata.name", "is required")
	}
	if !failed(check.faults) {
		if err := json.Unmarshal([]byte(asJSON(obj.Object["spec"])), spec); err != nil {
			check.failf("spec", "%v", err)
		}
	}
	if failed(check.faults) {
		return operator.Description{}, check.faults
	}
	d, errs := spec.Describe(metav1.ObjectMeta{Name: name, Annotations: obj.GetAnnotations()}, field.NewPath("spec"))
	return d, append(check.faults, faultsOf(errs)...)
}

// resolveCustom ends the reading of a set. In a dump, the pods that a custom object has are there already.
func (s *Set) resolveCustom() {
	isDump := holdsStored[*corev1.Pod](s)
	listed := map[types.UID]bool{}
	for _, c := range s.custom {
		listed[c.owner.UID] = c.owner.UID != ""
	}
	for _, c := range s.custom {
		if c.stored && isDump || listed[c.parent] { // its parent stands for the same pods
			continue
		}
		complete := !c.Partial
		for _, g := range c.Groups {
			complete = s.addGroup(c, g) && complete
		}
		if c.Scaler != nil {
			s.addStandIn(autoscalerOf(c), standIn{custom: c}, c.at)
		}
		if !complete {
			s.leaveUncounted(c.key.kind, func() Problem { return c.at.problem(fault{}) })
		}
	}
	s.custom = nil
}

// addGroup adds the workload that stands in for a group. It reports false if the group's template is not in the files.
func (s *Set) addGroup(c *custom, g operator.Group) bool {
	if g.Deployment != "" {
		i, found := s.index[key{"Deployment", c.key.namespace, g.Deployment}]
		if !found {
			return false
		}
		deployment := s.Objects[i].(*appsv1.Deployment)
		if g.Template = *deployment.Spec.Template.DeepCopy(); g.ScaleDown {
			deployment.Spec.Replicas = new(int32(0))
		}
	}
	obj := workloadFor(c.key.namespace, g)
	w, _ := workloadOf(obj)
	at := c.at
	at.aliases = [][2]string{{w.specField, g.Written.String()}, {w.replicasField, "spec"}}
	faults := checkWorkload(obj)
	if s.report(at, faults); !failed(faults) {
		s.addStandIn(obj, standIn{c, g}, at)
	}
	return true
}

func (s *Set) addStandIn(obj cluster.Object, what standIn, at origin) {
	if s.standIns == nil {
		s.standIns = map[key]standIn{}
	}
	s.standIns[keyOf(obj)] = what
	s.add(obj, at)
}

func workloadFor(namespace string, g operator.Group) cluster.Object {
	meta, replicas := metav1.ObjectMeta{Namespace: namespace, Name: g.Name}, new(int32(g.Replicas))
	apps := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "apps/v1", Kind: kind} }
	selector := &metav1.LabelSelector{MatchLabels: g.Template.Labels}
	switch {
	case g.PerNode:
		return &appsv1.DaemonSet{TypeMeta: apps("DaemonSet"), ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: g.Template}}
	case g.Stateful:
		return &appsv1.StatefulSet{TypeMeta: apps("StatefulSet"), ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: replicas, Selector: selector, Template: g.Template, VolumeClaimTemplates: g.Claims, PodManagementPolicy: appsv1.ParallelPodManagement,
		}}
	case g.Schedule != "":
		return &batchv1.CronJob{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"}, ObjectMeta: meta, Spec: batchv1.CronJobSpec{
			Schedule: g.Schedule, JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Parallelism: replicas, Template: g.Template}},
		}}
	}
	return &appsv1.ReplicaSet{TypeMeta: apps("ReplicaSet"), ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
		Replicas: replicas, Selector: selector, Template: g.Template,
	}}
}

// autoscalerOf has the name that KEDA gives the HorizontalPodAutoscaler that it makes, and so replaces that one.
func autoscalerOf(c *custom) cluster.Object {
	return &autoscalingv2.HorizontalPodAutoscaler{
		TypeMeta:   metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"},
		ObjectMeta: metav1.ObjectMeta{Namespace: c.key.namespace, Name: "keda-hpa-" + c.key.name},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{Kind: c.Scaler.Kind, Name: c.Scaler.Name},
			MinReplicas:    new(int32(c.Scaler.Min)), MaxReplicas: int32(c.Scaler.Max),
		},
	}
}
