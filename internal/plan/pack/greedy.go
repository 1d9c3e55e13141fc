package pack

import (
	"cmp"
	"math"
	"slices"
)

type solver struct {
	items    []item
	kindSets []kindSet
	maxSteps int
	steps    int
	random   random
	lp       simplex

	// The items being packed: those that need bins of their own come first.
	live    []*item
	crowded int       // how many of live those are
	count   int       // of all that is left
	total   []float64 // its size
	crowds  []float64 // by counter: how many more bins its items need

	filler
	best, trial pattern
	sum         []float64
}

type item struct {
	Item
	alone Size // what one takes in an empty bin
	index int
	rank  int
	worth float64 // at the whole problem's prices
	value float64 // at the prices of what is left
	left  int
	// crowd is a counter that the item both marks and caps, so that only perBin of them share a bin. It is -1 if there is none.
	crowd  int32
	perBin float64
}

type kindSet struct {
	kinds  []Kind
	peers  []int // the kind sets whose items can share its bins
	demand []float64
	live   bool
	prices Prices
	// ranked are the kinds by the most value that they can hold per dollar.
	ranked []rating
}

type rating struct {
	kind       *Kind
	worth, top float64
}

// style is how one greedy pass chooses.
type style struct {
	pace  float64 // how far above its fair share a bin may go while a crowd needs many bins
	noise float64 // on the score of each bin
	skip  float64 // the chance of passing over an item
	slack float64 // the share of a bin that an item may strand
}

var plainStyle = style{pace: 1.5, slack: 0.005}

func (s *solver) randomStyle() style {
	pick := func(values ...float64) float64 { return values[s.random.below(len(values))] }
	return style{
		pace:  pick(0.7, 1.1, 1.5, 2, 3, 8),
		noise: pick(0, 0.01, 0.03, 0.1),
		skip:  pick(0, 0, 0.1, 0.3),
		slack: pick(0, 0.005, 0.03, 1),
	}
}

func newSolver(p Problem) *solver {
	dims := len(p.Items[0].Size)
	s := &solver{
		items:    make([]item, len(p.Items)),
		kindSets: make([]kindSet, len(p.KindSets)),
		maxSteps: p.Steps,
		total:    make([]float64, dims),
		sum:      make([]float64, dims),
		crowds:   make([]float64, p.Counters),
		filler:   newFiller(dims, p.Counters),
	}
	for i, it := range p.Items {
		s.items[i] = item{Item: it, alone: it.Size.With(it.Shared), index: i, crowd: -1}
		for _, c := range it.Caps {
			if own := &s.items[i]; slices.Contains(it.Marks, c.Counter) && (own.crowd < 0 || float64(c.Max) < own.perBin) {
				own.crowd, own.perBin = c.Counter, float64(c.Max)
			}
		}
	}
	for i, kinds := range p.KindSets {
		ks := &s.kindSets[i]
		ks.kinds, ks.demand, ks.prices = kinds, make([]float64, dims), make(Prices, dims)
		accepted := kinds[0].Accepts.Clone()
		for _, k := range kinds {
			accepted.Or(k.Accepts)
		}
		ks.peers = slices.Collect(accepted.All())
	}
	return s
}

// load makes the slots, which are in order of rank, the items to pack.
func (s *solver) load(slots []Slot) {
	for _, it := range s.live {
		s.adjust(it, -it.left)
	}
	s.live = s.live[:0]
	for _, crowded := range []bool{true, false} {
		s.crowded = len(s.live)
		for _, slot := range slots {
			if it := &s.items[slot.Item]; (it.crowd >= 0) == crowded {
				s.live = append(s.live, it)
				s.adjust(it, slot.Count)
			}
		}
	}
	slices.SortStableFunc(s.live[:s.crowded], s.compareCrowded)
}

func (s *solver) adjust(it *item, n int) {
	it.left += n
	s.count += n
	demand := s.kindSets[it.KindSet].demand
	for d, amount := range it.Size {
		demand[d] += float64(amount) * float64(n)
		s.total[d] += float64(amount) * float64(n)
	}
	if it.crowd >= 0 {
		s.crowds[it.crowd] += float64(n) / it.perBin
	}
}

func (s *solver) compareCrowded(a, b *item) int {
	if x, y := s.crowds[a.crowd], s.crowds[b.crowd]; x != y {
		return cmp.Compare(y, x)
	}
	return b.left - a.left
}

// reprice values the items that are left, each at the prices of its own kind set.
func (s *solver) reprice() {
	for _, it := range s.live {
		s.kindSets[it.KindSet].live = false
	}
	for _, it := range s.live {
		ks := &s.kindSets[it.KindSet]
		if !ks.live {
			ks.live = true
			s.repriceSet(ks)
		}
		it.value = ks.prices.Of(it.Size) + 1e-12 // even a free bin is better full
	}
}

func (s *solver) repriceSet(ks *kindSet) {
	clear(s.sum)
	for _, peer := range ks.peers {
		for d, amount := range s.kindSets[peer].demand {
			s.sum[d] += amount
		}
	}
	s.lp.solve(ks.kinds, s.sum, ks.prices)
	ks.ranked = ks.ranked[:0]
	s.steps += 12*len(ks.kinds) + len(ks.peers)
}

// rank orders a kind set's kinds, once after each repricing.
func (s *solver) rank(ks *kindSet) []rating {
	if len(ks.ranked) == 0 {
		for i := range ks.kinds {
			k := &ks.kinds[i]
			worth := ks.prices.Of(k.Room)
			ks.ranked = append(ks.ranked, rating{k, worth, perDollar(worth, k.Price)})
		}
		slices.SortFunc(ks.ranked, func(a, b rating) int {
			if a.top != b.top {
				return cmp.Compare(b.top, a.top)
			}
			return cmp.Compare(a.kind.Price, b.kind.Price)
		})
		s.steps += 16 * len(ks.kinds)
	}
	return ks.ranked
}

func perDollar(value, price float64) float64 { return value / max(price, 1e-9) }

// greedy packs the slots, which are in order of rank.
func (s *solver) greedy(slots []Slot, how style) []Bin {
	s.load(slots)
	var (
		bins     []Bin
		cost     float64
		ending   []Bin // the cheapest way seen to stop early, with one bin for all the rest
		endCost  = math.Inf(1)
		repriced = math.MaxInt
	)
	for len(s.live) > 0 {
		if s.count <= repriced-repriced/8-1 {
			s.reprice()
			repriced = s.count
		}
		s.survey()
		if s.fillWithAll(endCost - cost) {
			ending = append(slices.Clone(bins), s.trial.bin(1))
			endCost = cost + s.trial.kind.Price
		}
		s.choose(how)
		times := unlimited
		for _, slot := range s.best.slots {
			times = min(times, s.items[slot.Item].left/slot.Count)
		}
		times -= times / 4 // prices may have moved before the items run out
		bins = append(bins, s.best.bin(times))
		cost += s.best.kind.Price * float64(times)
		s.take(s.best.slots, times)
	}
	if cheaper(endCost, cost) {
		return ending
	}
	return bins
}

// take removes packed items, and keeps the most crowded first.
func (s *solver) take(slots []Slot, times int) {
	for _, slot := range slots {
		it := &s.items[slot.Item]
		s.adjust(it, -slot.Count*times)
		if it.left == 0 && it.crowd >= 0 {
			s.crowded--
		}
	}
	s.live = slices.DeleteFunc(s.live, func(it *item) bool { return it.left == 0 })
	for i := 1; i < s.crowded; i++ {
		for j := i; j > 0 && s.compareCrowded(s.live[j-1], s.live[j]) > 0; j-- {
			s.live[j-1], s.live[j] = s.live[j], s.live[j-1]
		}
	}
}

// choose leaves in s.best the bin around the first item that packs the most value per dollar.
func (s *solver) choose(how style) {
	seed := s.live[0]
	ks := &s.kindSets[seed.KindSet]
	largest := s.pace(seed, ks, how)
	score := -1.0
	for _, r := range s.rank(ks) {
		if r.top*(1+how.noise) < score*(1-1e-9) {
			break
		}
		if r.worth > largest || !seed.alone.Fits(r.kind.Room) {
			continue
		}
		s.fill(r.kind, ks, how)
		got := perDollar(s.trial.value, s.trial.kind.Price)
		if how.noise > 0 {
			got *= 1 + how.noise*s.random.fraction()
		}
		// In a tie the smaller bin wins: it has fewer replicas to lose.
		if cheaper(score, got) || !cheaper(got, score) && s.trial.kind.Price < s.best.kind.Price {
			score = got
			s.best, s.trial = s.trial, s.best
		}
		if s.best.count == s.count {
			largest = min(largest, r.worth) // a larger bin has nothing more to hold
		}
	}
}

// pace is the worth of the largest bin to consider. When a crowd needs many bins, each should take
// its share of the rest, or the last of the crowd would have bins to themselves.
func (s *solver) pace(seed *item, ks *kindSet, how style) float64 {
	if seed.crowd < 0 || s.crowds[seed.crowd] <= 1 {
		return math.Inf(1)
	}
	smallest := math.Inf(1)
	for _, r := range s.rank(ks) {
		if r.worth < smallest && seed.alone.Fits(r.kind.Room) {
			smallest = r.worth
		}
	}
	return max(s.value/s.crowds[seed.crowd]*how.pace, smallest*1.5)
}

// fillWithAll leaves in s.trial the cheapest bin that holds everything left, if there is one below the price.
func (s *solver) fillWithAll(below float64) bool {
	seed := s.live[0]
	if seed.crowd >= 0 && s.crowds[seed.crowd] > 1+1e-9 {
		return false
	}
	ks := &s.kindSets[seed.KindSet]
	s.steps += len(ks.kinds)
kinds:
	for i := range ks.kinds {
		k := &ks.kinds[i]
		if !cheaper(k.Price, below) {
			break
		}
		for d, amount := range s.total {
			if amount > float64(k.Room[d]) {
				continue kinds
			}
		}
		if !seed.alone.Fits(k.Room) {
			continue
		}
		s.fill(k, ks, style{slack: 1})
		return s.trial.count == s.count
	}
	return false
}
