package loop

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/plan"
)

// kube-scheduler clears a pod's nomination if it tries the pod again while the node is still closed, and it tries
// them all whenever a node changes. So a round waits for a lull, and its nodes open together.
const (
	lull, longestLullWait = 500 * time.Millisecond, 4 * time.Second
	// kube-scheduler is given bindingTime to bind pods to nodes that have just opened, and longer until it pauses for bindingPause.
	bindingTime, bindingPause = 3 * time.Second, time.Second
	// longestSeating bounds the time between two passes while a round hangs.
	longestSeating = 30 * time.Second
	// nominationLife is how long after a node is initialized a nomination to it may stand. The node opens in half that time.
	nominationLife = time.Minute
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
		if !h.Seating() || !initialized(h) || l.claimState(h.Claim).memory.Seated {
			continue
		}
		if _, blocked := join.Blocked(s, h, l.newFor()); !blocked && l.due(lifecycle.SeatAt(s, h)) {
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

// withdrawNominations clears Joinery's nominations that a plan does not bear out, or that kube-scheduler has not taken up.
// It would go on keeping that room from other pods, and pods nominated for one node can keep each other off it, since
// they count towards its topology spread. s is the snapshot that the plan was made from, so a nomination written since then stays.
func (l *Loop) withdrawNominations(s *cluster.Snapshot, result plan.Result) {
	const key = "nominations"
	if l.settings.DryRun || l.settings.Seating == lifecycle.SeatOff || l.provisioning.seating > 0 || !l.free(key) {
		return
	}
	planned := map[types.UID]string{}
	for _, placement := range result.Placements {
		h := placement.Host
		if h.Node == nil || initialized(h) && !h.Seating() && s.Now.Sub(initializedAt(h)) > nominationLife {
			continue
		}
		for _, pod := range placement.Pods {
			if pod.Status.NominatedNodeName != "" {
				planned[pod.UID] = h.Node.Name
			}
		}
	}
	var withdrawals []action.Action
	for _, pod := range s.Pending {
		if lifecycle.OwnsNomination(pod, l.provisioning.nominated[pod.UID]) && planned[pod.UID] != pod.Status.NominatedNodeName {
			withdrawals = append(withdrawals, lifecycle.Nominate(pod, ""))
		}
	}
	if len(withdrawals) == 0 {
		return
	}
	l.start(key, "write", func(ctx context.Context) func() error {
		results := make([]outcome, len(withdrawals))
		for i, a := range withdrawals {
			results[i] = carryOut(ctx, l.kube, []action.Action{a})
		}
		return func() (err error) {
			for _, r := range results {
				l.absorb(r)
				err = cmp.Or(err, r.err)
			}
			return err
		}
	})
}
