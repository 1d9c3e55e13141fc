package disrupt

import (
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Mode says whether a Policy is for acting or for showing what would happen.
type Mode int

const (
	// Live applies every rule.
	Live Mode = iota
	// Preview supposes that every wait is over, that every canary has joined, that pools have opted in to the
	// consolidation of adopted nodes, and that each move ends before the next begins.
	Preview
)

// Policy says which nodes of one snapshot may be disrupted. It chooses nothing: package search does, and asks
// Policy what is allowed. It is not safe for concurrent use.
type Policy struct {
	in   Input
	s    *cluster.Snapshot
	mode Mode

	pools      map[string]*Pool
	gate       *removal.Gate
	successors successors
	health     healthChecker
	shares     PoolShares // filled in on first use
}

// NewPolicy returns the policy for the input's snapshot. It takes time in proportion to the number of nodes.
func NewPolicy(in Input, mode Mode) *Policy {
	if in.History == nil {
		in.History = &History{}
	}
	s := in.Snapshot
	po := &Policy{in: in, s: s, mode: mode, pools: map[string]*Pool{}, gate: removal.NewGate(s), successors: successors{s: s, history: in.History}}
	po.health = healthChecker{s: s, rules: in.Repairs, widespread: map[string]string{}}
	po.gate.Waives = po.successors.satisfyPDB
	for _, p := range s.Pools {
		po.pools[p.Name] = &Pool{NodePool: p, in: &po.in, budgets: map[v1.DisruptionReason]activeBudget{}}
		if mode == Preview {
			po.pools[p.Name].rolloutState = &rollout{}
		}
	}
	for _, h := range s.Hosts {
		if p := po.PoolOf(h); p != nil {
			p.add(h)
		}
	}
	return po
}

// Pool returns the pool of that name, or nil.
func (po *Policy) Pool(name string) *Pool { return po.pools[name] }

// PoolOf returns the host's pool, or nil.
func (po *Policy) PoolOf(h *cluster.Host) *Pool { return po.pools[h.Pool()] }

// WithinBudget reports whether the budgets let the hosts be disrupted as well as those already counted in used.
// In a preview, budgets only limit the size of a move.
func (po *Policy) WithinBudget(used BudgetUse, reason v1.DisruptionReason, hosts ...*cluster.Host) bool {
	if len(hosts) == 1 && po.PoolOf(hosts[0]).alreadyCounted(hosts[0], reason) {
		return true
	}
	more := BudgetUse{}
	more.Add(hosts)
	for name, n := range more {
		p := po.pools[name]
		allowed := p.Allowed(reason)
		if po.mode == Preview {
			allowed = max(1, p.BudgetNodes(reason))
		}
		if used[name]+n > allowed {
			return false
		}
	}
	return true
}

// Paused reports whether a budget of zero or a rollout keeps every pod of the pool from being moved for the reason.
// In a preview, only a budget of zero that never ends does.
func (po *Policy) Paused(p *Pool, reason v1.DisruptionReason) bool {
	return p.stopped(reason) || po.mode == Live && p.BudgetNodes(reason) == 0
}

// stopped reports whether the pool's moves are held back with no end in sight.
func (p *Pool) stopped(reason v1.DisruptionReason) bool {
	budget := p.budget(reason)
	_, waits := p.rolloutBlocker()
	return waits || budget.nodes == 0 && budget.until.IsZero()
}

// Outlook says how soon a host could be consolidated.
type Outlook int

// The outlooks, from the latest to the soonest.
const (
	Stays     Outlook = iota // no end to what blocks it is in sight
	AfterJobs                // only the protections of pods that end by themselves block it for long
	AfterWait                // a wait or a budget blocks it
	Now
)

// OutlookOf says how soon the host could be consolidated.
func (po *Policy) OutlookOf(h *cluster.Host) Outlook {
	p := po.PoolOf(h)
	if p == nil || po.Empty(h) || p.stopped(v1.ReasonUnderutilized) {
		return Stays
	}
	switch b, found := po.FirstBlocker(h, v1.ReasonUnderutilized); {
	case !found && po.WithinBudget(nil, v1.ReasonUnderutilized, h):
		return Now
	case !found || b.Kind == BlockedByChurn:
		return AfterWait
	case b.Kind == BlockedByDoNotDisrupt && po.mode == Live:
		later := &cluster.Host{Claim: h.Claim, Node: h.Node, Pods: slices.DeleteFunc(slices.Clone(h.Pods), (*cluster.Pod).RunsToCompletion)}
		if _, protected := first(po.protections(later, v1.ReasonUnderutilized)); !protected {
			return AfterJobs
		}
	}
	return Stays
}

// UndoneMoves returns how many times in a row a node had to be bought for the pod after a move had evicted it.
// on is the pod's host.
func (po *Policy) UndoneMoves(p *cluster.Pod, on *cluster.Host) int {
	return po.in.History.undoneMoves(p, on)
}

// Empty reports whether the host has no pod that would need a place elsewhere, and no room that a buffer counts on.
func (po *Policy) Empty(h *cluster.Host) bool { return h.Empty() && len(po.in.Buffered[h.Name()]) == 0 }

// RemovesAsEmpty reports whether the host is empty and its pool removes such nodes, now or after a wait.
func (po *Policy) RemovesAsEmpty(h *cluster.Host) bool {
	if p := po.PoolOf(h); p == nil || !po.Empty(h) || p.BudgetNodes(v1.ReasonEmpty) == 0 {
		return false
	}
	_, kept := po.policyBlocker(h, v1.ReasonEmpty)
	return !kept
}

// Settled reports whether the host's pods have been unchanged for its pool's consolidateAfter.
func (po *Policy) Settled(h *cluster.Host) bool {
	p := po.PoolOf(h)
	if p == nil || po.mode == Preview {
		return true
	}
	wait, _ := p.consolidateAfter()
	return !po.s.Now.Before(po.lastPodEvent(h).Add(wait))
}

// ConsolidationInProgress reports whether a recent consolidation still has pods to move. Nobody knows where they
// will be bound, so the next consolidation waits.
func (po *Policy) ConsolidationInProgress() bool {
	const longestWait = 5 * time.Minute // so that one slow drain does not stop consolidation; chosen by hand
	return po.mode == Live && slices.ContainsFunc(po.s.Hosts, func(h *cluster.Host) bool {
		if !moving(h) {
			return false
		}
		c := h.Claim.Status.Conditions.Get(v1.ConditionDisruptionReason)
		return v1.DisruptionReason(c.Reason).Rules() == v1.ReasonUnderutilized && po.s.Now.Sub(c.LastTransitionTime.Time) < longestWait
	})
}

// MayReplaceInPlace reports whether a node of the pool may now be drained before its replacement is launched.
// That must be allowed, the pool must be able to launch, and it must have recovered from the last such move.
func (po *Policy) MayReplaceInPlace(p *Pool, reason v1.DisruptionReason) bool {
	if class, exists := po.s.Classes[p.Spec.Template.Spec.NodeClassRef]; !exists || class.NotReady != "" || !p.AllowsInPlace(reason) {
		return false
	}
	full := !p.Static() || int64(len(p.Hosts)) >= *p.Spec.Replicas
	recovered := full && !slices.ContainsFunc(p.Hosts, func(h *cluster.Host) bool { return h.Leaving() || !h.Initialized() }) &&
		!slices.ContainsFunc(po.s.Pending, po.in.History.wasMoved)
	return recovered || po.mode == Preview
}

// AllowsInPlace reports whether the pool's annotation or a feature gate lets its nodes be replaced in place for the reason.
func (p *Pool) AllowsInPlace(reason v1.DisruptionReason) bool {
	settings := p.in.Settings
	return p.OptedIn(v1.AnnotationReplaceInPlace) ||
		reason == v1.ReasonDrifted && settings.TerminateFirstDrift || reason == v1.ReasonUnhealthy && settings.TerminateFirstRepair
}

// LostRoom reports whether an earlier move of the host was cancelled because its pods no longer had room.
func (po *Policy) LostRoom(h *cluster.Host) bool { return po.in.History.lostRoom[h.Name()] > 0 }

// NeedsCanary reports whether the drifted host's move must launch a canary. It need not if an earlier move of
// the host did, and that canary joined.
func (po *Policy) NeedsCanary(h *cluster.Host) bool {
	p := po.PoolOf(h)
	return p.Untested() && (!po.LostRoom(h) || !p.earlierCanaryJoined())
}

// PodsNeedingRoom returns the pods that need room elsewhere if the host goes. A pod that cannot be evicted usually
// blocks the host. Where it does not, the pod stays behind and nothing is bought for it.
// A repair is the exception, because its deadline soon forces every pod out.
func (po *Policy) PodsNeedingRoom(h *cluster.Host) []*cluster.Pod {
	if underRepair(h) || !h.Leaving() && po.Unhealthy(h) && po.Eligible(h, v1.ReasonUnhealthy) && po.PoolOf(h).BudgetNodes(v1.ReasonUnhealthy) > 0 {
		return movable(h)
	}
	if h.Deleting() || Drifted(h) && removal.OverridesPodProtections(h.Claim, removal.ForDisruption(h.Claim, v1.ReasonDrifted)) {
		return po.gate.Evictable(h)
	}
	return movable(h)
}
