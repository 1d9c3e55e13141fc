package disrupt

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/removal"
)

const (
	// maxUnhealthyPercent is the share of nodes, rounded up, above which the fault is taken not to be theirs.
	maxUnhealthyPercent = 20
	repairRetry         = 30 * time.Second
)

// RepairRule says how long a Node condition is tolerated before the node is replaced.
type RepairRule struct {
	Condition corev1.NodeConditionType
	Status    corev1.ConditionStatus
	Tolerate  time.Duration
	// Interruption marks the cloud's notice that it is taking the machine back.
	Interruption bool
}

// fault returns the host's bad condition whose toleration ends first, or nil.
func (v *View) fault(h *cluster.Host, interruption bool) (worst *corev1.NodeCondition, due time.Time) {
	for _, rule := range v.in.Repairs {
		c := h.Condition(rule.Condition)
		if c == nil || c.Status != rule.Status || rule.Interruption != interruption {
			continue
		}
		if end := c.LastTransitionTime.Add(rule.Tolerate); worst == nil || end.Before(due) {
			worst, due = c, end
		}
	}
	return worst, due
}

func describe(c *corev1.NodeCondition) string {
	text := fmt.Sprintf("%s has been %s since %s", c.Type, c.Status, clock(c.LastTransitionTime.UTC()))
	if c.Message != "" {
		text += " (" + trimStop(c.Message) + ")"
	}
	return text
}

// repair replaces a node that was healthy and has gone bad. One that never joined is the life cycle's concern.
func (v *View) repair(h *cluster.Host) Care {
	if c, _ := v.fault(h, true); c != nil {
		return v.force(h, removal.Interrupted, describe(c),
			action.Event{Object: h.Claim, Warning: true, Reason: "TerminatingOnInterruption", Message: "Draining, because " + describe(c)})
	}
	c, due := v.fault(h, false)
	switch {
	case c == nil || !v.in.Settings.Repair || !inService(h):
		return Care{}
	case v.s.Now.Before(due):
		return Care{Wake: due}
	}
	if why := v.outbreak(h); why != "" {
		return Care{Wake: v.s.Now.Add(repairRetry), Actions: []action.Action{
			action.Event{Object: h.Node, Warning: true, Reason: "NodeRepairBlocked", Message: "Not replaced, because " + why},
		}}
	}
	// Its kubelet may never confirm that a pod has stopped, so the drain's deadline is now.
	claim := h.Claim.DeepCopy()
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.AnnotationTerminationTimestamp, v.s.Now.UTC().Format(time.RFC3339))
	care := v.force(h, removal.Unhealthy, describe(c),
		action.Event{Object: h.Claim, Warning: true, Reason: "NodeRepair", Message: "Replacing the node, because " + describe(c)})
	care.Actions = slices.Insert(care.Actions, 0, action.Action(action.Update{From: h.Claim, To: claim}))
	return care
}

// outbreak says that too many nodes are unhealthy for replacing this one to help, or returns "".
func (v *View) outbreak(h *cluster.Host) string {
	if p := v.poolOf(h); p != nil {
		if why := v.outbreakIn("pool "+p.Name, p.hosts); why != "" {
			return why
		}
	}
	return v.outbreakIn("the cluster", v.s.Hosts)
}

func (v *View) outbreakIn(place string, hosts []*cluster.Host) string {
	why, known := v.outbreaks[place]
	if known {
		return why
	}
	var total, unhealthy int
	for _, h := range hosts {
		if !inService(h) {
			continue
		}
		total++
		if c, _ := v.fault(h, false); c != nil {
			unhealthy++
		}
	}
	if unhealthy > (total*maxUnhealthyPercent+99)/100 {
		why = fmt.Sprintf("%d of the %d nodes of %s are unhealthy, which is more than %d%%: the cause is probably not the nodes",
			unhealthy, total, place, maxUnhealthyPercent)
	}
	v.outbreaks[place] = why
	return why
}
