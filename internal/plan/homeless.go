package plan

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

// homeless returns the pods that need a place: the pending ones, and then those that can be evicted from leaving hosts.
func homeless(s *cluster.Snapshot) []*cluster.Pod {
	pods, gate := slices.Clip(s.Pending), removal.NewGate(s)
	for _, h := range s.Hosts {
		if h.Leaving() {
			pods = append(pods, gate.Evictable(h)...)
		}
	}
	return pods
}
