package disrupt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// replaceDrifted takes the drifted nodes one by one: empty ones first, then those that drifted first.
func (s *search) replaceDrifted() {
	var queue []*node
	for _, n := range s.nodes {
		if drifted(n.host) && !n.gone && s.eligible(n.host, v1.ReasonDrifted) {
			queue = append(queue, n)
			n.next = !s.closed(s.poolOf(n.host), v1.ReasonDrifted)
		}
	}
	slices.SortStableFunc(queue, func(a, b *node) int {
		return cmp.Or(cmp.Compare(min(len(a.pods), 1), min(len(b.pods), 1)),
			since(a.host, v1.ConditionDrifted).Compare(since(b.host, v1.ConditionDrifted)))
	})
	for _, n := range queue {
		p := s.poolOf(n.host)
		if s.in.Skip[n.host.Name()] || !s.affords(s.spent, v1.ReasonDrifted, n.host) {
			continue
		}
		if (len(n.pods) > 0 || p.static()) && (s.closed(p, v1.ReasonDrifted) || s.canaries[p.Name]) {
			continue
		}
		if s.Unfinished = s.effort > s.maxEffort; s.Unfinished {
			return
		}
		switch o, noRoom := s.replacement(n); {
		case o.why == "":
			s.accept(o, v1.ReasonDrifted)
		case noRoom && p.optedIn(v1.AnnotationReplaceInPlace) && s.calm(p):
			m := option{nodes: o.nodes, before: o.before, after: o.before}.move(v1.ReasonDrifted)
			m.InPlace = true
			s.record(m)
			s.remove(n)
		default:
			s.Stays = append(s.Stays, Stay{Host: n.host, Reason: v1.ReasonDrifted, Why: o.why})
		}
	}
}

// calm reports whether the pool is whole, so that the last node replaced in place has come back.
func (s *search) calm(p *pool) bool {
	if s.preview {
		return true
	}
	whole := !p.static() || int64(len(p.hosts)) >= *p.Spec.Replicas
	return whole && s.spent[p.Name] == 0 && !slices.ContainsFunc(p.hosts, func(h *cluster.Host) bool { return h.Leaving() || !h.Initialized() }) &&
		!slices.ContainsFunc(s.s.Pending, func(pod *cluster.Pod) bool { return s.in.History.movesOf(pod) > 0 })
}

// replacement returns how to do without a drifted node, whatever it costs.
// noRoom says that what stands in the way is a quota or a limit which the node itself is using up.
func (s *search) replacement(n *node) (o option, noRoom bool) {
	p := s.poolOf(n.host)
	if p.static() {
		o, noRoom = s.staticReplacement(n, p)
	} else {
		o = s.dynamicReplacement(n, p)
		noRoom = o.refusal != nil && o.refusal.Cause == cause.QuotaExceeded && s.fitsAfterward(n)
	}
	if noRoom && !p.optedIn(v1.AnnotationReplaceInPlace) {
		o.why += fmt.Sprintf(". Raise it, or let nodes be drained before they are replaced: kubectl annotate nodepool %s %s=true",
			p.Name, v1.AnnotationReplaceInPlace)
	}
	return o, noRoom
}

func (s *search) dynamicReplacement(n *node, p *pool) option {
	nodes := []*node{n}
	cramped := s.in.History.cramped[n.host.Name()] > 0
	if s.rolloutOf(p).unproved && !s.preview && (!cramped || !s.provedBefore(p)) {
		// No pod is evicted before a node of the new kind has joined, so other nodes' room does not count.
		// If one launch is not enough, Confirm calls the move off, and the next has the canary to build on.
		o := s.rehouse(s.fleet.Plan, nodes, func(*node) bool { return false }, -1)
		unproved := func(l plan.Launch) bool { return s.rolloutOf(s.pools[l.Pool.Name]).unproved }
		if i := slices.IndexFunc(o.launches, unproved); i >= 0 {
			o.launches, o.after = o.launches[i:i+1], o.launches[i].Choice.Offering.Price
			return o
		}
		if len(o.launches) == 0 {
			return o
		}
		// Its pods go to other pools, so no node of the new kind would ever come.
	}
	admit := (*node).usable
	if cramped { // the gaps on other nodes have let it down once
		admit = func(other *node) bool { return other.usable() && len(other.pods) == 0 }
	}
	o := s.rehouse(s.fleet.Plan, nodes, admit, math.Inf(1))
	if o.refusal != nil && slices.ContainsFunc(s.nodes, func(other *node) bool { return other.next }) {
		// Moving twice is better than holding up the rollout: try the room on other drifted nodes.
		s.unsteer()
		o = s.rehouse(s.fleet.Plan, nodes, (*node).usable, math.Inf(1))
	}
	if o.refusal == nil {
		o.why = "" // a pod that is stranded gets a node like any other, and that must not hold up a rollout
	}
	return o
}

func (s *search) staticReplacement(n *node, p *pool) (o option, noRoom bool) {
	o = option{nodes: []*node{n}, before: n.price}
	count := len(p.hosts) + s.spent[p.Name]
	if limit := supply.PoolLimit(p.NodePool, v1.ResourceNodes, int64(count)); limit.Left() < 1 {
		o.why = fmt.Sprintf("its replacement has no room: pool %s has %s, and limits.nodes is %d", p.Name, counted(count, "node"), limit.Limit)
		return o, true
	}
	launches, err := plan.Static(s.s, p.NodePool, 1, s.in.Plan)
	if len(launches) == 0 {
		o.why = fmt.Sprintf("its replacement cannot be launched: %v", err)
		freed, _ := plan.Static(s.withQuotaOf(n.host), p.NodePool, 1, s.in.Plan)
		return o, len(freed) > 0
	}
	o.launches, o.after = launches, launches[0].Choice.Offering.Price
	return o, false
}

// fitsAfterward reports whether the node's pods could be given nodes once its own share of the quota is free.
func (s *search) fitsAfterward(n *node) bool {
	s.effort += len(s.nodes)
	fleet := plan.NewFleet(s.withQuotaOf(n.host), s.in.Plan)
	fleet.Remove(n.host)
	return len(fleet.Plan(n.pods, func(*cluster.Host) bool { return false }).Refusals) == 0
}

// withQuotaOf returns the snapshot as if the host's vCPUs had been given back to the cloud.
func (v *View) withQuotaOf(h *cluster.Host) *cluster.Snapshot {
	bought, known := v.s.Bought(h)
	if !known {
		return v.s
	}
	out, ref := *v.s, h.Claim.Spec.NodeClassRef
	class := out.Classes[ref]
	freed := *class.Catalog
	capacity := h.Capacity()
	freed.Quotas = supply.WithUse(freed.Quotas, bought, -capacity.Cpu().Value())
	class.Catalog, out.Classes = &freed, maps.Clone(out.Classes)
	out.Classes[ref] = class
	return &out
}
