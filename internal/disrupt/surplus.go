package disrupt

import (
	"maps"
	"math"
	"time"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// Both are round figures.
const (
	// wasteHalfLife is how fast a node's waste is forgotten while the node is needed. So a short need, such as the extra
	// pods of a deploy, delays a move, and a long or frequent one prevents it.
	wasteHalfLife = 15 * time.Minute
	// steeringLinger is how long a node keeps its taint after it was last surplus, so that the taint does not come and go.
	steeringLinger = 5 * time.Minute
)

// Surplus names the hosts that the cluster could do without, each with what that would save in dollars an hour.
// The saving is weighted by how long it is expected to last. It is zero for a host that is still needed, and only avoided.
type Surplus map[string]float64

// Look records that a search asked the planner about replacing a host.
type Look struct {
	At     time.Time
	Saving float64 // the most that it then seemed able to save, in dollars an hour
}

// LastLook returns the latest look at the host, or the zero value.
func (po *Policy) LastLook(h *cluster.Host) Look { return po.in.History.looks[h.Name()] }

// waste is the money that a host has cost while it was surplus.
type waste struct {
	dollars, hours float64 // up to the time since
	since          time.Time
	surplus        bool
	rate           float64 // dollars an hour, while it is surplus
}

// at returns the waste as it stands at a later time. It goes on at the same rate.
func (w waste) at(now time.Time) waste {
	passed := now.Sub(w.since)
	if w.rate > 0 {
		w.dollars, w.hours = w.dollars+w.rate*passed.Hours(), w.hours+passed.Hours()
	} else {
		kept := math.Exp2(-float64(passed) / float64(wasteHalfLife))
		w.dollars, w.hours = kept*w.dollars, kept*w.hours
	}
	w.since = now
	return w
}

// NoteSurplus records what a search has found. The hosts that it leaves out are needed.
func (h *History) NoteSurplus(found Surplus, looks map[string]Look, now time.Time) {
	const halfLivesKept = 10
	next := make(map[string]waste, len(found)) // clones share the map, so it is never changed
	for name, w := range h.waste {
		if w.surplus {
			w = w.at(now)
			w.surplus, w.rate = false, 0
			next[name] = w
		} else if now.Sub(w.since) < halfLivesKept*wasteHalfLife {
			next[name] = w
		}
	}
	for name, rate := range found {
		w := h.waste[name].at(now)
		w.surplus, w.rate = true, rate
		next[name] = w
	}
	h.waste = next
	all := map[string]Look{}
	for name, look := range h.looks {
		if h.hosts[name] != nil {
			all[name] = look
		}
	}
	maps.Copy(all, looks)
	h.looks = all
}

// Avoided reports whether new pods should stay away from a host, because it is surplus or was so a moment ago.
func (h *History) Avoided(host string, now time.Time) bool {
	w, known := h.waste[host]
	return known && (w.surplus || now.Sub(w.since) < steeringLinger)
}

// Wasted returns the dollars that the host has cost while it was surplus, but no more than the rate would have come
// to in that time: a large saving that has passed does not pay for a small one. In a preview there is no end to them.
func (po *Policy) Wasted(h *cluster.Host, rate float64) float64 {
	if po.mode == Preview {
		return math.Inf(1)
	}
	w := po.in.History.waste[h.Name()].at(po.s.Now)
	if w.hours == 0 {
		return 0
	}
	return min(w.dollars, rate*w.hours)
}

// WasSurplus reports whether the last search found the host to be surplus, and with what saving.
func (po *Policy) WasSurplus(h *cluster.Host) (saving float64, surplus bool) {
	w := po.in.History.waste[h.Name()]
	return w.rate, w.surplus
}
