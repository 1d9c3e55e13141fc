package promise

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// orphanGrace is how long an instance without a claim is left alone.
const orphanGrace = 5 * time.Minute

func (a *Auditor) checkOnlyInstance(m *machine) {
	for _, other := range a.launches[m.ClaimName] {
		if !other.Terminating && !other.Gone(a.now()) {
			a.Breach(OneInstance, "claim %s has the instances %s and %s", m.ClaimName, other.ID(), m.ID())
		}
	}
}

// Terminating checks the controller's request to terminate a machine, before it takes effect.
func (a *Auditor) Terminating(providerID string) {
	m := a.machines[providerID]
	if m.Terminating {
		return
	}
	switch c := a.knownClaimOf(m); {
	case !m.Owned():
		a.Breach(Ownership, "asked to terminate %s, which is not ours", m.ID())
	case c != nil && c.DeletionTimestamp == nil:
		if c.CreationTimestamp.Time.Before(a.known()) {
			a.Breach(Ownership, "terminated %s, whose claim %s has not been deleted", m.ID(), c.Name)
		}
	case c != nil:
		a.checkDrained(c, m)
	case a.healthy(m):
		a.Breach(ReadyNodes, "terminated %s for want of a claim, though its Node is Ready", m.ID())
	case a.now().Sub(m.LaunchedAt) < orphanGrace && !a.wasDeleted(m.ClaimName):
		a.Breach(OneInstance, "terminated %s as an orphan only %s after its launch", m.ID(), a.now().Sub(m.LaunchedAt))
	}
}

func (a *Auditor) wasDeleted(claim string) bool {
	c := a.claims[claim]
	return c != nil && c.DeletionTimestamp != nil
}

// checkRelease checks that a claim whose finalizer the controller removed leaves no known instance behind.
func (a *Auditor) checkRelease(c *v1.NodeClaim) {
	if m := a.machines[c.Status.ProviderID]; m != nil && !m.Gone(a.now()) && !m.Terminating {
		a.Breach(OneInstance, "claim %s was let go while its instance %s runs", c.Name, m.ID())
	}
}

// checkNodeWrite checks that a Node that the controller changed or deleted was its to touch.
func (a *Auditor) checkNodeWrite(node *corev1.Node, m *machine) {
	if m == nil || !m.Owned() {
		a.Breach(Ownership, "asked to %s node %s, which is not ours", a.verb, node.Name)
		return
	}
	if a.verb == "delete" && m.StopsAt.IsZero() {
		if c := a.knownClaimOf(m); c == nil || c.DeletionTimestamp == nil {
			a.Breach(Ownership, "deleted node %s, whose instance runs and whose claim has not been deleted", node.Name)
		}
	}
}
