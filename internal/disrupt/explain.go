package disrupt

import (
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Explanation says why a node stays, or how it goes.
type Explanation struct {
	// Leaving says how far its removal has got. It is empty if none has begun.
	Leaving string
	// Reason is the one for which it would be disrupted, and Drift why it has drifted, if it has.
	Reason v1.DisruptionReason
	Drift  string
	// Blockers are all that stands in the way now.
	Blockers []Blocker
	// Move is what would be done without them. If it is nil, NoMove says why, where that can be told.
	Move   *Move
	NoMove string
	// Expires is when it is deleted or counts as drifted, whatever else holds; zero if never.
	Expires time.Time
}

// Explain answers for one host of the input's snapshot.
func Explain(in Input, h *cluster.Host) Explanation {
	at := slices.Index(in.Snapshot.Hosts, h)
	in.Snapshot = withDrift(in)
	v := NewView(in)
	h = v.s.Hosts[at]

	var e Explanation
	if h.Claim != nil {
		e.Expires = removal.Expiry(h.Claim)
	}
	if h.Claim != nil && h.Leaving() {
		e.Leaving, e.Blockers = v.departure(h)
		return e
	}
	e.Reason = reasonFor(h)
	if drifted(h) {
		c := h.Claim.Status.Conditions.Get(v1.ConditionDrifted)
		e.Drift = c.Reason
		if c.Message != "" && c.Message != c.Reason {
			e.Drift += ": " + c.Message
		}
	}
	e.Blockers = slices.Collect(v.blockers(h, e.Reason))
	if len(e.Blockers) > 0 && e.Blockers[0].Kind == BlockedByState {
		return e
	}
	e.Blockers = append(e.Blockers, v.poolBlockers(h, e.Reason)...)
	v.preview = e.Reason != v1.ReasonDrifted
	e.Move, e.NoMove = v.newSearch().alternative(h, e.Reason)
	return e
}

func reasonFor(h *cluster.Host) v1.DisruptionReason {
	switch {
	case drifted(h):
		return v1.ReasonDrifted
	case h.Empty():
		return v1.ReasonEmpty
	}
	return v1.ReasonUnderutilized
}

// poolBlockers returns what holds back all of a pool's nodes alike.
func (v *View) poolBlockers(h *cluster.Host, reason v1.DisruptionReason) []Blocker {
	var blockers []Blocker
	p := v.poolOf(h)
	if b, found := v.rolloutBlocker(p); found && !h.Empty() {
		blockers = append(blockers, b)
	}
	if why := v.overBudget(p, reason); why != "" {
		blockers = append(blockers, Blocker{Kind: BlockedByBudget, Message: why, Until: v.limit(p, reason).until})
	}
	return blockers
}

// departure says where a leaving host has got to, and what its drain is waiting for.
func (v *View) departure(h *cluster.Host) (string, []Blocker) {
	if h.Deleting() {
		if h.Node == nil || h.Claim.Status.Conditions.IsTrue(v1.ConditionDrained) {
			return "it has been deleted, and its machine is being terminated", nil
		}
		var blockers []Blocker
		for o := range removal.NewGate(v.s).PodProtections(h) { // a drain starts no successors
			blockers = append(blockers, blockerOf(o))
		}
		return "it has been deleted, and is being drained", blockers
	}
	text := "it has been chosen for disruption as " + h.Claim.Status.Conditions.Get(v1.ConditionDisruptionReason).Reason
	if r, ours := recordOf(h); ours {
		if step := v.advance(h, r); step.Why != "" {
			text += "; " + step.Why
		}
	}
	return text, nil
}

// alternative returns the best move that takes the host away, or why there is none.
func (s *search) alternative(h *cluster.Host, reason v1.DisruptionReason) (*Move, string) {
	n := s.byHost[h]
	var o option
	switch {
	case reason == v1.ReasonDrifted:
		for _, other := range s.nodes {
			other.next = drifted(other.host)
		}
		o, _ = s.replacement(n)
	case s.poolOf(h).static():
		return nil, ""
	case reason == v1.ReasonEmpty:
		o = option{nodes: []*node{n}, before: n.price}
	default:
		o = s.grow(n, slices.DeleteFunc(s.rank(), func(other *node) bool { return other == n }))
	}
	if o.why != "" {
		return nil, o.why
	}
	return new(o.move(reason)), ""
}
