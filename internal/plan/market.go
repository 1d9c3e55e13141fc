package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// market is what is worth buying in a set of offers.
type market struct {
	// frontier are the offers for sale that no cheaper one matches in room.
	frontier []*offer
	// choices are the same among the offers that, filled to the brim, would still have enough alternatives.
	// Each is an offer followed by those alternatives.
	choices [][]*offer
}

func (p *planner) marketOf(set *offerSet) *market {
	if set.market != nil {
		return set.market
	}
	m := &market{}
	set.market = m
	usable := func(o *offer) bool { return set.Has(o.index) && p.sellable.Has(o.index) }
	floors := map[*lane][]floor{}
	var chosen []*offer
	for i := range set.All() {
		o := &p.offers[i]
		if !p.sellable.Has(i) || anyHolds(chosen, o.room) {
			continue
		}
		if cheaper := firstHolding(m.frontier, o.room); cheaper == nil {
			m.frontier = append(m.frontier, o)
		} else if cheaper.lane.capacityType == v1.CapacitySpot && o.lane.capacityType != v1.CapacitySpot {
			continue // it would be bought as spot, which at this size has too few types
		}
		if _, ok := floors[o.lane]; !ok {
			floors[o.lane] = packingFloors(o, usable)
		}
		if core, met := p.cover(o, o.room, floors[o.lane], usable); met {
			chosen, m.choices = append(chosen, o), append(m.choices, core)
		}
	}
	return m
}

// packingFloors adds to a pool's minValues the variety that spot needs. A narrow pool keeps half of its types,
// or else only its smallest would ever be bought.
func packingFloors(o *offer, usable func(*offer) bool) []floor {
	if o.lane.capacityType != v1.CapacitySpot {
		return o.site.floors
	}
	types := 0
	for _, other := range o.lane.offers {
		if usable(other) {
			types++
		}
	}
	return append(slices.Clip(o.site.floors), floor{key: corev1.LabelInstanceTypeStable, min: min(spotTypes, types/2)})
}

func anyHolds(offers []*offer, size pack.Size) bool {
	for _, o := range slices.Backward(offers) {
		if size.Fits(o.room) {
			return true
		}
	}
	return false
}

func firstHolding(offers []*offer, size pack.Size) *offer {
	for _, o := range offers {
		if size.Fits(o.room) {
			return o
		}
	}
	return nil
}

// flexible returns the cheapest of the market's choices that has room for size, or nil.
func (m *market) flexible(size pack.Size) *offer {
	for _, core := range m.choices {
		if size.Fits(core[0].room) {
			return core[0]
		}
	}
	return nil
}

// cover returns first, and the cheapest offers of its lane that have the room and bring it up to the floors.
func (p *planner) cover(first *offer, need pack.Size, floors []floor, usable func(*offer) bool) (core []*offer, met bool) {
	core = []*offer{first}
	for _, f := range floors {
		column := p.column(f.key).ofOffer
		var seen []int32
		counts := func(o *offer) bool {
			id := column[o.index]
			if id == absent || slices.Contains(seen, id) {
				return false
			}
			seen = append(seen, id)
			return true
		}
		for _, o := range core {
			counts(o)
		}
		for _, o := range first.lane.offers {
			if len(seen) >= f.min {
				break
			}
			if need.Fits(o.room) && usable(o) && counts(o) {
				core = append(core, o)
			}
		}
		if len(seen) < f.min {
			return core, false
		}
	}
	return core, true
}

// level is how welcome a market is. Heavier pools come first, and special types only when nothing else fits.
type level struct {
	tier    int
	special bool
}

// home is the market in which a pod buys.
type home struct {
	level
	set      *offerSet // whatever can be afforded
	open     *offerSet // what can be afforded now
	cheapest *offer
}

// homeOf returns the most welcome market within a cell that has room for one such pod.
func (r *run) homeOf(st *step, cell *offerSet, size pack.Size) (home, bool) {
	open := r.affordable()
	for tier, offers := range r.tiers {
		all := r.meet(cell, offers)
		for _, special := range []bool{false, true} {
			h := home{level: level{tier, special}, set: all}
			if !special {
				h.set = r.meet(all, st.plain)
			}
			h.open = r.meet(h.set, open)
			if h.cheapest = r.marketOf(h.open).flexible(size); h.cheapest != nil {
				return h, true
			}
			if core := r.choose(h.open, size); core != nil {
				h.cheapest = core[0]
				return h, true
			}
		}
	}
	return home{}, false
}

// affordable returns the offers that the budgets still allow.
func (r *run) affordable() *offerSet {
	if len(r.ledger.Allowances) == 0 {
		return r.everything
	}
	if r.inBudget == nil || r.inBudgetAt != r.balance.Version {
		r.inBudget, r.inBudgetAt = r.where(func(o *offer) bool { return r.balance.Affords(o.charges) }), r.balance.Version
	}
	return r.inBudget
}

// choose returns the cheapest offer in the set that has the room and can be afforded, followed by the
// alternatives that its pool's minValues call for. A tie goes to spot, and then to the pool's emptiest zone.
// It is nil if there is none.
func (r *run) choose(set *offerSet, need pack.Size) []*offer {
	start := firstHolding(r.marketOf(set).frontier, need)
	if start == nil {
		return nil
	}
	usable := func(o *offer) bool {
		return set.Has(o.index) && r.sellable.Has(o.index) && r.balance.Affords(o.charges)
	}
	var (
		best   []*offer
		narrow []*lane // those that lack the variety
	)
	for i := range set.From(start.index) {
		o := &r.offers[i]
		if best != nil && (o.price() > best[0].price() || o.lane.capacityType != best[0].lane.capacityType) {
			break
		}
		if !usable(o) || !need.Fits(o.room) || slices.Contains(narrow, o.lane) ||
			best != nil && r.spread[o.lane.zoneID] >= r.spread[best[0].lane.zoneID] {
			continue
		}
		if core, met := r.cover(o, need, o.site.floors, usable); met || r.opts.BestEffortMinValues {
			best = core
		} else {
			narrow = append(narrow, o.lane)
		}
	}
	return best
}
