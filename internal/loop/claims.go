package loop

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/removal"
)

// claimController carries out the steps of the life cycle: launches, writes, drains and terminations.
type claimController struct {
	*core
	classes     *classResolver
	disruption  *disruptionController
	joins       *joinWatcher
	pools       *poolController
	provisioner *provisioner

	byUID map[types.UID]*claimState
}

// claimState is what the loop knows of a claim beyond its object.
type claimState struct {
	memory      lifecycle.Memory
	inProgress  *provider.LaunchRequest // one that the cloud has taken and not finished
	refusal     join.Verdict            // of its launch
	exam        join.Exam
	evidence    evidence               // behind the exam
	removals    []lifecycle.PodRemoval // what is left of the latest round of its drain
	terminating bool                   // that has been noted
	// settled is the version of the host for which nothing is due until wake.
	settled *cluster.Host
	wake    time.Time
}

func (cl *claimController) claimState(claim *v1.NodeClaim) *claimState {
	c := cl.byUID[claim.UID]
	if c == nil {
		c = &claimState{}
		cl.byUID[claim.UID] = c
	}
	return c
}

// remember changes the memory of a claim that still exists, and has its next step decided again.
func (cl *claimController) remember(claim *v1.NodeClaim, change func(*lifecycle.Memory)) {
	if c := cl.byUID[claim.UID]; c != nil {
		change(&c.memory)
		c.settled = nil
	}
}

// advanceClaims starts the next step of every claim that has one.
func (cl *claimController) advanceClaims() {
	s := cl.snapshot()
	for _, h := range s.Hosts {
		if h.Claim == nil && h.Seating() && cl.free(nodeSubject(h.Node.Name)) { // its claim was lost, and the cordon must not outlast it
			cl.act(nodeSubject(h.Node.Name), []action.Action{lifecycle.Open(h.Node)}, nil)
		}
		if h.Claim == nil || h.Claim.UID == "" {
			continue
		}
		c := cl.claimState(h.Claim)
		if h.Claim.DeletionTimestamp != nil && !c.terminating {
			c.terminating = true
			cl.note(Note{Kind: NoteTerminating, Host: h, Pods: len(slices.DeleteFunc(slices.Clone(h.Pods), (*cluster.Pod).TiedToNode))})
		}
		if c.settled == h && (c.wake.IsZero() || !cl.due(c.wake)) {
			continue
		}
		if !cl.free(claimSubject(h.Name())) {
			continue
		}
		cl.classes.learnAllocatable(h)
		step := lifecycle.Next(lifecycle.Input{
			Snapshot: s, Host: h, Memory: c.memory, Timeouts: cl.settings.Timeouts, Seat: cl.provisioner.wantsSeats(h), Held: cl.disruption.held,
		})
		step = cl.outsideShift(s, h, step)
		c.settled = nil
		if !cl.take(s, h, step) {
			c.settled, c.wake = h, step.Wake
			cl.wakeAt(step.Wake)
		}
	}
}

// take starts a step, and reports whether the claim is now busy. If not, nothing is due until it changes or the step's Wake.
func (cl *claimController) take(s *cluster.Snapshot, h *cluster.Host, step lifecycle.Step) bool {
	switch step.Call {
	case lifecycle.CallLaunch:
		cl.launch(s, h)
	case lifecycle.CallFind:
		cl.find(h)
	case lifecycle.CallLookUp:
		cl.lookUp(h)
	case lifecycle.CallTerminate:
		cl.terminate(h)
	case lifecycle.CallDrain:
		cl.drain(s, h, step)
		return false
	case lifecycle.CallNone:
		if len(step.Actions) == 0 {
			return false
		}
		reportFailure := func() {}
		if failedToJoin(h, step) {
			reportFailure = cl.joins.fail(h, join.TimedOut(h, step.Message, cl.joins.judge(s, h)))
		}
		cl.actAndReport(claimSubject(h.Name()), step.Actions, func(result outcome) {
			switch err := result.err; {
			case err == nil:
				reportFailure()
				cl.reached(h, step)
			case step.Milestone == lifecycle.Registered && (apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)):
				cl.remember(h.Claim, func(m *lifecycle.Memory) { m.RegistrationDenied = true })
			}
		})
	}
	return true
}

// failedToJoin reports whether a step abandons a claim for a fault that the pool's next claim could share.
func failedToJoin(h *cluster.Host, step lifecycle.Step) bool {
	return step.Milestone == lifecycle.Abandoned && join.Joining(h) &&
		!slices.Contains([]removal.Reason{removal.InsufficientCapacity, removal.ClassNotReady, removal.LaunchFailed}, step.Reason)
}

// reached reports a milestone. before is the host as it was when the step was decided.
func (cl *claimController) reached(before *cluster.Host, step lifecycle.Step) {
	if step.Milestone == lifecycle.NoMilestone {
		return
	}
	s := cl.snapshot()
	h := s.Host(before.Name())
	if h == nil || h.Claim == nil {
		h = before
	}
	age := s.Now.Sub(h.Claim.CreationTimestamp.Time)
	switch step.Milestone {
	case lifecycle.Launched:
		cl.remember(h.Claim, func(m *lifecycle.Memory) { m.Machine, m.Failure = nil, nil })
		bought, _ := s.Bought(h)
		cl.note(Note{Kind: NoteLaunched, Host: h, Price: bought.Offering.Price})
	case lifecycle.Registered:
		cl.note(Note{Kind: NoteRegistered, Host: h, Took: age})
	case lifecycle.Initialized:
		cl.note(Note{Kind: NoteInitialized, Host: h, Took: age})
		cl.pools.countJoin(h)
	case lifecycle.OpenedUnseated:
		cl.note(Note{Kind: NoteOpenedUnseated, Host: h})
	case lifecycle.Abandoned:
		cl.note(Note{Kind: NoteRemoving, Host: h, Reason: string(step.Reason), Message: step.Message})
	case lifecycle.Terminated:
		cl.note(Note{Kind: NoteTerminated, Host: before, Took: s.Now.Sub(before.Claim.DeletionTimestamp.Time)})
	case lifecycle.NoMilestone:
	}
}
