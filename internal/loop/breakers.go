package loop

import (
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/breaker"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/plan"
)

// holds returns the caps that failures have put on launches.
func (l *Loop) holds(s *cluster.Snapshot) []plan.Hold {
	var holds []plan.Hold
	for _, pool := range s.Pools {
		state := l.pools[pool.Name]
		switch {
		case state == nil:
		case s.Now.Before(state.refusedUntil):
			holds = append(holds, plan.Hold{Pool: pool.Name, Message: state.refusal})
		case len(state.history.Failures) > 0 || state.warning.Cause != "":
			probes := claimsOf(s, pool.Name, func(h *cluster.Host) bool { return state.made(h) && l.isProbe(s, state, h) })
			holds = append(holds, state.history.Holds(pool.Name, probes, state.warning, s.Now)...)
		}
	}
	return holds
}

// isProbe reports whether a host is paid for and has yet to show that its pool's nodes work.
func (l *Loop) isProbe(s *cluster.Snapshot, state *poolState, h *cluster.Host) bool {
	switch {
	case h.Stalled():
		return h.Empty() || !h.Served()
	case !h.Initialized():
		return true
	case !state.history.AwaitsProof():
		return false
	}
	_, blocked := join.Blocked(s, h, l.newFor())
	return blocked || !initialized(h) || !l.due(l.provesAt(h)) || h.Deleting() && !h.Served()
}

// made reports whether a host was made from the pool's present configuration.
func (p *poolState) made(h *cluster.Host) bool {
	return h.Claim.Annotations[v1.AnnotationConfiguration] == p.history.Configuration
}

func claimsOf(s *cluster.Snapshot, pool string, keep func(*cluster.Host) bool) []*v1.NodeClaim {
	var claims []*v1.NodeClaim
	for _, h := range s.Hosts {
		if h.Pool() == pool && keep(h) {
			claims = append(claims, h.Claim)
		}
	}
	return claims
}

// joined counts a host that has just been initialized in its pool's favour.
func (l *Loop) joined(h *cluster.Host) {
	if state := l.pools[h.Pool()]; state != nil && state.made(h) {
		l.setHistory(state, state.history.Join(h.Claim, l.clock().Sub(launchedAt(h.Claim))))
		state.overrule()
	}
}

// reportFailure says that a host has been given up on. id is empty if the cause is not known.
func (l *Loop) reportFailure(h *cluster.Host, id cause.ID, message string) {
	if !h.Stalled() { // or it has been reported
		l.note(Note{Kind: NoteJoinFailed, Host: h, Cause: id, Message: message})
	}
	l.keepEvidence(h, message)
}

// countFailure counts a host that will not join against its pool, once however often it is called.
func (l *Loop) countFailure(h *cluster.Host, id cause.ID, message string) {
	state := l.pools[h.Pool()]
	if state == nil || !state.made(h) {
		return
	}
	s := l.Snapshot()
	succeeded := (*cluster.Host).Initialized
	if breaker.Unused(h.Claim, id) {
		succeeded = l.proved
	}
	joined := claimsOf(s, h.Pool(), func(h *cluster.Host) bool { return succeeded(h) && state.made(h) })
	l.setHistory(state, state.history.Fail(h.Claim, joined, id, message, s.Now))
	l.version++
}

// setHistory replaces a pool's history, and announces the breakers that this opens or closes.
func (l *Loop) setHistory(state *poolState, history breaker.History) {
	before, after := state.history.Open(), history.Open()
	state.history = history
	announce := func(of, notIn []breaker.Breaker, kind NoteKind, reason string, describe func(breaker.Breaker) string) {
		for _, b := range of {
			if slices.ContainsFunc(notIn, func(other breaker.Breaker) bool { return other.Scope == b.Scope }) {
				continue
			}
			l.version++
			l.note(Note{Kind: kind, Pool: state.pool.Name, Cause: history.Cause, Message: describe(b)})
			l.record(action.Event{Object: state.pool, Warning: kind == NoteBreakerOpened, Reason: reason, Message: clip(describe(b))})
		}
	}
	announce(after, before, NoteBreakerOpened, "BreakerOpened", history.Describe)
	if len(after) == 0 || len(after) < len(before) && after[0].Scope != (breaker.Scope{}) {
		announce(before, after, NoteBreakerClosed, "BreakerClosed", func(b breaker.Breaker) string {
			return "Launches in " + b.Scope.String() + " are back to normal"
		})
	}
}

// diagnosisOf returns the cause and fix that a claim carries, or "".
func diagnosisOf(h *cluster.Host) string {
	if c := h.Claim.Status.Conditions.Get(v1.ConditionDiagnosed); c != nil {
		return c.Message
	}
	return ""
}
