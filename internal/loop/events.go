package loop

import (
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/redact"
)

// eventRepeat is how long the same event about the same object is held back.
const eventRepeat = 5 * time.Minute

// eventLog remembers recent events by a hash of what they say.
type eventLog struct {
	sent    map[uint64]time.Time
	sweptAt time.Time
}

// record publishes an event unless it is a repeat, and reports whether it did.
func (co *core) record(e action.Event) bool {
	if co.settings.DryRun || !co.events.admit(e, co.clock()) {
		return false
	}
	publishEvent(co.kube, e)
	return true
}

// publishEvent is the one way out for events, where secrets are hidden.
func publishEvent(kube Kube, e action.Event) {
	e.Message = redact.Text(e.Message)
	kube.Record(e)
}

// fresh returns the actions without the events that are repeats.
func (log *eventLog) fresh(actions []action.Action, now time.Time) []action.Action {
	return slices.DeleteFunc(slices.Clone(actions), func(a action.Action) bool {
		e, ok := a.(action.Event)
		return ok && !log.admit(e, now)
	})
}

func (log *eventLog) admit(e action.Event, now time.Time) bool {
	if log.sent == nil {
		log.sent = map[uint64]time.Time{}
	}
	if now.Sub(log.sweptAt) > eventRepeat {
		maps.DeleteFunc(log.sent, func(_ uint64, at time.Time) bool { return now.Sub(at) >= eventRepeat })
		log.sweptAt = now
	}
	key := eventKey(e)
	if at, ok := log.sent[key]; ok && now.Sub(at) < eventRepeat {
		return false
	}
	log.sent[key] = now
	return true
}

// forget lets an event that was admitted, but never sent, be sent again.
func (log *eventLog) forget(e action.Event) { delete(log.sent, eventKey(e)) }

func eventKey(e action.Event) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(string(e.Object.GetUID()) + "\x00" + e.Reason + "\x00" + e.Message))
	return hash.Sum64()
}
