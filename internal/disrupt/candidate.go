package disrupt

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Blocker is one thing that keeps a node from being disrupted.
type Blocker struct {
	Kind    BlockerKind `json:"kind"`
	Message string      `json:"message"`
	// Until is when it ends by itself, if that is known.
	Until time.Time `json:"until,omitzero"`
}

// BlockerKind says where a Blocker comes from.
type BlockerKind string

// The kinds of Blocker.
const (
	BlockedByState                    = BlockerKind(removal.ByState) // the node is starting, leaving, awaited or not ours
	BlockedByPolicy       BlockerKind = "policy"                     // its pool's settings
	BlockedByDoNotDisrupt             = BlockerKind(removal.ByDoNotDisrupt)
	BlockedByPDB                      = BlockerKind(removal.ByPDB)
	BlockedByChurn        BlockerKind = "churn" // its pods have changed or moved too lately
	BlockedByBudget                   = BlockerKind(removal.ByBudget)
	BlockedByRollout      BlockerKind = "rollout"
)

func blocked(kind BlockerKind, format string, args ...any) Blocker {
	return Blocker{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (b Blocker) until(t time.Time) Blocker {
	if !t.IsZero() {
		b.Until = t
		b.Message += " until " + clock(t.UTC())
	}
	return b
}

// blockers yields what keeps a host from being disrupted for the reason, budgets aside.
func (v *View) blockers(h *cluster.Host, reason v1.DisruptionReason) iter.Seq[Blocker] {
	return func(yield func(Blocker) bool) {
		if b, ok := v.stateBlocker(h, reason); ok {
			yield(b)
			return
		}
		if b, ok := v.policyBlocker(h, reason); ok && !yield(b) {
			return
		}
		for b := range v.protections(h, reason) {
			if !yield(b) {
				return
			}
		}
		if b, ok := v.churnBlocker(h, reason); ok && !v.preview {
			yield(b)
		}
	}
}

func first(blockers iter.Seq[Blocker]) (Blocker, bool) {
	for b := range blockers {
		return b, true
	}
	return Blocker{}, false
}

func (v *View) eligible(h *cluster.Host, reason v1.DisruptionReason) bool {
	_, found := first(v.blockers(h, reason))
	return !found
}

func (v *View) stateBlocker(h *cluster.Host, reason v1.DisruptionReason) (Blocker, bool) {
	var why string
	switch p := v.poolOf(h); {
	case h.Claim == nil:
		why = "it has no NodeClaim, so it is not Joinery's to remove"
	case h.Leaving():
		why = "it is already on its way out"
	case h.Pool() == "":
		why = "its NodeClaim belongs to no pool"
	case p == nil || p.DeletionTimestamp != nil:
		why = "its pool " + h.Pool() + " has been deleted"
	case !inService(h) || !h.Initialized() && reason != v1.ReasonEmpty || h.Seating():
		why = "it has not finished starting"
	case h.Stalled() && !h.Served():
		why = "its pods cannot run on it, and it is kept for a while in case that changes"
	case v.in.Awaited[h.Name()]:
		why = "pending pods are about to run on it"
	case v.takingPodsOf(h) != nil:
		why = "it is taking the pods of " + v.takingPodsOf(h).Name()
	default:
		return Blocker{}, false
	}
	return Blocker{Kind: BlockedByState, Message: why}, true
}

// takingPodsOf returns a host that h was launched to replace and that still has pods to send, or nil.
func (v *View) takingPodsOf(h *cluster.Host) *cluster.Host {
	for _, old := range v.replaced(h) {
		if !old.Deleting() || old.Empty() || len(v.gate.Evictable(old)) > 0 {
			return old
		}
	}
	return nil
}

func (v *View) policyBlocker(h *cluster.Host, reason v1.DisruptionReason) (Blocker, bool) {
	p := v.poolOf(h)
	_, enabled := consolidateAfter(p.NodePool)
	switch {
	case p.withholds(h) && removal.ForDisruption(h.Claim, reason) == removal.DaemonSetDoesNotFit:
		return p.needsOptIn(), true
	case reason == v1.ReasonDrifted:
	case p.static():
		return blocked(BlockedByPolicy, "pool %s is static: it keeps %d nodes", p.Name, *p.Spec.Replicas), true
	case !enabled:
		return blocked(BlockedByPolicy, "pool %s has consolidateAfter: Never", p.Name), true
	case reason == v1.ReasonUnderutilized && p.Spec.Disruption.ConsolidationPolicy == v1.WhenEmpty:
		return blocked(BlockedByPolicy, "pool %s has consolidationPolicy: WhenEmpty, and the node is not empty", p.Name), true
	case p.withholds(h) && !v.preview:
		return p.needsOptIn(), true
	}
	return Blocker{}, false
}

func (p *pool) needsOptIn() Blocker {
	return blocked(BlockedByPolicy, "it was launched by Karpenter; allow its consolidation with: kubectl annotate nodepool %s %s=true",
		p.Name, v1.AnnotationConsolidateAdopted)
}

// withholds reports whether the host was adopted, and the pool has yet to allow its consolidation.
func (p *pool) withholds(h *cluster.Host) bool {
	return adopted(h.Claim) && !p.optedIn(v1.AnnotationConsolidateAdopted)
}

// protections yields what users have put in the way: do-not-disrupt, PodDisruptionBudgets and start-before-evict.
func (v *View) protections(h *cluster.Host, reason v1.DisruptionReason) iter.Seq[Blocker] {
	return func(yield func(Blocker) bool) {
		for o := range v.gate.Protections(h, removal.ForDisruption(h.Claim, reason)) {
			if !yield(blockerOf(o)) {
				return
			}
		}
		if b, found := v.detachBlocker(h); found {
			yield(b)
		}
	}
}

func blockerOf(o removal.Obstacle) Blocker {
	return Blocker{Kind: BlockerKind(o.Kind), Message: o.Message}.until(o.Until)
}

func (v *View) churnBlocker(h *cluster.Host, reason v1.DisruptionReason) (Blocker, bool) {
	now, history := v.s.Now, v.in.History
	if end := history.setbacks[h.Pool()]; now.Before(end) && !h.Empty() {
		return blocked(BlockedByChurn, "a move in pool %s has just failed, so the next waits", h.Pool()).until(end), true
	}
	if end := history.started.Add(v.in.Settings.Settle); now.Before(end) {
		return blocked(BlockedByChurn, "the controller has just started, and only watches").until(end), true
	}
	if reason == v1.ReasonDrifted {
		return Blocker{}, false
	}
	wait, _ := consolidateAfter(v.poolOf(h).NodePool)
	if end := v.lastPodEvent(h).Add(max(wait, v.in.Settings.Settle)); now.Before(end) {
		return blocked(BlockedByChurn, "its pods changed lately, so it is left to settle").until(end), true
	}
	if end := since(h, v1.ConditionInitialized).Add(v.in.Settings.Rest); reason == v1.ReasonUnderutilized && now.Before(end) {
		return blocked(BlockedByChurn, "it has only just started, and is left alone").until(end), true
	}
	var resting Blocker
	for _, p := range h.Pods {
		end := history.restsUntil(p, h, v.in.Settings.Rest)
		if end.After(now) && end.After(resting.Until) && p.Movable() {
			resting = blocked(BlockedByChurn, "pod %s is new or has just been moved, and is left alone", podName(p)).until(end)
		}
	}
	return resting, resting.Kind != ""
}

// consolidateAfter reports false if the pool's nodes are never consolidated.
func consolidateAfter(p *v1.NodePool) (time.Duration, bool) {
	if p.Spec.Disruption.ConsolidateAfter == "" {
		return 0, true
	}
	return p.Spec.Disruption.ConsolidateAfter.Value()
}

// lastPodEvent returns when a pod last came or went, or when the host was initialized if that is later.
func (v *View) lastPodEvent(h *cluster.Host) time.Time {
	recorded := latest(h.Claim.Status.LastPodEventTime.Time, since(h, v1.ConditionInitialized))
	return latest(recorded, v.in.History.podEvents[h.Name()])
}

// evictionCost is 1 for an ordinary pod, and follows its priority and deletion cost.
func evictionCost(p *cluster.Pod) float64 {
	cost := 1.0
	if text, ok := p.Annotations[corev1.PodDeletionCost]; ok {
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			cost += float64(n) / (1 << 27)
		}
	}
	if p.Spec.Priority != nil {
		cost += float64(*p.Spec.Priority) / (1 << 25)
	}
	return min(max(cost, -10), 10)
}

// burden is what evicting the pods weighs.
func burden(pods []*cluster.Pod) float64 {
	var sum float64
	for _, p := range pods {
		sum += max(0, evictionCost(p))
	}
	return sum
}

// Empty returns the moves that remove empty nodes, dearest first and as far as budgets allow, and when the next
// may be due. It is cheap enough for the loop.
func (v *View) Empty() (moves []Move, wake time.Time) {
	var due []Move
	for _, h := range v.s.Hosts {
		if h.Claim == nil || !h.Empty() {
			continue
		}
		if b, found := first(v.blockers(h, v1.ReasonEmpty)); found {
			wake = earliest(wake, b.Until)
			continue
		}
		bought, _ := v.s.Bought(h)
		due = append(due, Move{Reason: v1.ReasonEmpty, Hosts: []*cluster.Host{h}, Before: bought.Offering.Price, Evictions: len(movable(h))})
	}
	slices.SortStableFunc(due, func(a, b Move) int { return cmp.Compare(b.Before, a.Before) })
	spent := ledger{}
	for _, m := range due {
		if v.affords(spent, v1.ReasonEmpty, m.Hosts...) {
			spent.charge(m.Hosts)
			moves = append(moves, m)
		}
	}
	return moves, wake
}
