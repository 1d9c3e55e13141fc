package loop

import (
	"context"
	"time"

	"github.com/joinery-sh/joinery/internal/disrupt/search"
)

// A preview is slow and nothing waits for it, so it runs seldom. Both are round figures.
const previewAfterChange, previewAnyway = time.Minute, 10 * time.Minute

// previewing is the state of disruption in a dry run.
type previewing struct {
	pass     pass
	forecast search.Forecast
	reported map[string]bool
}

// previewDisruption reports, once each, the moves that would be made.
func (d *disruptionController) previewDisruption() {
	p := &d.preview
	if !d.classes.classesSettled() || !d.free(searchSubject) || !d.passDue(&p.pass, previewAfterChange, previewAnyway) {
		return
	}
	in := d.offLoopInput(d.snapshot())
	d.start(searchSubject, "preview", func(context.Context) func() error {
		var forecast search.Forecast
		if err := contain(func() { forecast = search.Preview(in) }); err != nil {
			return func() error { return err }
		}
		return func() error {
			reported := map[string]bool{}
			for _, m := range forecast.Moves {
				note := moveNote(NoteWouldDisrupt, m)
				reported[note.Message] = true
				if !p.reported[note.Message] {
					d.note(note)
				}
			}
			p.forecast, p.reported = forecast, reported
			return nil
		}
	})
}
