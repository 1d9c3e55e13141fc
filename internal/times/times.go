// Package times compares deadlines, of which the zero time means "never".
package times

import "time"

// Earliest returns the earlier of two deadlines. It is zero only if both are.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
