package loop

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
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

// claimCreator stores new claims, and makes sure that each is counted from the moment that it is named.
type claimCreator struct {
	*core
	claims *claimController
	pools  *poolController

	random   *rand.Rand
	expected map[string]time.Time // claims that the watch has not shown, and when to read them
}

// claimName chooses an unused name for a claim of a pool. It is short enough to be a label's value.
func (cc *claimCreator) claimName(pool string) string {
	const letters, suffixLength, maxPrefix = "bcdfghjklmnpqrstvwxz2456789", 5, 57
	prefix := strings.TrimRight(pool[:min(len(pool), maxPrefix)], "-.") + "-"
	for {
		suffix := make([]byte, suffixLength)
		for i := range suffix {
			suffix[i] = letters[cc.random.IntN(len(letters))]
		}
		name := prefix + string(suffix)
		if cc.state.Current(&v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}) == nil {
			return name
		}
	}
}

// createClaim stores a new claim of a pool, which is then launched. From this moment it is in every snapshot,
// with no UID until the API server has answered. note, with its Kind and Host filled in, is reported then.
func (cc *claimCreator) createClaim(claim *v1.NodeClaim, note Note) {
	lifecycle.SetAttempt(claim, 1)
	if pool := cc.pools.byName[claim.Labels[v1.LabelNodePool]]; pool != nil {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.AnnotationConfiguration, pool.History.Configuration)
		disrupt.Stamp(claim, pool.pool)
	}
	note.Kind = NoteClaimed
	cc.storeClaim(claim, note)
}

func (cc *claimCreator) storeClaim(claim *v1.NodeClaim, note Note) {
	if !slices.Contains(claim.Finalizers, v1.Finalizer) {
		claim.Finalizers = append(claim.Finalizers, v1.Finalizer)
	}
	placeholder := claim.DeepCopy()
	placeholder.CreationTimestamp = metav1.NewTime(cc.clock())
	cc.watch.apply(placeholder)
	cc.expected[claim.Name] = cc.clock().Add(confirmAfter)
	cc.sendClaim(claim, note)
}

func (cc *claimCreator) sendClaim(claim *v1.NodeClaim, note Note) {
	cc.start(claimSubject(claim.Name), "create", func(ctx context.Context) func() error {
		stored, err := cc.kube.Create(ctx, claim)
		return func() error {
			switch {
			case err == nil:
				cc.claimCreated(stored, note)
			case apierrors.IsAlreadyExists(err):
				cc.expectNow(claim.Name) // an earlier try lost its reply, or the watch is behind
				return nil
			case denied(err):
				cc.claimRefused(claim, err)
			default:
				cc.expectNow(claim.Name)
			}
			return err
		}
	})
}

func (cc *claimCreator) expectNow(name string) {
	if _, ok := cc.expected[name]; ok {
		cc.expected[name] = cc.clock()
	}
}

func (cc *claimCreator) claimCreated(stored cluster.Object, note Note) {
	claim, ok := stored.(*v1.NodeClaim)
	if !ok {
		return
	}
	cc.watch.learn(claim)
	if cc.state.Current(claim) != nil {
		// Until this task ends nothing else touches the claim, so no call has been made for it.
		cc.claims.claimState(claim).memory.CleanAttempt = lifecycle.Attempt(claim)
	}
	note.Host = &cluster.Host{Claim: claim}
	cc.note(note)
}

func (cc *claimCreator) claimRefused(claim *v1.NodeClaim, err error) {
	cc.watch.learnGone(claim)
	name := claim.Labels[v1.LabelNodePool]
	pool, state := cc.snapshot().Pool(name), cc.pools.byName[name]
	if pool == nil || state == nil {
		return
	}
	state.refusedUntil = cc.clock().Add(refusalHold)
	state.refusal = "The API server refused this pool's NodeClaim: " + strings.ReplaceAll(err.Error(), claim.Name, name+"-*")
	cc.record(action.Event{Object: pool, Warning: true, Reason: "FailedCreate", Message: state.refusal})
}

// confirmClaims settles claims that the watch has not shown. One whose creation went unanswered may yet
// appear, so it is sent again under the same name until the API server says yes or no.
func (cc *claimCreator) confirmClaims() {
	for _, name := range slices.Sorted(maps.Keys(cc.expected)) {
		claim, ok := cc.state.Current(&v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}).(*v1.NodeClaim)
		if !ok || !cc.due(cc.expected[name]) || !cc.free(claimSubject(name)) {
			continue
		}
		cc.start(claimSubject(name), "confirm", func(ctx context.Context) func() error {
			stored, err := cc.kube.Get(ctx, claim)
			if apierrors.IsNotFound(err) && claim.UID == "" {
				again := claim.DeepCopy()
				again.CreationTimestamp = metav1.Time{}
				stored, err = cc.kube.Create(ctx, again)
			}
			return func() error { return cc.claimConfirmed(claim, stored, err) }
		})
	}
}

func (cc *claimCreator) claimConfirmed(claim *v1.NodeClaim, stored cluster.Object, err error) error {
	switch {
	case err == nil:
		cc.watch.learn(stored)
		if _, ok := cc.expected[claim.Name]; ok {
			cc.expected[claim.Name] = cc.clock().Add(confirmAfter)
		}
		return nil
	case apierrors.IsNotFound(err):
		cc.watch.learnGone(claim)
		return nil
	case claim.UID == "" && denied(err):
		cc.claimRefused(claim, err)
	}
	return fmt.Errorf("confirm the claim: %w", err)
}
