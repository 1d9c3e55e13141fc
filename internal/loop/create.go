package loop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

const (
	// confirmAfter is how long the watch may take to show a new claim before it is read directly.
	confirmAfter = time.Minute
	// refusalHold is how long a pool rests after the API server has refused one of its claims.
	refusalHold = 30 * time.Second
)

// claimName chooses an unused name for a claim of a pool. It is short enough to be a label's value.
func (l *Loop) claimName(pool string) string {
	const letters, suffixLength, maxPrefix = "bcdfghjklmnpqrstvwxz2456789", 5, 57
	prefix := strings.TrimRight(pool[:min(len(pool), maxPrefix)], "-.") + "-"
	for {
		suffix := make([]byte, suffixLength)
		for i := range suffix {
			suffix[i] = letters[l.random.IntN(len(letters))]
		}
		name := prefix + string(suffix)
		if l.state.Current(&v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}) == nil {
			return name
		}
	}
}

// createClaim stores a new claim of a pool, which is then launched. From this moment it is in every snapshot,
// with no UID until the API server has answered. note, with its Kind and Host filled in, is reported then.
func (l *Loop) createClaim(claim *v1.NodeClaim, note Note) {
	lifecycle.SetAttempt(claim, 1)
	if pool := l.pools[claim.Labels[v1.LabelNodePool]]; pool != nil {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.AnnotationConfiguration, pool.history.Configuration)
		disrupt.Stamp(claim, pool.pool)
	}
	note.Kind = NoteClaimed
	l.storeClaim(claim, note)
}

func (l *Loop) storeClaim(claim *v1.NodeClaim, note Note) {
	if !slices.Contains(claim.Finalizers, v1.Finalizer) {
		claim.Finalizers = append(claim.Finalizers, v1.Finalizer)
	}
	placeholder := claim.DeepCopy()
	placeholder.CreationTimestamp = metav1.NewTime(l.clock())
	l.apply(placeholder)
	l.expected[claim.Name] = l.clock().Add(confirmAfter)
	l.sendClaim(claim, note)
}

func (l *Loop) sendClaim(claim *v1.NodeClaim, note Note) {
	l.start(claimSubject(claim.Name), "create", func(ctx context.Context) func() error {
		stored, err := l.kube.Create(ctx, claim)
		return func() error {
			switch {
			case err == nil:
				l.claimCreated(stored, note)
			case apierrors.IsAlreadyExists(err):
				l.expectNow(claim.Name) // an earlier try lost its reply, or the watch is behind
				return nil
			case denied(err):
				l.claimRefused(claim, err)
			default:
				l.expectNow(claim.Name)
			}
			return err
		}
	})
}

func (l *Loop) expectNow(name string) {
	if _, ok := l.expected[name]; ok {
		l.expected[name] = l.clock()
	}
}

func (l *Loop) claimCreated(stored cluster.Object, note Note) {
	claim, ok := stored.(*v1.NodeClaim)
	if !ok {
		return
	}
	l.learn(claim)
	if l.state.Current(claim) != nil {
		// Until this task ends nothing else touches the claim, so no call has been made for it.
		l.claimState(claim).memory.CleanAttempt = lifecycle.Attempt(claim)
	}
	note.Host = &cluster.Host{Claim: claim}
	l.note(note)
}

func (l *Loop) claimRefused(claim *v1.NodeClaim, err error) {
	l.learnGone(claim)
	name := claim.Labels[v1.LabelNodePool]
	pool, state := l.Snapshot().Pool(name), l.pools[name]
	if pool == nil || state == nil {
		return
	}
	state.refusedUntil = l.clock().Add(refusalHold)
	state.refusal = "The API server refused this pool's NodeClaim: " + strings.ReplaceAll(err.Error(), claim.Name, name+"-*")
	l.record(action.Event{Object: pool, Warning: true, Reason: "FailedCreate", Message: state.refusal})
}

// confirmClaims settles claims that the watch has not shown. One whose creation went unanswered may yet
// appear, so it is sent again under the same name until the API server says yes or no.
func (l *Loop) confirmClaims() {
	for _, name := range slices.Sorted(maps.Keys(l.expected)) {
		claim, ok := l.state.Current(&v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}).(*v1.NodeClaim)
		if !ok || !l.due(l.expected[name]) || !l.free(claimSubject(name)) {
			continue
		}
		l.start(claimSubject(name), "confirm", func(ctx context.Context) func() error {
			stored, err := l.kube.Get(ctx, claim)
			if apierrors.IsNotFound(err) && claim.UID == "" {
				again := claim.DeepCopy()
				again.CreationTimestamp = metav1.Time{}
				stored, err = l.kube.Create(ctx, again)
			}
			return func() error { return l.claimConfirmed(claim, stored, err) }
		})
	}
}

func (l *Loop) claimConfirmed(claim *v1.NodeClaim, stored cluster.Object, err error) error {
	switch {
	case err == nil:
		l.learn(stored)
		if _, ok := l.expected[claim.Name]; ok {
			l.expected[claim.Name] = l.clock().Add(confirmAfter)
		}
		return nil
	case apierrors.IsNotFound(err):
		l.learnGone(claim)
		return nil
	case claim.UID == "" && denied(err):
		l.claimRefused(claim, err)
	}
	return fmt.Errorf("confirm the claim: %w", err)
}
