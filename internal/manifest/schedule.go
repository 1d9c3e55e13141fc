package manifest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// assumedRunTime is the length of a run that the files say nothing about.
const assumedRunTime = time.Hour

// Schedule says how much of the time a workload has its pods.
type Schedule struct {
	Workload string  // as NAMESPACE/KIND/NAME
	Share    float64 // from 0 to 1
}

func parseSchedule(text string) (cron.Schedule, error) {
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("the time zone belongs in timeZone")
	}
	return cron.ParseStandard("TZ=UTC " + text)
}

// schedule records the share of a CronJob. Runs that would overlap are counted once, as its pods are.
func (w *world) schedule(workload Workload) {
	job, ok := workload.Object.(*batchv1.CronJob)
	if !ok || slices.ContainsFunc(w.Schedules, func(s Schedule) bool { return s.Workload == workload.Name() }) {
		return
	}
	schedule, err := parseSchedule(job.Spec.Schedule)
	if err != nil { // reading has reported it
		return
	}
	run, err := time.ParseDuration(workload.Template.Annotations[v1.AnnotationRunFor])
	switch deadline := job.Spec.JobTemplate.Spec.ActiveDeadlineSeconds; {
	case err == nil && run > 0:
	case deadline != nil:
		run = time.Duration(min(max(*deadline, 0), int64(longestRun.Seconds()))) * time.Second
		w.assume("A scheduled job's run is assumed to last for its activeDeadlineSeconds.")
	default:
		run = assumedRunTime
		w.assume("A scheduled job with no activeDeadlineSeconds is assumed to run for an hour, or until its next run.")
	}
	w.Schedules = append(w.Schedules, Schedule{workload.Name(), shareOf(schedule, min(run, longestRun))})
}

const (
	longestRun = 365 * 24 * time.Hour
	// maxRuns is enough for whole weeks of a schedule that runs every minute.
	maxRuns = 2 * 7 * 24 * 60
)

// shareOf measures a year, or as many whole weeks as hold maxRuns. The year is a fixed one, so that the answer does not depend on the day.
func shareOf(schedule cron.Schedule, run time.Duration) float64 {
	const week = 7 * 24 * time.Hour
	start := time.Date(2029, time.January, 1, 0, 0, 0, 0, time.UTC)
	end := start.Add(longestRun)
	var busy time.Duration
	for at, runs := schedule.Next(start.Add(-time.Second)), 0; !at.IsZero() && at.Before(end); runs++ {
		if runs == maxRuns {
			end = start.Add(min(longestRun, at.Sub(start).Truncate(week)+week))
		}
		if runs == 2*maxRuns { // more often than Kubernetes can start them
			return 1
		}
		next := schedule.Next(at)
		busy, at = busy+min(run, max(next.Sub(at), 0)), next
	}
	return min(busy.Seconds()/end.Sub(start).Seconds(), 1)
}
