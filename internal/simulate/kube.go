package simulate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

const kubeLatency = 6 * time.Millisecond

var errCannotPatchPods = errors.New(`user "system:serviceaccount:kube-system:joinery" cannot patch resource "pods" in API group ""`)

// ForbidPodPatches takes away, or gives back, the controller's permission to change pods' labels and annotations.
func (w *World) ForbidPodPatches(forbidden bool) { w.podPatchesForbidden = forbidden }

// kubeClient is a process's connection to the API server.
type kubeClient struct{ *process }

func (k kubeClient) Get(_ context.Context, like cluster.Object) (cluster.Object, error) {
	return call(k.process, kubeLatency, false, func() (cluster.Object, error) { return k.plane.API.Current(like) })
}

// write makes a request that the auditor holds the controller to account for.
func (k kubeClient) write(verb string, obj cluster.Object, do func() (cluster.Object, error)) (cluster.Object, error) {
	return call(k.process, kubeLatency, true, func() (stored cluster.Object, err error) {
		before, _ := k.plane.API.Current(obj) // nil if there is none
		k.auditor.Request(verb, func() error {
			stored, err = do()
			return err
		})
		if k.config.Trace != nil {
			k.tracef("%s %s/%s%s", verb, apiserver.Kind(obj), obj.GetName(), outcome(stored, err))
		}
		pod, _ := before.(*corev1.Pod)
		removed := pod != nil && err == nil && (verb == "evict" || verb == "delete")
		if removed && plane.Ready(pod) && pod.DeletionTimestamp == nil && !plane.TiedToNode(pod) {
			k.evictions = append(k.evictions, Eviction{At: k.Now(), Pod: pod.Name, Workload: plane.WorkloadOf(pod), Node: pod.Spec.NodeName})
		}
		return stored, err
	})
}

// outcome describes a write's result for the trace.
func outcome(stored cluster.Object, err error) string {
	var out strings.Builder
	switch stored := stored.(type) {
	case *v1.NodeClaim:
		for _, c := range stored.Status.Conditions {
			if c.Status == "True" {
				out.WriteString(" " + c.Type)
			}
		}
		fmt.Fprintf(&out, " %s%s", stored.Status.NodeName, stored.Annotations[v1.AnnotationMove])
	case *corev1.Node:
		for _, t := range stored.Spec.Taints {
			out.WriteString(" " + t.Key)
		}
	}
	if err != nil {
		fmt.Fprintf(&out, ": %v", err)
	}
	return out.String()
}

func (k kubeClient) Create(_ context.Context, obj cluster.Object) (cluster.Object, error) {
	return k.write("create", obj, func() (cluster.Object, error) {
		stored := cluster.Copy(obj)
		apiserver.CopyStatus(stored, nil)
		if err := k.plane.API.Create(stored); err != nil {
			return nil, err
		}
		return stored, nil
	})
}

func (k kubeClient) Patch(_ context.Context, from, to cluster.Object) (cluster.Object, error) {
	k.interfere(from)
	return k.write("patch", from, func() (cluster.Object, error) {
		if _, isPod := from.(*corev1.Pod); isPod && k.podPatchesForbidden {
			return nil, apierrors.NewForbidden(corev1.Resource("pods"), from.GetName(), errCannotPatchPods)
		}
		return k.plane.API.Patch(from, to)
	})
}

func (k kubeClient) PatchStatus(_ context.Context, from, to cluster.Object) (cluster.Object, error) {
	k.interfere(from)
	return k.write("patch status of", from, func() (cluster.Object, error) { return k.plane.API.PatchStatus(from, to) })
}

// interfere may give an object a new version, as any other writer would.
func (k kubeClient) interfere(like cluster.Object) {
	if stored, err := k.plane.API.Current(like); err == nil && k.chance(k.chaos.Conflict) {
		k.plane.API.Put(apiserver.Shallow(stored))
	}
}

func (k kubeClient) Delete(_ context.Context, d action.Delete) error {
	_, err := k.write("delete", d.Object, func() (cluster.Object, error) {
		if stored, err := k.plane.API.Same(d.Object); err == nil && d.IfUnchanged && stored.GetResourceVersion() != d.Object.GetResourceVersion() {
			return nil, apiserver.Conflict(stored, "the version in the precondition does not match")
		}
		return nil, k.plane.API.Delete(d.Object, d.GraceSeconds)
	})
	return err
}

func (k kubeClient) Evict(_ context.Context, pod *corev1.Pod) error {
	_, err := k.write("evict", pod, func() (cluster.Object, error) { return nil, k.plane.Evict(pod) })
	return err
}

func (k kubeClient) Bind(_ context.Context, pod *corev1.Pod, node string) error {
	_, err := k.write("bind", pod, func() (cluster.Object, error) { return nil, k.plane.API.Bind(pod, node) })
	return err
}

func (k kubeClient) Record(e action.Event) {
	if !k.dead {
		object := apiserver.Kind(e.Object) + "/" + e.Object.GetName()
		k.events = append(k.events, Event{At: k.Now(), Object: object, Warning: e.Warning, Reason: e.Reason, Message: e.Message})
		if e.Reason != "Nominated" && e.Reason != "Evicted" {
			k.tracef("event: %s %s: %s", object, e.Reason, e.Message)
		}
	}
}
