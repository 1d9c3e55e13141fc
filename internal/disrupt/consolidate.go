package disrupt

import (
	"cmp"
	"math"
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

const (
	// maxGroup is the most nodes in one move. Larger budgets are spent on several moves, which fail separately.
	maxGroup = 8
	// maxMisses ends the growth of a group after this many candidates have added nothing to it.
	maxMisses = 3
)

// consolidate finds moves that lower the cost. A quick survey of every node picks out those that should go,
// and the planner is asked about them in turn, most wasteful first, with the others closed to the evicted pods.
func (s *search) consolidate() {
	ranked := s.rank()
	if s.waveUnderWay() || !slices.ContainsFunc(ranked, s.available) {
		return
	}
	goers := s.survey(ranked, true)
	for _, n := range goers {
		n.next = true
	}
	found := len(s.Moves)
	s.tryEach(goers)
	if len(s.Moves) > found || s.Unfinished {
		return
	}
	// Nothing pays while all of those are closed. Something may with them open.
	for _, n := range goers {
		n.next = false
	}
	if len(goers) > 0 {
		s.tryEach(s.survey(ranked, false))
	}
}

// waveUnderWay reports whether pods of a recent consolidation have yet to land. Where they will cannot be known,
// so the next moves wait, though not for long.
func (v *View) waveUnderWay() bool {
	const longest = 5 * time.Minute
	return !v.preview && slices.ContainsFunc(v.s.Hosts, func(h *cluster.Host) bool {
		if !Moving(h) {
			return false
		}
		c := h.Claim.Status.Conditions.Get(v1.ConditionDisruptionReason)
		return c.Reason == string(v1.ReasonUnderutilized) && v.s.Now.Sub(c.LastTransitionTime.Time) < longest
	})
}

// rank returns the nodes that may be consolidated, by what they waste for each pod that would be evicted.
func (s *search) rank() []*node {
	waste := map[*node]float64{}
	var ranked []*node
	for _, n := range s.nodes {
		p := s.poolOf(n.host)
		if n.gone || n.price == 0 && !n.unpriced || p == nil || s.s.Host(n.host.Name()) != n.host || n.host.Empty() ||
			s.closed(p, v1.ReasonUnderutilized) {
			continue
		}
		// A node that only has a short wait to sit out is ranked too, or it would be filled just before it goes.
		b, blocked := first(s.blockers(n.host, v1.ReasonUnderutilized))
		if blocked && (b.Kind != BlockedByChurn || b.Until.Sub(s.s.Now) > max(s.in.Settings.Rest, s.in.Settings.Settle)) {
			continue
		}
		n.waiting = blocked
		cost, _ := s.estimate(n.pods, n)
		waste[n] = (n.price - cost) / (1 + burden(n.pods))
		ranked = append(ranked, n)
	}
	slices.SortStableFunc(ranked, func(a, b *node) int { return cmp.Compare(waste[b], waste[a]) })
	return ranked
}

// available reports whether a node can still be part of a consolidation in this search.
func (s *search) available(n *node) bool {
	return !n.gone && !n.waiting && !s.in.Skip[n.host.Name()] && !s.canaries[n.host.Pool()] && s.affords(s.spent, v1.ReasonUnderutilized, n.host)
}

func (s *search) tryEach(candidates []*node) {
	for i, n := range candidates {
		if !s.available(n) {
			continue
		}
		if s.Unfinished = s.effort > s.maxEffort; s.Unfinished {
			return
		}
		if o, ok := s.wholesale(candidates[i:]); ok {
			s.accept(o, v1.ReasonUnderutilized)
			continue
		}
		o := s.grow(n, candidates[i+1:])
		if o.why != "" {
			n.next = n.next && drifted(n.host)
			s.Stays = append(s.Stays, Stay{Host: n.host, Reason: v1.ReasonUnderutilized, Why: o.why})
			continue
		}
		s.accept(o, v1.ReasonUnderutilized)
	}
}

// wholesale tries a full group at once. Where the budget has room for several, that is much quicker than growing each.
func (s *search) wholesale(candidates []*node) (option, bool) {
	name := candidates[0].host.Pool()
	if s.wholesaleMisses == maxMisses || s.limit(s.pools[name], v1.ReasonUnderutilized).nodes < 2*maxGroup || len(candidates) < 2*maxGroup {
		return option{}, false
	}
	var group []*node
	for _, n := range candidates {
		if len(group) < maxGroup && n.host.Pool() == name && s.available(n) {
			group = append(group, n)
		}
	}
	if !s.affords(s.spent, v1.ReasonUnderutilized, hostsOf(group)...) {
		return option{}, false
	}
	o := s.consolidation(group)
	if s.wholesaleMisses++; o.why == "" {
		s.wholesaleMisses = 0
	}
	return o, o.why == ""
}

// grow starts a group with one node, and adds each of the next few that makes the move better.
// If no group is worth moving, it returns the option for the one node.
func (s *search) grow(seed *node, others []*node) option {
	alone := s.consolidation([]*node{seed})
	best, misses := alone, 0
	if math.IsInf(alone.margin(), -1) || s.effort > s.maxEffort/8 {
		return alone
	}
	for _, n := range others {
		if len(best.nodes) == maxGroup || misses == maxMisses {
			break
		}
		group := append(slices.Clone(best.nodes), n)
		if !s.available(n) || !s.affords(s.spent, v1.ReasonUnderutilized, hostsOf(group)...) {
			continue
		}
		switch o := s.consolidation(group); {
		case o.why == "" && (best.why != "" || o.margin() > best.margin()):
			best = o
		case best.why != "" && o.margin() > best.margin():
			best = o // not worth it yet, but nearer
		default:
			misses++
		}
	}
	if best.why != "" {
		return alone
	}
	return best
}

// room is a node's space as the survey hands it out.
type room struct {
	*node
	free  size
	extra []*cluster.Pod
	taken bool
}

// survey returns the ranked nodes that look worth consolidating: their pods go by first fit to the nodes most
// likely to stay, and the rest are priced by the market. If cumulative, each node that goes uses up that room.
func (s *search) survey(ranked []*node, cumulative bool) []*node {
	rooms := make([]room, 0, len(s.nodes))
	isRanked := make(map[*node]bool, len(ranked))
	for _, n := range ranked {
		isRanked[n] = true
	}
	for _, n := range s.nodes {
		if n.usable() && !isRanked[n] {
			rooms = append(rooms, room{node: n, free: n.free})
		}
	}
	for _, n := range slices.Backward(ranked) {
		rooms = append(rooms, room{node: n, free: n.free, taken: !n.usable()})
	}

	var goers []*node
	firstUseful := map[*cluster.Shape]int{} // no room before it can ever take the shape
	for i, n := range ranked {
		own := &rooms[len(rooms)-1-i]
		pods := slices.Concat(n.pods, own.extra)
		homes := make([]*room, len(pods))
		for _, p := range pods {
			at := firstUseful[p.Shape]
			for need := s.size(p); at < len(rooms) && !s.takes(&rooms[at], p, need); {
				at++
			}
			firstUseful[p.Shape] = at
		}
		var left []*cluster.Pod
		for j, p := range pods {
			if homes[j] = s.firstFit(p, rooms[firstUseful[p.Shape]:], own); homes[j] == nil {
				left = append(left, p)
			}
		}
		cost, whole := s.estimate(left, n)
		goes := n.price-max(cost, whole/2) >= s.needed(n) // two nodes may share the cheapest one
		if n.unpriced {
			goes = len(left) == 0
		}
		if goes {
			goers = append(goers, n)
			own.taken = own.taken || cumulative
		}
		for j, home := range homes {
			switch {
			case home == nil:
			case goes && cumulative:
				home.extra = append(home.extra, pods[j])
			default:
				home.free = home.free.plus(s.size(pods[j]))
			}
		}
	}
	return goers
}

func (s *search) takes(r *room, p *cluster.Pod, need size) bool {
	return r.free.holds(need) && !r.taken && s.fleet.Fits(p, r.host)
}

// firstFit takes space for p in the first of the rooms, other than own, that has it.
func (s *search) firstFit(p *cluster.Pod, rooms []room, own *room) *room {
	need := s.size(p)
	for i := range rooms {
		if r := &rooms[i]; r != own && s.takes(r, p, need) {
			r.free = r.free.minus(need)
			return r
		}
	}
	return nil
}
