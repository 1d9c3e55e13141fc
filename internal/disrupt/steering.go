package disrupt

import (
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
)

const (
	// steeringDuration is how long after the last move the nodes that are next to go keep their taint. It is also the
	// longest that a drain waits for those taints to be written. It is a round figure.
	steeringDuration = time.Minute
	// maxTaintWrites bounds the taints written in one pass, so that they never delay a launch. It was chosen by hand.
	maxTaintWrites = 50
)

// Steering decides which nodes have the soft taint joinery.sh/next-to-go, which steers new pods away from them.
// Those are the surplus nodes, the drifted ones during a rollout, and the replacements whose turn has not come.
// The zero value is ready to use.
type Steering struct {
	nextToGo map[string]bool // by host; nil until the first call
	chosenAt time.Time       // when nextToGo was set
	movingAt time.Time       // when a move last had pods to move
}

// Choose replaces the set of hosts that are expected to go next. Call it as moves start.
func (st *Steering) Choose(hosts []string, now time.Time) {
	*st = Steering{nextToGo: map[string]bool{}, chosenAt: now, movingAt: now}
	for _, name := range hosts {
		st.nextToGo[name] = true
	}
}

// Step returns the writes to Nodes that add or remove the taint. closed names the replacements that a DrainPacer has
// not opened yet. mayDrain says that every taint is right, or that drains have waited long enough for that.
func (st *Steering) Step(s *cluster.Snapshot, history *History, closed []string) (writes []action.Update, mayDrain bool) {
	if st.nextToGo == nil { // after a restart, keep the choice that the taints show
		st.nextToGo = map[string]bool{}
		for _, h := range s.Hosts {
			st.nextToGo[h.Name()] = NextToGo(h) && h.Claim != nil && !isReplacement(h)
		}
	}
	if slices.ContainsFunc(s.Hosts, moving) {
		st.movingAt = s.Now
	} else if s.Now.Sub(st.movingAt) >= steeringDuration {
		clear(st.nextToGo)
	}
	for _, h := range s.Hosts {
		wanted := st.nextToGo[h.Name()] || history.Avoided(h.Name(), s.Now) || reserved(s, h) || slices.Contains(closed, h.Name())
		write, needed := SetNextToGo(h, wanted)
		if needed && !h.Leaving() && (len(writes) < maxTaintWrites || isReplacement(h)) { // a drain is waiting for a replacement's taint
			writes = append(writes, write)
		}
	}
	return writes, len(writes) == 0 || s.Now.Sub(st.chosenAt) > steeringDuration
}

func isReplacement(h *cluster.Host) bool { return h.Claim.Annotations[v1.AnnotationReplaces] != "" }

// reserved reports whether the host is a replacement whose move has yet to drain.
func reserved(s *cluster.Snapshot, h *cluster.Host) bool {
	return h.Claim != nil && h.Initialized() && slices.ContainsFunc(replacedBy(s, h), func(old *cluster.Host) bool { return !old.Deleting() })
}

// NextToGo reports whether the host has a Node with the taint. h may be nil.
func NextToGo(h *cluster.Host) bool {
	return h != nil && h.Node != nil && cluster.HasTaint(h.Node.Spec.Taints, v1.NextToGoTaint())
}

// SetNextToGo returns the write, if one is needed, that adds the taint to a host or removes it.
func SetNextToGo(h *cluster.Host, wanted bool) (write action.Update, needed bool) {
	if h.Claim == nil || h.Deleting() {
		return action.Update{}, false
	}
	return setTaint(h, v1.NextToGoTaint(), wanted)
}
