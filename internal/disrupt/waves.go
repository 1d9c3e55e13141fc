package disrupt

import (
	"slices"
	"strings"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// Several small nodes may save money only if all of them become one, and the budget may allow fewer than that at once.
// Such a move goes in waves. The first launches the replacement, whose claim lists all the old hosts. Each later wave is
// a move of its own that launches nothing, and that honours the budgets and protections as any other does.

// wavesTimeout is how long after the replacement is initialized the later waves may start. It is a round figure.
const wavesTimeout = 30 * time.Minute

// laterWaves returns the hosts that have yet to send their pods to h, in later waves of the move that launched it.
// There are none if the first wave was undone.
func laterWaves(s *cluster.Snapshot, h *cluster.Host) []*cluster.Host {
	list := h.Claim.Annotations[v1.AnnotationWaves]
	if list == "" || h.Leaving() || h.Initialized() && s.Now.Sub(Since(h, v1.ConditionInitialized)) > wavesTimeout {
		return nil
	}
	names := strings.Split(list, ",")
	if first := s.Host(names[0]); first != nil && !first.Leaving() {
		return nil
	}
	var hosts []*cluster.Host
	for _, name := range names[1:] {
		if old := s.Host(name); old != nil && old.Claim != nil && !old.Leaving() {
			hosts = append(hosts, old)
		}
	}
	return hosts
}

// NextWave returns the moves that continue earlier ones, as far as budgets allow.
func (v *View) NextWave() (moves []Move) {
	used := BudgetUse{}
	for _, replacement := range v.s.Hosts {
		if replacement.Claim == nil || !replacement.Initialized() {
			continue
		}
		hosts := slices.DeleteFunc(laterWaves(v.s, replacement), func(h *cluster.Host) bool {
			return v.policy.LostRoom(h) || v.policy.OutlookOf(h) != Now
		})
		if len(hosts) == 0 || v.policy.ConsolidationInProgress() {
			continue
		}
		m := Move{Reason: v1.ReasonUnderutilized, LaterWave: true}
		for _, h := range hosts {
			if v.policy.WithinBudget(used, m.Reason, h) {
				used.Add([]*cluster.Host{h})
				bought, _ := v.s.Bought(h)
				m.Hosts, m.Before, m.Evictions = append(m.Hosts, h), m.Before+bought.Offering.Price, m.Evictions+len(movable(h))
			}
		}
		if len(m.Hosts) > 0 {
			moves = append(moves, m)
		}
	}
	return moves
}
