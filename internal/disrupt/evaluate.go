package disrupt

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	// trials is how many orders of arrival a move's pods must all find room in.
	trials = 4
	// rounds is how often a move's launches are enlarged for the pods that kube-scheduler would strand.
	rounds = 5
	// spotChoice is how many cheaper types one spot node must have to be replaced, and how many its claim keeps.
	// With fewer, each replacement would be undercut by a type that is more likely to be interrupted.
	spotChoice    = 15
	hoursPerMonth = 730
)

// option is a way to do without some nodes, or the reason that there is none.
type option struct {
	nodes         []*node
	launches      []plan.Launch
	before, after float64
	// needed is the least saving that would make the move worth its evictions.
	needed float64

	refusal *plan.Refusal // some pods can go nowhere
	why     string        // the move is not to be made
}

// margin is what the option saves beyond what it must.
func (o option) margin() float64 {
	if o.refusal != nil || o.replacesUnpriced() {
		return math.Inf(-1)
	}
	return o.before - o.after - o.needed
}

// replacesUnpriced reports whether the option buys something in place of a node whose price is unknown.
func (o option) replacesUnpriced() bool { return len(o.launches) > 0 && anyUnpriced(o.nodes) }

func anyUnpriced(nodes []*node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return n.unpriced })
}

func (o option) move(reason v1.DisruptionReason) Move {
	m := Move{Reason: reason, Hosts: hostsOf(o.nodes), Launches: o.launches, Before: o.before, After: o.after}
	for _, n := range o.nodes {
		m.Evictions += len(n.pods)
	}
	return m
}

// rehouse finds launches with which kube-scheduler would find room for the pods of the nodes.
// The planner may count on the nodes that admit accepts. The search ends early once it costs more than ceiling.
func (m *model) rehouse(ask planFunc, nodes []*node, admit func(*node) bool, ceiling float64) option {
	defer m.checkpoint()()
	o := option{nodes: nodes, before: price(nodes)}
	result := m.planWith(ask, m.remove(nodes...), admit)
	var sized []*cluster.Pod // what the launches are sized for
	for _, l := range result.Launches {
		sized = append(sized, l.Pods...)
	}
	for round := 0; ; round++ {
		if len(result.Refusals) > 0 {
			o.refusal = &result.Refusals[0]
			o.why = fmt.Sprintf("pod %s could go nowhere else: %s", podName(o.refusal.Pods[0]), trimStop(o.refusal.Message))
			return o
		}
		o.launches, o.after = result.Launches, result.HourlyCost
		if o.after > ceiling {
			return o
		}
		stranded := m.worstTrial(o)
		if len(stranded) == 0 {
			return o
		}
		if round == rounds {
			o.why = fmt.Sprintf("kube-scheduler would probably leave pod %s without room", podName(stranded[0]))
			return o
		}
		for _, p := range stranded {
			if slices.Contains(sized, p) { // others took the room that was bought for it
				p = &cluster.Pod{Pod: p.Pod, Shape: p.Shape}
			}
			sized = append(sized, p)
		}
		result = m.planWith(ask, sized, func(*node) bool { return false })
		if len(result.Refusals) > 0 {
			o.why = fmt.Sprintf("kube-scheduler would probably leave pod %s without room, and no more can be bought: %s",
				podName(stranded[0]), trimStop(result.Refusals[0].Message))
			return o
		}
	}
}

// worstTrial returns the pods stranded in the first trial that strands any. The option's nodes are already removed.
func (m *model) worstTrial(o option) []*cluster.Pod {
	defer m.checkpoint()()
	legs := m.open(o)
	for trial := range trials {
		undo := m.checkpoint()
		stranded := m.land(o.nodes, legs, trial)
		undo()
		if len(stranded) > 0 {
			return stranded
		}
	}
	return nil
}

// open adds an option's launches to the model, and returns its legs.
func (m *model) open(o option) []leg {
	var legs []leg
	for _, l := range o.launches {
		legs = append(legs, leg{to: m.launch(l), pods: l.Pods})
	}
	var pods []*cluster.Pod
	for _, n := range o.nodes {
		pods = append(pods, n.pods...)
	}
	return withRest(legs, pods)
}

// commit makes an option part of the model. Its launches are of no use to later moves, which may not wait for them.
func (m *model) commit(o option) {
	m.remove(o.nodes...)
	legs := m.open(o)
	m.land(o.nodes, legs, 0)
	for _, l := range legs[1:] {
		l.to.open = m.preview
	}
	m.journal = nil
}

// needed returns the least saving for which the nodes' pods may be evicted.
func (m *model) needed(nodes ...*node) float64 {
	var share, evictions float64
	for _, n := range nodes {
		share += n.price * m.minSaving(m.poolOf(n.host)) / 100
		evictions += burden(n.pods) * m.in.Settings.EvictionPrice / hoursPerMonth
	}
	const least = 1e-6 // whatever the settings, a move lowers cost
	return max(share, evictions, least)
}

func (v *View) minSaving(p *pool) float64 {
	if percent, ok := poolMinSaving(p.NodePool); ok {
		return percent
	}
	return v.in.Settings.MinSaving
}

func poolMinSaving(p *v1.NodePool) (float64, bool) {
	digits, ok := strings.CutSuffix(p.Annotations[v1.AnnotationMinSaving], "%")
	if !ok {
		return 0, false
	}
	percent, err := strconv.ParseFloat(digits, 64)
	return percent, err == nil && percent >= 0 && percent <= 100
}

// consolidation returns the cheapest way found to do without the nodes, and whether it is worth taking.
// An unknown price justifies no launch: such a node goes only if its pods fit on others, and none is bought.
func (m *model) consolidation(nodes []*node) option {
	if anyUnpriced(nodes) {
		return m.judge(m.rehouse(m.fleet.Plan, nodes, (*node).usable, 0))
	}
	return m.judge(m.rehouse(m.fleet.PlanPriced, nodes, (*node).usable, price(nodes)-m.needed(nodes...)))
}

func price(nodes []*node) (sum float64) {
	for _, n := range nodes {
		sum += n.price
	}
	return sum
}

// judge says why an option is not worth taking, or narrows its launches to those with which it is.
func (m *model) judge(o option) option {
	o.needed = m.needed(o.nodes...)
	switch {
	case o.why != "":
	case o.replacesUnpriced():
		o.why = "its pods need a new node, and its price is not known, so no other can be compared with it"
	case o.before == 0 && anyUnpriced(o.nodes): // whatever they cost is saved
	case o.after >= o.before:
		o.why = fmt.Sprintf("the cheapest alternative, %s, costs $%.4f an hour against $%.4f now", launchNames(o.launches), o.after, o.before)
	case o.margin() < 0:
		o.why = fmt.Sprintf("the cheapest alternative, %s, saves $%.4f an hour (%.1f%%), and evicting %s needs a saving of $%.4f",
			launchNames(o.launches), o.before-o.after, 100*(1-o.after/o.before), counted(o.move("").Evictions, "pod"), o.needed)
	default:
		o.why = m.narrow(&o)
		if o.why == "" {
			o.why = m.unbalanced(o)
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

// narrow keeps only those choices of the launches with which the move is worth making even at their dearest,
// and applies the rules for spot. It returns why that cannot be done, or "".
func (m *model) narrow(o *option) string {
	fromSpot := slices.ContainsFunc(o.nodes, func(n *node) bool { return n.host.Labels()[v1.LabelCapacityType] == v1.CapacitySpot })
	stretch := 1 + o.margin()/max(o.after, 1e-9)
	narrowed := make([]plan.Launch, len(o.launches))
	for i, l := range o.launches {
		if r := m.rolloutOf(m.pools[l.Pool.Name]); !m.preview && (r.stop != nil || r.canary != nil || r.unproved && len(o.launches) > 1) {
			return "its replacements would come from pool " + l.Pool.Name + ", whose new configuration has not joined yet"
		}
		if i := slices.IndexFunc(m.in.Plan.Holds, func(h plan.Hold) bool { return h.Pool == l.Pool.Name && h.Key == "" }); i >= 0 {
			return fmt.Sprintf("its replacement would come from pool %s, whose launches are held back: %s", l.Pool.Name, trimStop(m.in.Plan.Holds[i].Message))
		}
		var ok bool
		ceiling := l.Choice.Offering.Price * stretch
		if l, ok = l.Keep(func(c catalog.Choice) bool { return c.Offering.Price <= ceiling }); !ok {
			return "too few instance types are cheaper to meet the minValues of pool " + o.launches[i].Pool.Name
		}
		if fromSpot && l.Choice.Offering.CapacityType == v1.CapacitySpot {
			if !m.in.Settings.SpotToSpot {
				return "its replacement would be spot as well, and the feature gate SpotToSpotConsolidation is off"
			}
			if types := 1 + len(l.Alternatives); len(o.nodes) == 1 && types < spotChoice {
				return fmt.Sprintf("replacing a spot node needs a choice of %d cheaper spot types, and there are %d", spotChoice, types)
			}
			l = cheapestTypes(l)
		}
		narrowed[i] = l
	}
	o.launches = narrowed
	return ""
}

// cheapestTypes cuts a launch down to spotChoice types, unless its pool's minValues need more.
func cheapestTypes(l plan.Launch) plan.Launch {
	needsMore := slices.ContainsFunc(l.Pool.Spec.Template.Spec.Requirements, func(r v1.Requirement) bool { return r.MinValues != nil })
	if !needsMore && len(l.Alternatives) >= spotChoice {
		l.Alternatives = l.Alternatives[:spotChoice-1]
	}
	return l
}

// unbalanced applies the Balanced policy: a move must take at least half as great a share
// off its pool's cost as the share of the pool's pods that it disturbs.
func (m *model) unbalanced(o option) string {
	const threshold = 0.5
	for _, member := range o.nodes {
		p := m.poolOf(member.host)
		if p.Spec.Disruption.ConsolidationPolicy != v1.Balanced {
			continue
		}
		var saving, disturbed, cost, total float64
		for _, n := range o.nodes {
			if n.host.Pool() == p.Name {
				saving += (o.before - o.after) * n.price / o.before
				disturbed += 1 + burden(n.pods)
			}
		}
		for _, h := range p.hosts {
			if n := m.byHost[h]; !n.gone {
				cost += n.price
				total += 1 + burden(n.pods)
			}
		}
		if saving/cost < threshold*disturbed/total {
			return fmt.Sprintf("pool %s is Balanced, and the move would save %.1f%% of its cost while disturbing %.1f%% of its pods",
				p.Name, 100*saving/cost, 100*disturbed/total)
		}
	}
	return ""
}
