//go:build linux

package live

import (
	"fmt"
	"math"
	"sync"
	"testing"
)

// results are what each contender measured, by seed.
type results[T any] map[contender]map[uint64]T

// trial measures one contender on one workload.
type trial[T any] func(t *testing.T, who contender, seed uint64) T

// compare runs each contender on each seed, one after another.
func compare[T any](t *testing.T, contenders []contender, run trial[T]) results[T] {
	t.Helper()
	return compareWith(t, func(job func()) { job() }, contenders, run)
}

// compareWith is compare with a way of starting each run. The results are complete when every job has returned.
func compareWith[T any](t *testing.T, start func(job func()), contenders []contender, run trial[T]) results[T] {
	t.Helper()
	var mu sync.Mutex
	out := results[T]{}
	for _, who := range contenders {
		out[who] = map[uint64]T{}
	}
	for seed := range *seeds {
		for _, who := range contenders {
			start(func() {
				t.Run(fmt.Sprintf("%d/%s", seed, who), func(t *testing.T) {
					result := run(t, who, seed)
					mu.Lock()
					defer mu.Unlock()
					out[who][seed] = result
				})
			})
		}
	}
	return out
}

// saving is how far a contender's figure is below Karpenter's, over the seeds.
type saving struct {
	ours, theirs      float64 // the mean figures
	mean, least, most float64 // of each seed's saving, in percent
}

func (s saving) String() string {
	return fmt.Sprintf("%.1f%% less (%.1f to %.1f)", s.mean, s.least, s.most)
}

// saving reports false unless the contender ran on the same seeds as Karpenter, as it may not under -run.
func (r results[T]) saving(who contender, value func(T) float64) (s saving, ok bool) {
	n := float64(len(r[who]))
	if n == 0 || len(r[who]) != len(r[karpenter]) {
		return saving{}, false
	}
	s.least, s.most = math.Inf(1), math.Inf(-1)
	for seed, result := range r[who] {
		other, ran := r[karpenter][seed]
		if !ran {
			return saving{}, false
		}
		ours, theirs := value(result), value(other)
		percent := 100 * (1 - ours/theirs)
		s = saving{s.ours + ours/n, s.theirs + theirs/n, s.mean + percent/n, min(s.least, percent), max(s.most, percent)}
	}
	return s, true
}
