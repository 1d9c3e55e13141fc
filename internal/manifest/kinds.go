package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	azurev1 "github.com/joinery-sh/joinery/api/azure"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/english"
)

// Kind is a kind of object that affects nodes. The Go type has the kind's name.
type Kind struct {
	Resource   schema.GroupVersionResource
	namespaced bool
	goType     reflect.Type
}

func kind[T any](version schema.GroupVersion, resource string, namespaced bool) Kind {
	return Kind{version.WithResource(resource), namespaced, reflect.TypeFor[T]()}
}

const namespaced, clusterWide = true, false

// Kinds lists every kind that is read: those of cluster.Kinds, node classes, and those that only decide which pods there are.
func Kinds() []Kind {
	var kinds []Kind
	for _, k := range cluster.Kinds() {
		kinds = append(kinds, Kind{k.Resource, k.Namespaced, k.Type.Elem()})
	}
	return append(kinds,
		kind[awsv1.EC2NodeClass](awsv1.GroupVersion, "ec2nodeclasses", clusterWide),
		kind[azurev1.AKSNodeClass](azurev1.GroupVersion, "aksnodeclasses", clusterWide),
		kind[corev1.LimitRange](corev1.SchemeGroupVersion, "limitranges", namespaced),
		kind[corev1.ReplicationController](corev1.SchemeGroupVersion, "replicationcontrollers", namespaced),
		kind[batchv1.Job](batchv1.SchemeGroupVersion, "jobs", namespaced),
		kind[batchv1.CronJob](batchv1.SchemeGroupVersion, "cronjobs", namespaced),
		kind[autoscalingv2.HorizontalPodAutoscaler](autoscalingv2.SchemeGroupVersion, "horizontalpodautoscalers", namespaced),
		kind[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, "runtimeclasses", clusterWide),
	)
}

// Name is the kind as manifests spell it.
func (k Kind) Name() string { return k.goType.Name() }

// New returns an empty object of the kind.
func (k Kind) New() cluster.Object { return reflect.New(k.goType).Interface().(cluster.Object) }

// MakesPods reports whether the kind matters only for the pods that it stands for.
func (k Kind) MakesPods() bool {
	_, isWorkload := workloadOf(k.New())
	return isWorkload && k.Resource.Resource != "pods" && k.Resource.Resource != "daemonsets"
}

var kindsByName = func() map[string]Kind {
	kinds := map[string]Kind{}
	for _, k := range Kinds() {
		kinds[k.Name()] = k
	}
	return kinds
}()

// recognise finds an object's kind. Without one, a fault says why the object matters all the same.
func recognise(obj *unstructured.Unstructured) (*Kind, *fault) {
	gvk := obj.GroupVersionKind()
	k, known := kindsByName[gvk.Kind]
	want := k.Resource.GroupVersion()
	switch {
	case known && gvk.GroupVersion() == want:
		return &k, nil
	case gvk.Kind == azurev1.Kind && gvk.Group == want.Group && gvk.Version == azurev1.DeprecatedVersion:
		obj.SetAPIVersion(want.String())
		return &k, nil
	case gvk.Kind == "HorizontalPodAutoscaler" && gvk.Group == want.Group:
		unstructured.RemoveNestedField(obj.Object, "spec", "targetCPUUtilizationPercentage") // only its bounds are read
		return &k, nil
	case known && (gvk.Group == want.Group || gvk.Group == "" || gvk.Group == "extensions"):
		return nil, &fault{field: "apiVersion", reason: fmt.Sprintf("is %q; a %s must be %s", obj.GetAPIVersion(), gvk.Kind, want)}
	case gvk.Kind == "Provisioner" && gvk.Group == v1.Group:
		return nil, &fault{field: "kind", reason: "was retired; convert it to a karpenter.sh/v1 NodePool"}
	}
	if gvk.Group == "kustomize.config.k8s.io" {
		return nil, &fault{field: "kind", reason: "is rendered only under the name kustomization.yaml; give its folder"}
	}
	meant, _ := english.Nearest(gvk.Kind, maps.Keys(kindsByName))
	if meant != "" && kindsByName[meant].Resource.Group == gvk.Group {
		return nil, &fault{field: "kind", reason: fmt.Sprintf("%q is unknown; did you mean %s?", gvk.Kind, meant)}
	}
	if gvk.Group == v1.Group {
		return nil, &fault{field: "kind", reason: fmt.Sprintf("%q is not one of NodePool, NodeClaim, NodeOverlay", gvk.Kind)}
	}
	if gvk.Group == v1.Domain {
		return nil, &fault{field: "kind", reason: fmt.Sprintf("%q is unknown; did you mean Scenario?", gvk.Kind)}
	}
	return nil, nil
}

// key identifies an object.
type key struct{ kind, namespace, name string }

func keyOf(obj cluster.Object) key {
	return key{reflect.TypeOf(obj).Elem().Name(), obj.GetNamespace(), obj.GetName()}
}

func (k key) title() string { return k.kind + "/" + k.name }

// String is in the form of cluster.Pod.Workload.
func (k key) String() string { return k.namespace + "/" + k.title() }

// stored reports whether an object came from an API server, rather than from a person. Dumps are often tidied,
// so any trace will do.
func stored(obj cluster.Object) bool {
	if pod, ok := obj.(*corev1.Pod); ok && pod.Status.Phase != "" {
		return true
	}
	return obj.GetUID() != "" || obj.GetResourceVersion() != "" || len(obj.GetOwnerReferences()) > 0
}

// holdsStored reports whether the set has an object of one kind that comes from a cluster.
func holdsStored[T cluster.Object](s *Set) bool {
	return slices.ContainsFunc(s.Objects, func(obj cluster.Object) bool {
		_, isKind := obj.(T)
		return isKind && stored(obj)
	})
}
