package search

import (
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

// maxEffort bounds the pods that one search asks the planner about. It was chosen by hand; BenchmarkSearch
// shows how long a search takes with it.
const maxEffort = 80_000

// Proposal is the outcome of a search.
type Proposal struct {
	// Moves can all run at once within the budgets.
	Moves []disrupt.Move
	// NextToGo names the hosts that are expected to go after them, and that evicted pods should avoid.
	NextToGo []string
	// Rejections are the nodes that were looked at closely and cannot go.
	Rejections []Rejection
	// Unfinished says that the search reached its bound. To continue, run it again and skip the rejected hosts.
	Unfinished bool
}

// Rejection says why a node is not disrupted.
type Rejection struct {
	Host   *cluster.Host
	Reason v1.DisruptionReason
	Why    string
}

// Event returns the event for the Node.
func (r Rejection) Event() action.Event {
	if r.Reason == v1.ReasonDrifted {
		return action.Event{Object: r.Host.Node, Warning: true, Reason: "DisruptionBlocked", Message: "Drifted, but " + r.Why}
	}
	return action.Event{Object: r.Host.Node, Reason: "Unconsolidatable", Message: "Not consolidated, because " + r.Why}
}

// searcher is the state of one search.
type searcher struct {
	*model
	Proposal

	in     disrupt.Input
	policy *disrupt.Policy
	prices *estimator
	skip   map[string]bool // hosts that are left out
	// sequential is set in a preview, where each move ends before the next begins. Otherwise all run together.
	sequential bool
	maxEffort  int

	used     disrupt.BudgetUse
	canaries map[string]bool // pools whose one canary has been chosen
	// fullGroupMisses counts the full groups in a row that were not worth moving.
	fullGroupMisses int
}

func newSearcher(in disrupt.Input, mode disrupt.Mode) *searcher {
	policy := disrupt.NewPolicy(in, mode)
	m := newModel(in, policy)
	m.reserveWaiting(func(*cluster.Host) bool { return true })
	return &searcher{
		model: m, in: in, policy: policy, prices: newEstimator(m), sequential: mode == disrupt.Preview, maxEffort: maxEffort,
		used: disrupt.BudgetUse{}, canaries: map[string]bool{},
	}
}

// Run proposes moves: for drifted nodes first, and then to save money. It leaves out the hosts named in skip.
// It can take seconds, so it must not run on the loop's goroutine.
func Run(in disrupt.Input, skip map[string]bool) Proposal {
	s := newSearcher(in, disrupt.Live)
	s.skip = skip
	s.run()
	for _, n := range s.nodes {
		if n.nextToGo && !n.removed && len(s.Moves) > 0 {
			s.NextToGo = append(s.NextToGo, n.host.Name())
		}
	}
	return s.Proposal
}

func (s *searcher) run() {
	// An empty node that is about to be removed must not get evicted pods. Drift may use one until it is due,
	// since it may be a canary, or the replacement of a move that was cancelled.
	for _, n := range s.nodes {
		if n.schedulable && s.removedAsEmpty(n) && s.policy.Eligible(n.host, v1.ReasonEmpty) {
			n.schedulable = false
		}
	}
	s.replaceDrifted()
	for _, n := range s.nodes {
		n.schedulable = n.schedulable && !s.removedAsEmpty(n) && s.policy.Settled(n.host)
	}
	s.consolidate()
}

// removedAsEmpty reports whether the node is empty, in the model too, and its pool removes such nodes.
func (s *searcher) removedAsEmpty(n *node) bool {
	return len(n.pods) == 0 && s.policy.RemovesAsEmpty(n.host)
}

func (s *searcher) accept(o option, reason v1.DisruptionReason) {
	s.record(o.move(reason))
	s.commit(o, s.sequential)
}

func (s *searcher) record(m disrupt.Move) {
	s.Moves = append(s.Moves, m)
	if s.sequential {
		return
	}
	s.used.Add(m.Hosts)
	for _, h := range m.Hosts {
		s.canaries[h.Pool()] = s.policy.PoolOf(h).Untested() && !h.Empty()
	}
	for _, l := range m.Launches {
		s.canaries[l.Pool.Name] = s.policy.Pool(l.Pool.Name).Untested()
	}
}
