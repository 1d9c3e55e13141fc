package disrupt

import (
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// maxEffort bounds the pods that one search asks the planner about.
const maxEffort = 80_000

// Proposal is the outcome of a search.
type Proposal struct {
	// Moves can all run at once within the budgets.
	Moves []Move
	// Next names the hosts that are expected to go after them, and that evicted pods should avoid.
	Next []string
	// Stays are the nodes that were looked at closely and cannot go.
	Stays []Stay
	// Unfinished says that the search reached its bound. To go on from there, put the Stays in Input.Skip.
	Unfinished bool
}

// Stay says why a node is not disrupted.
type Stay struct {
	Host   *cluster.Host
	Reason v1.DisruptionReason
	Why    string
}

// Event tells users about it.
func (s Stay) Event() action.Event {
	if s.Reason == v1.ReasonDrifted {
		return action.Event{Object: s.Host.Node, Warning: true, Reason: "DisruptionBlocked", Message: "Drifted, but " + s.Why}
	}
	return action.Event{Object: s.Host.Node, Reason: "Unconsolidatable", Message: sentence(s.Why)}
}

type search struct {
	*model
	Proposal
	spent     ledger
	canaries  map[string]bool // pools whose one canary has been chosen
	maxEffort int
	// wholesaleMisses counts the full groups in a row that were not worth moving.
	wholesaleMisses int
}

func (v *View) newSearch() *search {
	s := &search{model: v.newModel(), spent: ledger{}, canaries: map[string]bool{}, maxEffort: maxEffort}
	s.reserveWaiting(func(*cluster.Host) bool { return true })
	for _, n := range s.nodes {
		if p := v.poolOf(n.host); p != nil && !v.preview && !v.settled(n.host, p) {
			n.unsettled = true
		}
	}
	return s
}

// settled reports whether the host's pods have been unchanged for its pool's consolidateAfter.
func (v *View) settled(h *cluster.Host, p *pool) bool {
	wait, _ := consolidateAfter(p.NodePool)
	return !v.s.Now.Before(v.lastPodEvent(h).Add(wait))
}

// Search proposes moves: for drifted nodes first, and then to save money. It belongs off the loop.
func (v *View) Search() Proposal {
	s := v.newSearch()
	s.run()
	for _, n := range s.nodes {
		if n.next && !n.gone && len(s.Moves) > 0 {
			s.Next = append(s.Next, n.host.Name())
		}
	}
	return s.Proposal
}

func (s *search) run() {
	// An empty node that is about to be removed is no home for evicted pods. Drift may use one until it is due,
	// since it may be a canary, or the replacement of a move that was called off.
	for _, n := range s.nodes {
		if n.open && s.doomed(n) && s.eligible(n.host, v1.ReasonEmpty) {
			n.open = false
		}
	}
	s.replaceDrifted()
	for _, n := range s.nodes {
		n.open = n.open && !s.doomed(n) && !n.unsettled
	}
	s.consolidate()
}

// doomed reports whether the node is empty, and its pool removes such nodes.
func (s *search) doomed(n *node) bool {
	p := s.poolOf(n.host)
	if p == nil || len(n.pods) > 0 || !n.host.Empty() || s.limit(p, v1.ReasonEmpty).nodes == 0 {
		return false
	}
	_, kept := s.policyBlocker(n.host, v1.ReasonEmpty)
	return !kept
}

// closed reports whether no pod of the pool will be moved for the reason, however long the moves under way take.
func (s *search) closed(p *pool, reason v1.DisruptionReason) bool {
	l := s.limit(p, reason)
	if s.preview {
		return l.nodes == 0 && l.until.IsZero()
	}
	_, waits := s.rolloutBlocker(p)
	return l.nodes == 0 || waits
}

func (s *search) accept(o option, reason v1.DisruptionReason) {
	s.record(o.move(reason))
	s.commit(o)
}

func (s *search) record(m Move) {
	s.Moves = append(s.Moves, m)
	if s.preview {
		return
	}
	s.spent.charge(m.Hosts)
	for _, h := range m.Hosts {
		s.canaries[h.Pool()] = s.rolloutOf(s.poolOf(h)).unproved && !h.Empty()
	}
	for _, l := range m.Launches {
		s.canaries[l.Pool.Name] = s.rolloutOf(s.pools[l.Pool.Name]).unproved
	}
}
