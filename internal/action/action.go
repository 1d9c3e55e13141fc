// Package action describes writes to Kubernetes as values, so that the core can ask for them without making them.
package action

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/redact"
)

// Action is one of the types in this package. A list of them is carried out in order and stops at the first failure.
type Action interface{ isAction() }

// Update patches what differs between From and To: first metadata and spec, then status.
// It fails if the object has changed since From was read.
type Update struct{ From, To cluster.Object }

// Delete removes an object, if it still has the same UID. One that is already gone counts as deleted.
type Delete struct {
	Object       cluster.Object
	GraceSeconds *int64
	// IfUnchanged leaves the object alone if it has a newer version than Object.
	IfUnchanged bool
	// Reason is why a NodeClaim is deleted. Only package removal sets it, and no claim is deleted without one.
	Reason string
}

// Evict asks for a pod's eviction. A refusal by a disruption budget does not stop the list.
type Evict struct{ Pod *corev1.Pod }

// Bind assigns a pending pod to a node.
type Bind struct {
	Pod  *corev1.Pod
	Node string
}

// Event tells users about an object. Repeats are dropped, and it never fails.
type Event struct {
	Object  cluster.Object
	Warning bool
	Reason  string
	Message string
}

func (Update) isAction() {}
func (Delete) isAction() {}
func (Evict) isAction()  {}
func (Bind) isAction()   {}
func (Event) isAction()  {}

// MaxMessage is how many characters a message may have. It leaves a margin below the 1,024 bytes of an event's note.
const MaxMessage = 900

// Clip fits a message to an event or a condition, with its secrets hidden.
func Clip(message string) string { return redact.Clip(message, MaxMessage) }
