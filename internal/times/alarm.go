package times

import "time"

// Alarm lets code that has no clock wait for a time. It keeps the earliest time that was asked about and has not come,
// and the caller runs the code again then.
type Alarm struct {
	Now  time.Time
	Next time.Time // zero if nothing is awaited
}

// Due reports whether t has come. If not, Next is brought forward to it.
func (a *Alarm) Due(t time.Time) bool {
	if a.Now.Before(t) {
		a.Next = Earliest(a.Next, t)
		return false
	}
	return true
}

// BackOff returns the wait after some failures: first after none, and twice as long after each, up to most.
func BackOff(first time.Duration, failures int, most time.Duration) time.Duration {
	return min(first<<min(failures, 20), most)
}
