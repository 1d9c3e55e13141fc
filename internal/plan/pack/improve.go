package pack

import "slices"

// improve repacks a few bins at a time, wasteful ones for preference, and keeps what is no more expensive.
func (s *solver) improve(bins []Bin, bound float64) []Bin {
	values := make([]float64, len(bins))
	count := 0
	for i, b := range bins {
		values[i] = s.worth(b)
		for _, slot := range b.Slots {
			count += slot.Count * b.Times
		}
	}
	cost := Cost(bins)
	patience := min(8*(count-1), 400+8*len(bins))
	if slices.ContainsFunc(s.items, func(it item) bool { return it.crowd >= 0 }) {
		patience *= 4 // caps leave fewer good moves to find
	}
	var (
		picked []int
		slots  []Slot
	)
	for failures := 0; s.steps < s.maxSteps && failures < patience && cost > bound*closeEnough; failures++ {
		picked = s.pick(picked[:0], bins, values)
		slots = slots[:0]
		before, spread := 0.0, 0.0
		for _, i := range picked {
			slots = append(slots, bins[i].Slots...)
			before += bins[i].Kind.Price
			spread += values[i] * values[i]
		}
		others := s.greedy(s.merge(slots), s.randomStyle())
		s.steps += 16 * len(slots)
		after := Cost(others)
		if cheaper(after, before) {
			failures = 0
		} else if cheaper(before, after) || !s.gathers(others, len(picked), spread) {
			continue
		}

		times := unlimited
		for _, i := range picked {
			times = min(times, bins[i].Times/occurrences(picked, i))
		}
		for _, i := range picked {
			bins[i].Times -= times
		}
		slices.Sort(picked)
		for _, i := range slices.Backward(slices.Compact(picked)) {
			if last := len(bins) - 1; bins[i].Times == 0 {
				bins[i], values[i] = bins[last], values[last]
				bins, values = bins[:last], values[:last]
			}
		}
		for _, b := range others {
			b.Times *= times
			bins, values = append(bins, b), append(values, s.worth(b))
		}
		cost -= (before - after) * float64(times)
	}
	return bins
}

// pick chooses bins to repack together. An index appears as often as that bin is taken.
func (s *solver) pick(picked []int, bins []Bin, values []float64) []int {
	waste := func(i int) float64 { return bins[i].Kind.Price - values[i] }
	want := 2 + s.random.below(4)
	if s.random.below(8) == 0 {
		want *= 2
	}
	for try := 0; len(picked) < want && try < 3*want; try++ {
		i := s.random.below(len(bins))
		rivals := 1
		if len(picked) < 2 {
			rivals = s.random.below(1 + min(len(bins), 32))
		}
		for range rivals {
			if j := s.random.below(len(bins)); waste(j) > waste(i) {
				i = j
			}
		}
		if occurrences(picked, i) < bins[i].Times {
			picked = append(picked, i)
		}
	}
	return picked
}

// gathers reports whether as many bins as before have their spare room in fewer places, which makes way for a saving.
func (s *solver) gathers(bins []Bin, count int, spread float64) bool {
	for _, b := range bins {
		value := s.worth(b)
		count -= b.Times
		spread -= value * value * float64(b.Times)
	}
	return count == 0 && spread < -1e-12
}

func (s *solver) worth(b Bin) float64 {
	sum := 0.0
	for _, slot := range b.Slots {
		sum += s.items[slot.Item].worth * float64(slot.Count)
	}
	return sum
}

func occurrences(list []int, value int) int {
	n := 0
	for _, other := range list {
		if other == value {
			n++
		}
	}
	return n
}
