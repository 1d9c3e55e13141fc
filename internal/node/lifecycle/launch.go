package lifecycle

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/removal"
	"github.com/joinery-sh/joinery/internal/times"
)

// LaunchFailure is a launch call that returned no instance.
type LaunchFailure struct {
	Outcome Outcome
	Attempt int
	Reason  string // fit for a condition
	Message string
	RetryAt time.Time
	Spent   bool // the next call needs a new attempt
}

// endsAttempt reports whether the next call should have a new attempt.
func (f *LaunchFailure) endsAttempt() bool { return f.Outcome == Rejected || f.Spent }

// Outcome is what a failed launch call proves.
type Outcome int

// The outcomes.
const (
	Uncertain     Outcome = iota // an instance may exist
	Throttled                    // the cloud asked for patience
	Rejected                     // no instance was made, and another attempt may succeed
	NothingToBuy                 // nothing that the claim allows is on offer
	ClassUnusable                // the node class is missing or not ready
	Superseded                   // an earlier leader's request stored the claim late, and its pods have been planned again
	Transient                    // no instance was made, for a reason that passes by itself
	Unrepeatable                 // the attempt is spent, and a new one could make a second instance
)

// LaunchError is a cloud's answer to a launch call that returned no instance.
type LaunchError struct {
	Outcome Outcome // Uncertain, Throttled, Transient or Rejected
	Spent   bool    // the cloud would give this attempt the same answer again
	// NoCapacity says that the rejection was for want of capacity, and Avoided that the cloud named what it lacks.
	NoCapacity, Avoided bool
	RetryAfter          time.Duration // zero if the cloud did not say
	Reason, Message     string
}

// Record takes a launch call for the attempt that began and ended at those times, and failed.
func (m *Memory) Record(attempt int, err LaunchError, began, now time.Time) {
	// A new attempt is clean if this process saw the end of the one before it, and so chose its number.
	if last := m.Failure; last != nil && last.endsAttempt() && last.Attempt == m.CleanAttempt && attempt == last.Attempt+1 {
		m.CleanAttempt = attempt
	}
	outcome, wait := err.Outcome, cmp.Or(err.RetryAfter, times.BackOff(time.Second, m.failures, time.Minute))
	switch {
	case outcome == Uncertain:
		m.CleanAttempt = 0
	case err.Spent && m.CleanAttempt != attempt:
		outcome = Unrepeatable
	case outcome == Throttled:
		m.Throttled += now.Sub(began) + wait
	case err.NoCapacity && m.CleanAttempt != attempt:
		outcome = NothingToBuy // the attempt cannot advance, so a new claim takes over
	case err.NoCapacity && err.Avoided:
		wait = 0 // the next attempt asks for something else
	}
	m.Failure = &LaunchFailure{Outcome: outcome, Attempt: attempt, Reason: err.Reason, Message: err.Message, RetryAt: now.Add(wait), Spent: err.Spent}
	m.Searched = false
	if outcome != Throttled || err.RetryAfter == 0 { // a wait for one's turn does not lengthen the next back-off
		m.failures++
	}
}

// Attempt returns the number of the launch request that the claim records, or zero.
func Attempt(claim *v1.NodeClaim) int {
	n, err := strconv.Atoi(claim.Annotations[v1.AnnotationLaunchAttempt])
	if err != nil || n < 0 {
		return 0
	}
	return n
}

// SetAttempt records the number of the next launch request.
func SetAttempt(claim *v1.NodeClaim, n int) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.AnnotationLaunchAttempt, strconv.Itoa(n))
}

// MustSearch reports whether a claim that records no instance may have one all the same, from a call that went
// unanswered or that another process made. Its Node may be Ready by now, so it is not given up without a search.
func (m Memory) MustSearch(claim *v1.NodeClaim) bool {
	clean := m.CleanAttempt != 0 && m.CleanAttempt == Attempt(claim)
	return claim.Status.ProviderID == "" && !clean && !m.Searched
}

func (in Input) launch() Step {
	memory, attempt := in.Memory, Attempt(in.Host.Claim)
	switch {
	case memory.Machine != nil:
		return in.recordMachine().reaching(Launched)
	case attempt > 0 && memory.Failure == nil:
		return Step{Call: CallLaunch}
	case attempt > 0:
		return in.retryLaunch(attempt)
	case !memory.Searched:
		// Someone else made this claim, and may have launched it without a record.
		return Step{Call: CallFind}
	case in.Host.Claim.Annotations[v1.AnnotationAdoptedInstance] != "":
		return in.abandon(removal.InstanceGone, "the instance that it adopted no longer exists")
	case in.Host.Claim.Gaps.Invalid != "":
		if deadline := in.Host.Claim.CreationTimestamp.Add(in.Timeouts.Launch); in.now().Before(deadline) {
			return Step{Wake: deadline} // so that its maker can read why
		}
		return in.abandon(removal.LaunchTimeout, in.Host.Claim.Gaps.Invalid)
	}
	claim := in.edit()
	SetAttempt(claim, 1)
	return in.save(claim)
}

func (in Input) retryLaunch(attempt int) Step {
	failure := in.Memory.Failure
	if reason, why := in.hopeless(); reason != "" {
		if in.Memory.MustSearch(in.Host.Claim) {
			return Step{Call: CallFind}
		}
		return in.abandon(reason, why)
	}

	claim := in.edit()
	in.set(claim, v1.ConditionLaunched, metav1.ConditionUnknown, failure.Reason, failure.Message)
	// A rejection speaks only for its own call. If an earlier one went unanswered, or was made by
	// another process, this attempt may have an instance, and a new number could make a second.
	if failure.endsAttempt() && failure.Attempt == attempt && in.Memory.CleanAttempt == attempt {
		SetAttempt(claim, attempt+1)
	}
	step := in.save(claim)
	switch {
	case len(step.Actions) > 0 && failure.Outcome != Throttled:
		step.Actions = append(step.Actions,
			action.Event{Object: claim, Warning: true, Reason: failure.Reason, Message: failure.Message})
	case len(step.Actions) > 0:
	case in.now().Before(failure.RetryAt):
		step.Wake = failure.RetryAt
	default:
		step.Call = CallLaunch
	}
	return step
}

// hopeless says why a launch that has failed should not be tried again, or returns "".
func (in Input) hopeless() (reason removal.Reason, why string) {
	failure := in.Memory.Failure
	deadline := in.Host.Claim.CreationTimestamp.Add(in.Timeouts.Launch + in.Memory.Throttled)
	switch {
	case failure.Outcome == NothingToBuy:
		return removal.InsufficientCapacity, failure.Message
	case failure.Outcome == Unrepeatable:
		return removal.LaunchFailed, "a new claim will try again: " + failure.Message
	case failure.Outcome == Superseded:
		return removal.LateClaim, failure.Message
	case failure.Outcome == ClassUnusable:
		return removal.ClassNotReady, failure.Message
	case failure.Outcome != Throttled && !in.now().Before(deadline):
		return removal.LaunchTimeout, fmt.Sprintf("no instance after %s: %s", in.Timeouts.Launch, failure.Message)
	}
	return "", ""
}

func (in Input) recordMachine() Step {
	machine, claim := in.Memory.Machine, in.edit()
	claim.Labels = labels.Merge(machine.Labels, claim.Labels)
	claim.Annotations = labels.Merge(claim.Annotations, machine.Annotations)
	claim.Status.ProviderID, claim.Status.ImageID = machine.ProviderID, machine.ImageID
	claim.Status.Capacity, claim.Status.Allocatable = machine.Capacity, machine.Allocatable
	in.set(claim, v1.ConditionLaunched, metav1.ConditionTrue, "", "")
	in.awaitNode(claim)
	forgetTrouble(claim)
	return in.save(claim)
}

// forgetTrouble withdraws what was said against a claim that has since moved on a stage.
func forgetTrouble(claim *v1.NodeClaim) {
	claim.Status.Conditions.Remove(v1.ConditionDiagnosed)
	claim.Status.Conditions.Remove(v1.ConditionStalled)
}
