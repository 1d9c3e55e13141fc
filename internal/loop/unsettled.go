package loop

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/join"
)

// unsettledHosts finds the few hosts that each step must look at. It examines a host again only when that has changed.
type unsettledHosts struct {
	all   []*cluster.Host // of the last snapshot
	flags []bool          // for each of all
	found []*cluster.Host
}

// of returns, in order, the snapshot's hosts that are starting, being seated, stalled, leaving or unexpectedly tainted.
func (u *unsettledHosts) of(s *cluster.Snapshot) []*cluster.Host {
	if slices.Equal(u.all, s.Hosts) {
		return u.found
	}
	if len(u.all) != len(s.Hosts) {
		u.all, u.flags = make([]*cluster.Host, len(s.Hosts)), make([]bool, len(s.Hosts))
	}
	u.found = nil // a caller may still hold the last
	for i, h := range s.Hosts {
		if u.all[i] != h {
			u.all[i], u.flags[i] = h, isUnsettled(h)
		}
		if u.flags[i] {
			u.found = append(u.found, h)
		}
	}
	return u.found
}

func isUnsettled(h *cluster.Host) bool {
	return h.Leaving() || h.Seating() || h.Claim != nil && (h.InitializedAt().IsZero() || h.Stalled() || len(join.UnexpectedTaints(h)) > 0)
}
