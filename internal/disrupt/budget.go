package disrupt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// Unlimited is the number of nodes that may be disrupted when no budget applies.
const Unlimited = math.MaxInt32

// activeBudget is the strictest of a pool's budgets that applies now.
type activeBudget struct {
	nodes int
	index int       // in the pool's list
	until time.Time // when it stops applying; zero if that is not known
	err   error     // it cannot be read, and so allows nothing
}

// budgetsOf returns the pool's budgets, or Karpenter's default.
func budgetsOf(p *v1.NodePool) []v1.Budget {
	if p.Spec.Disruption.Budgets == nil {
		return []v1.Budget{{Nodes: "10%"}}
	}
	return p.Spec.Disruption.Budgets
}

func (p *Pool) budget(reason v1.DisruptionReason) activeBudget {
	reason = reason.Rules()
	strictest, known := p.budgets[reason]
	if known {
		return strictest
	}
	strictest.nodes = Unlimited
	for i, b := range budgetsOf(p.NodePool) {
		if len(b.Reasons) > 0 && !slices.Contains(b.Reasons, reason) {
			continue
		}
		active, until, scheduleErr := cluster.BudgetWindow(b, p.Annotations[v1.AnnotationTimeZone], p.in.Snapshot.Now)
		nodes, nodesErr := cluster.BudgetNodes(b.Nodes, p.size)
		if err := errors.Join(scheduleErr, nodesErr); err != nil {
			strictest = activeBudget{index: i, err: err}
			break
		}
		endsLater := nodes == strictest.nodes && !strictest.until.IsZero() && (until.IsZero() || until.After(strictest.until))
		if active && (nodes < strictest.nodes || endsLater) {
			strictest = activeBudget{nodes: nodes, index: i, until: until}
		}
	}
	p.budgets[reason] = strictest
	return strictest
}

// BudgetNodes returns how many of the pool's nodes may be disrupted at a time for the reason, or Unlimited.
func (p *Pool) BudgetNodes(reason v1.DisruptionReason) int { return p.budget(reason).nodes }

// Allowed returns how many more of the pool's nodes may be disrupted now for the reason, or Unlimited.
func (p *Pool) Allowed(reason v1.DisruptionReason) int {
	nodes := p.BudgetNodes(reason)
	if nodes == Unlimited {
		return Unlimited
	}
	return max(0, nodes-p.unavailable(reason, p.leaving))
}

// alreadyCounted reports whether an empty host can go at no cost to the budget, since it is one of the nodes that are not
// Ready and those are within it. Otherwise one hung node would keep every other node of a small pool for ever.
func (p *Pool) alreadyCounted(h *cluster.Host, reason v1.DisruptionReason) bool {
	return reason == v1.ReasonEmpty && inService(h) && !h.Ready() && !mayBeLeaving(h) && p.unavailable(reason, p.leaving) <= p.BudgetNodes(reason)
}

// overBudget says why no more of a pool's nodes may be disrupted now, or returns "".
func (p *Pool) overBudget(reason v1.DisruptionReason) string {
	if p.Allowed(reason) > 0 {
		return ""
	}
	active := p.budget(reason)
	budget := fmt.Sprintf("budget %d of pool %s", active.index+1, p.Name)
	if active.err != nil {
		return fmt.Sprintf("%s allows nothing, because %v", budget, active.err)
	}
	b := budgetsOf(p.NodePool)[active.index]
	why := fmt.Sprintf("%s (nodes: %s) allows no disruption for the reason %s", budget, b.Nodes, reason)
	if active.nodes > 0 {
		why = fmt.Sprintf("%s (nodes: %s) allows %d at a time, with %d leaving or not Ready", budget, b.Nodes, active.nodes, p.unavailable(reason, p.leaving))
	}
	if !active.until.IsZero() {
		why += " until " + clock(active.until)
	}
	return why
}

// BudgetUse counts, by pool, the hosts of moves that have been chosen and that the snapshot does not show yet.
type BudgetUse map[string]int

// Add counts the hosts.
func (u BudgetUse) Add(hosts []*cluster.Host) {
	for _, h := range hosts {
		u[h.Pool()]++
	}
}
