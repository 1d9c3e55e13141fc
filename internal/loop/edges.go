package loop

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// Kube is the API server. Its methods never change their arguments, and return the API's own errors.
type Kube interface {
	// Get reads, past any cache, the object with like's kind and name.
	Get(ctx context.Context, like cluster.Object) (cluster.Object, error)
	// Create stores a new object and returns it as stored.
	Create(ctx context.Context, obj cluster.Object) (cluster.Object, error)
	// Patch writes the difference outside status. It is a conflict if from is not the latest version.
	Patch(ctx context.Context, from, to cluster.Object) (cluster.Object, error)
	// PatchStatus writes the difference in status, on the same condition.
	PatchStatus(ctx context.Context, from, to cluster.Object) (cluster.Object, error)
	// Delete deletes the object with that UID.
	Delete(ctx context.Context, d action.Delete) error
	// Evict asks for the eviction of the pod with this UID.
	Evict(ctx context.Context, pod *corev1.Pod) error
	// Bind assigns the pod with this UID to a node.
	Bind(ctx context.Context, pod *corev1.Pod, node string) error
	// Record publishes an event without waiting.
	Record(event action.Event)
}

// LogReader is a Kube that can read the end of a container's log.
type LogReader interface {
	Logs(ctx context.Context, pod *corev1.Pod, container string) ([]byte, error)
}

// Task is work done off the loop: I/O or a long search. It must not touch the loop.
// What it returns is then called on the loop, before the next step.
type Task func(ctx context.Context) (finish func())

// Runner runs tasks, in any order and at any later time.
type Runner interface {
	Go(name string, task Task)
}
