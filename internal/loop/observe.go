package loop

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

// Observe takes an object from a watch. The loop keeps it, so it must not be changed afterwards.
// A version older than one that the loop has written is ignored.
func (l *Loop) Observe(obj cluster.Object) {
	if _, gone := l.departed[obj.GetUID()]; gone {
		return
	}
	switch o := obj.(type) {
	case v1.NodeClass:
		l.observeClass(o)
		return
	case *v1.NodePool:
		if !l.serves(o.Spec.Template.Spec.NodeClassRef) {
			return
		}
	case *v1.NodeClaim:
		if !l.serves(o.Spec.NodeClassRef) {
			return
		}
		delete(l.expected, o.Name)
		l.disownIfLate(o)
	}
	current := l.state.Current(obj)
	if current != nil && current.GetUID() == obj.GetUID() && !newer(obj, current) {
		return
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		l.provisioning.backlog.observe(pod, l.clock())
		switch {
		case waiting(pod) && !waiting(current):
			l.provisioning.batch.add(l.clock())
		case waiting(pod) && pod.Status.NominatedNodeName == "":
			l.provisioning.retriedAt = l.clock()
		case waiting(current) && pod.Spec.NodeName != "":
			l.provisioning.boundAt = l.clock()
		}
	}
	l.apply(obj)
}

// disownIfLate gives up a claim that an earlier leader sent, and that was stored after this one's first listing.
// No plan has counted it, so launching it could pass a limit.
func (l *Loop) disownIfLate(claim *v1.NodeClaim) {
	if l.next.IsZero() || l.state.Current(claim) != nil || lifecycle.Attempt(claim) == 0 || claim.Status.ProviderID != "" {
		return
	}
	l.claimState(claim).memory.Failure = &lifecycle.LaunchFailure{
		Outcome: lifecycle.Superseded, Message: "an earlier leader made it, and its pods have been planned again since",
	}
}

// Forget takes a deletion from a watch.
func (l *Loop) Forget(obj cluster.Object) {
	delete(l.departed, obj.GetUID())
	if class, ok := obj.(v1.NodeClass); ok {
		l.forgetClass(class.Reference())
		return
	}
	l.remove(obj)
}

// serves reports whether the running provider is the one for a class.
func (l *Loop) serves(ref v1.NodeClassReference) bool {
	if l.classKind == nil {
		return true
	}
	own := l.classKind.Reference()
	return ref.Group == own.Group && ref.Kind == own.Kind
}

// learn takes the reply to a call, which is usually ahead of the watch. It never brings back what is gone.
func (l *Loop) learn(obj cluster.Object) {
	if class, ok := obj.(v1.NodeClass); ok {
		if c := l.classes[class.Reference()]; c != nil && c.stored.GetUID() == class.GetUID() {
			l.observeClass(class)
		}
		return
	}
	current := l.state.Current(obj)
	if current == nil {
		return
	}
	placeholder := current.GetUID() == ""
	if placeholder || current.GetUID() == obj.GetUID() && newer(obj, current) {
		l.apply(obj)
	}
}

// learnGone takes a call's word that an object no longer exists. What the watch still has to say of it is history.
func (l *Loop) learnGone(obj cluster.Object) {
	const keep = time.Hour
	if current := l.state.Current(obj); current == nil || current.GetUID() != obj.GetUID() {
		return
	}
	now := l.clock()
	maps.DeleteFunc(l.departed, func(_ types.UID, at time.Time) bool { return now.Sub(at) > keep })
	if obj.GetUID() != "" {
		l.departed[obj.GetUID()] = now
	}
	l.remove(obj)
}

func (l *Loop) apply(obj cluster.Object) {
	l.state.Apply(obj)
	l.version++
}

func (l *Loop) remove(obj cluster.Object) {
	if current := l.state.Current(obj); current != nil && current.GetUID() != "" && current.GetUID() != obj.GetUID() {
		if !newer(obj, current) {
			return // a later object has the name
		}
		obj = current // an earlier one had it, and the watch missed its deletion
	}
	l.state.Delete(obj)
	l.version++
	switch o := obj.(type) {
	case *v1.NodeClaim:
		delete(l.expected, o.Name)
		delete(l.claims, o.UID)
		l.forgetSubject(claimSubject(o.Name))
	case *v1.NodePool:
		delete(l.pools, o.Name)
		l.forgetSubject(poolSubject(o.Name))
	case *corev1.Pod:
		delete(l.provisioning.backlog, o.UID)
		delete(l.provisioning.nominated, o.UID)
		l.forgetSubject(evictionSubject(o))
		l.forgetSubject(deletionSubject(o))
	case *corev1.Node:
		l.forgetSubject(nodeSubject(o.Name))
	}
}

func newer(obj, than cluster.Object) bool {
	order, err := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), than.GetResourceVersion())
	return err != nil || order > 0
}

func waiting(obj cluster.Object) bool {
	pod, ok := obj.(*corev1.Pod)
	p := cluster.Pod{Pod: pod}
	return ok && p.Waiting() && !p.TiedToNode()
}
