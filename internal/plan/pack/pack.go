// Package pack chooses priced bins for items, as cheaply as it can in a fixed number of steps.
// It knows nothing of Kubernetes: sizes are vectors, and every other rule is a kind set or a cap.
//
// A linear program gives each resource a price, and so each item a value. Bins are then chosen one at a time by
// value packed per dollar, and the most wasteful are repacked with their neighbours until the steps run out.
//
// The numbers that steer the search (styles, patience, the steps charged for each kind of work, and the thresholds in fill)
// were chosen by hand. They affect only cost and speed: any values give a valid packing. Terms such as 1e-9 guard against
// rounding errors and division by zero.
package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/joinery-sh/joinery/internal/constraint"
)

// Size is an amount of each resource. All those in one problem have the same length, of two or more.
type Size []int64

// Fits reports whether there is room for s. A resource that s does not use may be overdrawn.
func (s Size) Fits(room Size) bool {
	room = room[:len(s)]
	for d, amount := range s {
		if amount > room[d] && amount > 0 {
			return false
		}
	}
	return true
}

// Times returns how often s fits in room, up to most.
func (s Size) Times(room Size, most int) int {
	for d, amount := range s {
		if amount > 0 {
			most = int(min(int64(most), max(room[d], 0)/amount))
		}
	}
	return most
}

// Add adds n times other to s, and returns s.
func (s Size) Add(other Size, n int) Size {
	for d, amount := range other {
		s[d] += amount * int64(n)
	}
	return s
}

// Shared is a thing that takes one unit of a resource in a bin, however many of the items there need it.
type Shared struct {
	ID  int32
	Dim int
}

// With returns s together with some shared things. It does not change s.
func (s Size) With(shared []Shared) Size {
	if len(shared) == 0 {
		return s
	}
	out := slices.Clone(s)
	for _, thing := range shared {
		out[thing.Dim]++
	}
	return out
}

// Problem is a set of items to pack. Each must fit a kind of its kind set.
type Problem struct {
	Items []Item
	// KindSets are the kinds of bin that items choose from, each cheapest first.
	KindSets [][]Kind
	// Counters is the number of counters that marks and caps refer to.
	Counters int
	// Steps bounds the search for improvements. One step is about one look at an item.
	Steps int
}

// Item is a number of things that are alike.
type Item struct {
	Size    Size
	Shared  []Shared // what they need besides
	Count   int
	KindSet int
	// Marks are the counters that each of them adds one to, in its bin.
	Marks []int32
	// Caps hold in any bin that has one of them.
	Caps []Cap
}

// Cap is the most that a counter may reach in one bin.
type Cap struct{ Counter, Max int32 }

// Kind is a bin that can be bought any number of times.
type Kind struct {
	Room  Size
	Price float64
	// Accepts are the kind sets whose items may go in it.
	Accepts constraint.Bits
	// Tag is the caller's own.
	Tag int
}

// Bin is one way to fill a kind, used a number of times.
type Bin struct {
	Kind  *Kind
	Slots []Slot
	Times int
}

// Slot is some of one item.
type Slot struct{ Item, Count int }

// Cost is the price of all the bins.
func Cost(bins []Bin) float64 {
	sum := 0.0
	for _, b := range bins {
		sum += b.Kind.Price * float64(b.Times)
	}
	return sum
}

// shardItems is how many distinct items are packed together. Filling a bin looks at each of them,
// so a larger problem is dealt into shards, which keeps the time linear. The size was chosen by hand.
const shardItems = 320

// Solve packs every item. The same problem always gives the same bins.
func Solve(p Problem) []Bin {
	if len(p.Items) == 0 {
		return nil
	}
	s := newSolver(p)
	all := make([]Slot, len(p.Items))
	for i := range p.Items {
		all[i] = Slot{i, p.Items[i].Count}
	}
	bound := s.appraise(all)
	s.sort(all)

	bins := s.deal(all, plainStyle)
	pass := s.steps
	s.steps = 0
	for try := 0; s.steps+pass < p.Steps/3 && try < 24 && Cost(bins) > bound*closeEnough; try++ {
		if other := s.deal(all, s.randomStyle()); cheaper(Cost(other), Cost(bins)) {
			bins = other
		}
	}
	return s.improve(bins, bound)
}

// closeEnough is the ratio to the bound at which the search stops: within 0.2%, a round figure.
const closeEnough = 1.002

func cheaper(a, b float64) bool { return a < b*(1-1e-9) }

// deal packs the slots shard by shard. Each shard is a fair sample, and hands its last bin on to the next.
func (s *solver) deal(all []Slot, how style) []Bin {
	if len(all) <= shardItems {
		return s.greedy(all, how)
	}
	// Items are cut into pieces of about the mean count, and the pieces dealt in turn.
	total := 0
	for _, slot := range all {
		total += slot.Count
	}
	piece := total / len(all)
	pieces := func(slot Slot) int { return (slot.Count + piece - 1) / piece }
	total = 0
	for _, slot := range all {
		total += pieces(slot)
	}
	hands := make([][]Slot, (total+shardItems-1)/shardItems)
	next := 0
	for _, slot := range all {
		ways := min(pieces(slot), len(hands))
		for i := range ways {
			hands[next] = append(hands[next], Slot{slot.Item, (slot.Count + ways - 1 - i) / ways})
			next = (next + 1) % len(hands)
		}
	}
	var bins []Bin
	for i, hand := range hands {
		if last := len(bins) - 1; i > 0 && last >= 0 && bins[last].Times == 1 {
			hand = s.merge(append(hand, bins[last].Slots...))
			bins = bins[:last]
		}
		bins = append(bins, s.greedy(hand, how)...)
	}
	return bins
}

// appraise gives each item its value and its rank, and returns a lower bound on the cost of them all.
// Items of narrow kind sets come first, and then the valuable ones.
func (s *solver) appraise(all []Slot) float64 {
	s.load(all)
	s.reprice()
	for i := range s.items {
		s.items[i].worth = s.items[i].value
	}
	reach := make([]int, len(s.kindSets))
	for _, ks := range s.kindSets {
		for _, other := range ks.peers {
			reach[other]++
		}
	}
	order := slices.Clone(all)
	slices.SortFunc(order, func(a, b Slot) int {
		x, y := &s.items[a.Item], &s.items[b.Item]
		return cmp.Or(cmp.Compare(reach[x.KindSet], reach[y.KindSet]), cmp.Compare(y.worth, x.worth), cmp.Compare(a.Item, b.Item))
	})
	for rank, slot := range order {
		s.items[slot.Item].rank = rank
	}
	var kinds []Kind
	for _, ks := range s.kindSets {
		kinds = append(kinds, ks.kinds...)
	}
	return ShadowPrices(kinds, s.total).worth(s.total)
}

func (s *solver) sort(slots []Slot) {
	slices.SortFunc(slots, func(a, b Slot) int { return s.items[a.Item].rank - s.items[b.Item].rank })
}

// merge sorts slots by rank and joins those of one item.
func (s *solver) merge(slots []Slot) []Slot {
	s.sort(slots)
	out := slots[:0]
	for _, slot := range slots {
		if last := len(out) - 1; last >= 0 && out[last].Item == slot.Item {
			out[last].Count += slot.Count
		} else {
			out = append(out, slot)
		}
	}
	return out
}

// random is SplitMix64. The search needs variety, and the same variety each time.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) below(n int) int { return int(r.next() >> 33 % uint64(n)) }

func (r *random) fraction() float64 { return float64(r.next()>>11) / (1 << 53) }

const unlimited = math.MaxInt32
