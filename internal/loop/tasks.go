package loop

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/times"
)

// subject is something that one task at a time may work on, such as a claim.
type subject struct {
	busy     bool
	failures int
	retryAt  time.Time
}

func claimSubject(name string) string { return "nodeclaim/" + name }
func poolSubject(name string) string  { return "nodepool/" + name }
func nodeSubject(name string) string  { return "node/" + name }

// free reports whether work on a subject may start: none is under way, and none has failed recently.
func (co *core) free(key string) bool {
	s := co.subjects[key]
	return s == nil || !s.busy && co.due(s.retryAt)
}

func (co *core) forgetSubject(key string) {
	if s := co.subjects[key]; s != nil && !s.busy {
		delete(co.subjects, key)
	}
}

// start runs a task on a free subject. An error from what the task returns is reported, and backs the subject off.
func (co *core) start(key, name string, task func(context.Context) (finish func() error)) {
	s := co.subjects[key]
	if s == nil {
		s = &subject{}
		co.subjects[key] = s
	}
	s.busy = true
	co.runner.Go(name+" "+key, func(ctx context.Context) func() {
		finish := task(ctx)
		return func() {
			err := finish()
			if err == nil {
				delete(co.subjects, key)
				return
			}
			first := time.Second
			if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
				first = 10 * time.Millisecond // the view was stale, and has been corrected
			} else {
				co.noteError(name, key, err)
			}
			s.busy, s.retryAt = false, co.clock().Add(times.BackOff(first, s.failures, 30*time.Second))
			s.failures++
		}
	})
}

var errPanic = errors.New("a bug in Joinery stopped this work; please report it")

// contain runs work that only computes, and returns a panic in it as an error. Diagnoses, plans and searches take
// whatever a cluster or a console holds, and the same input would stop a restarted controller again.
func contain(work func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, value, debug.Stack())
		}
	}()
	work()
	return nil
}

func (co *core) noteError(task, subject string, err error) {
	if errors.Is(err, errPanic) {
		task = "panic"
	}
	co.note(Note{Kind: NoteError, Reason: task, Message: subject + ": " + err.Error()})
}

// act carries out actions, in order, on a free subject. done, if not nil, is told whether all of them succeeded.
// By then the state holds what they wrote.
func (co *core) act(key string, actions []action.Action, done func(ok bool)) {
	co.actAndReport(key, actions, func(result outcome) {
		if done != nil {
			done(result.err == nil)
		}
	})
}

// actAndReport is act for a caller that needs to know what failed.
func (co *core) actAndReport(key string, actions []action.Action, done func(outcome)) {
	actions = co.events.fresh(actions, co.clock())
	co.start(key, "write", func(ctx context.Context) func() error {
		result := carryOut(ctx, co.kube, actions)
		return func() error {
			co.absorb(result)
			done(result)
			return result.err
		}
	})
}

func (co *core) absorb(r outcome) {
	for _, obj := range r.seen {
		co.watch.learn(obj)
	}
	for _, obj := range r.gone {
		co.watch.learnGone(obj)
	}
	for _, e := range r.unsent {
		co.events.forget(e)
	}
}

// perform is act for actions that may be none, or only events. It reports whether it started a task.
func (co *core) perform(key string, actions []action.Action, done func(ok bool)) bool {
	writes := slices.ContainsFunc(actions, func(a action.Action) bool {
		_, event := a.(action.Event)
		return !event
	})
	if writes {
		co.act(key, actions, done)
		return true
	}
	for _, a := range actions {
		if e, ok := a.(action.Event); ok {
			co.record(e)
		}
	}
	return false
}
