package loop

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/diagnose"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/removal"
)

// newFor is how long after it registers a node is given to run the pods that it was bought for.
func (l *Loop) newFor() time.Duration { return l.settings.Timeouts.Initialization }

// initialized reports whether a host has finished starting and its claim says so.
func initialized(h *cluster.Host) bool {
	return h.Claim != nil && h.Initialized() && h.Claim.Status.Conditions.IsTrue(v1.ConditionInitialized)
}

func initializedAt(h *cluster.Host) time.Time {
	return h.Claim.Status.Conditions.Get(v1.ConditionInitialized).LastTransitionTime.Time
}

// watchInitialized looks after a host that has joined: it gives up on one that a taint keeps from its pods, takes that
// back if the taint goes, and counts one that works in its pool's favour.
func (l *Loop) watchInitialized(s *cluster.Snapshot, h *cluster.Host) {
	taint, blocked := join.Blocked(s, h, l.newFor())
	switch {
	case !blocked && !h.Stalled():
		l.countProof(h)
	case !l.free(claimSubject(h.Name())):
	case !h.Stalled():
		if l.due(initializedAt(h).Add(l.settings.JoinGrace)) && l.due(launchedAt(h.Claim).Add(l.patience(s, h, true))) {
			l.publish(h, verdict{known: true, stalled: true, cause: cause.UnexpectedTaint, message: explainTaint(h, taint)})
		}
	case !h.Empty() || len(join.UnexpectedTaints(h)) == 0:
		claim := h.Claim.DeepCopy()
		claim.Status.Conditions.Remove(v1.ConditionStalled)
		claim.Status.Conditions.Remove(v1.ConditionDiagnosed)
		l.act(claimSubject(h.Name()), []action.Action{action.Update{From: h.Claim, To: claim}}, nil)
	case l.due(join.RegisteredAt(h).Add(l.newFor())):
		l.removeStalled(h, fmt.Sprintf("its pods could not run on it within %s", l.newFor()))
	}
}

func explainTaint(h *cluster.Host, taint corev1.Taint) string {
	summary := fmt.Sprintf("Node %s has the taint %s, which pool %s does not declare and the waiting pods do not tolerate",
		h.Node.Name, taint.ToString(), h.Pool())
	return explainCause(cause.UnexpectedTaint, summary)
}

// explainCause gives a summary with its cause and the manual's fix.
func explainCause(id cause.ID, summary string) string {
	entry, _ := cause.Lookup(id)
	return describe(&diagnose.Finding{Cause: id, Summary: summary, Fix: diagnose.Fix{Summary: entry.Fix}})
}

// provesAt returns when an initialized host that runs pods has shown that it works. An agent's taint can come a little
// after the first pod has started.
func (l *Loop) provesAt(h *cluster.Host) time.Time {
	return initializedAt(h).Add(l.settings.JoinGrace / 3)
}

// proved reports whether a host has shown that its pool's nodes can run pods.
func (l *Loop) proved(h *cluster.Host) bool {
	return initialized(h) && !h.Stalled() && h.Served() && l.due(l.provesAt(h)) && (!h.Empty() || len(join.UnexpectedTaints(h)) == 0)
}

// countProof clears the failures that a working host answers.
func (l *Loop) countProof(h *cluster.Host) {
	if state := l.pools[h.Pool()]; state != nil && state.history.AwaitsProof() && state.made(h) && l.proved(h) {
		l.setHistory(state, state.history.Prove(h.Claim))
	}
}

// countIfUnused counts a host that is about to be deleted against its pool, if it never did what it was bought for.
// It returns what to call once the host has been deleted.
func (l *Loop) countIfUnused(s *cluster.Snapshot, h *cluster.Host, reason removal.Reason) (deleted func()) {
	if reason != removal.Expired && reason != removal.Empty || h.Stalled() || !join.Unused(s, h) {
		return func() {}
	}
	v := verdict{message: "NodeClaim " + h.Name() + " was removed as empty, and never ran the pods that it was bought for. " +
		"Run: joinery why node/" + h.Name()}
	if reason == removal.Expired {
		if v = l.judge(s, h); v.cause == "" {
			v.cause = cause.ExpiryTooShort
			v.message = explainCause(v.cause, fmt.Sprintf("Nodes of pool %s reach their expireAfter of %s before they run a pod", h.Pool(), h.Claim.Spec.ExpireAfter))
		}
	}
	l.countFailure(h, v.cause, v.message)
	return func() { l.reportFailure(h, v.cause, v.message) }
}
