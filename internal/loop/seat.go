package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/lifecycle"
)

// kube-scheduler clears a pod's nomination if it tries the pod again while the node is still closed, and it tries
// them all whenever a node changes. So a round waits for a lull, and its nodes open together.
const (
	lull, longestLullWait = 500 * time.Millisecond, 4 * time.Second
	// seatsPerTask spreads a node's seats over several tasks, so that it opens soon after its first nomination.
	seatsPerTask = 8
	// bindingTime is how long kube-scheduler is given to bind pods to nodes that have just opened.
	bindingTime = 3 * time.Second
	// longestSeating bounds the time between two passes while a round hangs.
	longestSeating = 30 * time.Second
	// lastCall is how long before a cordon's deadline binding stops. On an open node, kube-scheduler could give away the same room.
	lastCall = time.Second
)

// wantsSeats reports whether a host should be cordoned when it registers.
func (l *Loop) wantsSeats(h *cluster.Host) bool {
	return l.settings.Seating != lifecycle.SeatOff && len(l.provisioning.seats[h.Name()]) > 0
}

// readyToSeat returns the hosts of the next round of seating. Rounds do not overlap:
// the plan for one must see the seats of the last, or it could give the same pod to two nodes.
func (l *Loop) readyToSeat(s *cluster.Snapshot) []*cluster.Host {
	if l.settings.DryRun || l.provisioning.seating > 0 {
		return nil
	}
	var ready []*cluster.Host
	for _, h := range s.Hosts {
		if h.Claim != nil && h.Seating() && h.Initialized() && !l.claimState(h.Claim).memory.Seated && l.due(lifecycle.SeatAt(s, h)) {
			ready = append(ready, h)
		}
	}
	p := &l.provisioning
	if len(ready) == 0 {
		p.seatBy = time.Time{}
		return nil
	}
	p.seatBy = cmp.Or(p.seatBy, s.Now.Add(longestLullWait))
	if !l.due(p.retriedAt.Add(lull)) && !l.due(p.seatBy) {
		return nil
	}
	p.seatBy = time.Time{}
	return ready
}

// takingSeats reports whether it is too soon to tell which pods will be left without a seat. A plan that sees half
// of a round's nominations finds no room for pods that will have it. Rounds in close succession count for twice bindingTime.
func (l *Loop) takingSeats(toSeat []*cluster.Host) bool {
	p := &l.provisioning
	switch {
	case p.seating == 0 && len(toSeat) == 0 && l.due(p.seatedAt.Add(bindingTime)):
		return false
	case p.seating == 0 && p.firstSeatedAt.After(p.pass.at) && l.due(p.firstSeatedAt.Add(2*bindingTime)):
		return false
	}
	return !l.due(p.pass.at.Add(longestSeating))
}

// seat steers each host's pods to it, and then lets them all open. A seat that fails is left to kube-scheduler.
func (l *Loop) seat(s *cluster.Snapshot, hosts []*cluster.Host) {
	p, taken := &l.provisioning, make([]int, len(hosts))
	open := func() {
		for i, h := range hosts {
			l.remember(h.Claim, func(m *lifecycle.Memory) { m.Seated = true })
			if taken[i] > 0 {
				if p.seatedAt = l.clock(); !p.firstSeatedAt.After(p.pass.at) {
					p.firstSeatedAt = p.seatedAt
				}
				l.note(Note{Kind: NoteSeated, Host: h, Pods: taken[i]})
			}
		}
	}
	for i, h := range hosts {
		bindBy := lifecycle.CordonDeadline(h, s.Now).Add(-lastCall)
		for _, share := range deal(lifecycle.Seats(s, l.settings.Seating, h.Node.Name, smallestFirst(p.seats[h.Name()]))) {
			p.seating++
			l.runner.Go("seat "+claimSubject(h.Name()), func(ctx context.Context) func() {
				var results []outcome
				for _, seat := range share {
					if _, binds := seat.(action.Bind); !binds || l.clock().Before(bindBy) {
						results = append(results, carryOut(ctx, l.kube, []action.Action{seat}))
					}
				}
				return func() {
					for _, r := range results {
						if l.absorb(r); r.err == nil {
							taken[i]++
						}
					}
					if p.seating--; p.seating == 0 {
						open()
					}
				}
			})
		}
	}
	if p.seating == 0 {
		open()
	}
}

// smallestFirst leaves the pods that are hardest to place for last, when a nomination is likeliest to survive.
func smallestFirst(pods []*cluster.Pod) []*cluster.Pod {
	const bytesPerMilli = 4 << 20 // 4 GiB to a core
	size := func(p *cluster.Pod) int64 {
		return p.Shape.Requests.Cpu().MilliValue() + p.Shape.Requests.Memory().Value()/bytesPerMilli
	}
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *cluster.Pod) int { return cmp.Compare(size(a), size(b)) })
}

// deal shares seats among tasks like cards, so that each task keeps their order.
func deal(seats []action.Action) [][]action.Action {
	shares := make([][]action.Action, (len(seats)+seatsPerTask-1)/seatsPerTask)
	for i, seat := range seats {
		shares[i%len(shares)] = append(shares[i%len(shares)], seat)
	}
	return shares
}
