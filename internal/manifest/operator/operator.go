// Package operator says which pods the custom resources of well-known operators stand for.
//
// To add a kind, write a struct with the fields of its spec that decide its pods, give it a Describe method, and list it in kinds.
package operator

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var kinds = map[schema.GroupKind]func() Spec{
	{Group: "argoproj.io", Kind: "Rollout"}:                            func() Spec { return &rollout{} },
	{Group: "keda.sh", Kind: "ScaledObject"}:                           func() Spec { return &scaledObject{} },
	{Group: "keda.sh", Kind: "ScaledJob"}:                              func() Spec { return &scaledJob{} },
	{Group: "sparkoperator.k8s.io", Kind: "SparkApplication"}:          func() Spec { return &sparkApplication{} },
	{Group: "sparkoperator.k8s.io", Kind: "ScheduledSparkApplication"}: func() Spec { return &scheduledSparkApplication{} },
	{Group: "ray.io", Kind: "RayCluster"}:                              func() Spec { return &rayCluster{} },
	{Group: "ray.io", Kind: "RayService"}:                              func() Spec { return &rayService{} },
	{Group: "ray.io", Kind: "RayJob"}:                                  func() Spec { return &rayJob{} },
	{Group: "monitoring.coreos.com", Kind: "Prometheus"}:               func() Spec { return &monitoring{server: prometheus} },
	{Group: "monitoring.coreos.com", Kind: "PrometheusAgent"}:          func() Spec { return &monitoring{server: prometheusAgent} },
	{Group: "monitoring.coreos.com", Kind: "Alertmanager"}:             func() Spec { return &monitoring{server: alertmanager} },
	{Group: "monitoring.coreos.com", Kind: "ThanosRuler"}:              func() Spec { return &monitoring{server: thanosRuler} },
	{Group: "jobset.x-k8s.io", Kind: "JobSet"}:                         func() Spec { return &jobSet{} },
}

// New returns an empty spec of the kind, to decode an object's spec into, or nil if the kind is not known.
func New(kind schema.GroupKind) Spec {
	if create := kinds[kind]; create != nil {
		return create()
	}
	return nil
}

// Kinds returns the known kinds, in no order.
func Kinds() (all []schema.GroupKind) {
	for kind := range kinds {
		all = append(all, kind)
	}
	return all
}

// Spec is the part of an object's spec that decides its pods.
type Spec interface {
	// Describe is given the object's metadata, and the path to the spec.
	Describe(meta metav1.ObjectMeta, at *field.Path) (Description, field.ErrorList)
}

// Description is what an object stands for.
type Description struct {
	Groups []Group
	Scaler *Scaler
	// Partial says that the object stands for pods that its spec does not describe.
	Partial bool
}

// Group is pods that are made from one template.
type Group struct {
	// Name is what the pods' names start with. It differs between the groups of one object.
	Name     string
	Replicas int
	Bounds   *Bounds // nil unless the operator scales the group by itself
	Template corev1.PodTemplateSpec
	// Written is the field that holds the template's spec, or the nearest to it.
	Written *field.Path
	// Deployment, if set, lends its template, and with ScaleDown gives up its own pods.
	Deployment string
	ScaleDown  bool

	Stateful bool // its pods keep their names, and each has its own Claims
	Claims   []corev1.PersistentVolumeClaim
	PerNode  bool   // it has a pod on each node, whatever Replicas says
	Schedule string // in cron's format, if it runs only at those times

	// Selector finds the pods that the group has in a cluster, among those whose names start with Prefix.
	Selector metav1.LabelSelector
	Prefix   string
}

// Bounds are the fewest and the most pods that an autoscaler keeps.
type Bounds struct{ Min, Max int }

// Unbounded is the Max of an autoscaler that has none.
const Unbounded = math.MaxInt32

// Scaler keeps another workload of the namespace within bounds.
type Scaler struct {
	Kind, Name string
	Bounds
}

// labelled returns a group whose pods get the labels in own, and are found by them.
func labelled(name string, template corev1.PodTemplateSpec, written *field.Path, own map[string]string) Group {
	template.Labels = labels.Merge(template.Labels, own)
	return Group{Name: name, Replicas: 1, Template: template, Written: written, Selector: metav1.LabelSelector{MatchLabels: own}}
}

// times multiplies counts, up to Unbounded. It is negative if either is.
func times(a, b int) int {
	if a < 0 || b < 0 {
		return min(a, b)
	}
	return int(min(int64(a)*int64(b), Unbounded))
}

func count(n *int32, otherwise int) int {
	if n == nil {
		return otherwise
	}
	return int(*n)
}

func container(name, cpu, memory string) corev1.Container {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	return corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: requests}}
}
