package disrupt

import (
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Status says what stands between a node and its removal.
type Status struct {
	// Leaving says how far the removal has got. It is empty if none has begun.
	Leaving string
	// Reason is the one for which the node would be disrupted, and Drift why it has drifted, if it has.
	Reason v1.DisruptionReason
	Drift  string
	// Blockers are all that stands in the way now.
	Blockers []Blocker
	// Buffers keep room on the node, each for its Count of pods.
	Buffers []plan.Demand
	// Expires is when the node is deleted or counts as drifted, whatever blocks it; zero if never.
	Expires time.Time
}

// Candidate reports whether the node is in a state in which a move could be looked for.
func (s Status) Candidate() bool {
	return s.Leaving == "" && (len(s.Blockers) == 0 || s.Blockers[0].Kind != BlockedByState)
}

// Status answers for one host of the snapshot.
func (v *View) Status(h *cluster.Host) Status {
	status := Status{Buffers: v.in.Buffered[h.Name()]}
	if h.Claim != nil {
		status.Expires = removal.Expiry(h.Claim)
	}
	if h.Claim != nil && h.Leaving() {
		status.Leaving, status.Blockers = v.removalProgress(h)
		return status
	}
	status.Reason = v.policy.reasonFor(h)
	if Drifted(h) {
		c := h.Claim.Status.Conditions.Get(v1.ConditionDrifted)
		status.Drift = c.Reason
		if c.Message != "" && c.Message != c.Reason {
			status.Drift += ": " + c.Message
		}
	}
	status.Blockers = slices.Collect(v.policy.blockers(h, status.Reason))
	if status.Candidate() {
		status.Blockers = append(status.Blockers, v.policy.PoolOf(h).blockers(h, status.Reason)...)
	}
	return status
}

// reasonFor returns the reason for which the host would be disrupted.
func (po *Policy) reasonFor(h *cluster.Host) v1.DisruptionReason {
	switch {
	case po.Unhealthy(h):
		return v1.ReasonUnhealthy
	case Drifted(h):
		return v1.ReasonDrifted
	case po.Empty(h):
		return v1.ReasonEmpty
	}
	return v1.ReasonUnderutilized
}

// blockers returns what holds back all of a pool's nodes alike.
func (p *Pool) blockers(h *cluster.Host, reason v1.DisruptionReason) []Blocker {
	var blockers []Blocker
	if b, found := p.rolloutBlocker(); found && !h.Empty() {
		blockers = append(blockers, b)
	}
	if why := p.overBudget(reason); why != "" && !p.alreadyCounted(h, reason) {
		blockers = append(blockers, Blocker{Kind: BlockedByBudget, Message: why, Until: p.budget(reason).until})
	}
	return blockers
}

// removalProgress says where a leaving host has got to, and what its drain is waiting for.
func (v *View) removalProgress(h *cluster.Host) (string, []Blocker) {
	if h.Deleting() {
		if h.Node == nil || h.Claim.Status.Conditions.IsTrue(v1.ConditionDrained) {
			return "the NodeClaim has been deleted, and the instance is being terminated", nil
		}
		var blockers []Blocker
		for o := range removal.NewGate(v.s).PodProtections(h) { // a drain starts no successors
			blockers = append(blockers, blockerOf(o))
		}
		return "the NodeClaim has been deleted, and the node is being drained", blockers
	}
	text := "the node has been chosen for disruption as " + h.Claim.Status.Conditions.Get(v1.ConditionDisruptionReason).Reason
	if r, ours := recordOf(h); ours {
		if step := v.advance(h, r); step.Why != "" {
			text += "; " + step.Why
		}
	}
	return text, nil
}
