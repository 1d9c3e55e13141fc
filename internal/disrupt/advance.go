package disrupt

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/removal"
)

const (
	// lateBinding lets a pod that kube-scheduler was placing as the node was closed show up.
	// It counts from the taint, whose time is rounded up to the second.
	lateBinding = 2 * time.Second
	// patience is how long a move whose replacements are ready waits for a PDB or a pod's successor.
	patience = 10 * time.Minute
)

// Progress is the next step of a move that is under way.
type Progress struct {
	Reason v1.DisruptionReason
	// Hosts are those of the move that have not been deleted yet, and Replacements the new ones that exist.
	Hosts, Replacements []*cluster.Host
	Stage               Stage
	Why                 string
	Actions             []action.Action
	Wake                time.Time // when a Waiting move may go on although nothing has changed

	cramped bool // it was cancelled for want of room
	// withoutSuccessor is the pod whose successor made it fail, and successorFault says how.
	withoutSuccessor *cluster.Pod
	successorFault   string
}

// Stage says what a Progress does.
type Stage int

// The stages.
const (
	Waiting   Stage = iota
	Prepared        // all is ready: have Confirm check the room, then call Drain or Cancel
	Draining        // the actions delete the old claims
	Cancelled       // the actions undo the move, which is no longer wanted
	Failed          // the actions undo the move, which went wrong
)

// Key tells the move from others.
func (p Progress) Key() string {
	return p.Hosts[0].Name() + "@" + since(p.Hosts[0], v1.ConditionDisruptionReason).UTC().Format(time.RFC3339)
}

// Advance returns the next step of each move that the objects show. A mark that belongs to no move,
// such as one left by a crash or by Karpenter, is undone.
func (v *View) Advance() []Progress {
	var steps []Progress
	seen := map[string]bool{}
	for _, h := range v.s.Hosts {
		if h.Claim == nil || h.Deleting() || seen[h.Name()] || !marked(h) {
			continue
		}
		r, ok := recordOf(h)
		if !ok {
			steps = append(steps, Progress{Hosts: []*cluster.Host{h}, Stage: Cancelled, Why: "it is part of no move", Actions: unmark(h)})
			continue
		}
		step := v.advance(h, r)
		for _, member := range step.Hosts {
			seen[member.Name()] = true
		}
		steps = append(steps, step)
	}
	return steps
}

// mayBeLeaving also counts a move's annotation. It is written before the condition, whose write may have taken effect unseen.
func mayBeLeaving(h *cluster.Host) bool {
	return h.Leaving() || h.Claim.Annotations[v1.AnnotationMove] != ""
}

func marked(h *cluster.Host) bool {
	return mayBeLeaving(h) || h.Node != nil && cluster.HasTaint(h.Node.Spec.Taints, v1.DisruptedTaint())
}

// unmark takes the condition away last, so that budgets count the node for as long as it is closed.
func unmark(h *cluster.Host) []action.Action {
	actions := append(Reattach(h), taint(h, v1.DisruptedTaint(), false)...)
	if mayBeLeaving(h) {
		claim := h.Claim.DeepCopy()
		delete(claim.Annotations, v1.AnnotationMove)
		claim.Status.Conditions.Remove(v1.ConditionDisruptionReason)
		actions = append(actions, action.Update{From: h.Claim, To: claim})
	}
	return actions
}

func (v *View) advance(leader *cluster.Host, r record) Progress {
	p := Progress{Reason: v1.DisruptionReason(leader.Claim.Status.Conditions.Get(v1.ConditionDisruptionReason).Reason)}
	whole := true
	for _, name := range r.Hosts {
		switch h := v.s.Host(name); {
		case h == nil || h.Claim == nil || h.Deleting():
		case h.Leaving() && h.Claim.Annotations[v1.AnnotationMove] == leader.Claim.Annotations[v1.AnnotationMove]:
			p.Hosts = append(p.Hosts, h)
		default:
			whole = false
		}
	}
	for _, name := range r.Replacements {
		if h := v.s.Host(name); h != nil && h.Claim != nil {
			p.Replacements = append(p.Replacements, h)
		}
	}
	if !whole {
		return v.undo(p, Cancelled, "it was only partly begun")
	}
	if len(p.Replacements) < len(r.Replacements) {
		return v.undo(p, Failed, "a replacement could not be launched")
	}
	if i := slices.IndexFunc(p.Replacements, func(h *cluster.Host) bool { return h.Stalled() || h.Deleting() }); i >= 0 {
		return v.fail(p, p.Replacements[i])
	}
	if why := v.obsolete(p); why != "" {
		return v.undo(p, Cancelled, why)
	}
	for _, h := range p.Hosts {
		closing := v1.DisruptedTaint()
		closing.TimeAdded = new(metav1.NewTime(v.s.Now.Add(time.Second - 1).Truncate(time.Second)))
		p.Actions = append(p.Actions, taint(h, closing, true)...)
	}
	if len(p.Actions) > 0 {
		p.Why = "the node is being closed to new pods"
		return p
	}
	return v.await(p, r)
}

// fail undoes a move whose replacement has not joined, once its pool has recorded what that means for a rollout.
func (v *View) fail(p Progress, replacement *cluster.Host) Progress {
	p.Why = fmt.Sprintf("its replacement %s did not join: %s", replacement.Name(), joinFailure(replacement))
	if pool := v.poolOf(replacement); pool != nil && pool.DeletionTimestamp == nil &&
		v.rolloutOf(pool).stop != nil && pool.Annotations[v1.AnnotationRolloutStopped] == "" {
		return p
	}
	return v.undo(p, Failed, p.Why)
}

// obsolete says why a move should no longer be made, or returns "".
func (v *View) obsolete(p Progress) string {
	for _, h := range p.Hosts {
		pool := v.poolOf(h)
		switch {
		case pool == nil || h.Node == nil:
			return "its pool or its Node is gone"
		case p.Reason == v1.ReasonEmpty && !h.Empty():
			return "a pod has arrived on " + h.Name()
		case p.Reason == v1.ReasonDrifted && !drifted(h):
			return h.Name() + " is no longer drifted"
		case v.limit(pool, p.Reason).nodes == 0:
			return v.overBudget(pool, p.Reason)
		}
		if b, found := v.policyBlocker(h, p.Reason); found {
			return b.Message
		}
		for b := range v.protections(h, p.Reason) {
			if b.Kind == BlockedByDoNotDisrupt {
				return b.Message
			}
		}
	}
	return ""
}

// await holds a closed move until its replacements, its PDBs and its pods' successors are ready.
func (v *View) await(p Progress, r record) Progress {
	closedAt := closedAt(p.Hosts)
	readyAt := closedAt
	var hitch string
	for _, h := range p.Replacements {
		if !h.Initialized() || !h.Claim.Status.Conditions.IsTrue(v1.ConditionInitialized) {
			p.Why = "its replacement " + h.Name() + " is starting"
			return p
		}
		readyAt = latest(readyAt, since(h, v1.ConditionInitialized))
		if !h.Ready() || h.Node.Spec.Unschedulable {
			hitch = "its replacement " + h.Name() + " is not Ready, or is cordoned"
		}
		if t, found := join.BlockingTaint(h, movable(p.Hosts...)); found {
			hitch = "its replacement " + h.Name() + " has the taint " + t.ToString()
		}
	}
	for _, h := range p.Hosts {
		if b, found := first(v.protections(h, p.Reason)); found {
			hitch = b.Message
		}
	}
	if why := v.drainsOverBudget(p); why != "" {
		hitch = why
	}
	if pod := v.uncovered(p.Hosts); pod != nil {
		hitch = "the successor of pod " + podName(pod) + " is not Ready"
		if v.successorHasReturned(pod, p.Hosts) {
			p.withoutSuccessor, p.successorFault = pod, successorReturned
			return v.undo(p, Failed, "the successor of pod "+podName(pod)+" was put on a node that was to go")
		}
		if v.s.Now.Sub(readyAt) > patience {
			p.withoutSuccessor, p.successorFault = pod, successorLate
		}
	}
	switch late := v.s.Now.Sub(readyAt) > patience; {
	case hitch != "" && late:
		return v.undo(p, Failed, fmt.Sprintf("after %s, %s", patience, hitch))
	case late && len(v.detachLast(p.Hosts)) > 0:
		return v.undo(p, Failed, fmt.Sprintf("after %s, a pod with %s could not be detached from its ReplicaSet", patience, v1.AnnotationStartBeforeEvict))
	case hitch != "":
		p.Why = hitch
	case v.s.Now.Before(closedAt.Add(lateBinding)):
		p.Why, p.Wake = "the node has only just been closed to new pods", closedAt.Add(lateBinding)
	case p.Reason == v1.ReasonEmpty || r.InPlace || v.poolOf(p.Hosts[0]).static() || slices.ContainsFunc(movable(p.Hosts...), detached):
		return v.Drain(p)
	default:
		p.Stage = Prepared
	}
	return p
}

// closedAt returns when the last of a move's nodes was closed to new pods.
func closedAt(hosts []*cluster.Host) time.Time {
	at := since(hosts[0], v1.ConditionDisruptionReason)
	for _, h := range hosts {
		for _, t := range h.Node.Spec.Taints {
			if t.Key == v1.TaintDisrupted && t.TimeAdded != nil {
				at = latest(at, t.TimeAdded.Time)
			}
		}
	}
	return at
}

// drainsOverBudget says that nodes have been lost since the move began, so that it no longer fits, or returns "".
func (v *View) drainsOverBudget(p Progress) string {
	mine := ledger{}
	mine.charge(p.Hosts)
	for _, h := range p.Hosts {
		if pool := v.poolOf(h); pool.lost+mine[pool.Name] > v.limit(pool, p.Reason).nodes {
			return v.overBudget(pool, p.Reason)
		}
	}
	return ""
}

// Drain returns the step that follows Prepared when the pods have room.
func (v *View) Drain(p Progress) Progress {
	if p.Actions = v.detachLast(p.Hosts); len(p.Actions) > 0 {
		p.Stage, p.Why = Waiting, "successors of its pods are being started"
		return p
	}
	p.Stage, p.Why = Draining, "its pods have room elsewhere"
	if len(movable(p.Hosts...)) == 0 {
		p.Why = "it is empty"
	}
	gate := *v.gate
	gate.OverBudget = func(*cluster.Host) string { return v.drainsOverBudget(p) }
	for _, h := range p.Hosts {
		deletion, obstacle := gate.Delete(h, removal.ForDisruption(h.Claim, p.Reason))
		if obstacle != nil {
			p.Stage, p.Why, p.Actions = Waiting, obstacle.Message, nil
			return p
		}
		message := fmt.Sprintf("%s. %s", p.Reason, h.Claim.Status.Conditions.Get(v1.ConditionDisruptionReason).Message)
		p.Actions = append(p.Actions,
			deletion,
			action.Event{Object: h.Claim, Reason: "DisruptionTerminating", Message: message},
			action.Event{Object: h.Node, Reason: "DisruptionTerminating", Message: message})
	}
	return p
}

// Cancel returns the step that follows Prepared when the pods no longer have room.
// A consolidation that has come to nothing counts as failed, so that it is not begun again at once.
func (v *View) Cancel(p Progress, why string) Progress {
	if p.Reason == v1.ReasonUnderutilized {
		return v.undo(p, Failed, why)
	}
	p.cramped = true
	return v.undo(p, Cancelled, why)
}

// undo opens the old nodes again. A replacement that is still starting is deleted, unless pods wait for it
// or it is evidence of a failure. One that has started goes the way of any empty node.
func (v *View) undo(p Progress, stage Stage, why string) Progress {
	p.Stage, p.Why, p.Actions = stage, why, nil
	for _, h := range p.Hosts {
		p.Actions = append(p.Actions, unmark(h)...)
		p.Actions = append(p.Actions,
			action.Event{Object: h.Claim, Warning: stage == Failed, Reason: "DisruptionCancelled", Message: "The node stays, because " + why})
	}
	for _, h := range p.Replacements {
		if h.Claim.UID != "" && !h.Initialized() && !h.Stalled() && !h.Deleting() && !v.in.Awaited[h.Name()] {
			if deletion, obstacle := v.gate.Delete(h, removal.MoveUndone); obstacle == nil {
				p.Actions = append(p.Actions, deletion)
			}
		}
	}
	return p
}
