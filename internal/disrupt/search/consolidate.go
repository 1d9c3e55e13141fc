package search

import (
	"cmp"
	"math"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

// Both were chosen by hand.
const (
	// maxGroup is the most nodes in one move. Larger budgets are spent on several moves, which fail separately.
	maxGroup = 8
	// maxMisses ends the growth of a group after this many candidates have added nothing to it.
	maxMisses = 3
)

// consolidate finds moves that lower the cost. A quick survey of every node picks the candidates. The planner is then
// asked about each in turn, the most wasteful first, with the other candidates closed to the evicted pods.
func (s *searcher) consolidate() {
	ranked := s.rank()
	if s.policy.ConsolidationInProgress() || !slices.ContainsFunc(ranked, s.available) {
		return
	}
	candidates := s.survey(ranked, true)
	for _, n := range candidates {
		n.nextToGo = true
	}
	found := len(s.Moves)
	s.tryEach(candidates)
	if len(s.Moves) > found || s.Unfinished {
		return
	}
	// No move saves enough while all the candidates are closed to evicted pods. Try again with their room counted.
	for _, n := range candidates {
		n.nextToGo = false
	}
	if len(candidates) > 0 {
		s.tryEach(s.survey(ranked, false))
	}
}

// rank returns the nodes that may be consolidated, by what they waste for each pod that would be evicted.
func (s *searcher) rank() []*node {
	waste := map[*node]float64{}
	var ranked []*node
	for _, n := range s.nodes {
		p := s.policy.PoolOf(n.host)
		if n.removed || n.price == 0 && !n.unpriced || p == nil || s.snapshot.Host(n.host.Name()) != n.host || n.host.Empty() ||
			s.policy.Paused(p, v1.ReasonUnderutilized) {
			continue
		}
		// A node whose only blocker is a short wait is ranked too. Otherwise pods would be moved onto it just before it goes.
		b, blocked := s.policy.FirstBlocker(n.host, v1.ReasonUnderutilized)
		if blocked && (b.Kind != disrupt.BlockedByChurn || b.Until.Sub(s.snapshot.Now) > max(s.in.Settings.Rest, s.in.Settings.Settle)) {
			continue
		}
		n.waiting = blocked
		cost, _ := s.prices.estimate(n.pods, n, p.NodePool)
		waste[n] = (n.price - cost) / (1 + evictionCost(n.pods))
		ranked = append(ranked, n)
	}
	slices.SortStableFunc(ranked, func(a, b *node) int { return cmp.Compare(waste[b], waste[a]) })
	return ranked
}

// available reports whether a node can still be part of a consolidation in this search.
func (s *searcher) available(n *node) bool {
	return !n.removed && !n.waiting && !s.skip[n.host.Name()] && !s.canaries[n.host.Pool()] && s.policy.WithinBudget(s.used, v1.ReasonUnderutilized, n.host)
}

// tryEach accepts a move for each candidate that has one, until the budgets or the effort are used up.
func (s *searcher) tryEach(candidates []*node) {
	for i, n := range candidates {
		if !s.available(n) {
			continue
		}
		s.Unfinished = s.effort > s.maxEffort
		if s.Unfinished {
			return
		}
		o, ok := s.tryFullGroup(candidates[i:])
		if !ok {
			o = s.grow(n, candidates[i+1:])
		}
		if o.why != "" {
			n.nextToGo = n.nextToGo && disrupt.Drifted(n.host)
			s.Rejections = append(s.Rejections, Rejection{Host: n.host, Reason: v1.ReasonUnderutilized, Why: o.why})
			continue
		}
		s.accept(o, v1.ReasonUnderutilized)
	}
}

// tryFullGroup tries a full group at once. Where the budget has room for several, that is much quicker than growing each.
func (s *searcher) tryFullGroup(candidates []*node) (option, bool) {
	name := candidates[0].host.Pool()
	if s.fullGroupMisses == maxMisses || s.policy.Pool(name).BudgetNodes(v1.ReasonUnderutilized) < 2*maxGroup || len(candidates) < 2*maxGroup {
		return option{}, false
	}
	var group []*node
	for _, n := range candidates {
		if len(group) < maxGroup && n.host.Pool() == name && s.available(n) && !s.policy.LostRoom(n.host) {
			group = append(group, n)
		}
	}
	if !s.policy.WithinBudget(s.used, v1.ReasonUnderutilized, hostsOf(group)...) {
		return option{}, false
	}
	o := s.consolidation(group)
	s.fullGroupMisses++
	if o.why == "" {
		s.fullGroupMisses = 0
	}
	return o, o.why == ""
}

// grow starts a group with one node, and adds each of the next few that makes the move better.
// If no group is worth moving, it returns the option for the one node.
func (s *searcher) grow(seed *node, others []*node) option {
	alone := s.consolidation([]*node{seed})
	best, misses := alone, 0
	if math.IsInf(alone.margin(), -1) || s.effort > s.maxEffort/8 { // growing is slow, so it gets only a share of the effort, chosen by hand
		return alone
	}
	for _, n := range others {
		if len(best.nodes) == maxGroup || misses == maxMisses {
			break
		}
		group := append(slices.Clone(best.nodes), n)
		// A node whose move lost its room joins no group, so that the same move is not bought for again.
		if !s.available(n) || s.policy.LostRoom(n.host) || !s.policy.WithinBudget(s.used, v1.ReasonUnderutilized, hostsOf(group)...) {
			continue
		}
		switch o := s.consolidation(group); {
		case o.why == "" && (best.why != "" || o.margin() > best.margin()):
			best = o
		case best.why != "" && o.margin() > best.margin():
			best = o // not worth moving yet, but nearer to that
		default:
			misses++
		}
	}
	if best.why != "" {
		return alone
	}
	return best
}

// surveyedNode is a node's free space as the survey hands it out.
type surveyedNode struct {
	*node
	free   size
	extra  []*cluster.Pod // what the survey has put here
	closed bool           // it takes no pods
}

// survey returns the ranked nodes that look worth consolidating: their pods go by first fit to the nodes most
// likely to stay, and the rest are priced by the estimator. If cumulative, each node that goes uses up that room.
func (s *searcher) survey(ranked []*node, cumulative bool) []*node {
	targets := make([]surveyedNode, 0, len(s.nodes))
	isRanked := make(map[*node]bool, len(ranked))
	for _, n := range ranked {
		isRanked[n] = true
	}
	for _, n := range s.nodes {
		if n.usable() && !isRanked[n] {
			targets = append(targets, surveyedNode{node: n, free: n.free})
		}
	}
	for _, n := range slices.Backward(ranked) {
		targets = append(targets, surveyedNode{node: n, free: n.free, closed: !n.usable()})
	}

	var candidates []*node
	firstUseful := map[*cluster.Shape]int{} // no node before this index can take the shape
	for i, n := range ranked {
		own := &targets[len(targets)-1-i]
		pods := slices.Concat(n.pods, own.extra)
		placed := make([]*surveyedNode, len(pods))
		for _, p := range pods {
			at := firstUseful[p.Shape]
			for need := s.size(p); at < len(targets) && !s.hasRoom(&targets[at], p, need); {
				at++
			}
			firstUseful[p.Shape] = at
		}
		var left []*cluster.Pod
		for j, p := range pods {
			placed[j] = s.firstFit(p, targets[firstUseful[p.Shape]:], own)
			if placed[j] == nil {
				left = append(left, p)
			}
		}
		cost, whole := s.prices.estimate(left, n, s.policy.PoolOf(n.host).NodePool)
		promising := n.price-max(cost, whole/2) >= s.requiredSaving(n) // two nodes may share the cheapest one
		if n.unpriced {
			promising = len(left) == 0
		}
		if promising {
			candidates = append(candidates, n)
			own.closed = own.closed || cumulative
		}
		for j, target := range placed {
			switch {
			case target == nil:
			case promising && cumulative:
				target.extra = append(target.extra, pods[j])
			default:
				target.free = target.free.plus(s.size(pods[j]))
			}
		}
	}
	return candidates
}

func (s *searcher) hasRoom(r *surveyedNode, p *cluster.Pod, need size) bool {
	return r.free.fits(need) && !r.closed && s.fleet.Fits(p, r.host)
}

// firstFit takes space for p in the first of the targets, other than own, that has it.
func (s *searcher) firstFit(p *cluster.Pod, targets []surveyedNode, own *surveyedNode) *surveyedNode {
	need := s.size(p)
	for i := range targets {
		if r := &targets[i]; r != own && s.hasRoom(r, p, need) {
			r.free = r.free.minus(need)
			return r
		}
	}
	return nil
}
