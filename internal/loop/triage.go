package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/diagnose"
	"github.com/joinery-sh/joinery/internal/node/breaker"
	"github.com/joinery-sh/joinery/internal/removal"
)

const reasonUndetermined = "Undetermined"

// watchJoins looks after the claims that have yet to join: it diagnoses the late ones, says so on them,
// stops waiting for those that are stalled, and stops paying for all but one of those.
func (l *Loop) watchJoins() {
	s := l.Snapshot()
	var hosts []*cluster.Host
	for _, h := range s.Hosts {
		if joining(h) {
			hosts = append(hosts, h)
		} else if initialized(h) && !h.Leaving() {
			l.watchInitialized(s, h)
		}
	}
	l.examineClaims(s, hosts)
	for _, h := range hosts {
		if l.free(claimSubject(h.Name())) {
			l.publish(h, l.judge(s, h))
		}
	}
	l.cull(s)
	l.storeRecords()
}

// verdict is what should be said of a joining claim.
type verdict struct {
	known   bool // false until this process has evidence of its own; what the claim says then stands
	cause   cause.ID
	message string
	stalled bool
}

func (l *Loop) judge(s *cluster.Snapshot, h *cluster.Host) verdict {
	c := l.claimState(h.Claim)
	if !h.Launched() {
		return c.refusal
	}
	if !c.exam.finished || c.exam.registered != h.Registered() {
		return verdict{}
	}
	v := verdict{known: true, message: undetermined(h, c.exam.suspects)}
	if len(c.exam.findings) > 0 {
		v.cause, v.message = c.exam.findings[0].Cause, describe(&c.exam.findings[0])
	}
	patience := l.patience(s, h, v.cause != "")
	v.stalled = patience > 0 && l.due(launchedAt(h.Claim).Add(patience))
	if h.Claim.Annotations[v1.AnnotationReplaces] != "" {
		longest := l.historyOf(h).ReplacementPatience(slowToBoot(s, h))
		v.stalled = v.stalled || longest > 0 && l.due(h.Claim.CreationTimestamp.Add(longest))
	}
	return v
}

// patience is how long after its launch a host counts as stalled; zero if only its timeout can say so.
func (l *Loop) patience(s *cluster.Snapshot, h *cluster.Host, diagnosed bool) time.Duration {
	return l.historyOf(h).Patience(l.settings.JoinGrace, diagnosed, slowToBoot(s, h))
}

func (l *Loop) historyOf(h *cluster.Host) breaker.History {
	if pool := l.pools[h.Pool()]; pool != nil {
		return pool.history
	}
	return breaker.History{}
}

func slowToBoot(s *cluster.Snapshot, h *cluster.Host) bool {
	bought, known := s.Bought(h)
	return h.Claim.Labels[corev1.LabelOSStable] == string(corev1.Windows) || known && (bought.Type.Metal || bought.Type.Accelerated)
}

// refusal is the verdict on a claim whose launch the cloud has refused. There is nothing to wait for.
func refusal(id cause.ID, message string) verdict {
	v := verdict{known: true, stalled: true, cause: id, message: "The cloud refused the launch: " + message}
	if _, known := cause.Lookup(id); known {
		v.message = explainCause(id, clipTo(message, 500))
	}
	return v
}

func undetermined(h *cluster.Host, suspects []diagnose.Suspect) string {
	text := "No Node has registered, and the evidence does not single out a cause."
	if c := h.Claim.Status.Conditions.Get(v1.ConditionInitialized); c != nil && h.Registered() {
		text = strings.TrimSuffix(c.Message, ".") + ". The evidence does not single out a cause."
	}
	var ids []string
	for _, suspect := range suspects[:min(len(suspects), 4)] {
		ids = append(ids, string(suspect.Cause))
	}
	if len(ids) > 0 {
		text += " Suspects: " + strings.Join(ids, ", ") + "."
	}
	return clip(text + " Run: joinery doctor nodeclaim/" + h.Name())
}

// publish brings a claim's Diagnosed and Stalled conditions into line with a verdict.
func (l *Loop) publish(h *cluster.Host, v verdict) {
	if !v.known {
		return
	}
	old := h.Claim.Status.Conditions.Get(v1.ConditionDiagnosed)
	diagnosed := v.cause != "" && (old == nil || old.Reason != v.cause.Reason())
	withdrawn := v.cause == "" && old != nil
	stalled := v.stalled && !h.Stalled()
	if !diagnosed && !withdrawn && !stalled {
		return
	}

	claim, now := h.Claim.DeepCopy(), l.clock()
	set := func(kind, reason, message string) {
		cluster.SetCondition(&claim.Status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message, ObservedGeneration: claim.Generation,
		}, now)
	}
	actions := []action.Action{action.Update{From: h.Claim, To: claim}}
	if withdrawn {
		claim.Status.Conditions.Remove(v1.ConditionDiagnosed)
	}
	if diagnosed {
		set(v1.ConditionDiagnosed, v.cause.Reason(), v.message)
		actions = append(actions, action.Event{Object: claim, Warning: true, Reason: v.cause.Reason(), Message: v.message})
	}
	if stalled {
		message := fmt.Sprintf("Not usable after %s, so its pods are planned elsewhere.", now.Sub(claim.CreationTimestamp.Time).Round(time.Second))
		if v.cause == "" {
			message += " " + v.message
		}
		set(v1.ConditionStalled, cmp.Or(v.cause.Reason(), reasonUndetermined), message)
		actions = append(actions, action.Event{Object: claim, Warning: true, Reason: "Stalled", Message: clip(message)})
	}
	failed := stalled || diagnosed && h.Stalled()
	if failed {
		l.countFailure(h, v.cause, v.message) // before the watch can show the claim stalled, and free its pods
	}
	l.act(claimSubject(h.Name()), actions, func(ok bool) {
		if ok && diagnosed {
			l.note(Note{Kind: NoteDiagnosed, Host: h, Cause: v.cause, Message: v.message})
		}
		if ok && failed {
			l.reportFailure(h, v.cause, v.message)
		}
	})
}

// cull deletes stalled claims whose cause is known, and those of a configuration that has been edited since.
// Each pool's oldest stays until its timeout: if the fault is mended, or the diagnosis is wrong, it is the one that joins.
func (l *Loop) cull(s *cluster.Snapshot) {
	var hosts []*cluster.Host
	for _, h := range s.Hosts {
		if h.Stalled() && (joining(h) || initialized(h) && !h.Deleting()) && !h.Served() && l.pools[h.Pool()] != nil {
			hosts = append(hosts, h)
		}
	}
	slices.SortStableFunc(hosts, func(a, b *cluster.Host) int {
		return a.Claim.CreationTimestamp.Compare(b.Claim.CreationTimestamp.Time)
	})
	probing := map[string]bool{}
	for _, h := range hosts {
		current := l.pools[h.Pool()].made(h)
		switch {
		case current && !probing[h.Pool()] && l.outdatedProbe(h):
			l.removeStalled(h, "it did not join, and the fault may have been mended since it booted")
		case current && !probing[h.Pool()]:
			probing[h.Pool()] = true
		case h.Claim.Annotations[v1.AnnotationConfiguration] == "":
		case !current:
			l.removeStalled(h, "it failed, and its pool or class has changed since")
		case diagnosisOf(h) != "" || !h.Launched():
			l.removeStalled(h, "it failed, and another node is already probing the pool")
		}
	}
}

// removeStalled deletes a stalled claim, once the API server itself has said that its Node is as the loop sees it.
// A stalled watch looks just like a stalled node, and a refused launch may be the repeat of one that worked.
func (l *Loop) removeStalled(h *cluster.Host, why string) {
	reason := removal.JoinFailed
	if h.Initialized() {
		reason = removal.Unusable
	}
	deletion, obstacle := removal.NewGate(l.Snapshot()).Delete(h, reason)
	if obstacle != nil || !l.free(claimSubject(h.Name())) {
		return
	}
	if l.claimState(h.Claim).memory.MustSearch(h.Claim) {
		l.find(h)
		return
	}
	l.start(claimSubject(h.Name()), "cull", func(ctx context.Context) func() error {
		if h.Node != nil {
			stored, err := l.kube.Get(ctx, h.Node)
			if err != nil && !apierrors.IsNotFound(err) {
				return func() error { return err }
			}
			if err == nil && stored.GetUID() == h.Node.UID && newer(stored, h.Node) {
				return func() error { l.learn(stored); return nil }
			}
		}
		result := carryOut(ctx, l.kube, []action.Action{deletion})
		return func() error {
			if l.absorb(result); result.err == nil {
				l.note(Note{Kind: NoteRemoving, Host: h, Reason: string(reason), Message: why})
			}
			return result.err
		}
	})
}

// outdatedProbe reports whether a diagnosed probe booted before a sign that its fault was mended, and has not healed since.
// The signs are that the pool's warning has cleared, and that the controller has restarted, perhaps with other settings.
// Each counts once, so a slow node with a wrong diagnosis still gets its full time.
func (l *Loop) outdatedProbe(h *cluster.Host) bool {
	mended := l.pools[h.Pool()].mendedAt
	// Mending takes the evidence away, and with it the diagnosis, but not the reason why the claim stalled.
	diagnosed := diagnosisOf(h) != "" || h.Claim.Status.Conditions.Get(v1.ConditionStalled).Reason != reasonUndetermined
	return diagnosed && h.Launched() && !h.Ready() && launchedAt(h.Claim).Before(mended.Truncate(time.Second)) &&
		l.due(mended.Add(l.settings.JoinGrace))
}

// timedOut counts a claim that is about to be deleted without ever joining.
// It returns what to call once it has been.
func (l *Loop) timedOut(s *cluster.Snapshot, h *cluster.Host, why string) (deleted func()) {
	v := l.judge(s, h)
	if v.cause == "" {
		v.message = clip("NodeClaim " + h.Name() + " was deleted: " + why + ". " + v.message)
	}
	l.countFailure(h, v.cause, v.message)
	return func() { l.reportFailure(h, v.cause, v.message) }
}
