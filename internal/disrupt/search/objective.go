package search

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/plan"
)

// This file is consolidation's objective. A move must save, in dollars an hour, the greater of a share of its nodes'
// price and a price for each eviction. Of two moves, the one that saves more beyond that is better.

const (
	// minSpotTypes is how many cheaper types one spot node must have to be replaced, and how many its claim keeps. With
	// fewer, each replacement would be replaced again by a type that is more often interrupted. The value is Karpenter's.
	minSpotTypes  = 15
	hoursPerMonth = 730 // 365 * 24 / 12
)

// option is a way to do without some nodes, or the reason that there is none.
type option struct {
	nodes         []*node
	launches      []plan.Launch
	before, after float64
	// requiredSaving is the least saving that would make the move worth its evictions.
	requiredSaving float64

	refusal *plan.Refusal // some pods can go nowhere
	why     string        // the move is not to be made
}

// margin is what the option saves beyond what it must.
func (o option) margin() float64 {
	if o.refusal != nil || o.replacesUnpriced() {
		return math.Inf(-1)
	}
	return o.before - o.after - o.requiredSaving
}

// replacesUnpriced reports whether the option buys something in place of a node whose price is unknown.
func (o option) replacesUnpriced() bool { return len(o.launches) > 0 && anyUnpriced(o.nodes) }

func anyUnpriced(nodes []*node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return n.unpriced })
}

func (o option) move(reason v1.DisruptionReason) disrupt.Move {
	m := disrupt.Move{Reason: reason, Hosts: hostsOf(o.nodes), Launches: o.launches, Before: o.before, After: o.after}
	for _, n := range o.nodes {
		m.Evictions += len(n.pods)
	}
	return m
}

// requiredSaving returns the least saving for which the nodes' pods may be evicted.
func (s *searcher) requiredSaving(nodes ...*node) float64 {
	var share, evictions float64
	for _, n := range nodes {
		share += n.price * s.minSaving(s.policy.PoolOf(n.host)) / 100
		evictions += evictionCost(n.pods) * s.in.Settings.EvictionPrice / hoursPerMonth
	}
	const least = 1e-6 // whatever the settings, a move lowers cost
	return max(share, evictions, least)
}

// minSaving returns the percentage of its nodes' price that a move in the pool must save.
func (s *searcher) minSaving(p *disrupt.Pool) float64 {
	digits, isPercent := strings.CutSuffix(p.Annotations[v1.AnnotationMinSaving], "%")
	if percent, err := strconv.ParseFloat(digits, 64); isPercent && err == nil && percent >= 0 && percent <= 100 {
		return percent
	}
	return s.in.Settings.MinSaving
}

// evictionCost is what evicting the pods weighs. An ordinary pod weighs 1, and its priority and deletion cost move that
// between 0 and 10. The divisors and the cap are Karpenter's.
func evictionCost(pods []*cluster.Pod) (sum float64) {
	for _, p := range pods {
		cost := 1.0
		if text, ok := disrupt.UserDeletionCost(p); ok {
			if n, err := strconv.ParseInt(text, 10, 32); err == nil {
				cost += float64(n) / (1 << 27)
			}
		}
		if p.Spec.Priority != nil {
			cost += float64(*p.Spec.Priority) / (1 << 25)
		}
		sum += min(max(cost, 0), 10)
	}
	return sum
}

// consolidation returns the cheapest way found to do without the nodes, and whether it is worth taking.
// An unknown price justifies no launch: such a node goes only if its pods fit on others, and none is bought.
func (s *searcher) consolidation(nodes []*node) option {
	if anyUnpriced(nodes) {
		return s.evaluate(s.reschedule(s.fleet.Plan, nodes, (*node).usable, 0))
	}
	return s.evaluate(s.reschedule(s.fleet.PlanPriced, nodes, (*node).usable, price(nodes)-s.requiredSaving(nodes...)))
}

func price(nodes []*node) (sum float64) {
	for _, n := range nodes {
		sum += n.price
	}
	return sum
}

// evaluate says why an option is not worth taking, or narrows its launches to those with which it is.
func (s *searcher) evaluate(o option) option {
	o.requiredSaving = s.requiredSaving(o.nodes...)
	switch {
	case o.why != "":
	case o.replacesUnpriced():
		o.why = "the pods would need a new node, and this node's price is not known, so the two cannot be compared"
	case o.before == 0 && anyUnpriced(o.nodes): // whatever they cost is saved
	case o.after >= o.before:
		o.why = fmt.Sprintf("the cheapest alternative, %s, costs $%.4f an hour against $%.4f now", launchNames(o.launches), o.after, o.before)
	case o.margin() < 0:
		o.why = fmt.Sprintf("the cheapest alternative, %s, saves $%.4f an hour (%.1f%%), and evicting %s needs a saving of $%.4f",
			launchNames(o.launches), o.before-o.after, 100*(1-o.after/o.before), english.Count(o.move("").Evictions, "pod"), o.requiredSaving)
	default:
		o.why = s.narrow(&o)
		if o.why == "" {
			o.why = s.unbalanced(o)
		}
	}
	return o
}

func launchNames(launches []plan.Launch) string {
	if len(launches) == 0 {
		return "room on other nodes"
	}
	var names []string
	for _, l := range launches {
		names = append(names, l.Choice.Type.Name)
	}
	return strings.Join(names, " + ")
}

// narrow keeps only those choices of the launches with which the move is worth making even at their highest price,
// and applies the rules for spot. It returns why that cannot be done, or "".
func (s *searcher) narrow(o *option) string {
	fromSpot := slices.ContainsFunc(o.nodes, func(n *node) bool { return n.host.Labels()[v1.LabelCapacityType] == v1.CapacitySpot })
	headroom := 1 + o.margin()/max(o.after, 1e-9)
	narrowed := make([]plan.Launch, len(o.launches))
	for i, l := range o.launches {
		if !s.policy.Pool(l.Pool.Name).RolloutAllows(len(o.launches)) {
			return "the replacements would come from pool " + l.Pool.Name + ", and no node with its new configuration has joined yet"
		}
		if i := slices.IndexFunc(s.in.Plan.Holds, func(h plan.Hold) bool { return h.Pool == l.Pool.Name && h.Key == "" }); i >= 0 {
			return fmt.Sprintf("the replacement would come from pool %s, whose launches are held back: %s", l.Pool.Name, trimStop(s.in.Plan.Holds[i].Message))
		}
		ceiling := l.Choice.Offering.Price * headroom
		l, ok := l.Keep(func(c catalog.Choice) bool { return c.Offering.Price <= ceiling })
		if !ok {
			return "too few instance types are cheaper to meet the minValues of pool " + o.launches[i].Pool.Name
		}
		if fromSpot && l.Choice.Offering.CapacityType == v1.CapacitySpot {
			if !s.in.Settings.SpotToSpot {
				return "the replacement would be spot as well, and the feature gate SpotToSpotConsolidation is off"
			}
			if types := 1 + len(l.Alternatives); len(o.nodes) == 1 && types < minSpotTypes {
				return fmt.Sprintf("replacing a spot node needs a choice of %d cheaper spot types, and there are %d", minSpotTypes, types)
			}
			l = cheapestTypes(l)
		}
		narrowed[i] = l
	}
	o.launches = narrowed
	return ""
}

// cheapestTypes cuts a launch down to minSpotTypes types, unless its pool's minValues need more.
func cheapestTypes(l plan.Launch) plan.Launch {
	needsMore := slices.ContainsFunc(l.Pool.Spec.Template.Spec.Requirements, func(r v1.Requirement) bool { return r.MinValues != nil })
	if !needsMore && len(l.Alternatives) >= minSpotTypes {
		l.Alternatives = l.Alternatives[:minSpotTypes-1]
	}
	return l
}

// unbalanced applies the Balanced policy: a move must take at least half as great a share
// off its pool's cost as the share of the pool's pods that it disturbs.
func (s *searcher) unbalanced(o option) string {
	const threshold = 0.5 // the "half" above
	for _, member := range o.nodes {
		p := s.policy.PoolOf(member.host)
		if p.Spec.Disruption.ConsolidationPolicy != v1.Balanced {
			continue
		}
		var saving, disturbed, cost, total float64
		for _, n := range o.nodes {
			if n.host.Pool() == p.Name {
				saving += (o.before - o.after) * n.price / o.before
				disturbed += 1 + evictionCost(n.pods)
			}
		}
		for _, h := range p.Hosts {
			if n := s.byHost[h]; !n.removed {
				cost += n.price
				total += 1 + evictionCost(n.pods)
			}
		}
		if saving/cost < threshold*disturbed/total {
			return fmt.Sprintf("pool %s is Balanced, and the move would save %.1f%% of its cost while disturbing %.1f%% of its pods",
				p.Name, 100*saving/cost, 100*disturbed/total)
		}
	}
	return ""
}
