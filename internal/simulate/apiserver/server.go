// Package apiserver is Kubernetes' API server in memory: resource versions, finalizers and graceful deletion.
package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// Server stores objects of any type. A stored object is never changed, so versions share what they have in common.
// It is not safe for concurrent use.
type Server struct {
	now      func() time.Time
	version  uint64
	tables   map[reflect.Type]map[types.NamespacedName]cluster.Object
	uids     map[types.UID]bool
	watchers []func(old, updated cluster.Object)
}

// New returns an empty server.
func New(now func() time.Time) *Server {
	return &Server{now: now, tables: map[reflect.Type]map[types.NamespacedName]cluster.Object{}, uids: map[types.UID]bool{}}
}

// Watch has f called after each write, which it must not answer with a write of its own.
// old is nil for a new object, and updated is nil for one that is gone.
func (s *Server) Watch(f func(old, updated cluster.Object)) { s.watchers = append(s.watchers, f) }

// On is Watch for one type.
func On[T cluster.Object](s *Server, f func(old, updated T)) {
	s.Watch(func(old, updated cluster.Object) {
		before, had := old.(T)
		if after, has := updated.(T); had || has {
			f(before, after)
		}
	})
}

// Key is an object's namespace and name.
func Key(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Kind is the name of an object's type.
func Kind(obj cluster.Object) string { return reflect.TypeOf(obj).Elem().Name() }

// Get returns an object, or nil.
func Get[T cluster.Object](s *Server, namespace, name string) T {
	obj, _ := s.tables[reflect.TypeFor[T]()][types.NamespacedName{Namespace: namespace, Name: name}].(T)
	return obj
}

// List returns the objects of one type, by namespace and name.
func List[T cluster.Object](s *Server) []T {
	table := s.tables[reflect.TypeFor[T]()]
	objects := make([]T, 0, len(table))
	for _, obj := range table {
		objects = append(objects, obj.(T))
	}
	slices.SortFunc(objects, compare)
	return objects
}

// All returns every object, by kind, namespace and name.
func (s *Server) All() []cluster.Object {
	var objects []cluster.Object
	for _, kind := range slices.SortedFunc(maps.Keys(s.tables), func(a, b reflect.Type) int { return strings.Compare(a.String(), b.String()) }) {
		objects = append(objects, slices.SortedFunc(maps.Values(s.tables[kind]), compare)...)
	}
	return objects
}

// Named returns the objects with a kind, in any case, and a name, by namespace.
func (s *Server) Named(kind, name string) (objects []cluster.Object) {
	for t, table := range s.tables {
		if !strings.EqualFold(t.Elem().Name(), kind) {
			continue
		}
		for key, obj := range table {
			if key.Name == name {
				objects = append(objects, obj)
			}
		}
	}
	slices.SortFunc(objects, compare)
	return objects
}

func compare[T cluster.Object](a, b T) int {
	return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
}

// Current returns the object with like's type and name.
func (s *Server) Current(like cluster.Object) (cluster.Object, error) {
	if obj := s.tables[reflect.TypeOf(like)][Key(like)]; obj != nil {
		return obj, nil
	}
	return nil, apierrors.NewNotFound(resourceOf(like), like.GetName())
}

// Same is Current, but a conflict if the name has passed to another object.
func (s *Server) Same(like cluster.Object) (cluster.Object, error) {
	obj, err := s.Current(like)
	if err == nil && like.GetUID() != "" && like.GetUID() != obj.GetUID() {
		return nil, Conflict(like, "the UID in the precondition does not match")
	}
	return obj, err
}

// Exists reports whether some object has the UID.
func (s *Server) Exists(uid types.UID) bool { return s.uids[uid] }

// Conflict is the error for a write that was made on stale knowledge.
func Conflict(obj cluster.Object, why string) error {
	return apierrors.NewConflict(resourceOf(obj), obj.GetName(), errors.New(why))
}

func resourceOf(obj cluster.Object) schema.GroupResource {
	return schema.GroupResource{Resource: strings.ToLower(Kind(obj)) + "s"}
}

// Timestamp is the time as the API stores it, in whole seconds.
func (s *Server) Timestamp() metav1.Time { return metav1.NewTime(s.now().Truncate(time.Second)) }

// Create stores obj itself, with a new identity.
func (s *Server) Create(obj cluster.Object) error {
	if s.tables[reflect.TypeOf(obj)][Key(obj)] != nil {
		return apierrors.NewAlreadyExists(resourceOf(obj), obj.GetName())
	}
	obj.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012x", s.version+1)))
	obj.SetCreationTimestamp(s.Timestamp())
	obj.SetDeletionTimestamp(nil)
	obj.SetGeneration(1)
	s.uids[obj.GetUID()] = true
	s.Put(obj)
	return nil
}

// Put stores obj itself as the next version, with no checks. It is for writers that have just read the latest.
func (s *Server) Put(obj cluster.Object) {
	kind, key := reflect.TypeOf(obj), Key(obj)
	if s.tables[kind] == nil {
		s.tables[kind] = map[types.NamespacedName]cluster.Object{}
	}
	old := s.tables[kind][key]
	s.version++
	obj.SetResourceVersion(strconv.FormatUint(s.version, 10))
	grace := obj.GetDeletionGracePeriodSeconds()
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && (grace == nil || *grace == 0) {
		delete(s.tables[kind], key)
		delete(s.uids, obj.GetUID())
		obj = nil
	} else {
		s.tables[kind][key] = obj
	}
	for _, watch := range s.watchers {
		watch(old, obj)
	}
}

// Patch writes what is outside status, if from is the latest version.
func (s *Server) Patch(from, to cluster.Object) (cluster.Object, error) {
	stored, err := s.latest(from)
	if err != nil {
		return nil, err
	}
	next := cluster.Copy(to)
	CopyStatus(next, stored)
	next.SetUID(stored.GetUID())
	next.SetResourceVersion(stored.GetResourceVersion())
	next.SetCreationTimestamp(stored.GetCreationTimestamp())
	next.SetDeletionTimestamp(stored.GetDeletionTimestamp())
	next.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
	next.SetGeneration(stored.GetGeneration())
	if spec := field(next, "Spec"); spec.IsValid() && !equal(spec, field(stored, "Spec")) {
		next.SetGeneration(stored.GetGeneration() + 1)
	}
	if err := validate(stored, next); err != nil {
		return nil, err
	}
	s.Put(next)
	return next, nil
}

// PatchStatus writes the status, if from is the latest version.
func (s *Server) PatchStatus(from, to cluster.Object) (cluster.Object, error) {
	stored, err := s.latest(from)
	if err != nil {
		return nil, err
	}
	next, status := Shallow(stored), reflect.New(reflect.TypeOf(to).Elem()).Interface().(cluster.Object)
	CopyStatus(status, to)
	CopyStatus(next, cluster.Copy(status))
	if err := validate(stored, next); err != nil {
		return nil, err
	}
	s.Put(next)
	return next, nil
}

func (s *Server) latest(from cluster.Object) (cluster.Object, error) {
	stored, err := s.Current(from)
	if err == nil && stored.GetResourceVersion() != from.GetResourceVersion() {
		return nil, Conflict(from, "the object has been modified; please apply your changes to the latest version and try again")
	}
	return stored, err
}

// Delete removes an object, or marks it if a finalizer or a kubelet has to act first.
func (s *Server) Delete(like cluster.Object, graceSeconds *int64) error {
	stored, err := s.Same(like)
	if err != nil {
		return err
	}
	var grace int64
	if pod, ok := stored.(*corev1.Pod); ok && pod.Spec.NodeName != "" && !Finished(pod) {
		grace = *cmp.Or(graceSeconds, pod.Spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	}
	asked := s.Timestamp().Time
	if deadline := stored.GetDeletionTimestamp(); deadline != nil {
		before := *stored.GetDeletionGracePeriodSeconds()
		if grace >= before {
			return nil // a second request can only shorten the wait
		}
		asked = deadline.Add(-time.Duration(before) * time.Second)
	}
	next := Shallow(stored)
	next.SetDeletionTimestamp(&metav1.Time{Time: asked.Add(time.Duration(grace) * time.Second)})
	next.SetDeletionGracePeriodSeconds(&grace)
	next.SetGeneration(stored.GetGeneration() + 1)
	s.Put(next)
	return nil
}

// Bind assigns a pod to a node.
func (s *Server) Bind(like *corev1.Pod, node string) error {
	stored, err := s.Same(like)
	if err != nil {
		return err
	}
	pod := *stored.(*corev1.Pod)
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
		return Conflict(like, "the pod is already assigned to a node or being deleted")
	}
	pod.Spec.NodeName, pod.Status.NominatedNodeName = node, ""
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: s.Timestamp()}}
	s.Put(&pod)
	return nil
}

// Finished reports whether a pod has run to its end.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Shallow returns a copy whose own fields may be set.
func Shallow(obj cluster.Object) cluster.Object {
	value := reflect.New(reflect.TypeOf(obj).Elem())
	value.Elem().Set(reflect.ValueOf(obj).Elem())
	return value.Interface().(cluster.Object)
}

// CopyStatus gives an object the status of another of its type, or an empty one if from is nil.
func CopyStatus(to, from cluster.Object) {
	switch status := field(to, "Status"); {
	case !status.IsValid():
	case from == nil:
		status.SetZero()
	default:
		status.Set(field(from, "Status"))
	}
}

func field(obj cluster.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func equal(a, b reflect.Value) bool {
	x, y := a.Addr().Interface(), b.Addr().Interface()
	return reflect.DeepEqual(x, y) || equality.Semantic.DeepEqual(x, y) // the first is much quicker
}
