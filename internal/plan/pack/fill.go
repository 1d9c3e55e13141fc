package pack

import (
	"math"
	"slices"
)

// pattern is the content of one bin.
type pattern struct {
	kind  *Kind
	slots []Slot
	count int
	value float64
}

func (p *pattern) bin(times int) Bin {
	return Bin{Kind: p.kind, Slots: slices.Clone(p.slots), Times: times}
}

// filler is the scratch space for filling one bin.
type filler struct {
	// What survey found: the two resources that are scarcest, and how the items use them.
	a, b        int
	flat        []entry
	leanA       float64 // the most of a that any item uses for each b
	leanB       float64 // and the reverse
	leastA      float64
	leastB      float64
	value       float64
	free, used  Size
	counts      []int32
	limits      []int32
	touched     []int32
	present     []int    // the kind sets of the items in the bin
	shared      []Shared // the things that they have brought
	freeA       float64
	freeB       float64
	unitA       float64 // the share of the bin that one unit is
	unitB       float64
	strandLimit float64
}

// entry is a live item, laid out for scanning.
type entry struct {
	a, b  float64
	it    *item
	taken int32
	slot  int32
}

func newFiller(dims, counters int) filler {
	return filler{
		free:   make(Size, dims),
		used:   make(Size, dims),
		counts: make([]int32, counters),
		limits: slices.Repeat([]int32{unlimited}, counters),
	}
}

// survey prepares for filling bins from the items that are left.
func (s *solver) survey() {
	room := s.rank(&s.kindSets[s.live[0].KindSet])[0].kind.Room
	if seed := s.live[0]; !seed.Size.Fits(room) {
		room = seed.Size
	}
	pressure := func(d int) float64 {
		if room[d] == 0 {
			return 0
		}
		return s.total[d] / float64(room[d])
	}
	s.a, s.b = 0, 1
	for d := 2; d < len(room); d++ {
		if pressure(s.a) < pressure(s.b) {
			s.a, s.b = s.b, s.a
		}
		if s.kindSets[s.live[0].KindSet].prices[d] > 0 && pressure(d) > pressure(s.b) {
			s.b = d
		}
	}
	s.flat = s.flat[:0]
	s.leanA, s.leanB, s.value = 0, 0, 0
	s.leastA, s.leastB = math.Inf(1), math.Inf(1)
	for _, it := range s.live {
		a, b := float64(it.Size[s.a]), float64(it.Size[s.b])
		s.flat = append(s.flat, entry{a: a, b: b, it: it})
		s.value += it.value * float64(it.left)
		if a > s.leanA*b {
			s.leanA = a / (b + 1e-9)
		}
		if b > s.leanB*a {
			s.leanB = b / (a + 1e-9)
		}
		if a < s.leastA {
			s.leastA = a
		}
		if b < s.leastB {
			s.leastB = b
		}
	}
	s.steps += 2 * len(s.live)
}

// fill leaves in s.trial a bin of this kind, or of a cheaper one that holds the same, with the first item in it.
//
// Items are taken largest first, from two cursors: one over those that lean towards resource a and one over
// the rest. The next item comes from the side that has more room left, so that both run out together.
func (s *solver) fill(k *Kind, ks *kindSet, how style) {
	p := &s.trial
	p.kind, p.slots, p.count, p.value = k, p.slots[:0], 0, 0
	copy(s.free, k.Room)
	s.freeA, s.freeB = float64(k.Room[s.a]), float64(k.Room[s.b])
	s.unitA, s.unitB = 1/(s.freeA+1e-9), 1/(s.freeB+1e-9)
	s.present, s.shared = s.present[:0], s.shared[:0]

	s.put(0, 1)
	if s.crowded > 1 {
		// Capped items that need about as many bins as there will be must have a place in each.
		urgent := 0.9 * max(s.crowds[s.live[0].crowd], s.value/(ks.prices.Of(k.Room)+1e-12))
		for i := 1; i < s.crowded && s.crowds[s.live[i].crowd] >= urgent; i++ {
			if s.room(i, 1) > 0 {
				s.put(i, 1)
			}
		}
	}
	s.balance(how)
	for i := 0; i < len(s.flat) && s.freeA >= s.leastA && s.freeB >= s.leastB; i++ {
		if e := &s.flat[i]; e.a <= s.freeA && e.b <= s.freeB {
			if n := s.room(i, unlimited); n > 0 {
				s.put(i, n)
			}
		}
	}
	s.steps += 2*len(s.flat) + 8*len(p.slots) + 16
	s.finish(ks)
}

func (s *solver) balance(how style) {
	var cursors [2]int
	for s.freeA >= s.leastA && s.freeB >= s.leastB {
		gap := s.freeA*s.unitA - s.freeB*s.unitB
		side := 0
		if gap < 0 {
			side = 1
		}
		s.strandLimit = s.stranded(s.freeA, s.freeB) + how.slack
		cursors[side] = s.advance(cursors[side], side == 0, how)
		if cursors[side] == len(s.flat) {
			side = 1 - side
			cursors[side] = s.advance(cursors[side], side == 0, how)
			if cursors[side] == len(s.flat) {
				return
			}
		}
		// Take several at once while they are small beside the room that is left.
		e := &s.flat[cursors[side]]
		many := 0.125 * min(s.freeA/(e.a+1e-9), s.freeB/(e.b+1e-9), unlimited)
		s.put(cursors[side], s.room(cursors[side], max(int(many), 1)))
		s.steps += 8
	}
}

// advance returns the next entry on one side that fits, and that leaves room of a shape which others can use.
func (s *solver) advance(from int, towardsA bool, how style) int {
	for i := from; i < len(s.flat); i++ {
		e := &s.flat[i]
		if e.a > s.freeA || e.b > s.freeB || (e.a*s.unitA >= e.b*s.unitB) != towardsA {
			continue
		}
		if s.stranded(s.freeA-e.a, s.freeB-e.b) > s.strandLimit || s.room(i, 1) == 0 {
			continue
		}
		if how.skip == 0 || s.random.fraction() >= how.skip {
			return i
		}
	}
	return len(s.flat)
}

// stranded is the share of the bin that no mix of the items could fill, with this much free.
func (s *solver) stranded(a, b float64) float64 {
	if extra := a - b*s.leanA; extra > 0 {
		return extra * s.unitA
	}
	if extra := b - a*s.leanB; extra > 0 {
		return extra * s.unitB
	}
	return 0
}

// room is how many more of an entry the bin can take, up to most.
func (s *solver) room(i, most int) int {
	e := &s.flat[i]
	it := e.it
	most = min(most, it.left-int(e.taken))
	if most == 0 || !s.trial.kind.Accepts.Has(it.KindSet) {
		return 0
	}
	for _, c := range it.Marks {
		most = min(most, int(s.limits[c]-s.counts[c]))
	}
	for _, c := range it.Caps {
		spare := int(c.Max - s.counts[c.Counter])
		if spare < most && (spare < 0 || slices.Contains(it.Marks, c.Counter)) {
			most = spare
		}
	}
	switch {
	case most <= 0 || !it.Size.Fits(s.free):
		return 0
	case len(it.Shared) > 0 && e.taken == 0:
		return s.roomWithShared(it, most)
	case most == 1:
		return 1
	}
	return it.Size.Times(s.free, most)
}

// roomWithShared is how many of an item fit, up to most, once the bin has the shared things that it needs.
func (s *solver) roomWithShared(it *item, most int) int {
	free := s.used // which is not needed until the bin is finished
	copy(free, s.free)
	for _, thing := range it.Shared {
		if slices.Contains(s.shared, thing) {
			continue
		}
		free[thing.Dim]--
		if free[thing.Dim] < 0 {
			return 0
		}
	}
	return it.Size.Times(free, most)
}

func (s *solver) put(i, n int) {
	e, p := &s.flat[i], &s.trial
	it := e.it
	if e.taken == 0 {
		e.slot = int32(len(p.slots))
		p.slots = append(p.slots, Slot{Item: i}) // an entry, until finish
		if !slices.Contains(s.present, it.KindSet) {
			s.present = append(s.present, it.KindSet)
		}
		for _, thing := range it.Shared {
			if !slices.Contains(s.shared, thing) {
				s.shared = append(s.shared, thing)
				s.free[thing.Dim]--
			}
		}
	}
	e.taken += int32(n)
	p.slots[e.slot].Count += n
	p.count += n
	p.value += it.value * float64(n)
	s.free.Add(it.Size, -n)
	s.freeA, s.freeB = float64(s.free[s.a]), float64(s.free[s.b])
	for _, c := range it.Marks {
		s.counts[c] += int32(n)
		s.touched = append(s.touched, c)
	}
	for _, c := range it.Caps {
		s.limits[c.Counter] = min(s.limits[c.Counter], c.Max)
		s.touched = append(s.touched, c.Counter)
	}
}

// finish clears the scratch space, and moves the pattern to the cheapest kind that holds it.
func (s *solver) finish(ks *kindSet) {
	p := &s.trial
	for i := range p.slots {
		e := &s.flat[p.slots[i].Item]
		p.slots[i].Item, e.taken = e.it.index, 0
	}
	for _, c := range s.touched {
		s.counts[c], s.limits[c] = 0, unlimited
	}
	s.touched = s.touched[:0]

	for d := range s.used {
		s.used[d] = p.kind.Room[d] - s.free[d]
	}
	s.steps += len(ks.kinds) / 2
	for i := range ks.kinds {
		k := &ks.kinds[i]
		if k.Price >= p.kind.Price {
			return
		}
		if s.used.Fits(k.Room) && !slices.ContainsFunc(s.present, func(ks int) bool { return !k.Accepts.Has(ks) }) {
			p.kind = k
			return
		}
	}
}
