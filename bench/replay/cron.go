package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
)

// firings returns how long after start a CronJob fires, within a length of time and without its two ends.
func firings(c *batchv1.CronJob, start time.Time, length time.Duration) (out []time.Duration) {
	schedule, err := cron.ParseStandard("CRON_TZ=" + *cmp.Or(c.Spec.TimeZone, new("UTC")) + " " + c.Spec.Schedule)
	if err != nil || c.Spec.Suspend != nil && *c.Spec.Suspend {
		return nil // as in the simulator; an API server refuses such a schedule
	}
	for next := schedule.Next(start); !next.IsZero() && next.Sub(start) < length; next = schedule.Next(next) {
		out = append(out, next.Sub(start))
	}
	return out
}

// reschedule returns a CronJob that fires as long after to as the given one does after from, for a length of time.
func reschedule(c *batchv1.CronJob, from, to time.Time, length time.Duration) (*batchv1.CronJob, error) {
	want, moved := firings(c, from, length), c.DeepCopy()
	if len(want) == 0 {
		moved.Spec.Suspend = new(true)
		return moved, nil
	}
	var minutes []string
	for _, after := range want {
		if minute := strconv.Itoa(to.Add(after).UTC().Minute()); !slices.Contains(minutes, minute) {
			minutes = append(minutes, minute)
		}
	}
	moved.Spec.Schedule, moved.Spec.TimeZone = strings.Join(minutes, ",")+" * * * *", new("UTC")
	if !slices.Equal(firings(moved, to, length), want) {
		return nil, fmt.Errorf("%s: the schedule %q does not repeat every hour, so the replay must be shorter than an hour", Name(c), c.Spec.Schedule)
	}
	return moved, nil
}
