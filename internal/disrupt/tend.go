package disrupt

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

// podEventPause is the least time between two writes of a claim's lastPodEventTime.
const podEventPause = 10 * time.Second

// Care is what one claim needs, moves aside.
type Care struct {
	Actions []action.Action
	// Forced is set when the actions delete the claim whatever the budgets say. It is the reason in the metrics; Why is for people.
	Forced removal.Reason
	Why    string
	// Wake is when time alone may next change the answer; zero if it cannot.
	Wake time.Time
}

// Tend keeps a claim's stamp, lastPodEventTime and conditions true, and deletes it once it is expired or broken.
func (v *View) Tend(h *cluster.Host, class ClassDrift) Care {
	if h.Deleting() {
		return Care{}
	}
	care := v.repair(h)
	if care.Forced != "" {
		return care
	}
	p := v.poolOf(h)
	switch end := removal.Expiry(h.Claim); {
	case end.IsZero():
	case v.s.Now.Before(end):
		care.Wake = earliest(care.Wake, end)
	case p == nil || !p.optedIn(v1.AnnotationGracefulExpiry) || !h.Initialized():
		return v.force(h, removal.Expired, "it has reached its expireAfter",
			action.Event{Object: h.Claim, Reason: "Expired", Message: "Deleted at the end of its expireAfter of " + string(h.Claim.Spec.ExpireAfter)})
	}
	if p == nil {
		return care
	}

	claim := new(*h.Claim) // with its own copy of what may change
	claim.Annotations, claim.Status.Conditions = maps.Clone(claim.Annotations), slices.Clone(claim.Status.Conditions)
	p.adopt(claim)
	if len(v.replaced(h)) == 0 {
		delete(claim.Annotations, v1.AnnotationReplaces)
	}
	if h.Launched() {
		if reason, message, known := v.drift(h, p, class); known {
			v.flag(claim, v1.ConditionDrifted, reason, message)
		}
	}
	if inService(h) {
		care.Wake = earliest(care.Wake, v.recordPodEvents(h, p, claim))
	}
	care.Actions = append(care.Actions, v.tellBlocked(h)...)
	if !claim.Equal(h.Claim) {
		care.Actions = slices.Insert(care.Actions, 0, action.Action(action.Update{From: h.Claim, To: claim}))
	}
	return care
}

// force deletes a claim for a reason that no budget governs.
func (v *View) force(h *cluster.Host, reason removal.Reason, why string, event action.Event) Care {
	deletion, obstacle := v.gate.Delete(h, reason)
	if obstacle != nil {
		return Care{}
	}
	return Care{Forced: reason, Why: why, Actions: []action.Action{deletion, event}}
}

// tellBlocked returns an event if something that a user can change keeps the host from being disrupted.
func (v *View) tellBlocked(h *cluster.Host) []action.Action {
	reason := reasonFor(h)
	if reason == v1.ReasonUnderutilized && h.Initialized() {
		if _, protected := first(v.protections(h, reason)); !protected {
			return nil // the usual case, which is spared the rest
		}
	}
	b, found := first(v.blockers(h, reason))
	switch p := v.poolOf(h); {
	case !found && reason != v1.ReasonUnderutilized && v.limit(p, reason).nodes == 0:
		b.Message = v.overBudget(p, reason)
	case b.Kind == BlockedByDoNotDisrupt, b.Kind == BlockedByPDB:
	case b.Kind == BlockedByPolicy && reason == v1.ReasonEmpty && p.withholds(h):
	default:
		return nil
	}
	return []action.Action{action.Event{Object: h.Node, Reason: "DisruptionBlocked", Message: sentence(b.Message)}}
}

// recordPodEvents sets lastPodEventTime and Consolidatable, and returns when either next needs a write.
func (v *View) recordPodEvents(h *cluster.Host, p *pool, claim *v1.NodeClaim) (wake time.Time) {
	now := v.s.Now
	if seen := v.in.History.podEvents[h.Name()].Truncate(time.Second); seen.After(claim.Status.LastPodEventTime.Time) {
		if due := claim.Status.LastPodEventTime.Add(podEventPause); now.Before(due) {
			wake = due
		} else {
			claim.Status.LastPodEventTime = metav1.NewTime(seen)
		}
	}
	wait, enabled := consolidateAfter(p.NodePool)
	due := v.lastPodEvent(h).Add(wait)
	switch {
	case !enabled || p.static():
		claim.Status.Conditions.Remove(v1.ConditionConsolidatable)
	case now.Before(due):
		claim.Status.Conditions.Remove(v1.ConditionConsolidatable)
		wake = earliest(wake, due)
	case !claim.Status.Conditions.IsTrue(v1.ConditionConsolidatable):
		v.flag(claim, v1.ConditionConsolidatable, v1.ConditionConsolidatable, fmt.Sprintf("Its pods have been unchanged for %s", wait))
	}
	return wake
}

// flag sets a condition that is True or absent. An empty reason removes it.
func (v *View) flag(claim *v1.NodeClaim, kind, reason, message string) {
	if reason == "" {
		claim.Status.Conditions.Remove(kind)
		return
	}
	cluster.SetCondition(&claim.Status.Conditions, metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message, ObservedGeneration: claim.Generation,
	}, v.s.Now)
}
