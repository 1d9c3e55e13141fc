package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/eviction"
	"github.com/joinery-sh/joinery/internal/removal"
)

const (
	// minDrain lets a pod that was bound just before the taint show up, and load balancers notice the label.
	minDrain = 5 * time.Second
	// stuckAfter is how long past its own deadline a terminating pod is still waited for.
	stuckAfter = time.Minute
	// progressPause is the least time between two records of a drain's progress.
	progressPause = time.Minute
)

// wave orders a drain: what other pods depend on goes last.
func wave(p *cluster.Pod) int {
	n := 0
	if p.Spec.PriorityClassName == "system-cluster-critical" || p.Spec.PriorityClassName == "system-node-critical" {
		n += 2
	}
	if p.OwnedBy("DaemonSet") {
		n++
	}
	return n
}

// EvictedFirst reports whether a drain evicts the pod without waiting for others to go.
func EvictedFirst(p *cluster.Pod) bool { return removal.Drained(p) && wave(p) == 0 }

// EvictionOrder returns the pods largest first, so that their successors choose nodes while there is most room.
func EvictionOrder(pods []*cluster.Pod) []*cluster.Pod {
	const bytesPerCore = 8 << 30 // about what a core's price buys of memory
	bulk := func(p *cluster.Pod) (sum float64) {
		for _, a := range p.Shape.Amounts {
			switch a.Name {
			case corev1.ResourceCPU:
				sum += float64(a.Value) / 1000
			case corev1.ResourceMemory:
				sum += float64(a.Value) / bytesPerCore
			}
		}
		return sum
	}
	ordered := slices.Clone(pods)
	slices.SortStableFunc(ordered, func(a, b *cluster.Pod) int { return cmp.Compare(bulk(b), bulk(a)) })
	return ordered
}

// remaining returns the pods that the drain has yet to remove, and apart from them those that came to the node after
// it was closed. Nothing keeps such a pod's successor away, so evicting them one by one would never end.
func (in Input) remaining() (awaited, returned []*cluster.Pod) {
	began, ended := in.since(v1.ConditionDrained), in.Host.Claim.Status.Conditions.IsTrue(v1.ConditionDrained)
	if ended {
		began = in.Host.Claim.DeletionTimestamp.Time // the condition's time is now that of the end
	}
	closedAt := began
	if cordoned, err := time.Parse(time.RFC3339, in.Host.Node.Annotations[v1.AnnotationDrainCordon]); err == nil && cordoned.After(began) && !ended {
		closedAt = cordoned // until then the node was open to pods that tolerate the taint
	}
	for _, p := range in.Host.Pods {
		created := p.CreationTimestamp.Time
		late := created.After(closedAt.Add(minDrain)) || removal.MayReturn(p) && (ended || !created.Before(began))
		_, protected := p.Protected(in.now())
		switch {
		case !removal.Drained(p), p.DeletionTimestamp != nil && in.now().After(p.DeletionTimestamp.Add(stuckAfter)):
		case late && !protected:
			returned = append(returned, p)
		default:
			awaited = append(awaited, p)
		}
	}
	return awaited, returned
}

func (in Input) drain() (step Step, done bool) {
	claim := in.edit()
	if claim.Status.Conditions.Get(v1.ConditionDrained) == nil {
		return in.beginDrain(), false
	}
	awaited, returned := in.remaining()
	if left := latestDeparture(awaited); left.Sub(removal.DrainProgress(claim)) >= progressPause {
		claim.Status.LastPodEventTime = metav1.NewTime(left)
		return in.save(claim), false
	}
	if len(awaited) > 0 {
		return in.round(awaited, "The drain is waiting for "+nameSome(awaited), in.inFirstWave(awaited)), false
	}
	if refusal, refused := eviction.New(in.Snapshot.PDBs).Refuses(returned...); refused && !in.pastDeadline() {
		return in.round(nil, "The drain is waiting, because "+removal.ExplainReturning(refusal), nil), false
	}
	if claim.Status.Conditions.IsTrue(v1.ConditionDrained) {
		return Step{}, true
	}
	if end := in.since(v1.ConditionDrained).Add(minDrain); in.now().Before(end) {
		return Step{Wake: end}, false
	}
	in.set(claim, v1.ConditionDrained, metav1.ConditionTrue, "", "")
	return in.save(claim), false
}

func (in Input) beginDrain() Step {
	claim := in.edit()
	in.set(claim, v1.ConditionDrained, metav1.ConditionUnknown, "Draining", "Waiting for the node's pods to leave")
	step := in.save(claim)
	if deadline := in.deadline(); !deadline.IsZero() {
		step.Actions = append(step.Actions, action.Event{
			Object: claim, Warning: true, Reason: "TerminationGracePeriodExpiring",
			Message: "Pods still on the node will be deleted by " + deadline.Format(time.RFC3339),
		})
	}
	return step
}

func (in Input) pastDeadline() bool {
	deadline := in.deadline()
	return !deadline.IsZero() && !in.now().Before(deadline)
}

// latestDeparture returns when the last of the terminating pods was told to stop, or the zero time.
func latestDeparture(pods []*cluster.Pod) (at time.Time) {
	for _, p := range pods {
		if p.DeletionTimestamp == nil || p.DeletionGracePeriodSeconds == nil {
			continue
		}
		if told := time.Unix(p.DeletionTimestamp.Unix()-*p.DeletionGracePeriodSeconds, 0).UTC(); told.After(at) {
			at = told
		}
	}
	return at
}

// inFirstWave returns a test of whether it is a pod's turn to be evicted.
func (in Input) inFirstWave(pods []*cluster.Pod) func(*cluster.Pod) bool {
	first := wave(slices.MinFunc(pods, func(a, b *cluster.Pod) int { return wave(a) - wave(b) }))
	return func(p *cluster.Pod) bool { return wave(p) == first && (in.Held == nil || !in.Held(p)) }
}

// removeReturned evicts the pods that came back during the drain, all at once, just before the machine is terminated.
// The Eviction API has the last word on their budgets. Their own successors are not waited for.
func (in Input) removeReturned() (step Step, done bool) {
	_, returned := in.remaining()
	evictedAt := in.Memory.LastRoundAt.Truncate(time.Second)
	returned = slices.DeleteFunc(returned, func(p *cluster.Pod) bool {
		return p.DeletionTimestamp != nil || !evictedAt.IsZero() && !p.CreationTimestamp.Time.Before(evictedAt)
	})
	if len(returned) == 0 || in.pastDeadline() {
		return Step{}, true
	}
	step = in.round(returned, "The drain is waiting for "+nameSome(returned), func(*cluster.Pod) bool { return true })
	step.Last = true
	return step, false
}

// round evicts the pods whose turn it is, and deletes any that has only just time to stop before the deadline.
// Rounds come less often as the drain grows old, and users are then told what it waits for.
func (in Input) round(pods []*cluster.Pod, waiting string, turn func(*cluster.Pod) bool) Step {
	now, deadline := in.now(), in.deadline()
	draining := now.Sub(in.since(v1.ConditionDrained))
	pause := min(max(draining/10, time.Second), 10*time.Second)
	if next := in.Memory.EvictedAt.Add(pause); now.Before(next) {
		return Step{Wake: next}
	}

	step := Step{Call: CallDrain, Wake: now.Add(pause)}
	for _, p := range EvictionOrder(pods) {
		_, protected := p.Protected(now)
		switch {
		case overdue(p, now.Add(pause), deadline):
			grace := max(1, int64(min(deadline.Sub(now), removal.GracePeriod(p)).Seconds()))
			step.Pods = append(step.Pods, PodRemoval{Pod: p, Forced: true, Actions: []action.Action{
				action.Delete{Object: p.Pod, GraceSeconds: &grace},
				action.Event{
					Object: p.Pod, Reason: "Disrupted",
					Message: "Deleted so that it stops before its node's deadline of " + deadline.Format(time.RFC3339),
				},
			}})
		case turn(p) && p.DeletionTimestamp == nil && !protected:
			step.Pods = append(step.Pods, PodRemoval{Pod: p, Actions: []action.Action{action.Evict{Pod: p.Pod}}})
		}
	}
	if draining > time.Minute {
		step.Actions = []action.Action{action.Event{Object: in.Host.Node, Warning: true, Reason: "FailedDraining", Message: waiting}}
	}
	return step
}

// overdue reports whether the pod would outlast the deadline if it were left until the next round.
func overdue(p *cluster.Pod, nextRound, deadline time.Time) bool {
	switch {
	case deadline.IsZero():
		return false
	case p.DeletionTimestamp != nil:
		shortest := p.DeletionGracePeriodSeconds != nil && *p.DeletionGracePeriodSeconds <= 1
		return !shortest && p.DeletionTimestamp.After(deadline.Add(time.Second))
	}
	return nextRound.After(deadline.Add(-removal.GracePeriod(p)))
}

func nameSome(pods []*cluster.Pod) string {
	const most = 3
	var names []string
	for _, p := range pods[:min(most, len(pods))] {
		names = append(names, p.Namespace+"/"+p.Name)
	}
	if len(pods) > most {
		return fmt.Sprintf("%s and %d more pods", strings.Join(names, ", "), len(pods)-most)
	}
	return strings.Join(names, ", ")
}
