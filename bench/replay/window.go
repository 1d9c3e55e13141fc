package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

// Window is the part of a day that is measured, and how the cluster is prepared for it.
type Window struct {
	From, Length time.Duration
	// WarmUp is how much of the day before From is played first, on an empty cluster.
	WarmUp time.Duration
	// Ramp is the first part of the warm-up, in which the workloads that were already running arrive one by one.
	// Without it they arrive as one burst, which gives a fleet that no day would have built. Jobs never wait for it.
	Ramp time.Duration
}

// Total is how long the replay takes.
func (w Window) Total() time.Duration { return w.WarmUp + w.Length }

// Replay is a window with its warm-up.
type Replay struct {
	Window
	Boot    time.Duration
	Changes []Change // in order of time
}

// Change is an object's creation, its next version or its deletion.
type Change struct {
	At       time.Duration // from the start of the warm-up
	Old, New cluster.Object
}

// Cut returns a window's changes, for a replay that starts at a whole minute of some clock.
// A Job that is running by then gets the time that it has left, and CronJobs fire when they would have in the day.
func (d *Day) Cut(w Window, start time.Time) (*Replay, error) {
	begin := w.From - w.WarmUp
	switch {
	case w.Length <= 0 || w.WarmUp <= 0 || w.Ramp < 0 || w.Ramp > w.WarmUp:
		return nil, fmt.Errorf("a window needs a length, a warm-up and a ramp no longer than that; they are %v, %v and %v", w.Length, w.WarmUp, w.Ramp)
	case w.From%time.Minute != 0 || w.Length%time.Minute != 0 || w.WarmUp%time.Minute != 0:
		return nil, fmt.Errorf("a window's start, length and warm-up must be whole minutes; they are %v, %v and %v", w.From, w.Length, w.WarmUp)
	case begin < 0 || w.From+w.Length > d.Length:
		return nil, fmt.Errorf("the window and its warm-up run from %v to %v, and the scenario from 0s to %v", begin, w.From+w.Length, d.Length)
	}
	ramped := func(h history) bool {
		_, isJob := h.at(begin).(*batchv1.Job)
		return replicas(h.at(begin)) > 0 && !isJob
	}
	arrivals, arrived := len(slices.DeleteFunc(slices.Clone(d.histories), func(h history) bool { return !ramped(h) })), 0

	r := &Replay{Window: w, Boot: d.Boot}
	for _, h := range d.histories {
		first := max(begin, h[0].at)
		if ramped(h) {
			first += (w.Ramp * time.Duration(arrived) / time.Duration(arrivals)).Truncate(time.Second)
			arrived++
		}
		var old cluster.Object
		for _, v := range h.cut(first, w.From+w.Length) {
			obj := v.object
			switch typed := obj.(type) {
			case *batchv1.Job:
				obj = shorten(typed, first-h[0].at)
			case *batchv1.CronJob:
				var err error
				if obj, err = reschedule(typed, simulate.Epoch.Add(begin), start, w.Total()); err != nil {
					return nil, err
				}
			}
			if old != nil || obj != nil {
				r.Changes = append(r.Changes, Change{v.at - begin, old, obj})
			}
			old = obj
		}
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return cmp.Compare(a.At, b.At) })
	return r, nil
}

// cut returns the history as if the object had been created at from, without what happens at or after to.
func (h history) cut(from, to time.Duration) history {
	if from >= to {
		return nil
	}
	later := slices.DeleteFunc(slices.Clone(h), func(v version) bool { return v.at <= from || v.at >= to })
	return append(history{{from, h.at(from)}}, later...)
}

// shorten returns what is left of a Job that has already run for some time, or nil if it is over.
func shorten(job *batchv1.Job, done time.Duration) cluster.Object {
	span, ends := runFor(job)
	switch {
	case !ends || done == 0:
		return job
	case span <= done:
		return nil
	}
	job = job.DeepCopy()
	plane.TemplateOf(job).Annotations[v1.AnnotationRunFor] = (span - done).String()
	return job
}

// Scenario returns the start of the replay, up to a length, as a file for `joinery simulate`.
// Its CronJobs are right if the replay was cut for [simulate.Epoch].
func (r *Replay) Scenario(length time.Duration) ([]byte, error) {
	type step struct {
		At     metav1.Duration  `json:"at"`
		Apply  []cluster.Object `json:"apply,omitempty"`
		Delete []string         `json:"delete,omitempty"`
	}
	scenario := struct {
		metav1.TypeMeta
		Duration metav1.Duration `json:"duration"`
		BootTime metav1.Duration `json:"bootTime"`
		Timeline []step          `json:"timeline,omitempty"`
	}{
		TypeMeta: metav1.TypeMeta{APIVersion: "joinery.sh/v1", Kind: "Scenario"},
		Duration: metav1.Duration{Duration: length}, BootTime: metav1.Duration{Duration: r.Boot},
	}
	var file bytes.Buffer
	encoder := json.NewEncoder(&file)
	for _, c := range r.Changes {
		switch at := (metav1.Duration{Duration: c.At}); {
		case c.At >= length:
		case c.At == 0:
			if err := encoder.Encode(c.New); err != nil {
				return nil, err
			}
			file.WriteString("---\n")
		case c.New == nil:
			scenario.Timeline = append(scenario.Timeline, step{At: at, Delete: []string{Name(c.Old)}})
		default:
			scenario.Timeline = append(scenario.Timeline, step{At: at, Apply: []cluster.Object{c.New}})
		}
	}
	err := encoder.Encode(scenario)
	return file.Bytes(), err
}
