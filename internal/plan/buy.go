package plan

import (
	"cmp"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// want is some pods that need new nodes among the offers of one cell.
type want struct {
	demand *demand
	step   *step
	cell   *offerSet
	count  int
	home
}

// buy turns the wants into bins, market by market. Pods that no budget is left for go back to their demand.
// If a required rule has counted on such pods, it reports false, with the share of the pods that were bought.
func (r *run) buy() (bought float64, ok bool) {
	wanted, lost := 0, 0
	for _, w := range r.wants {
		wanted += w.count
	}
	ok = true
	giveUp := func(w *want) {
		lost += w.count
		w.demand.left += w.count
		if w.step.pinned {
			r.count(w.demand, spot{offer: w.cheapest}, -w.count)
			ok = ok && !slices.ContainsFunc(w.demand.tallies, func(t *tally) bool { return t.hard })
		}
		w.count = 0
	}
	for steps := r.steps; ; steps -= steps / 3 {
		for _, w := range r.wants {
			if w.count == 0 {
				continue
			}
			if h, found := r.homeOf(w.step, w.cell, w.demand.alone); found {
				w.home = h
			} else if r.topUp(w, r.bins); w.count > 0 {
				giveUp(w)
			}
		}
		if r.wants = slices.DeleteFunc(r.wants, func(w *want) bool { return w.count == 0 }); len(r.wants) == 0 {
			return 1 - float64(lost)/float64(max(wanted, 1)), ok
		}
		// Special types go first within a tier, so that other pods can use their spare room.
		first := slices.MinFunc(r.wants, func(a, b *want) int {
			return cmp.Or(cmp.Compare(a.tier, b.tier), compareBools(b.special, a.special))
		})
		batch := slices.DeleteFunc(slices.Clone(r.wants), func(w *want) bool { return w.level != first.level })
		if !r.buyBatch(batch, steps) {
			for _, w := range batch {
				w.demand.singly = true
				giveUp(w)
			}
		}
	}
}

// buyBatch buys for wants of one level, and reports whether any pod got a place.
func (r *run) buyBatch(batch []*want, steps int) bool {
	left := func() (n int) {
		for _, w := range batch {
			n += w.count
		}
		return n
	}
	before := left()
	for _, w := range batch {
		r.topUp(w, r.bins)
	}
	// A pod too large for any offer with enough alternatives gets the offer that suits it, and others fill that up.
	start := len(r.bins)
	var packable []*want
	for _, w := range batch {
		if r.marketOf(w.open).flexible(w.demand.alone) != nil {
			packable = append(packable, w)
			continue
		}
		r.topUp(w, r.bins[start:])
		for w.count > 0 && r.buyBin([]*want{w}, []pack.Slot{{Count: 1}}, nil) {
			r.topUp(w, r.bins[len(r.bins)-1:])
		}
	}
	if len(r.bins) > start {
		for _, w := range packable {
			r.topUp(w, r.bins[start:])
		}
		return true // what can be afforded has changed
	}
	packable = slices.DeleteFunc(packable, func(w *want) bool { return w.count == 0 })
	bins, lean := r.pack(packable, steps)
	for _, b := range bins {
		var ceiling []supply.Charge
		if lean {
			ceiling = r.offers[b.Kind.Tag].charges
		}
		for range b.Times {
			if !r.buyBin(packable, b.Slots, ceiling) {
				break
			}
		}
	}
	return left() < before
}

// buyBin buys the cheapest offer for some of the wants. It takes no more from a budget than the ceiling says.
func (r *run) buyBin(wants []*want, slots []pack.Slot, ceiling []supply.Charge) bool {
	allowed, used := r.everything, r.dims.zero()
	var shared []int32
	for _, s := range slots {
		w := wants[s.Item]
		allowed = r.meet(allowed, w.set)
		used.Add(w.demand.size, s.Count).Add(w.demand.toAttach(shared), 1)
		shared = w.demand.withShared(shared)
	}
	var withheld []supply.Charge
	for _, c := range ceiling {
		withheld = append(withheld, supply.Charge{Allowance: c.Allowance, Amount: max(r.balance.Left[c.Allowance]-c.Amount, 0)})
	}
	r.balance.Spend(withheld, 1)
	core := r.choose(allowed, used)
	if r.balance.Spend(withheld, -1); core == nil && withheld != nil {
		core = r.choose(allowed, used)
	}
	if core == nil {
		return false
	}
	b := r.newBin(wants[slots[0].Item].level, allowed, core)
	b.slots = make([]slot, 0, len(slots))
	for _, s := range slots {
		w := wants[s.Item]
		r.fill(b, w.demand, w.step, s.Count, w.step.pinned)
		w.count -= s.Count
	}
	return true
}

// pack returns bins for the wants, in the order in which to buy them while the budgets last.
// They are lean if they were chosen to spare a budget, and not for their price.
func (r *run) pack(wants []*want, steps int) (bins []pack.Bin, lean bool) {
	problem := r.problem(wants, steps)
	bins = pack.Solve(problem)
	over := r.overdrawn(bins)
	if over < 0 {
		return bins, false
	}
	if r.ledger.Allowances[over].Kind == supply.KindHold { // a probe should be cheap
		slices.SortStableFunc(bins, func(a, b pack.Bin) int { return cmp.Compare(a.Kind.Price, b.Kind.Price) })
		return bins, false
	}
	// Limits rank above price: see whether dearer nodes that use less of this one would hold every pod.
	if r.surcharge(problem, bins, over) {
		if others := pack.Solve(problem); r.overdrawn(others) < 0 || r.ledger.Allowances[over].Resource == v1.ResourceNodes {
			bins, lean = others, true
		}
	}
	slices.SortStableFunc(bins, func(a, b pack.Bin) int { return cmp.Compare(b.Kind.Price, a.Kind.Price) })
	return bins, lean
}

func (r *run) problem(wants []*want, steps int) pack.Problem {
	problem := pack.Problem{Items: make([]pack.Item, len(wants)), Counters: len(r.counters), Steps: steps}
	var sets []*offerSet
	index := map[*offerSet]int{}
	for i, w := range wants {
		if _, ok := index[w.open]; !ok {
			index[w.open], sets = len(sets), append(sets, w.open)
		}
		problem.Items[i] = pack.Item{
			Size: w.demand.size, Shared: w.demand.shared, Count: w.count, Market: index[w.open], Marks: w.demand.marks, Caps: w.step.caps,
		}
	}
	for _, set := range sets {
		choices := r.marketOf(set).choices
		kinds := make([]pack.Kind, len(choices))
		words := len(constraint.NewBits(len(sets)))
		accepts := make(constraint.Bits, words*len(choices))
		for i, core := range choices {
			kinds[i] = pack.Kind{Room: core[0].room, Price: core[0].price(), Tag: core[0].index, Accepts: accepts[i*words : (i+1)*words]}
			for j, other := range sets {
				if !slices.ContainsFunc(core, func(o *offer) bool { return !other.Has(o.index) }) {
					kinds[i].Accepts.Add(j)
				}
			}
		}
		problem.Markets = append(problem.Markets, kinds)
	}
	return problem
}

// overdrawn returns a budget that the bins would exceed, or -1.
func (r *run) overdrawn(bins []pack.Bin) int {
	balance := supply.Balance{Left: slices.Clone(r.balance.Left)}
	for _, b := range bins {
		charges := r.offers[b.Kind.Tag].charges
		balance.Spend(charges, b.Times)
		for _, c := range charges {
			if balance.Left[c.Allowance] < 0 {
				return c.Allowance
			}
		}
	}
	return -1
}

// surcharge makes the use of a budget outweigh price. It reports false if some kind does not draw on that budget,
// since the pods left over can then go there.
func (r *run) surcharge(problem pack.Problem, bins []pack.Bin, budget int) bool {
	cost := func(k *pack.Kind) float64 {
		for _, c := range r.offers[k.Tag].charges {
			if c.Allowance == budget {
				return float64(c.Amount)
			}
		}
		return 0
	}
	for _, kinds := range problem.Markets {
		if slices.ContainsFunc(kinds, func(k pack.Kind) bool { return cost(&k) == 0 }) {
			return false
		}
	}
	used := 0.0
	for _, b := range bins {
		used += cost(b.Kind) * float64(b.Times)
	}
	rate := 64 * (pack.Cost(bins) + 1e-6) / used
	for i, kinds := range problem.Markets {
		kinds = slices.Clone(kinds)
		for j := range kinds {
			kinds[j].Price += rate * cost(&kinds[j])
		}
		slices.SortStableFunc(kinds, func(a, b pack.Kind) int { return cmp.Compare(a.Price, b.Price) })
		problem.Markets[i] = kinds
	}
	return true
}
