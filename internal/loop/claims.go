package loop

import (
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/removal"
)

// claimState is what the loop knows of a claim beyond its object.
type claimState struct {
	memory         lifecycle.Memory
	launchFailures int
	inProgress     *provider.LaunchRequest // one that the cloud has taken and not finished
	refusal        verdict                 // of its launch
	exam           exam
	removals       []lifecycle.PodRemoval // what is left of the latest round of its drain
	// settled is the version of the host for which nothing is due until wake.
	settled *cluster.Host
	wake    time.Time
}

func (l *Loop) claimState(claim *v1.NodeClaim) *claimState {
	c := l.claims[claim.UID]
	if c == nil {
		c = &claimState{}
		l.claims[claim.UID] = c
	}
	return c
}

// remember changes the memory of a claim that still exists, and has its next step decided again.
func (l *Loop) remember(claim *v1.NodeClaim, change func(*lifecycle.Memory)) {
	if c := l.claims[claim.UID]; c != nil {
		change(&c.memory)
		c.settled = nil
	}
}

// advanceClaims starts the next step of every claim that has one.
func (l *Loop) advanceClaims() {
	s := l.Snapshot()
	for _, h := range s.Hosts {
		if h.Claim == nil && h.Seating() && l.free(nodeSubject(h.Node.Name)) { // its claim was lost, and the cordon must not outlast it
			l.act(nodeSubject(h.Node.Name), []action.Action{lifecycle.Open(h.Node)}, nil)
		}
		if h.Claim == nil || h.Claim.UID == "" {
			continue
		}
		c := l.claimState(h.Claim)
		if c.settled == h && (c.wake.IsZero() || !l.due(c.wake)) {
			continue
		}
		if !l.free(claimSubject(h.Name())) {
			continue
		}
		l.learnAllocatable(h)
		step := lifecycle.Next(lifecycle.Input{
			Snapshot: s, Host: h, Memory: c.memory, Timeouts: l.settings.Timeouts, Seat: l.wantsSeats(h), Held: l.held,
		})
		c.settled = nil
		if !l.take(s, h, step) {
			c.settled, c.wake = h, step.Wake
			l.wakeAt(step.Wake)
		}
	}
}

// take starts a step, and reports whether the claim is now busy. If not, nothing is due until it changes or the step's Wake.
func (l *Loop) take(s *cluster.Snapshot, h *cluster.Host, step lifecycle.Step) bool {
	switch step.Call {
	case lifecycle.CallLaunch:
		l.launch(s, h)
	case lifecycle.CallFind:
		l.find(h)
	case lifecycle.CallLookUp:
		l.lookUp(h)
	case lifecycle.CallTerminate:
		l.terminate(h)
	case lifecycle.CallDrain:
		l.drain(s, h, step)
		return false
	case lifecycle.CallNone:
		if len(step.Actions) == 0 {
			return false
		}
		reportFailure := func() {}
		if failedToJoin(h, step) {
			reportFailure = l.timedOut(s, h, step.Message)
		}
		l.act(claimSubject(h.Name()), step.Actions, func(ok bool) {
			if ok {
				reportFailure()
				l.reached(h, step)
			}
		})
	}
	return true
}

// failedToJoin reports whether a step abandons a claim for a fault that the pool's next claim could share.
func failedToJoin(h *cluster.Host, step lifecycle.Step) bool {
	return step.Milestone == lifecycle.Abandoned && joining(h) &&
		step.Reason != removal.InsufficientCapacity && step.Reason != removal.ClassNotReady
}

// reached reports a milestone. before is the host as it was when the step was decided.
func (l *Loop) reached(before *cluster.Host, step lifecycle.Step) {
	if step.Milestone == lifecycle.NoMilestone {
		return
	}
	s := l.Snapshot()
	h := s.Host(before.Name())
	if h == nil || h.Claim == nil {
		h = before
	}
	age := s.Now.Sub(h.Claim.CreationTimestamp.Time)
	switch step.Milestone {
	case lifecycle.Launched:
		l.remember(h.Claim, func(m *lifecycle.Memory) { m.Machine, m.Failure = nil, nil })
		bought, _ := s.Bought(h)
		l.note(Note{Kind: NoteLaunched, Host: h, Price: bought.Offering.Price})
	case lifecycle.Registered:
		l.note(Note{Kind: NoteRegistered, Host: h, Took: age})
	case lifecycle.Initialized:
		l.note(Note{Kind: NoteInitialized, Host: h, Took: age})
		l.joined(h)
	case lifecycle.OpenedUnseated:
		l.note(Note{Kind: NoteOpenedUnseated, Host: h})
	case lifecycle.Abandoned:
		l.note(Note{Kind: NoteRemoving, Host: h, Reason: string(step.Reason), Message: step.Message})
	case lifecycle.Terminated:
		l.note(Note{Kind: NoteTerminated, Host: before, Took: s.Now.Sub(before.Claim.DeletionTimestamp.Time)})
	case lifecycle.NoMilestone:
	}
}
