package loop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

const (
	searchSubject, confirmSubject = "disruption/search", "disruption/confirm"
	// searchPause is the least time between two searches. A slow one rests for longer, in proportion.
	searchPause = 2 * time.Second
	// steerFor is how long after the last move the nodes that are next to go keep their taint.
	steerFor = time.Minute
	// maxSteering bounds the taints written in one pass, so that they never hold up a launch.
	maxSteering = 50
)

// searching is the state of the search for moves, which runs off the loop.
type searching struct {
	at        time.Time       // when the next may start
	fruitless uint64          // the fingerprint of the last one that found nothing
	skip      map[string]bool // hosts that an unfinished search has dealt with

	// found is what the last search proposed. It waits for the next pass.
	found *disrupt.Proposal
	// verdicts are by move. They too are for the next pass only.
	verdicts map[string]disrupt.Verdict

	next     map[string]bool // the hosts to steer pods away from
	nextAt   time.Time       // when they were chosen
	movingAt time.Time       // when a move was last under way
}

// offLoopInput is the input for a task, which must not share the history.
func (d *disruptionController) offLoopInput(s *cluster.Snapshot) disrupt.Input {
	in := d.disruptionInput(s)
	in.History, in.Skip = in.History.Clone(), maps.Clone(d.skip)
	return in
}

// search looks for moves, unless nothing has changed since it last found none.
func (d *disruptionController) search(s *cluster.Snapshot) {
	if s.Now.Before(d.at) {
		d.disruptAt(d.at)
		return
	}
	if !d.free(searchSubject) {
		return
	}
	in, fruitless := d.offLoopInput(s), d.fruitless
	d.start(searchSubject, "search", func(context.Context) func() error {
		var (
			fingerprint uint64
			wake        time.Time
			proposal    disrupt.Proposal
			searched    bool
		)
		err := contain(func() {
			view := disrupt.NewView(in)
			fingerprint, wake = view.Fingerprint()
			searched = fingerprint != 0 && fingerprint != fruitless
			if searched {
				proposal = view.Search()
			}
		})
		return func() error {
			now := d.clock()
			d.at = now.Add(max(searchPause, restAfterWork*now.Sub(s.Now)))
			d.disruptAt(wake)
			if searched {
				d.searched(s, proposal, fingerprint) // one that panicked is not repeated until something changes
			}
			return err
		}
	})
}

func (d *disruptionController) searched(s *cluster.Snapshot, proposal disrupt.Proposal, fingerprint uint64) {
	d.note(Note{Kind: NoteSearched, Took: d.clock().Sub(s.Now)})
	if !proposal.Unfinished || d.skip == nil {
		d.skip = map[string]bool{}
	}
	sent := 0
	for _, stay := range proposal.Stays {
		if proposal.Unfinished {
			d.skip[stay.Host.Name()] = true
		}
		if sent < maxEvents && d.record(stay.Event()) {
			sent++
		}
	}
	d.fruitless = 0
	switch {
	case len(proposal.Moves) > 0:
		d.found = &proposal
		d.disruptAt(d.clock())
	case proposal.Unfinished:
		d.disruptAt(d.at)
	default:
		d.fruitless = fingerprint
	}
}

// startFound starts those of the last search's moves that still hold.
func (d *disruptionController) startFound(view *disrupt.View, s *cluster.Snapshot) {
	if moves := view.Still(d.found.Moves); len(moves) > 0 {
		d.startMoves(view, moves)
		d.next, d.nextAt, d.movingAt = map[string]bool{}, s.Now, s.Now
		for _, name := range d.found.Next {
			d.next[name] = true
		}
	}
	d.found = nil
	d.disruptAt(s.Now.Add(time.Second))
}

// steer keeps the soft taint, while pods are moving, on the nodes that are next to go and on replacements
// whose turn has not come. It reports whether all have it.
func (d *disruptionController) steer(view *disrupt.View, s *cluster.Snapshot) (done bool) {
	if d.next == nil { // as the last process left them
		d.next = map[string]bool{}
		for _, h := range s.Hosts {
			d.next[h.Name()] = h.Node != nil && cluster.HasTaint(h.Node.Spec.Taints, v1.NextToGoTaint()) &&
				h.Claim != nil && h.Claim.Annotations[v1.AnnotationReplaces] == ""
		}
	}
	if slices.ContainsFunc(s.Hosts, disrupt.Moving) {
		d.movingAt = s.Now
	} else if s.Now.Sub(d.movingAt) >= steerFor {
		clear(d.next)
	}
	var closed []string
	for _, c := range d.convoys {
		closed = append(closed, c.Closed()...)
	}
	writes := 0
	for _, h := range s.Hosts {
		actions := disrupt.Steer(h, d.next[h.Name()] || view.Reserved(h) || slices.Contains(closed, h.Name()))
		if len(actions) == 0 {
			continue
		}
		urgent := h.Claim.Annotations[v1.AnnotationReplaces] != ""
		writes++
		if (urgent || writes <= maxSteering) && d.free(nodeSubject(h.Node.Name)) {
			d.act(nodeSubject(h.Node.Name), actions, nil)
		}
	}
	if writes > 0 {
		d.disruptAt(s.Now.Add(time.Second))
	}
	return writes == 0 || s.Now.Sub(d.nextAt) > steerFor
}

// confirm checks, just before they are drained, that the pods of some moves still have room.
func (d *disruptionController) confirm(s *cluster.Snapshot, moves []disrupt.Progress) {
	if len(moves) == 0 || !d.free(confirmSubject) {
		return
	}
	in := d.offLoopInput(s)
	d.start(confirmSubject, "confirm", func(context.Context) func() error {
		verdicts := slices.Repeat([]disrupt.Verdict{{NoRoom: "the room for its pods could not be checked"}}, len(moves))
		err := contain(func() { verdicts = disrupt.NewView(in).Confirm(moves) })
		return func() error {
			d.verdicts = map[string]disrupt.Verdict{}
			for i, m := range moves {
				d.verdicts[m.Key()] = verdicts[i]
			}
			d.disruptAt(d.clock())
			return err
		}
	})
}

// stopSteering takes our soft taint off every node, since no other controller would.
func (d *disruptionController) stopSteering(ctx context.Context) error {
	var actions []action.Action
	for _, h := range d.snapshot().Hosts {
		actions = append(actions, disrupt.Steer(h, false)...)
	}
	var errs []error
	for _, a := range actions {
		errs = append(errs, carryOut(ctx, d.kube, []action.Action{a}).err)
	}
	return errors.Join(errs...)
}
