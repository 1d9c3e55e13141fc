package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

const (
	// seatsPerTask spreads a node's seats over several tasks, so that it opens soon after its first nomination.
	seatsPerTask = 8
	// maxSweeps is how often a round writes a pod's seat. A retry that changes nothing cannot be seen, so a lull may be none.
	maxSweeps = 4
	// lastCall is how long before a cordon's deadline binding stops. On an open node, kube-scheduler could give away the same room.
	lastCall = time.Second
)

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
		if h == nil || h.Claim == nil || !h.Seating() || h.Leaving() {
			continue
		}
		var seats []seat
		for _, planned := range u.pods {
			if pod := pending[planned.UID]; pod != nil {
				if a := lifecycle.Seat(s, l.settings.Seating, h.Node, pod, p.nominated[pod.UID]); a != nil {
					p.nominated[pod.UID] = h.Node.Name
					seats = append(seats, seat{pod.UID, a})
				}
			}
		}
		for _, share := range deal(seats) {
			p.seating++
			l.writeSeats(u, share, lifecycle.CordonDeadline(s, h).Add(-lastCall), next)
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
