package promise

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// staleFailure is how long a failure is evidence. After that, the fault may well have been fixed.
const staleFailure = time.Hour

// trackJoins keeps count of the claims that the controller has given up on, of those bought since their pool last worked.
func (a *Auditor) trackJoins(c *claim) {
	p, m := a.pools[c.Labels[v1.LabelNodePool]], a.machineOf(c.NodeClaim)
	if p == nil || m == nil || c.joined {
		return
	}
	closed := a.closedByOthers(c.NodeClaim, m)
	stalled, deleted := c.Status.Conditions.IsTrue(v1.ConditionStalled), c.DeletionTimestamp != nil
	switch {
	case c.Status.Conditions.IsTrue(v1.ConditionInitialized) && !closed:
		c.joined, c.counted = true, true
		p.joined(a.now())
	case c.counted, a.verb == "", !stalled && !deleted, !m.StopsAt.IsZero(), !m.servedAt.IsZero():
	default:
		c.counted = true
		timedOut := a.now().Sub(c.CreationTimestamp.Time) >= a.settings.RegistrationTimeout
		unusable := c.demand == waitingPods && a.podWaitsSince(c.CreationTimestamp.Time) && (closed || a.expired(c.NodeClaim))
		failed := !deleted || a.verb == "delete" && (timedOut || unusable)
		if failed && (m.Defect != "" || unusable) && c.CreationTimestamp.After(p.workedAt.Add(a.slack)) {
			p.failures = append(p.failures, a.now())
		}
	}
}

// checkProbes checks a launch in a pool in which nothing has joined since two claims failed.
// Beside a probe of a suspect zone or type there may be one of the rest of the pool, but never two of one kind.
func (a *Auditor) checkProbes(p *pool, launched *claim) {
	const threshold = 2
	if len(p.failures) < threshold || a.now().Sub(p.failures[len(p.failures)-1]) > staleFailure {
		return
	}
	known, m := p.failures[threshold-1].Add(a.slack), a.machineOf(launched.NodeClaim)
	if m == nil || launched.CreationTimestamp.Time.Before(known) {
		return
	}
	var twins []string
	for _, c := range a.members(p.latest().Name, a.now()) {
		other := a.machineOf(c.NodeClaim)
		if c == launched || other == nil || c.counted || leaving(c.NodeClaim) || c.CreationTimestamp.Time.Before(known) {
			continue
		}
		same := func(key string) bool { return other.Labels[key] == m.Labels[key] }
		if same(corev1.LabelTopologyZone) && same(corev1.LabelInstanceTypeStable) {
			twins = append(twins, c.Name)
		}
	}
	if len(twins) > 0 {
		a.Breach(OneProbe, "launched %s beside %s, though %d claims of the pool have failed and none has joined", launched.Name, slices.Min(twins), len(p.failures))
	}
}
