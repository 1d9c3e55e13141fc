package join

import (
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/breaker"
	"github.com/joinery-sh/joinery/internal/plan"
)

// Pool is what is known of whether a pool's nodes work.
type Pool struct {
	History breaker.History
	// Warning is a fault that the check of its configuration found.
	Warning breaker.Warning
	// Overruled is a fault that the check finds, although a node has joined since.
	Overruled cause.ID
	// FixedAt is when a fault may last have been fixed: when this process first saw the pool, or its warning cleared.
	FixedAt time.Time
}

// Made reports whether a host was made from the pool's present configuration.
func (p *Pool) Made(h *cluster.Host) bool {
	return h.Claim.Annotations[v1.AnnotationConfiguration] == p.History.Configuration
}

// Warn takes the result of a check of the configuration, which is empty if it found nothing.
// It reports whether the warning has changed.
func (p *Pool) Warn(found breaker.Warning, now time.Time) bool {
	warning := found
	switch found.Cause {
	case "":
		p.Overruled = ""
	case p.Overruled:
		warning = breaker.Warning{}
	}
	if warning == p.Warning {
		return false
	}
	if found.Cause == "" {
		p.FixedAt = now
	}
	p.Warning = warning
	return true
}

// Overrule withdraws a warning that a node has just proved wrong. A join says nothing about what pods will meet.
func (p *Pool) Overrule() {
	if p.Warning.Cause != "" && p.Warning.Cause.Stage() != cause.Pods {
		p.Overruled, p.Warning = p.Warning.Cause, breaker.Warning{}
	}
}

// Holds returns the caps that a pool's failures and its warning put on its launches.
func (t Triage) Holds(name string) []plan.Hold {
	pool := t.Pool(name)
	if len(pool.History.Failures) == 0 && pool.Warning.Cause == "" {
		return nil
	}
	probes := t.claimsOf(name, func(h *cluster.Host) bool { return pool.Made(h) && t.isProbe(pool, h) })
	return pool.History.Holds(name, probes, pool.Warning, t.Snapshot.Now)
}

// isProbe reports whether a host is paid for and has yet to show that its pool's nodes work.
func (t Triage) isProbe(pool *Pool, h *cluster.Host) bool {
	switch {
	case h.Stalled():
		return h.Empty() || !h.Served()
	case !h.Initialized():
		return true
	case !pool.History.AwaitsProof():
		return false
	}
	_, blocked := Blocked(t.Snapshot, h, t.NewFor)
	return blocked || h.InitializedAt().IsZero() || !t.Alarm.Due(t.provesAt(h)) || h.Deleting() && !h.Served()
}

// Fail returns the history of the host's pool with the host counted as a failure, once however often it is called.
func (t Triage) Fail(h *cluster.Host, v Verdict) breaker.History {
	pool, succeeded := t.Pool(h.Pool()), (*cluster.Host).Initialized
	if breaker.Unused(h.Claim, v.Cause) {
		succeeded = t.Proved
	}
	others := t.claimsOf(h.Pool(), func(h *cluster.Host) bool { return succeeded(h) && pool.Made(h) })
	return pool.History.Fail(h.Claim, others, v.Cause, v.Message, t.Snapshot.Now)
}

// provesAt returns when an initialized host that runs pods has shown that it works. An agent's taint can come a little
// after the first pod has started.
func (t Triage) provesAt(h *cluster.Host) time.Time { return h.InitializedAt().Add(t.Grace / 3) }

// Proved reports whether a host has shown that its pool's nodes can run pods.
func (t Triage) Proved(h *cluster.Host) bool {
	return !h.InitializedAt().IsZero() && !h.Stalled() && h.Served() && t.Alarm.Due(t.provesAt(h)) &&
		(!h.Empty() || len(UnexpectedTaints(h)) == 0)
}

func (t Triage) claimsOf(pool string, keep func(*cluster.Host) bool) []*v1.NodeClaim {
	var claims []*v1.NodeClaim
	for _, h := range t.Snapshot.Hosts {
		if h.Pool() == pool && keep(h) {
			claims = append(claims, h.Claim)
		}
	}
	return claims
}
