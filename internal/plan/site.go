package plan

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// site is a pool with one value chosen for each label that the pool leaves open.
type site struct {
	pool     *v1.NodePool
	template Template
	// closed says why the pool launches nothing. It is nil if the pool may launch.
	closed       *Refusal
	stock        *stock
	labels       map[string]string
	driverLabels driverLabels
	// choosing picks among the catalogue's offerings, and making allows the pool's own labels.
	choosing, making constraint.Requirements
	requirements     constraint.Requirements // as the pool has them
	floors           []floor
	asked            map[*catalog.InstanceType]bool

	offers constraint.Bits
	byType map[*catalog.InstanceType][]*offer
	lanes  []*lane
}

// floor is the least number of values of a label that a claim's types must span.
type floor struct {
	key string
	min int
}

// sitesOf returns a site for each pool, with no open label chosen yet.
func sitesOf(s *cluster.Snapshot) []*site {
	sites := make([]*site, len(s.Pools))
	for i, pool := range s.Pools {
		sites[i] = &site{pool: pool, closed: closure(s, pool)}
		if sites[i].closed == nil && pool.Spec.Replicas != nil {
			sites[i].closed = &Refusal{
				Cause:   cause.PoolLimitReached,
				Message: fmt.Sprintf("pool %s is static: it keeps %s, whatever is pending", pool.Name, count(int(*pool.Spec.Replicas), "node")),
				Fix:     fmt.Sprintf("Raise spec.replicas of NodePool %s, or add a pool without replicas", pool.Name),
			}
		}
	}
	return sites
}

// closure returns why no node may be launched for a pool, or nil.
func closure(s *cluster.Snapshot, pool *v1.NodePool) *Refusal {
	ref := pool.Spec.Template.Spec.NodeClassRef
	class, exists := s.Classes[ref]
	refuse := func(id cause.ID, fix, format string, args ...any) *Refusal {
		return &Refusal{Cause: id, Message: "pool " + pool.Name + " " + fmt.Sprintf(format, args...), Fix: fix}
	}
	describe := fmt.Sprintf("Fix what `kubectl describe %s %s` reports", ref.Kind, ref.Name)
	if pool.DeletionTimestamp != nil {
		return refuse(cause.NoInstanceTypeFits, "Create another NodePool for these pods", "is being deleted")
	}
	if err := Validate(pool); err != nil {
		return refuse(cause.NoInstanceTypeFits, "Correct NodePool "+pool.Name, "is not valid: %v", err)
	}
	switch {
	case !exists:
		fix := fmt.Sprintf("Create %s %s, or correct the nodeClassRef of NodePool %s", ref.Kind, ref.Name, pool.Name)
		return refuse(cause.NodeClassMissing, fix, "uses %s %s, which does not exist", ref.Kind, ref.Name)
	case class.NotReady != "":
		return refuse(cause.NoInstanceTypeFits, describe, "uses %s %s, which is not ready: %s", ref.Kind, ref.Name, class.NotReady)
	case supply.CatalogOf(s, pool) == nil:
		return refuse(cause.NoInstanceTypeFits, describe, "uses %s %s, whose instance types are not known yet", ref.Kind, ref.Name)
	}
	return nil
}

// prepare reads the pool's template.
func (p *planner) prepare(st *site) {
	template := &st.pool.Spec.Template
	st.requirements = constraint.New(template.Spec.Requirements...)
	st.labels, st.template = poolLabels(st.pool), TemplateOf(st.pool)
	p.softTaints = p.softTaints || hasSoftTaint(template.Spec.Taints)
	st.stock = p.stockOf(supply.CatalogOf(p.s, st.pool))
	if st.stock == nil {
		return
	}
	st.choosing, st.making = st.stock.split(template.Spec.Requirements, st.labels)
	st.asked = st.stock.askedFor(st.choosing)
	for _, r := range st.choosing {
		if r.MinValues > 1 && st.stock.ofType(r.Key) {
			st.floors = append(st.floors, floor{key: r.Key, min: r.MinValues})
		}
	}
	for _, r := range st.making {
		if !r.Satisfiable() && st.closed == nil {
			st.closed = &Refusal{
				Cause:   cause.NoInstanceTypeFits,
				Message: fmt.Sprintf("the requirements and labels of pool %s leave no value for %s", st.pool.Name, r.Key),
				Fix:     fmt.Sprintf("Correct %s in NodePool %s", r.Key, st.pool.Name),
			}
		}
	}
}

// maxVariants bounds the label combinations that one pod's topology keys can call for in one pool.
const maxVariants = 64

// variants returns the site once for each choice of its open labels that some pod could want. The default comes first.
func (p *planner) variants(base *site, wishes []*kin) []*site {
	open := slices.DeleteFunc(slices.Clone(base.making), func(r constraint.Requirement) bool {
		_, set := base.labels[r.Key]
		return set
	})
	if len(open) == 0 {
		return []*site{base}
	}
	var sites []*site
	add := func(term constraint.Requirements, keys []string) {
		for _, labels := range labelChoices(base.labels, open, term, keys) {
			if !slices.ContainsFunc(sites, func(other *site) bool { return maps.Equal(other.labels, labels) }) {
				variant := *base
				variant.labels = labels
				sites = append(sites, &variant)
			}
		}
	}
	add(nil, nil)
	seen := map[*cluster.Rules]bool{}
	for _, k := range wishes {
		if rules := k.shape.Rules; !seen[rules] {
			seen[rules] = true
			for _, term := range mentioned(rules) {
				add(term, topologyKeys(rules))
			}
		}
	}
	if len(sites) == 0 {
		return []*site{base}
	}
	return sites
}

// labelChoices completes the labels so that they meet a term, in every way that differs in one of the topology keys.
func labelChoices(fixed map[string]string, open, term constraint.Requirements, keys []string) []map[string]string {
	out := []map[string]string{maps.Clone(fixed)}
	for _, r := range open {
		if wanted, ok := term.Get(r.Key); ok {
			r = r.And(wanted)
		}
		topology := slices.Contains(keys, r.Key)
		values, _ := r.Values()
		if example, ok := r.Example(); ok && (!topology || len(values) == 0) {
			values = []string{example}
		}
		if r.Allows("", false) && (!topology || len(values) == 0) {
			continue
		}
		var next []map[string]string
		for _, labels := range out {
			for _, value := range values {
				with := maps.Clone(labels)
				with[r.Key] = value
				next = append(next, with)
			}
		}
		out = next[:min(len(next), maxVariants)]
	}
	return out
}

func topologyKeys(rules *cluster.Rules) []string {
	var keys []string
	for _, c := range rules.Spread {
		keys = append(keys, c.TopologyKey)
	}
	for _, t := range podTerms(rules.Affinity).all() {
		keys = append(keys, t.TopologyKey)
	}
	return keys
}

func (st *site) taints() []corev1.Taint { return st.pool.Spec.Template.Spec.Taints }
