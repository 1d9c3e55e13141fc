package loop

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// outcome is what a list of actions showed of the cluster.
type outcome struct {
	seen   []cluster.Object
	gone   []cluster.Object
	unsent []action.Event // those after the failure
	err    error
	failed action.Action // the one that gave err
}

// carryOut performs actions in order, until one fails. It runs off the loop.
func carryOut(ctx context.Context, kube Kube, actions []action.Action) outcome {
	w := writer{kube: kube}
	for _, a := range actions {
		if w.err == nil {
			w.err = w.perform(ctx, a)
			if w.err != nil {
				w.failed = a
			}
		} else if e, ok := a.(action.Event); ok {
			w.unsent = append(w.unsent, e)
		}
	}
	return w.outcome
}

type writer struct {
	kube Kube
	outcome
}

func (w *writer) perform(ctx context.Context, a action.Action) error {
	switch a := a.(type) {
	case action.Update:
		if err := w.update(ctx, a.From, a.To); err != nil {
			if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
				w.reread(ctx, a.From)
			}
			return fmt.Errorf("update %s: %w", a.From.GetName(), err)
		}
	case action.Delete:
		return w.delete(ctx, a)
	case action.Evict:
		return w.evict(ctx, a.Pod)
	case action.Bind:
		if err := w.kube.Bind(ctx, a.Pod, a.Node); err != nil {
			return fmt.Errorf("bind %s/%s: %w", a.Pod.Namespace, a.Pod.Name, err)
		}
		w.reread(ctx, a.Pod)
	case action.Event:
		publishEvent(w.kube, a)
	}
	return nil
}

func (w *writer) update(ctx context.Context, from, to cluster.Object) error {
	rest, status := differences(from, to)
	if rest {
		stored, err := w.kube.Patch(ctx, from, to)
		if err != nil {
			return err
		}
		w.seen = append(w.seen, stored)
		if !status {
			return nil
		}
		from, to = stored, withStatusOf(stored, to)
	}
	if status {
		stored, err := w.kube.PatchStatus(ctx, from, to)
		if err != nil {
			return err
		}
		w.seen = append(w.seen, stored)
	}
	return nil
}

func (w *writer) delete(ctx context.Context, d action.Delete) error {
	if _, claim := d.Object.(*v1.NodeClaim); claim && d.Reason == "" {
		return fmt.Errorf("delete %s: a NodeClaim is deleted only through the removal gate", d.Object.GetName())
	}
	err := w.kube.Delete(ctx, d)
	if err == nil || superseded(err) {
		w.reread(ctx, d.Object)
	}
	// With IfUnchanged, a conflict may mean that the object has changed and is still there.
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) && !d.IfUnchanged {
		return nil
	}
	return fmt.Errorf("delete %s: %w", d.Object.GetName(), err)
}

func (w *writer) evict(ctx context.Context, pod *corev1.Pod) error {
	switch err := w.kube.Evict(ctx, pod); {
	case err == nil:
		publishEvent(w.kube, action.Event{Object: pod, Reason: "Evicted", Message: "Evicted, as node " + pod.Spec.NodeName + " is being removed"})
	case superseded(err), apierrors.IsTooManyRequests(err):
	case apierrors.IsInternalError(err) && strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
	case apierrors.IsForbidden(err) && apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
	default:
		return fmt.Errorf("evict %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return nil
}

// reread looks at an object past the cache. If that fails, the watch will tell.
func (w *writer) reread(ctx context.Context, obj cluster.Object) {
	switch stored, err := w.kube.Get(ctx, obj); {
	case apierrors.IsNotFound(err), err == nil && obj.GetUID() != "" && stored.GetUID() != obj.GetUID():
		w.gone = append(w.gone, obj)
	case err == nil:
		w.seen = append(w.seen, stored)
	}
}

// denied reports whether the API server, or an admission policy, would refuse the same request again.
func denied(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

// superseded reports whether a call with a UID precondition found that its object is gone.
func superseded(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// differences reports whether two versions of an object differ outside their status, and in it.
func differences(from, to cluster.Object) (rest, status bool) {
	before, isClaim := from.(*v1.NodeClaim)
	if after, ok := to.(*v1.NodeClaim); isClaim && ok { // most writes are to claims, which compare themselves quickly
		halfway := *after
		halfway.Status = before.Status
		rest = !halfway.Equal(before)
		return rest, !(&v1.NodeClaim{Status: before.Status}).Equal(&v1.NodeClaim{Status: after.Status})
	}
	a, b := reflect.ValueOf(from).Elem(), reflect.ValueOf(to).Elem()
	for i := range a.NumField() {
		x, y := a.Field(i).Addr().Interface(), b.Field(i).Addr().Interface()
		if reflect.DeepEqual(x, y) || equality.Semantic.DeepEqual(x, y) { // the first is much quicker
			continue
		}
		if a.Type().Field(i).Name == "Status" {
			status = true
		} else {
			rest = true
		}
	}
	return rest, status
}

func withStatusOf(obj, source cluster.Object) cluster.Object {
	out := cluster.Copy(obj)
	reflect.ValueOf(out).Elem().FieldByName("Status").Set(reflect.ValueOf(source).Elem().FieldByName("Status"))
	return out
}
