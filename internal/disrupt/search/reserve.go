package search

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/plan"
)

// takesReserve returns the name of a pool that the option would leave with less free room than its reserve, or "".
func (s *searcher) takesReserve(o option) string {
	for _, member := range o.nodes {
		pool := member.host.Pool()
		reserve := s.in.Trends[pool].Reserve
		if reserve == (plan.Room{}) {
			continue
		}
		want := size{float64(reserve.MilliCPU) / 1000, float64(reserve.Memory) / (1 << 30)}
		if before, after := s.spare(o, pool, want); after < 1 && after < before {
			return pool
		}
	}
	return ""
}

// spare returns how many times a size fits into the free room of the pool's nodes, before and after the option.
// Fractions count.
func (m *model) spare(o option, pool string, s size) (before, after float64) {
	times := func(free size) float64 {
		const tiny = 1e-9
		return max(min((free.cpu+tiny)/(s.cpu+tiny*tiny), (free.memory+tiny)/(s.memory+tiny*tiny)), 0)
	}
	taken := map[*node]size{}
	for _, placement := range o.placements {
		for _, p := range placement.Pods {
			n := m.byHost[placement.Host]
			taken[n] = taken[n].plus(m.size(p))
		}
	}
	for _, n := range m.nodes {
		if n.host.Pool() == pool && !n.removed {
			before += times(n.free)
			if !slices.Contains(o.nodes, n) {
				after += times(n.free.minus(taken[n]))
			}
		}
	}
	for _, l := range o.launches {
		if l.Pool.Name == pool {
			after += times(sizeOf(l.Choice.Type.Allocatable).minus(sizeOf(l.Requests)))
		}
	}
	return before, after
}
