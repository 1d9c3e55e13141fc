package search

import (
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

// Explanation says why a node stays, or how it goes.
type Explanation struct {
	disrupt.Status
	// Move is what would be done without the blockers. If it is nil, NoMove says why, where that is known.
	Move   *disrupt.Move
	NoMove string
}

// Explain answers for one host of the input's snapshot.
func Explain(in disrupt.Input, h *cluster.Host) Explanation {
	at := slices.Index(in.Snapshot.Hosts, h)
	in.Snapshot = disrupt.WithDrift(in)
	h = in.Snapshot.Hosts[at]
	e := Explanation{Status: disrupt.NewView(in).Status(h)}
	if !e.Candidate() {
		return e
	}
	mode := disrupt.Preview
	if e.Reason == v1.ReasonDrifted { // show the canary, if the rollout needs one
		mode = disrupt.Live
	}
	e.Move, e.NoMove = newSearcher(in, mode).alternative(h, e.Reason)
	return e
}

// alternative returns the best move that takes the host away, or why there is none.
func (s *searcher) alternative(h *cluster.Host, reason v1.DisruptionReason) (*disrupt.Move, string) {
	n := s.byHost[h]
	var o option
	switch {
	case reason == v1.ReasonDrifted:
		for _, other := range s.nodes {
			other.nextToGo = disrupt.Drifted(other.host)
		}
		o, _ = s.replacement(n)
	case s.policy.PoolOf(h).Static():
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
