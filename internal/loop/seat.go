package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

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
	// maxSweeps is how often a round writes a pod's seat. A retry that changes nothing cannot be seen, so a lull may be none.
	maxSweeps = 4
	// kube-scheduler is given bindingTime to bind pods to nodes that have just opened, and longer until it pauses for bindingPause.
	bindingTime, bindingPause = 3 * time.Second, time.Second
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
	case p.seatedAt.After(p.pass.at) && !l.due(p.boundAt.Add(bindingPause)):
	case p.seating == 0 && len(toSeat) == 0 && l.due(p.seatedAt.Add(bindingTime)):
		return false
	case p.seating == 0 && p.firstSeatedAt.After(p.pass.at) && l.due(p.firstSeatedAt.Add(2*bindingTime)):
		return false
	}
	return !l.due(p.pass.at.Add(longestSeating))
}

// usher is the work of seating one host's pods.
type usher struct {
	host   *cluster.Host
	pods   []*cluster.Pod
	seated map[types.UID]bool
}

// seat steers each host's pods to it, and then lets them all open.
func (l *Loop) seat(s *cluster.Snapshot, hosts []*cluster.Host) {
	if len(hosts) == 0 {
		return
	}
	round := make([]usher, len(hosts))
	for i, h := range hosts {
		round[i] = usher{host: h, pods: smallestFirst(l.provisioning.seats[h.Name()]), seated: map[types.UID]bool{}}
	}
	l.sweep(s, round, maxSweeps)
}

// sweep writes the seats that the round's pods lack. One that is still lacking after the last sweep is left to kube-scheduler.
func (l *Loop) sweep(s *cluster.Snapshot, round []usher, sweepsLeft int) {
	p := &l.provisioning
	pending := make(map[types.UID]*cluster.Pod, len(s.Pending))
	for _, pod := range s.Pending {
		pending[pod.UID] = pod
	}
	next := func() {
		switch p.seating--; {
		case p.seating > 0:
		case sweepsLeft > 1:
			l.sweep(l.Snapshot(), round, sweepsLeft-1)
		default:
			l.endRound(round)
		}
	}
	for _, u := range round {
		h := s.Host(u.host.Name())
		if h == nil || !h.Seating() || h.Leaving() {
			continue
		}
		var seats []seat
		for _, planned := range u.pods {
			if pod := pending[planned.UID]; pod != nil {
				if a := lifecycle.Seat(s, l.settings.Seating, h.Node.Name, pod); a != nil {
					seats = append(seats, seat{pod.UID, a})
				}
			}
		}
		for _, share := range deal(seats) {
			p.seating++
			l.writeSeats(u, share, lifecycle.CordonDeadline(h, s.Now).Add(-lastCall), next)
		}
	}
	if p.seating == 0 {
		l.endRound(round)
	}
}

// seat is the write that steers one pod.
type seat struct {
	pod   types.UID
	write action.Action
}

func (l *Loop) writeSeats(u usher, seats []seat, bindBy time.Time, done func()) {
	l.runner.Go("seat "+claimSubject(u.host.Name()), func(ctx context.Context) func() {
		var results []outcome
		var taken []types.UID
		for _, s := range seats {
			if _, binds := s.write.(action.Bind); binds && !l.clock().Before(bindBy) {
				continue
			}
			r := carryOut(ctx, l.kube, []action.Action{s.write})
			if results = append(results, r); r.err == nil {
				taken = append(taken, s.pod)
			}
		}
		return func() {
			for _, r := range results {
				l.absorb(r)
			}
			for _, pod := range taken {
				u.seated[pod] = true
			}
			done()
		}
	})
}

// endRound lets the round's hosts open.
func (l *Loop) endRound(round []usher) {
	p := &l.provisioning
	for _, u := range round {
		l.remember(u.host.Claim, func(m *lifecycle.Memory) { m.Seated = true })
		if len(u.seated) > 0 {
			if p.seatedAt = l.clock(); !p.firstSeatedAt.After(p.pass.at) {
				p.firstSeatedAt = p.seatedAt
			}
			l.note(Note{Kind: NoteSeated, Host: u.host, Pods: len(u.seated)})
		}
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
func deal(seats []seat) [][]seat {
	shares := make([][]seat, (len(seats)+seatsPerTask-1)/seatsPerTask)
	for i, s := range seats {
		shares[i%len(shares)] = append(shares[i%len(shares)], s)
	}
	return shares
}
