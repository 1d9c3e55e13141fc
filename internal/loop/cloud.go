package loop

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/redact"
)

// visibleAfter is how long a cloud may take to admit to an instance that it has just launched.
const visibleAfter = time.Minute

func (l *Loop) launch(s *cluster.Snapshot, h *cluster.Host) {
	claim := h.Claim
	attempt, ref := lifecycle.Attempt(claim), claim.Spec.NodeClassRef
	if request := l.claimState(claim).inProgress; request != nil {
		l.requestLaunch(s, h, *request)
		return
	}
	giveUp := func(outcome lifecycle.Outcome, message string) {
		l.remember(claim, func(m *lifecycle.Memory) { m.Failure = &lifecycle.LaunchFailure{Outcome: outcome, Message: message} })
		l.wakeAt(s.Now)
	}
	class, exists := s.Classes[ref]
	switch {
	case exists && !l.classes[ref].current():
		return // its resolution will bring the next step
	case !exists:
		giveUp(lifecycle.ClassUnusable, "there is no "+ref.Kind+" named "+ref.Name)
		return
	case class.NotReady != "":
		giveUp(lifecycle.ClassUnusable, class.NotReady)
		return
	}
	choices := plan.Choices(s, claim)
	if len(choices) == 0 {
		why := "nothing that it allows is on offer"
		if last := l.claimState(claim).memory.Failure; last != nil {
			why += " any more: " + last.Message
		}
		giveUp(lifecycle.NothingToBuy, why)
		return
	}

	l.requestLaunch(s, h, provider.LaunchRequest{Claim: claim, Class: class.Object, Attempt: attempt, Choices: choices})
}

func (l *Loop) requestLaunch(s *cluster.Snapshot, h *cluster.Host, request provider.LaunchRequest) {
	claim, class := h.Claim, s.Classes[h.Claim.Spec.NodeClassRef]
	l.start(claimSubject(claim.Name), "launch", func(ctx context.Context) func() error {
		instance, err := l.cloud.Create(ctx, request)
		return func() error {
			if err != nil {
				l.launchFailed(h, request, provider.Classify(err), s.Now)
				return nil
			}
			l.avoid(instance.Shortages)
			l.remember(claim, func(m *lifecycle.Memory) { m.Machine = machine(claim, instance, class.Catalog) })
			return nil
		}
	})
}

func (l *Loop) launchFailed(h *cluster.Host, request provider.LaunchRequest, err *provider.Error, began time.Time) {
	l.avoid(err.Shortages)
	c := l.claims[h.Claim.UID]
	if c == nil {
		return
	}
	m, now, attempt := &c.memory, l.clock(), request.Attempt
	// A new attempt is clean if this process rejected the one before it, and so chose its number.
	if last := m.Failure; last != nil && last.Outcome == lifecycle.Rejected && last.Attempt == m.CleanAttempt && attempt == last.Attempt+1 {
		m.CleanAttempt = attempt
	}
	wait := cmp.Or(err.RetryAfter, backOff(time.Second, c.launchFailures, time.Minute))
	failure := &lifecycle.LaunchFailure{Attempt: attempt, Reason: reasonOf(err), Message: clip(err.Error())}
	switch err.Kind {
	case provider.Unknown:
		failure.Outcome, m.CleanAttempt = lifecycle.Uncertain, 0
	case provider.Throttled, provider.InProgress:
		failure.Outcome = lifecycle.Throttled
		m.Throttled += now.Sub(began) + wait
	case provider.NoCapacity:
		failure.Outcome = lifecycle.Rejected
		if m.CleanAttempt != attempt {
			failure.Outcome = lifecycle.NothingToBuy // the attempt cannot advance, so a new claim takes over
		} else if len(err.Shortages) > 0 {
			wait = 0
		}
	case provider.Refused:
		failure.Outcome, c.refusal = lifecycle.Rejected, refusal(err.Cause, failure.Message)
	}
	if err.Kind == provider.InProgress {
		c.inProgress = &request
	} else if err.Kind != provider.Throttled && err.Kind != provider.Unknown {
		c.inProgress = nil
	}
	failure.RetryAt = now.Add(wait)
	m.Failure, m.Searched, c.settled = failure, false, nil
	c.launchFailures++
	if failure.Outcome != lifecycle.Throttled {
		l.note(Note{Kind: NoteLaunchFailed, Host: h, Reason: failure.Reason, Cause: err.Cause, Message: failure.Message})
	}
}

func (l *Loop) find(h *cluster.Host) {
	claim := h.Claim
	l.start(claimSubject(claim.Name), "find", func(ctx context.Context) func() error {
		var instance provider.Instance
		var err error
		if id := claim.Annotations[v1.AnnotationAdoptedInstance]; id != "" {
			instance, err = l.cloud.Get(ctx, id)
		} else {
			instance, err = l.cloud.Find(ctx, claim)
		}
		return func() error {
			switch {
			case err == nil:
				found := machine(claim, instance, l.Snapshot().Classes[claim.Spec.NodeClassRef].Catalog)
				l.remember(claim, func(m *lifecycle.Memory) { m.Machine = found })
			case errors.Is(err, provider.ErrNotFound):
				l.remember(claim, func(m *lifecycle.Memory) { m.Searched = true })
			default:
				return err
			}
			return nil
		}
	})
}

// lookUp asks by id whether a claim's instance exists.
func (l *Loop) lookUp(h *cluster.Host) {
	claim, asked := h.Claim, l.clock()
	l.start(claimSubject(claim.Name), "look up", func(ctx context.Context) func() error {
		_, err := l.cloud.Get(ctx, claim.Status.ProviderID)
		return func() error {
			missing := errors.Is(err, provider.ErrNotFound)
			l.remember(claim, func(m *lifecycle.Memory) {
				m.LookedUpAt, m.Gone = asked, missing && asked.Sub(launchedAt(claim)) >= visibleAfter
			})
			if missing {
				return nil
			}
			return err
		}
	})
}

func (l *Loop) terminate(h *cluster.Host) {
	claim, asked := h.Claim, l.clock()
	l.start(claimSubject(claim.Name), "terminate", func(ctx context.Context) func() error {
		err := l.cloud.Delete(ctx, claim.Status.ProviderID)
		return func() error {
			missing := errors.Is(err, provider.ErrNotFound)
			if err != nil && !missing {
				return err
			}
			l.remember(claim, func(m *lifecycle.Memory) {
				// Not found means gone only once the cloud has admitted to the instance. Its kubelet can be quicker than that.
				m.Acknowledged = m.Acknowledged || err == nil
				shown := m.Acknowledged || asked.Sub(launchedAt(claim)) >= visibleAfter
				m.TerminatedAt, m.Gone = l.clock(), missing && shown
			})
			return nil
		}
	})
}

func launchedAt(claim *v1.NodeClaim) time.Time {
	if c := claim.Status.Conditions.Get(v1.ConditionLaunched); c != nil {
		return c.LastTransitionTime.Time
	}
	return claim.CreationTimestamp.Time
}

// machine completes what the cloud says of an instance from the catalogue, which may be nil.
func machine(claim *v1.NodeClaim, instance provider.Instance, c *catalog.Catalog) *lifecycle.Machine {
	m := &lifecycle.Machine{
		ProviderID: instance.ProviderID, ImageID: instance.ImageID,
		Labels: instance.Labels, Annotations: instance.Annotations,
	}
	if c == nil {
		return m
	}
	if bought, ok := c.Find(instance.Labels); ok {
		m.Labels = plan.Labels(claim, bought)
		maps.Copy(m.Labels, instance.Labels)
		m.Capacity, m.Allocatable = bought.Type.Capacity, bought.Type.Allocatable
		if m.Capacity == nil {
			m.Capacity = m.Allocatable
		}
	}
	return m
}

var notInReason = regexp.MustCompile(`^[^A-Za-z]+|[^A-Za-z0-9]`)

func reasonOf(err *provider.Error) string {
	return cmp.Or(notInReason.ReplaceAllString(err.Code, ""), "LaunchFailed")
}

// clip keeps a message short enough for an event.
func clip(message string) string { return clipTo(message, 900) }

// clipTo hides secrets before it cuts, since the start of one might no longer be recognised.
func clipTo(message string, most int) string {
	message = redact.Text(message)
	if runes := []rune(message); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return message
}
