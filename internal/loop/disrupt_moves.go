package loop

import (
	"slices"
	"strings"
	"time"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/redact"
	"github.com/joinery-sh/joinery/internal/removal"
)

// mayWrite reports whether a write to these hosts of a move may start.
func (d *disruptionController) mayWrite(hosts []*cluster.Host) bool {
	busy := slices.ContainsFunc(hosts, func(h *cluster.Host) bool {
		return d.writing[h.Name()] || !d.free(claimSubject(h.Name()))
	})
	if busy {
		d.disruptAt(d.clock().Add(time.Second))
	}
	return !busy
}

// writeMove carries out actions on the hosts of a move. done runs if all of them succeed.
func (d *disruptionController) writeMove(hosts []*cluster.Host, actions []action.Action, done func()) {
	if d.writing == nil {
		d.writing = map[string]bool{}
	}
	for _, h := range hosts {
		d.writing[h.Name()] = true
	}
	d.actAndReport(claimSubject(hosts[0].Name()), actions, func(result outcome) {
		for _, h := range hosts {
			delete(d.writing, h.Name())
		}
		d.changed()
		if result.err == nil {
			done()
		} else if pod, ok := disrupt.Detaches(result.failed); ok && denied(result.err) {
			d.history.DetachRefused(pod, redact.Clip(result.err.Error(), 300))
		}
	})
}

// startMoves marks the moves' old claims, and then creates their replacements.
func (d *disruptionController) startMoves(view *disrupt.View, moves []disrupt.Move) {
	for _, m := range moves {
		if !d.mayWrite(m.FirstWave()) {
			continue
		}
		marks, replacements := view.Start(m, d.creator.claimName)
		d.writeMove(m.FirstWave(), marks, func() {
			if !m.LaterWave { // the first wave has reported the whole move
				d.note(moveNote(NoteDisrupting, m))
			}
			if plan.Overdraws(d.snapshot(), m.Launches, nil) {
				return // without its replacements, the move is undone
			}
			for i, claim := range replacements {
				d.creator.createClaim(claim, launchNote(m.Launches[i], strings.ToLower(string(m.Reason))))
			}
		})
	}
}

func moveNote(kind NoteKind, m disrupt.Move) Note {
	return Note{
		Kind: kind, Host: m.Hosts[0], Move: &m, Reason: strings.ToLower(string(m.Reason)),
		Message: m.String(), Pods: m.Evictions, Price: m.Before - m.After,
	}
}

// advanceMoves takes the next step of each move that is under way.
func (d *disruptionController) advanceMoves(view *disrupt.View, s *cluster.Snapshot) {
	checks := d.roomChecks
	d.roomChecks = nil
	var unchecked []disrupt.Progress
	for _, step := range view.Advance() {
		switch check, known := checks[step.Key()]; {
		case step.Stage != disrupt.Prepared:
		case !known:
			unchecked = append(unchecked, step)
		case check.NoRoom != "":
			step = view.Cancel(step, check.NoRoom)
		default:
			step = view.Drain(step)
			if check.Pacer != nil && step.Stage == disrupt.Draining {
				d.drains = append(d.drains, pacedDrain{check.Pacer, step.Hosts[0].Name()})
			}
		}
		d.disruptAt(step.Wake)
		d.takeMoveStep(s, step)
	}
	d.advanceDrains(s)
	if d.steer(s) {
		d.checkRoom(s, unchecked)
	}
}

func (d *disruptionController) takeMoveStep(s *cluster.Snapshot, step disrupt.Progress) {
	if len(step.Actions) == 0 || !d.mayWrite(step.Hosts) {
		return
	}
	reason := strings.ToLower(string(step.Reason))
	var reportFailures []func()
	if step.Stage == disrupt.Draining {
		for _, h := range step.Hosts {
			reportFailures = append(reportFailures, d.joins.failIfUnused(s, h, removal.ForDisruption(h.Claim, step.Reason)))
		}
	}
	d.writeMove(step.Hosts, step.Actions, func() {
		switch step.Stage {
		case disrupt.Draining:
			for i, h := range step.Hosts {
				reportFailures[i]()
				d.note(Note{Kind: NoteRemoving, Host: h, Reason: reason, Message: step.Why})
			}
		case disrupt.Failed, disrupt.Cancelled:
			d.history.Undone(step, d.clock())
			d.note(Note{Kind: NoteMoveUndone, Host: step.Hosts[0], Reason: reason, Message: step.Why})
		case disrupt.Waiting, disrupt.Prepared:
		}
	})
}

// pacedDrain is the drain of a move. host is one of the move's hosts.
type pacedDrain struct {
	*disrupt.DrainPacer
	host string
}

func (d *disruptionController) advanceDrains(s *cluster.Snapshot) {
	d.drains = slices.DeleteFunc(d.drains, func(drain pacedDrain) bool {
		h := s.Host(drain.host)
		failed := h != nil && !h.Deleting() && !d.writing[drain.host]
		return failed || !drain.Advance(s)
	})
	if len(d.drains) > 0 {
		d.disruptAt(s.Now.Add(time.Second))
	}
}

// held reports whether a pacer is keeping the pod from being evicted yet.
func (d *disruptionController) held(p *cluster.Pod) bool {
	return slices.ContainsFunc(d.drains, func(drain pacedDrain) bool { return drain.Holds(p) })
}
