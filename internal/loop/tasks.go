package loop

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/joinery-sh/joinery/internal/action"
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

// free reports whether work on a subject may start: none is under way, and none has failed lately.
func (l *Loop) free(key string) bool {
	s := l.subjects[key]
	return s == nil || !s.busy && l.due(s.retryAt)
}

func (l *Loop) forgetSubject(key string) {
	if s := l.subjects[key]; s != nil && !s.busy {
		delete(l.subjects, key)
	}
}

// start runs a task on a free subject. An error from what the task returns is reported, and backs the subject off.
func (l *Loop) start(key, name string, task func(context.Context) (finish func() error)) {
	s := l.subjects[key]
	if s == nil {
		s = &subject{}
		l.subjects[key] = s
	}
	s.busy = true
	l.runner.Go(name+" "+key, func(ctx context.Context) func() {
		finish := task(ctx)
		return func() {
			err := finish()
			if err == nil {
				delete(l.subjects, key)
				return
			}
			first := time.Second
			if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
				first = 10 * time.Millisecond // the view was stale, and has been corrected
			} else {
				l.noteError(name, key, err)
			}
			s.busy, s.retryAt = false, l.clock().Add(backOff(first, s.failures, 30*time.Second))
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

func (l *Loop) noteError(task, subject string, err error) {
	if errors.Is(err, errPanic) {
		task = "panic"
	}
	l.note(Note{Kind: NoteError, Reason: task, Message: subject + ": " + err.Error()})
}

// act carries out actions, in order, on a free subject. done, if not nil, is told whether all of them succeeded.
// By then the state holds what they wrote.
func (l *Loop) act(key string, actions []action.Action, done func(ok bool)) {
	l.actAndReport(key, actions, func(result outcome) {
		if done != nil {
			done(result.err == nil)
		}
	})
}

// actAndReport is act for a caller that needs to know what failed.
func (l *Loop) actAndReport(key string, actions []action.Action, done func(outcome)) {
	actions = l.events.fresh(actions, l.clock())
	l.start(key, "write", func(ctx context.Context) func() error {
		result := carryOut(ctx, l.kube, actions)
		return func() error {
			l.absorb(result)
			done(result)
			return result.err
		}
	})
}

func (l *Loop) absorb(r outcome) {
	for _, obj := range r.seen {
		l.learn(obj)
	}
	for _, obj := range r.gone {
		l.learnGone(obj)
	}
	for _, e := range r.unsent {
		l.events.forget(e)
	}
}

func backOff(first time.Duration, failures int, most time.Duration) time.Duration {
	return min(first<<min(failures, 20), most)
}
