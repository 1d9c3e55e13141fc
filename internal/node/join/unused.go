package join

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
)

// Unused reports whether removing the host now ends it without its having done what it was bought for, so that the
// same would be bought again: it has not initialized, or it has run nothing while a pod that it was bought for waits.
func Unused(s *cluster.Snapshot, h *cluster.Host) bool {
	if h.Served() {
		return false
	}
	return !h.Initialized() || slices.ContainsFunc(plan.PlannedFor(h.Claim, s.Pending), func(p *cluster.Pod) bool {
		return !p.CreationTimestamp.After(h.Claim.CreationTimestamp.Time)
	})
}
