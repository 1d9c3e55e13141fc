package disrupt

import (
	"fmt"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Consequence is something that follows for one object from a switch between Karpenter and Joinery.
type Consequence struct {
	Subject string `json:"subject"` // KIND/NAME
	Message string `json:"message"`
}

// Takeover is what disruption would do with a cluster that Karpenter has been running.
type Takeover struct {
	// Adopted counts the claims that would be taken over.
	Adopted int
	// Replaced are the nodes that would be replaced or deleted, and Resumed those already on their way out.
	Replaced, Resumed []Consequence
	// NeedOptIn are the pools that would consolidate their present nodes, or make room on them for a DaemonSet,
	// only once annotated.
	NeedOptIn []Consequence
	// AfterOptIn are the nodes that would then be replaced for a DaemonSet.
	AfterOptIn []Consequence
	// HandBack are the pools that Karpenter would treat differently if it returned.
	HandBack []Consequence
}

// PreviewTakeover applies the rules of adoption without writing anything.
func PreviewTakeover(in Input) Takeover {
	in.Snapshot = WithDrift(in)
	v := NewView(in)
	var t Takeover
	for _, h := range v.s.Hosts {
		if h.Claim != nil {
			t.Adopted++
			v.previewHost(&t, h)
		}
	}
	for _, np := range v.s.Pools {
		p, subject := v.policy.pools[np.Name], "nodepool/"+np.Name
		_, consolidates := p.consolidateAfter()
		waits := func(h *cluster.Host) bool {
			return p.AwaitsOptIn(h) && (consolidates && !p.Static() || v.drift.daemonWithoutRoom(h) != "")
		}
		if slices.ContainsFunc(p.Hosts, waits) {
			t.NeedOptIn = append(t.NeedOptIn,
				Consequence{subject, fmt.Sprintf("kubectl annotate nodepool %s %s=true", p.Name, v1.AnnotationConsolidateAdopted)})
		}
		for _, ignored := range [][2]string{
			{v1.AnnotationGracefulExpiry, "deletes expired nodes at once, whatever the budgets"},
			{v1.AnnotationTimeZone, "reads the budgets' schedules in UTC"},
			{v1.AnnotationMinSaving, "consolidates for any saving"},
			{v1.AnnotationCPUSpeed, "buys by price alone"},
			{v1.AnnotationNodeCost, "counts only the price of instances"},
			{v1.AnnotationReplaceInPlace, "leaves a drifted node whose replacement has no room"},
		} {
			if p.Annotations[ignored[0]] != "" {
				t.HandBack = append(t.HandBack, Consequence{subject, fmt.Sprintf("Karpenter ignores %s, and %s", ignored[0], ignored[1])})
			}
		}
	}
	return t
}

func (v *View) previewHost(t *Takeover, h *cluster.Host) {
	subject, p := "nodeclaim/"+h.Name(), v.policy.PoolOf(h)
	switch end := removal.Expiry(h.Claim); {
	case h.Deleting():
		t.Resumed = append(t.Resumed, Consequence{subject, "the drain continues"})
	case !end.IsZero() && !v.s.Now.Before(end) && (p == nil || !p.OptedIn(v1.AnnotationGracefulExpiry)):
		t.Replaced = append(t.Replaced, Consequence{subject, "the node expired at " + clock(end.UTC()) + ", and is deleted at once, whatever the budgets"})
	case Drifted(h):
		reason := h.Claim.Status.Conditions.Get(v1.ConditionDrifted).Reason
		t.Replaced = append(t.Replaced, Consequence{subject, "the node has drifted (" + reason + "), and is replaced within the budgets"})
	case marked(h):
		t.Resumed = append(t.Resumed, Consequence{subject, "the disruption is cancelled, because the drain has not begun"})
	case p != nil && v.drift.daemonWithoutRoom(h) != "":
		t.AfterOptIn = append(t.AfterOptIn, Consequence{subject, v.drift.daemonWithoutRoom(h)})
	}
}
