package pack

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/joinery-sh/joinery/internal/constraint"
)

// randomProblem has two kind sets. The items of the second may go in the bins of the first, but not the reverse.
func randomProblem(r *random, items, most int) Problem {
	p := Problem{Counters: 3, Steps: 200_000, KindSets: make([][]Kind, 2)}
	for set := range p.KindSets {
		price := 0.0
		for range 2 + r.below(4) {
			price += 0.1 + r.fraction()
			scale := int64(10 + 10*price)
			room := Size{scale + int64(r.below(10)), scale + int64(r.below(10)), 3 + scale/4}
			p.KindSets[set] = append(p.KindSets[set], Kind{Room: room, Price: price, Accepts: constraint.Bits{uint64(3 - set)}})
		}
	}
	p.KindSets[1] = append(p.KindSets[1], p.KindSets[0]...)
	slices.SortFunc(p.KindSets[1], func(a, b Kind) int { return cmp.Compare(a.Price, b.Price) })
	for range items {
		it := Item{Size: Size{int64(r.below(11)), int64(r.below(11)), 1}, Count: 1 + r.below(most), KindSet: r.below(2)}
		counter := int32(r.below(3))
		switch r.below(6) {
		case 0:
			it.Marks = []int32{counter}
		case 1:
			it.Caps = []Cap{{counter, 0}}
		case 2:
			it.Marks, it.Caps = []int32{counter}, []Cap{{counter, 1 + int32(r.below(2))}}
		}
		p.Items = append(p.Items, it)
	}
	return p
}

// holds reports whether a kind may have these items in it.
func holds(p Problem, k *Kind, slots []Slot) bool {
	used, counts := make(Size, len(k.Room)), make([]int32, p.Counters)
	for _, s := range slots {
		used.Add(p.Items[s.Item].Size, s.Count)
		for _, c := range p.Items[s.Item].Marks {
			counts[c] += int32(s.Count)
		}
	}
	return used.Fits(k.Room) && !slices.ContainsFunc(slots, func(s Slot) bool {
		it := p.Items[s.Item]
		return !k.Accepts.Has(it.KindSet) || slices.ContainsFunc(it.Caps, func(c Cap) bool { return counts[c.Counter] > c.Max })
	})
}

func TestEveryItemIsPackedOnceAndEveryRuleHolds(t *testing.T) {
	for seed := range random(60) {
		r := seed
		p := randomProblem(&r, []int{3, 40, 3 * shardItems}[seed%3], []int{2, 50}[seed%2])
		counts := make([]int, len(p.Items))
		for _, b := range Solve(p) {
			if !holds(p, b.Kind, b.Slots) || b.Times < 1 {
				t.Fatalf("seed %d: %v does not hold in %v", seed, b, b.Kind)
			}
			for _, s := range b.Slots {
				counts[s.Item] += s.Count * b.Times
			}
		}
		for i, it := range p.Items {
			if counts[i] != it.Count {
				t.Fatalf("seed %d: item %d is packed %d times, not %d", seed, i, counts[i], it.Count)
			}
		}
	}
}

// optimum tries every partition of the items, each of which must have a count of one.
func optimum(p Problem) float64 {
	best := slices.Repeat([]float64{math.Inf(1)}, 1<<len(p.Items))
	best[0] = 0
	for set := 1; set < len(best); set++ {
		var slots []Slot
		for i := range (constraint.Bits{uint64(set)}).All() {
			slots = append(slots, Slot{i, 1})
		}
		for _, s := range slots {
			for _, k := range p.KindSets[p.Items[s.Item].KindSet] {
				if holds(p, &k, slots) {
					best[set] = min(best[set], k.Price)
				}
			}
		}
		for part := (set - 1) & set; part > 0; part = (part - 1) & set {
			best[set] = min(best[set], best[part]+best[set&^part])
		}
	}
	return best[len(best)-1]
}

func TestAgainstExhaustiveSearch(t *testing.T) {
	const problems = 200
	total := 0.0
	for seed := range random(problems) {
		r := seed
		p := randomProblem(&r, 8, 1)
		demand := make([]float64, 3)
		for _, it := range p.Items {
			for d, amount := range it.Size {
				demand[d] += float64(amount)
			}
		}
		kinds := slices.Concat(p.KindSets...)
		bound, best, got := Cover(kinds, demand, ShadowPrices(kinds, demand)), optimum(p), Cost(Solve(p))
		if bound <= 0 || bound > best+1e-9 || got < best-1e-9 {
			t.Fatalf("seed %d: the bound is %f, the optimum %f and the packing %f", seed, bound, best, got)
		}
		total += got / best
	}
	if mean := total / problems; mean > 1.02 {
		t.Errorf("packings cost %.3f times the optimum", mean)
	}
}
