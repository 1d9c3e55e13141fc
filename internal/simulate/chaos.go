package simulate

import "time"

// Chaos is how often the controller's surroundings let it down. Each field is a probability.
type Chaos struct {
	Crash      float64 // before a write, and again after it
	Failure    float64 // a request times out, with no effect
	LostReply  float64 // a write takes effect, and times out
	LateWrite  float64 // a write times out, and takes effect later
	Conflict   float64 // someone else updates an object just before the controller does
	Slowness   float64 // a task, a request or a reply is held up
	StaleWatch float64 // a watch stalls, and half the time then misses all but each object's latest version
	Throttling float64 // the cloud refuses a call for its rate
	// BadListing makes the cloud's listing empty, partial or old, and its lookups miss a new instance.
	BadListing float64
}

const (
	maxStall    = 90 * time.Second
	maxLateness = 10 * time.Second
	maxHiccup   = 3 * time.Second
	// maxInvisible is how long a lookup by id or by tag can miss a new instance.
	maxInvisible = 30 * time.Second
)

// SetChaos starts injecting faults, or with the zero value stops.
func (w *World) SetChaos(c Chaos) {
	w.chaos = c
	// The controller is not blamed for what it could not have known.
	var stale time.Duration
	if c.StaleWatch > 0 {
		stale += maxStall
	}
	if c.Slowness > 0 || c.LateWrite > 0 {
		stale += maxLateness + 5*maxHiccup
	}
	w.auditor.SetFaults(c != Chaos{}, stale)
}

func (w *World) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

func (w *World) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)+1))
}

func (w *World) hiccup() time.Duration {
	if w.chance(w.chaos.Slowness) {
		return w.between(0, maxHiccup)
	}
	return 0
}
