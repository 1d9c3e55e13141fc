package promise

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

func reasonOf(c *v1.NodeClaim) v1.DisruptionReason {
	return v1.DisruptionReason(c.Status.Conditions.Get(v1.ConditionDisruptionReason).Reason)
}

// checkBudget counts the pool's claims that are being disrupted, when one more is chosen.
func (a *Auditor) checkBudget(chosen *v1.NodeClaim) {
	p := a.pools[chosen.Labels[v1.LabelNodePool]]
	if !p.exists() {
		return
	}
	var size, disrupted int
	for _, c := range a.members(p.latest().Name, a.known()) {
		if c.Status.Conditions.IsTrue(v1.ConditionRegistered) {
			size++
		}
		if c.goneAt.IsZero() && c.Status.Conditions.IsTrue(v1.ConditionDisruptionReason) && !a.terminated(c.NodeClaim) {
			disrupted++
		}
	}
	allowed := 0
	for _, v := range p.since(a.known()) {
		allowed = max(allowed, allowance(v, reasonOf(chosen), size, a.now()), allowance(v, reasonOf(chosen), size, a.known()))
	}
	if disrupted > allowed {
		a.Breach(Disruption, "choosing %s as %s makes %d of pool %s's %d nodes, where its budgets allow %d",
			chosen.Name, reasonOf(chosen), disrupted, p.latest().Name, size, allowed)
	}
}

// terminated reports whether a claim's disruption is over. If every reply from the cloud was lost,
// its instance and its Node go without the claim ever saying so.
func (a *Auditor) terminated(c *v1.NodeClaim) bool {
	m := a.machineOf(c)
	return c.Status.Conditions.IsTrue(v1.ConditionInstanceTerminating) ||
		m != nil && !m.GoneAt.IsZero() && !m.GoneAt.After(a.now()) && a.node(m.NodeName) == nil
}

// allowance is how many nodes a pool's budgets let be disrupted at once.
func allowance(p *v1.NodePool, reason v1.DisruptionReason, size int, at time.Time) int {
	budgets := p.Spec.Disruption.Budgets
	if budgets == nil {
		budgets = []v1.Budget{{Nodes: "10%"}}
	}
	least := math.MaxInt
	for _, b := range budgets {
		if len(b.Reasons) > 0 && !slices.Contains(b.Reasons, reason) {
			continue
		}
		if schedule, err := cron.ParseStandard("CRON_TZ=" + cmp.Or(p.Annotations[v1.AnnotationTimeZone], "UTC") + " " + b.Schedule); err == nil {
			span, _ := b.Duration.Value()
			if start := schedule.Next(at.Add(-span)); start.IsZero() || start.After(at) {
				continue
			}
		}
		n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(b.Nodes)), size, true) // malformed allows nothing
		least = min(least, n)
	}
	return least
}

// checkMove checks a voluntary move at the moment when its drain begins.
func (a *Auditor) checkMove(c *v1.NodeClaim, m *fake.Machine) {
	var move struct{ Hosts, Replacements []string }
	if json.Unmarshal([]byte(c.Annotations[v1.AnnotationMove]), &move) != nil {
		if !a.leftLately(c) {
			a.Breach(Disruption, "deleted claim %s, which is part of no move", c.Name)
		}
		return
	}
	price := func(names []string) (sum float64) {
		for _, name := range names {
			if member := a.claims[name]; member != nil && a.machineOf(member.NodeClaim) != nil {
				sum += a.machineOf(member.NodeClaim).Price
			}
		}
		return sum
	}
	for _, name := range move.Replacements {
		if r := a.claims[name]; r == nil || !r.Status.Conditions.IsTrue(v1.ConditionInitialized) {
			a.Breach(Disruption, "claim %s is drained before its replacement %s is initialized", c.Name, name)
		}
	}
	if before, after := price(move.Hosts), price(move.Replacements); reasonOf(c) == v1.ReasonUnderutilized && after >= before {
		a.Breach(Savings, "consolidating %v into %v goes from $%.4f to $%.4f an hour", move.Hosts, move.Replacements, before, after)
	}

	if node := a.node(m.NodeName); a.knownGuarded(node) && node.Annotations[v1.AnnotationDoNotDisrupt] == "true" {
		a.Breach(Disruption, "node %s is disrupted despite do-not-disrupt", node.Name)
	}
	_, bounded := c.Spec.TerminationGracePeriod.Value()
	for _, pod := range a.tenants(m) {
		switch {
		case a.protected(pod) && (reasonOf(c) != v1.ReasonDrifted || !bounded):
			a.Breach(Disruption, "node %s is disrupted despite do-not-disrupt on pod %s", m.NodeName, pod.Name)
		case reasonOf(c) == v1.ReasonEmpty && *pod.Spec.Priority >= 0:
			a.Breach(Disruption, "node %s is removed as empty, but runs pod %s", m.NodeName, pod.Name)
		}
	}
}

// tenants returns the pods on a machine that the controller must know of, and must evict before it goes.
func (a *Auditor) tenants(m *fake.Machine) []*corev1.Pod {
	return slices.DeleteFunc(a.plane.PodsOn(m.NodeName), func(pod *corev1.Pod) bool {
		return !plane.Ready(pod) || pod.DeletionTimestamp != nil || plane.BoundAt(pod).After(a.known()) ||
			plane.TiedToNode(pod) || fake.Tolerates(pod.Spec.Tolerations, v1.DisruptedTaint())
	})
}

func (a *Auditor) protected(pod *corev1.Pod) bool {
	if !a.knownGuarded(pod) || pod.Status.StartTime == nil || plane.BoundAt(pod).After(a.known()) {
		return false
	}
	value := pod.Annotations[v1.AnnotationDoNotDisrupt]
	span, err := time.ParseDuration(value)
	return value == "true" || err == nil && a.now().Before(pod.Status.StartTime.Add(span))
}

// deadline returns when a claim's drain may stop being gentle, or zero.
func deadline(c *v1.NodeClaim) time.Time {
	if at, err := time.Parse(time.RFC3339, c.Annotations[v1.AnnotationTerminationTimestamp]); err == nil {
		return at
	}
	return time.Time{}
}

// checkDrained checks that a machine that is being terminated has no pods that were owed an eviction.
func (a *Auditor) checkDrained(c *v1.NodeClaim, m *fake.Machine) {
	if pods := a.tenants(m); a.serving(m) && len(pods) > 0 {
		a.Breach(Disruption, "terminated %s of claim %s while it runs pod %s", m.NodeName, c.Name, pods[0].Name)
	}
}

func (a *Auditor) podChanged(old, updated *corev1.Pod) {
	defer a.trackGuard(cmp.Or(updated, old), updated != nil)
	if a.verb == "bind" {
		if name := a.plane.Scheduler.Overcommitted(updated.Spec.NodeName); name != "" && a.slack == reaction {
			a.Breach(Progress, "binding pod %s leaves node %s short of %s", updated.Name, updated.Spec.NodeName, name)
		}
	}
	if a.verb != "evict" && a.verb != "delete" || old.DeletionTimestamp != nil {
		return
	}
	var c *v1.NodeClaim
	if node := a.node(old.Spec.NodeName); node != nil && a.machines[node.Spec.ProviderID] != nil {
		c = a.claimOf(a.machines[node.Spec.ProviderID])
	}
	switch {
	case c == nil && a.node(old.Spec.NodeName) == nil, c != nil && a.leftLately(c) && c.DeletionTimestamp == nil:
	case c == nil || c.DeletionTimestamp == nil:
		if old.Annotations[v1.AnnotationDetachedFrom] == "" && (c != nil || !a.lostLately(old.Spec.NodeName)) {
			a.Breach(Disruption, "asked to %s pod %s, whose node is not being removed", a.verb, old.Name)
		}
	case a.verb == "evict" && a.protected(old):
		a.Breach(Disruption, "evicted pod %s despite do-not-disrupt", old.Name)
	case a.verb == "delete":
		const round = 10 * time.Second // a drain may act one round early
		stop := time.Duration(*old.Spec.TerminationGracePeriodSeconds) * time.Second
		if end := deadline(c); end.IsZero() || a.now().Add(stop+round).Before(end) {
			a.Breach(Disruption, "deleted pod %s past its disruption budget before any deadline called for it", old.Name)
		}
	}
}

// lostLately reports whether a node's claim vanished too recently for the controller to know.
func (a *Auditor) lostLately(node string) bool {
	for _, c := range a.claims {
		if c.Status.NodeName == node && c.goneAt.After(a.known()) {
			return true
		}
	}
	return false
}
