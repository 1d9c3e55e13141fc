package disrupt

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Reasons of the Drifted condition, besides the provider's. The first three are Karpenter's too.
const (
	driftPool         = "NodePoolDrifted"
	driftRequirements = "RequirementsDrifted"
	driftTypeGone     = "InstanceTypeNotFound"
	driftExpired      = "Expired"
)

const (
	// typeGrace keeps a catalogue that lags behind the cloud from drifting a node that was just bought.
	typeGrace = time.Hour
	// daemonGrace leaves a DaemonSet's pod time to preempt others.
	daemonGrace = 2 * time.Minute
)

// ClassDrift is the provider's verdict on a claim.
type ClassDrift struct {
	Reason string // empty if the claim matches its class
	Known  bool   // false until the class is resolved and the instance listed
}

// drift returns why a host should be replaced. If that cannot be told yet, known is false and the condition stands.
func (v *View) drift(h *cluster.Host, p *pool, class ClassDrift) (reason, message string, known bool) {
	claim := h.Claim
	if p.outdated(claim) {
		return driftPool, "The template of pool " + p.Name + " has changed", true
	}
	if r, found := constraint.New(p.Spec.Template.Spec.Requirements...).Unmet(claim.Labels); found {
		return driftRequirements, fmt.Sprintf("Pool %s now requires %s", p.Name, r), true
	}
	resolved := v.s.Classes[claim.Spec.NodeClassRef]
	listed := resolved.NotReady == "" && resolved.Catalog != nil && len(resolved.Catalog.InstanceTypes) > 0
	if listed && v.s.Now.Sub(claim.CreationTimestamp.Time) > typeGrace && claim.Labels[v1.LabelCapacityType] != v1.CapacityReserved {
		if _, sold := v.s.Bought(h); !sold {
			return driftTypeGone, fmt.Sprintf("Its class no longer offers %s as %s in %s", claim.Labels[corev1.LabelInstanceTypeStable],
				claim.Labels[v1.LabelCapacityType], claim.Labels[corev1.LabelTopologyZone]), true
		}
	}
	if class.Reason != "" {
		return class.Reason, "It no longer matches " + claim.Spec.NodeClassRef.Kind + " " + claim.Spec.NodeClassRef.Name, true
	}
	if end := removal.Expiry(claim); p.optedIn(v1.AnnotationGracefulExpiry) && !end.IsZero() && !v.s.Now.Before(end) {
		return driftExpired, "It is older than its expireAfter of " + string(claim.Spec.ExpireAfter), true
	}
	if why := v.crowdedOut(h); why != "" && !p.withholds(h) { // Karpenter has no such reason
		return removal.DriftDaemonSet, why, true
	}
	return "", "", listed && class.Known
}

// crowdedOut names a DaemonSet's pod for which the host has no room, or returns "". A pod that is as old as
// the node does not count: a replacement would be sized for the same DaemonSets, and fare no better.
func (v *View) crowdedOut(h *cluster.Host) string {
	if !h.Initialized() {
		return ""
	}
	for _, daemon := range v.pendingDaemons(h.Node.Name) {
		created := daemon.CreationTimestamp.Time
		if v.s.Now.Sub(created) < daemonGrace || created.Sub(since(h, v1.ConditionInitialized)) < time.Minute {
			continue
		}
		if allocatable := h.Allocatable(); int64(len(h.Pods)) >= allocatable.Pods().Value() {
			return fmt.Sprintf("%s needs a place, and the node is at its limit of %d pods", daemon.Workload(), len(h.Pods))
		}
		for _, name := range slices.Sorted(maps.Keys(daemon.Shape.Requests)) {
			free, offered := h.Allocatable()[name]
			free = free.DeepCopy()
			for _, p := range h.Pods {
				free.Sub(p.Shape.Requests[name])
			}
			if want := daemon.Shape.Requests[name]; offered && want.Cmp(free) > 0 {
				return fmt.Sprintf("%s needs %s of %s, which the node does not have free", daemon.Workload(), &want, name)
			}
		}
	}
	return ""
}

// pendingDaemons returns the unbound pods that DaemonSets have made for a node.
func (v *View) pendingDaemons(node string) []*cluster.Pod {
	if v.daemons == nil {
		v.daemons = map[string][]*cluster.Pod{}
		for _, p := range v.s.PendingDaemons {
			for _, term := range constraint.ForPod(nil, p.Spec.Affinity) {
				r, _ := term.Get(constraint.NodeName)
				if names, _ := r.Values(); len(names) == 1 {
					v.daemons[names[0]] = append(v.daemons[names[0]], p)
					break
				}
			}
		}
	}
	return v.daemons[node]
}

func drifted(h *cluster.Host) bool {
	return h.Claim != nil && h.Claim.Status.Conditions.IsTrue(v1.ConditionDrifted)
}
