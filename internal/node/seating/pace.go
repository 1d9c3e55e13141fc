package seating

import (
	"cmp"
	"time"

	"github.com/joinery-sh/joinery/internal/times"
)

// These were chosen by hand, from bursts of pods on a real control plane.
const (
	// kube-scheduler tries every pending pod again whenever a node changes, and clears the nomination of one whose node is
	// still cordoned. So a round starts only after quietTime without such a retry, or after waiting longestWait for that.
	quietTime, longestWait = 500 * time.Millisecond, 4 * time.Second
	// kube-scheduler is given bindingTime to bind pods to nodes that have just opened, and longer until it has bound
	// none for bindingPause.
	bindingTime, bindingPause = 3 * time.Second, time.Second
	// longestHold bounds the time between two plans that buy, if a round hangs.
	longestHold = 30 * time.Second
)

// Pace decides when a round of seating starts, and when nodes may be bought again after one.
// A round steers the pods of all the nodes that are ready, which then open together. Its zero value is ready for use.
type Pace struct {
	// RetriedAt is when kube-scheduler last refused a waiting pod again, and BoundAt when it last bound one.
	RetriedAt, BoundAt time.Time

	startBy time.Time
	// lastEnded is the end of the latest round, and firstEnded that of the first since nodes were last bought.
	lastEnded, firstEnded time.Time
}

// Starts reports whether a round starts now. ready says that some node is ready for its pods.
func (p *Pace) Starts(alarm *times.Alarm, ready bool) bool {
	if ready {
		p.startBy = cmp.Or(p.startBy, alarm.Now.Add(longestWait))
		if !alarm.Due(p.RetriedAt.Add(quietTime)) && !alarm.Due(p.startBy) {
			return false
		}
	}
	p.startBy = time.Time{}
	return ready
}

// Ended records the end of a round that seated pods. boughtAt is the time of the last plan that bought.
func (p *Pace) Ended(now, boughtAt time.Time) {
	p.lastEnded = now
	if !p.firstEnded.After(boughtAt) {
		p.firstEnded = now
	}
}

// HoldsBuying reports whether it is too soon to tell which pods will be left without a seat. A plan that sees half of a
// round's nominations finds no room for pods that will have it. Rounds in close succession count for twice bindingTime.
// writing says that a round is under way, and starting that one is about to begin.
func (p *Pace) HoldsBuying(alarm *times.Alarm, boughtAt time.Time, writing, starting bool) bool {
	switch {
	case p.lastEnded.After(boughtAt) && !alarm.Due(p.BoundAt.Add(bindingPause)):
	case !writing && !starting && alarm.Due(p.lastEnded.Add(bindingTime)):
		return false
	case !writing && p.firstEnded.After(boughtAt) && alarm.Due(p.firstEnded.Add(2*bindingTime)):
		return false
	}
	return !alarm.Due(boughtAt.Add(longestHold))
}
