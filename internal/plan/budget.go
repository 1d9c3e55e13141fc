package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// budget is something that launches use up: one of a pool's limits, a cloud quota, or a hold.
type budget struct {
	limit, used int64

	pool     string
	resource corev1.ResourceName
	quota    *catalog.Quota
	hold     *Hold
}

// charge is what a node takes from one budget.
type charge struct {
	budget int
	cost   int64
}

// widen raises charges to cover other as well. A claim is charged for the largest of its choices.
func widen(charges, other []charge) []charge {
	for _, c := range other {
		if i := slices.IndexFunc(charges, func(own charge) bool { return own.budget == c.budget }); i >= 0 {
			charges[i].cost = max(charges[i].cost, c.cost)
		} else {
			charges = append(charges, c)
		}
	}
	return charges
}

// tariff finds the budgets that apply to a node.
type tariff struct {
	limits map[string][]int // by pool
	holds  map[string][]int
	quotas map[quotaScope][]int
}

type quotaScope struct {
	catalog *catalog.Catalog
	family  string
}

func (p *planner) buildBudgets() {
	t := tariff{limits: map[string][]int{}, holds: map[string][]int{}, quotas: map[quotaScope][]int{}}
	add := func(b budget) int {
		p.budgets = append(p.budgets, b)
		return len(p.budgets) - 1
	}
	accounts := map[catalog.Quota]int{} // several classes can draw on one quota
	var seen []*stock
	for _, st := range p.pools {
		name, limits := st.pool.Name, st.pool.Spec.Limits
		for _, resource := range slices.Sorted(maps.Keys(limits)) {
			t.limits[name] = append(t.limits[name], add(budget{limit: cluster.AmountOf(resource, limits[resource]), pool: name, resource: resource}))
		}
		if st.stock == nil || slices.Contains(seen, st.stock) {
			continue
		}
		seen = append(seen, st.stock)
		for _, q := range st.stock.Quotas {
			account := catalog.Quota{Name: q.Name, Family: q.Family, CapacityType: q.CapacityType}
			if _, ok := accounts[account]; !ok {
				accounts[account] = add(budget{limit: q.Limit, quota: &q})
			}
			b := &p.budgets[accounts[account]]
			b.used = max(b.used, q.Used)
			scope := quotaScope{st.stock.Catalog, strings.ToLower(q.Family)}
			t.quotas[scope] = append(t.quotas[scope], accounts[account])
		}
	}
	for i := range p.opts.Holds {
		h := &p.opts.Holds[i]
		t.holds[h.Pool] = append(t.holds[h.Pool], add(budget{limit: int64(h.Launches), pool: h.Pool, hold: h}))
	}
	if len(p.budgets) > 0 {
		p.chargeOffers(t)
	}
	p.chargeNodes(t)
}

func (p *planner) chargeOffers(t tariff) {
	for _, st := range p.sites {
		for kind, offers := range st.byType {
			limits := slices.Clip(p.limitCharges(t, st.pool.Name, capacityOf(kind)))
			for _, o := range offers {
				o.charges = append(limits, p.quotaCharges(t, st.stock.Catalog, o.Choice)...) //nolint:gocritic // limits is clipped
				for _, b := range t.holds[st.pool.Name] {
					h := p.budgets[b].hold
					if value, ok := o.label(h.Key); h.Key == "" || ok && value == h.Value {
						o.charges = append(slices.Clip(o.charges), charge{b, 1})
					}
				}
			}
		}
	}
}

func (p *planner) chargeNodes(t tariff) {
	for _, n := range p.nodes {
		h := n.host
		pool := h.Pool()
		if pool != "" && !n.gone {
			p.spreadOf[p.zoneID(pool, n.labels[corev1.LabelTopologyZone])]++
		}
		if h.Claim == nil || len(p.budgets) == 0 {
			continue
		}
		n.charges = p.limitCharges(t, pool, h.Capacity())
		for i := range n.choices {
			c := &n.choices[i]
			n.charges = widen(n.charges, p.limitCharges(t, pool, capacityOf(c.Type)))
			n.charges = widen(n.charges, p.quotaCharges(t, p.s.Classes[h.Claim.Spec.NodeClassRef].Catalog, c))
		}
		for _, c := range n.charges {
			p.budgets[c.budget].used += c.cost
		}
	}
}

func (p *planner) limitCharges(t tariff, pool string, capacity corev1.ResourceList) []charge {
	var out []charge
	for _, b := range t.limits[pool] {
		if cost := limitCost(p.budgets[b].resource, capacity); cost > 0 {
			out = append(out, charge{b, cost})
		}
	}
	return out
}

func (p *planner) quotaCharges(t tariff, c *catalog.Catalog, choice *catalog.Choice) []charge {
	if len(t.quotas) == 0 {
		return nil
	}
	var out []charge
	for _, family := range slices.Compact([]string{"", strings.ToLower(choice.Type.Family)}) {
		for _, b := range t.quotas[quotaScope{c, family}] {
			if quotaCovers(*p.budgets[b].quota, choice) {
				out = append(out, charge{b, cores(choice.Type)})
			}
		}
	}
	return out
}

// purse is what a run has left of each budget.
type purse struct {
	left    []int64
	changes int
}

func (p *planner) newPurse() purse {
	left := make([]int64, len(p.budgets))
	for i, b := range p.budgets {
		left[i] = b.limit - b.used
	}
	return purse{left: left}
}

func (w *purse) affords(charges []charge) bool {
	for _, c := range charges {
		if c.cost > w.left[c.budget] {
			return false
		}
	}
	return true
}

// spend takes the charges, or with times -1 gives them back.
func (w *purse) spend(charges []charge, times int) {
	for _, c := range charges {
		w.left[c.budget] -= c.cost * int64(times)
		w.changes++
	}
}

// probing reports whether the charges include a hold's.
func (p *planner) probing(charges []charge) bool {
	return slices.ContainsFunc(charges, func(c charge) bool { return p.budgets[c.budget].hold != nil })
}
