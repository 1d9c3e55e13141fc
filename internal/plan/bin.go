package plan

import (
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// bin is a node that a run means to launch.
type bin struct {
	load
	level
	used    pack.Size
	ballast pack.Size // room kept for pods that will follow those here; nil if there is none
	// allowed are the offers that suit every pod here, and that lie in the domains where they were counted.
	allowed *offerSet
	// core is the chosen offer, and the alternatives that minValues calls for.
	core    []*offer
	charges []supply.Charge

	// largest are the most that it could grow to when it last failed to. They save searching again for nothing.
	largest []*offer
}

func (b *bin) offer() *offer { return b.core[0] }

// setCore buys the bin as these offers, in place of any before.
func (r *run) setCore(b *bin, core []*offer) {
	if b.core != nil {
		r.spread[b.offer().lane.zoneID]--
	}
	r.balance.Spend(b.charges, -1)
	b.core, b.charges = core, nil
	for _, o := range core {
		b.charges = supply.Widen(b.charges, o.charges)
	}
	r.balance.Spend(b.charges, 1)
	r.spread[b.offer().lane.zoneID]++
}

// fill puts n of the pods in a bin that has the room. Unless they are counted already, they are counted where it is.
func (r *run) fill(b *bin, d *demand, st *step, n int, counted bool) {
	b.used.Add(d.size, n).Add(d.toAttach(b.shared), 1)
	b.mark(d, st, n)
	b.record(d, st, n)
	if counted {
		return
	}
	r.count(d, spot{offer: b.offer()}, n)
	b.allowed = r.pin(b.allowed, st, b.offer())
}

// pin keeps the offers that lie in the same domains as o.
func (r *run) pin(set *offerSet, st *step, o *offer) *offerSet {
	if len(st.axes) == 0 {
		return set
	}
	for _, cell := range r.cellsOf(r.everything, st.axes) {
		if cell.Has(o.index) {
			return r.meet(set, cell)
		}
	}
	return set
}

// spare is how many of the pods a bin can take as it is, up to most, if they allow the offers in set.
func (r *run) spare(b *bin, d *demand, st *step, set *offerSet, most int) int {
	used := b.used
	if volumes := d.toAttach(b.shared); volumes != nil {
		used = volumes.Add(used, 1)
	}
	for _, o := range b.core {
		if !set.Has(o.index) || len(d.shared) > 0 && !used.Fits(o.room) {
			return 0
		}
		for dim, amount := range d.size {
			if free := o.room[dim] - used[dim]; amount > 0 && amount*int64(most) > free {
				if free < amount {
					return 0
				}
				most = int(free / amount)
			}
		}
	}
	return r.allowance(&b.load, nil, d, st, most)
}

// topUp puts wanted pods in the spare room of bins that are bought already.
func (r *run) topUp(w *want, bins []*bin) {
	d := w.demand
	for _, b := range bins {
		if w.count == 0 {
			return
		}
		n := r.spare(b, d, w.step, w.cell, w.count)
		if n == 0 || b.tier > w.tier {
			continue
		}
		allowed := r.meet(b.allowed, w.cell)
		if b.offer().lane.capacityType == v1.CapacitySpot && !r.keepsVariety(b, allowed, d, n) {
			continue
		}
		b.allowed = allowed
		r.fill(b, d, w.step, n, w.step.pinned)
		w.count -= n
	}
}

// keepsVariety reports whether a spot bin would have as many types to fall back on, with n more pods in it.
func (r *run) keepsVariety(b *bin, allowed *offerSet, d *demand, n int) bool {
	need := slices.Clone(b.used).Add(d.size, n).Add(d.toAttach(b.shared), 1)
	before, after := 0, 0
	for _, o := range b.offer().lane.offers {
		if b.allowed.Has(o.index) && r.sellable.Has(o.index) && b.used.Fits(o.room) {
			before++
			if allowed.Has(o.index) && need.Fits(o.room) {
				after++
			}
		}
	}
	return after >= min(before, spotTypes)
}

// growth is how far a bin may be changed for one more pod.
type growth int

const (
	asItIs growth = iota
	inKind        // to a size that is no worse value
	atAnyPrice
)

// join puts one pod in a bin that is bought already.
func (s *shopper) join(how growth) bool {
	d, st := s.demand, s.step
	for _, b := range s.bins {
		if how == asItIs && !st.allowed.Has(b.offer().index) || s.allowance(&b.load, nil, d, st, 1) == 0 {
			continue
		}
		if _, ok := st.crowding(spot{offer: b.offer()}); ok && s.accompanied(&b.load, nil, st) && s.enter(b, how) {
			d.left--
			return true
		}
	}
	return false
}

func (s *shopper) enter(b *bin, how growth) bool {
	d, st := s.demand, s.step
	// A pod that could have a node of its own takes no lighter pool's, and enlarges none that is not of its own market.
	if len(s.options) > 0 && s.accompanied(&s.noLoad, nil, st) {
		if own := s.options[0].level; b.tier > own.tier || how != asItIs && b.level != own {
			return false
		}
	}
	if how == asItIs && s.spare(b, d, st, st.allowed, 1) == 0 || how != asItIs && slices.ContainsFunc(b.charges, s.isHold) {
		return false
	}
	s.need = append(s.need[:0], b.used...).Add(d.size, 1).Add(d.toAttach(b.shared), 1)
	ballast := s.ballastOf(d)
	if ballast != nil && how != atAnyPrice {
		s.need.Add(b.ballast, 1).Add(ballast, 1)
	} else if how != atAnyPrice {
		s.need.Add(d.size, s.flock(d, st)-1)
	}
	if how == asItIs && !s.need.Fits(b.offer().room) || b.largest != nil && !anyHolds(b.largest, s.need) {
		return false
	}
	allowed := s.pin(s.meet(b.allowed, st.allowed), st, b.offer())
	if how != asItIs && !s.grow(b, allowed, how) {
		return false
	}
	b.allowed = allowed
	b.addBallast(ballast)
	s.fill(b, d, st, 1, false)
	return true
}

// flock is how many of the pods must end up on the node that takes the next one.
func (r *run) flock(d *demand, st *step) int {
	if len(st.caps) == 0 && slices.ContainsFunc(st.company, r.founds) {
		return min(d.left-d.reserved, manyPods)
	}
	return 1
}

// grow buys the bin as the cheapest offer in allowed that holds s.need.
func (s *shopper) grow(b *bin, allowed *offerSet, how growth) bool {
	s.balance.Spend(b.charges, -1)
	core := s.choose(allowed, s.need)
	if core == nil && allowed == b.allowed {
		b.largest = b.largest[:0]
		for i := range allowed.All() {
			if o := &s.offers[i]; s.sellable.Has(i) && s.balance.Affords(o.charges) && !anyHolds(b.largest, o.room) {
				b.largest = append(b.largest, o)
			}
		}
	}
	s.balance.Spend(b.charges, 1)
	if core == nil || how == inKind && dearer(core[0], b.offer(), dimCPU) && dearer(core[0], b.offer(), dimMemory) {
		return false
	}
	s.setCore(b, core)
	return true
}

// dearer reports whether a costs clearly more than b for each unit of a resource.
func dearer(a, b *offer, dim int) bool {
	return a.price()*float64(b.allocatable(dim)) > 1.02*b.price()*float64(a.allocatable(dim))
}

func (b *bin) addBallast(ballast pack.Size) {
	if b.ballast == nil {
		b.ballast = slices.Clone(ballast)
	} else {
		b.ballast.Add(ballast, 1)
	}
}

// ballastOf is the room that one of the pods should leave for those that follow it, or nil.
func (r *run) ballastOf(d *demand) pack.Size {
	var sum pack.Size
	for _, counter := range d.marks {
		if ballast := r.counters[counter].ballast; ballast != nil && ballast[dimPods] > 0 {
			if sum == nil {
				sum = r.dims.zero()
			}
			sum.Add(ballast, 1)
		}
	}
	return sum
}

// openBin buys a bin for one pod.
func (s *shopper) openBin() bool {
	d, st := s.demand, s.step
	if !s.accompanied(&s.noLoad, nil, st) {
		return false
	}
	for stale := false; ; stale = true {
		if w := s.best(); w != nil {
			if core := s.choose(w.set, d.alone); core != nil {
				b := s.newBin(w.level, w.set, core)
				b.addBallast(s.ballastOf(d))
				s.fill(b, d, st, 1, false)
				d.left--
				return true
			}
		}
		if stale {
			return false
		}
		s.list() // a budget has run out since the options were listed
	}
}

func (r *run) newBin(lv level, allowed *offerSet, core []*offer) *bin {
	b := &bin{level: lv, allowed: allowed, used: r.dims.zero()}
	r.setCore(b, core)
	r.bins = append(r.bins, b)
	return b
}
