package loop

import (
	"context"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

const previewAfterChange, previewAnyway = time.Minute, 10 * time.Minute

// previewing is the state of disruption in a dry run.
type previewing struct {
	pass     pass
	forecast disrupt.Forecast
	reported map[string]bool
}

// Forecast returns, in a dry run, what the fleet costs and what it could.
func (l *Loop) Forecast() disrupt.Forecast { return l.disruption.preview.forecast }

// Allowance is how many more of a pool's nodes its budgets allow to be disrupted for a reason.
type Allowance struct {
	Pool   string
	Reason v1.DisruptionReason
	Nodes  int
}

// Allowances returns those of every pool.
func (l *Loop) Allowances() []Allowance {
	s := l.Snapshot()
	view := disrupt.NewView(disrupt.Input{Snapshot: s})
	var all []Allowance
	for _, pool := range s.Pools {
		for _, reason := range []v1.DisruptionReason{v1.ReasonDrifted, v1.ReasonEmpty, v1.ReasonUnderutilized} {
			all = append(all, Allowance{pool.Name, reason, view.Allowed(pool.Name, reason)})
		}
	}
	return all
}

// previewDisruption reports, once each, the moves that would be made.
func (l *Loop) previewDisruption() {
	p := &l.disruption.preview
	if !l.classesSettled() || !l.free(searchSubject) || !l.passDue(&p.pass, previewAfterChange, previewAnyway) {
		return
	}
	in := l.offLoopInput(l.Snapshot())
	l.start(searchSubject, "preview", func(context.Context) func() error {
		var forecast disrupt.Forecast
		if err := contain(func() { forecast = disrupt.Preview(in) }); err != nil {
			return func() error { return err }
		}
		return func() error {
			reported := map[string]bool{}
			for _, m := range forecast.Moves {
				note := moveNote(NoteWouldDisrupt, m)
				if reported[note.Message] = true; !p.reported[note.Message] {
					l.note(note)
				}
			}
			p.forecast, p.reported = forecast, reported
			return nil
		}
	})
}
