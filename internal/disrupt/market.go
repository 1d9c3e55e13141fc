package disrupt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan"
)

// market estimates, without planning, the least that new nodes for some pods could cost.
// It only picks out the nodes worth asking the planner about, so it errs on the cheap side.
type market struct {
	// rates are the corners of the dual of buying fractions of nodes: prices per core and GiB that no offer beats.
	rates []size
	// perDevice is the lowest price of one unit of each extended resource that the pods need.
	perDevice map[corev1.ResourceName]float64
	cheapest  float64 // of any whole node; infinite if nothing can be bought
}

type marketKey struct {
	shape *cluster.Shape
	pool  string
}

type markets struct {
	byShape   map[marketKey]*market
	byNeeds   map[string]*market
	offers    map[string][]catalog.Choice
	templates map[string]plan.Template // by pool
}

// marketFor returns the market for a pod that is now on a node of home.
func (m *model) marketFor(p *cluster.Pod, home *pool) *market {
	key := marketKey{p.Shape, home.Name}
	if found := m.markets.byShape[key]; found != nil {
		return found
	}
	if m.markets.byShape == nil {
		m.markets = markets{map[marketKey]*market{}, map[string]*market{}, map[string][]catalog.Choice{}, map[string]plan.Template{}}
		for _, pool := range m.s.Pools {
			m.markets.templates[pool.Name] = plan.TemplateOf(pool)
		}
	}
	var pools []*v1.NodePool
	var needs strings.Builder
	for _, other := range m.s.Pools {
		_, repels := m.markets.templates[other.Name].Untolerated(p.Spec.Tolerations)
		if other.Spec.Replicas == nil && !repels && plan.Weight(other) >= plan.Weight(home.NodePool) {
			pools = append(pools, other)
			needs.WriteString(other.Name + ",")
		}
	}
	terms, devices := constraint.ForPod(p.Spec.NodeSelector, p.Spec.Affinity), devicesOf(p)
	fmt.Fprint(&needs, terms, devices)
	found := m.markets.byNeeds[needs.String()]
	if found == nil {
		found = newMarket(m.offersFor(pools, terms, devices), devices)
		m.markets.byNeeds[needs.String()] = found
	}
	m.markets.byShape[key] = found
	return found
}

// devicesOf returns the extended resources that a pod needs, in order.
func devicesOf(p *cluster.Pod) []corev1.ResourceName {
	var names []corev1.ResourceName
	for name, q := range p.Shape.Requests {
		if strings.Contains(string(name), "/") && !q.IsZero() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// offersFor returns what the pools sell that has the devices and could meet the terms.
func (m *model) offersFor(pools []*v1.NodePool, terms constraint.Terms, devices []corev1.ResourceName) []catalog.Choice {
	var offers []catalog.Choice
	for _, p := range pools {
		labels := map[string]string{v1.LabelNodePool: p.Name}
		maps.Copy(labels, p.Spec.Template.Metadata.Labels)
		key := fmt.Sprint(p.Name, devices)
		choices, known := m.markets.offers[key]
		if !known {
			claim := &v1.NodeClaim{Spec: v1.NodeClaimSpec{NodeSpec: p.Spec.Template.Spec}}
			claim.Labels, claim.Spec.Resources.Requests = labels, corev1.ResourceList{}
			for _, name := range devices {
				claim.Spec.Resources.Requests[name] = *resource.NewQuantity(1, resource.DecimalSI)
			}
			choices = plan.Choices(m.s, claim)
			m.markets.offers[key] = choices
		}
		offers = append(offers, m.markets.templates[p.Name].Matching(terms, choices)...)
	}
	return offers
}

func newMarket(offers []catalog.Choice, devices []corev1.ResourceName) *market {
	mk := &market{cheapest: math.Inf(1), perDevice: map[corev1.ResourceName]float64{}}
	var perDollar []size
	for _, c := range offers {
		price := max(c.Offering.Price, 1e-9)
		room := sizeOf(c.Type.Allocatable)
		perDollar = append(perDollar, size{room.cpu / price, room.memory / price})
		mk.cheapest = min(mk.cheapest, price)
		for _, name := range devices {
			units := c.Type.Allocatable[name]
			if each, seen := mk.perDevice[name]; !seen || price/units.AsApproximateFloat64() < each {
				mk.perDevice[name] = price / units.AsApproximateFloat64()
			}
		}
	}
	hull := frontier(perDollar)
	if len(hull) == 0 {
		return mk
	}
	mk.rates = []size{{cpu: 1 / hull[0].cpu}, {memory: 1 / hull[len(hull)-1].memory}}
	for i, b := range hull[1:] {
		a := hull[i]
		area := a.cpu*b.memory - b.cpu*a.memory
		mk.rates = append(mk.rates, size{(b.memory - a.memory) / area, (a.cpu - b.cpu) / area})
	}
	return mk
}

// frontier returns the points that no mix of others beats, from the most CPU to the most memory.
func frontier(points []size) []size {
	slices.SortFunc(points, func(a, b size) int { return cmp.Or(cmp.Compare(b.cpu, a.cpu), cmp.Compare(b.memory, a.memory)) })
	var hull []size
	for _, p := range points {
		if p.cpu <= 0 || p.memory <= 0 || len(hull) > 0 && p.memory <= hull[len(hull)-1].memory {
			continue
		}
		for n := len(hull); n >= 2; n = len(hull) {
			a, b := hull[n-1].minus(hull[n-2]), p.minus(hull[n-2])
			if a.cpu*b.memory-a.memory*b.cpu > 0 {
				break
			}
			hull = hull[:n-1]
		}
		hull = append(hull, p)
	}
	return hull
}

// demand is some pods' requests within one market.
type demand struct {
	market  *market
	size    size
	devices float64 // what their extended resources cost at the least
}

// estimate returns about the least that new nodes for pods from n would cost, and the price of the cheapest whole node.
func (m *model) estimate(pods []*cluster.Pod, n *node) (cost, whole float64) {
	home := m.poolOf(n.host)
	var demands []demand
	for _, p := range pods {
		mk := m.marketFor(p, home)
		i := slices.IndexFunc(demands, func(d demand) bool { return d.market == mk })
		if i < 0 {
			i, demands = len(demands), append(demands, demand{market: mk})
			whole = max(whole, mk.cheapest)
		}
		demands[i].size = demands[i].size.plus(m.size(p))
		var devices float64
		for name, each := range mk.perDevice {
			units := p.Shape.Requests[name]
			devices = max(devices, each*units.AsApproximateFloat64())
		}
		demands[i].devices += devices
	}
	for i, d := range demands {
		if i == 0 {
			d.size = d.size.plus(n.daemons)
		}
		least := d.devices
		for _, rate := range d.market.rates {
			least = max(least, rate.cpu*d.size.cpu+rate.memory*d.size.memory)
		}
		cost += least
	}
	return cost, whole
}
