package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/joinery-sh/joinery/api/joinery"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// ClusterUse is what counts against a ClusterLimit: the pools' nodes that are not leaving.
// A claim that is not launched yet counts as the largest and most expensive node that it may become.
type ClusterUse struct {
	// Resources has nodes, CPU, memory and whatever else some limit names.
	Resources      corev1.ResourceList
	DollarsPerHour float64
	// GuessedPrices is how many of the nodes have no known price, and count at a high guess.
	GuessedPrices int
}

// UseOfCluster adds up the snapshot's nodes as a plan would. catalogs may be nil.
func UseOfCluster(s *cluster.Snapshot, catalogs *CatalogCache) ClusterUse {
	counted := corev1.ResourceList{v1.ResourceNodes: {}, corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}
	for _, limit := range cluster.All[*joinery.ClusterLimit](s) {
		for name := range limit.Spec.Limits {
			counted[name] = resource.Quantity{}
		}
	}
	everything := &joinery.ClusterLimit{Spec: joinery.ClusterLimitSpec{Limits: counted, DollarsPerHour: new(0.0)}}
	ledger := clusterLedger(s, []*joinery.ClusterLimit{everything}, cmp.Or(catalogs, &CatalogCache{}), nil)
	use := ClusterUse{Resources: corev1.ResourceList{}, GuessedPrices: ledger.GuessedPrices()}
	for _, a := range ledger.Allowances {
		if a.Resource == supply.Dollars {
			use.DollarsPerHour += supply.InDollars(a.Used)
		} else {
			use.Resources[a.Resource] = quantity(a.Resource, a.Used)
		}
	}
	return use
}

// clusterLedger returns a ledger of just the limits, with what the hosts use. spared may be nil.
func clusterLedger(s *cluster.Snapshot, limits []*joinery.ClusterLimit, catalogs *CatalogCache, spared func(*cluster.Host) bool) *supply.Ledger {
	ledger := &supply.Ledger{}
	ledger.AddClusterLimits(s, limits)
	for _, h := range s.Hosts {
		if h.Claim != nil && !h.Leaving() && (spared == nil || !spared(h)) {
			ledger.Use(chargesOf(s, ledger, h, catalogs), 1)
		}
	}
	return ledger
}

func chargesOf(s *cluster.Snapshot, ledger *supply.Ledger, h *cluster.Host, catalogs *CatalogCache) []supply.Charge {
	var choices []catalog.Choice
	c := supply.CatalogOfClaim(s, h.Claim)
	if c != nil && !h.Launched() {
		choices, _ = catalogs.indexOf(s, c).outcomes(h.Claim, pricingOfClaim(s, h.Claim))
	}
	return ledger.ForHost(h, c, choices)
}

// overdrawsCluster is the part of Overdraws that is about ClusterLimits.
func overdrawsCluster(s *cluster.Snapshot, launches []Launch, spared func(*cluster.Host) bool) bool {
	limits := cluster.All[*joinery.ClusterLimit](s)
	if len(limits) == 0 || len(launches) == 0 {
		return false
	}
	catalogs := &CatalogCache{}
	ledger := clusterLedger(s, limits, catalogs, spared)
	balance := ledger.Balance()
	for _, l := range launches {
		charges := chargesOf(s, ledger, &cluster.Host{Claim: l.Claim("")}, catalogs)
		if !balance.Affords(charges) {
			return true
		}
		balance.Spend(charges, 1)
	}
	return false
}

// describeClusterLimit explains an offer whose charge against a ClusterLimit is more than is left.
func (e *explainer) describeClusterLimit(a supply.Allowance, o *offer, more raise) Refusal {
	name, pool, amount, taken := a.Cluster.Name, o.variant.pool.Name, more.charge, more.taken
	out := Refusal{Cause: cause.ClusterLimitReached, ClusterLimit: name}
	if invalid := a.Cluster.Gaps.Invalid; invalid != "" {
		out.Message, out.Fix = fmt.Sprintf("ClusterLimit %s cannot be read in full, so it allows no more nodes: %s", name, invalid), "Correct ClusterLimit "+name
		return out
	}
	write := func(amount int64) string { return figure(a.Resource, amount) }
	limit, field := measure(a.Resource, a.Limit), "limits."+string(a.Resource)
	if a.Resource == supply.Dollars {
		write = func(amount int64) string { return fmt.Sprintf("$%.4f", supply.InDollars(amount)) }
		limit, field = write(a.Limit)+" an hour", "dollarsPerHour"
		more.write = func(amount int64) string { return fmt.Sprintf("%.2f", math.Ceil(100*supply.InDollars(amount))/100) }
	}
	if a.Resource == supply.Dollars && amount == cluster.MaxAmount {
		out.Message = fmt.Sprintf("ClusterLimit %s allows %s, and the price of %s, which pool %s offers, is not known", name, limit, o.Type.Name, pool)
		out.Fix = "Let the controller read the cloud's prices, set a price with a NodeOverlay, or remove spec.dollarsPerHour from ClusterLimit " + name
		return out
	}
	use := write(a.Used) + " in use"
	if taken > a.Used {
		use += " and " + write(taken-a.Used) + " planned"
	}
	out.Message = fmt.Sprintf("ClusterLimit %s allows %s, with %s; %s, the cheapest fit in pool %s, would add %s",
		name, limit, use, o.Type.Name, pool, write(amount))
	more.before = fmt.Sprintf("Raise spec.%s of ClusterLimit %s", field, name)
	out.Fix = e.raising(o, more)
	return out
}

// UnsoldResources returns, in order, the resources that a limit names and that no pool's instance types have.
// Such an entry holds nothing back, and is most likely misspelt. It returns none if no catalogue is known.
func UnsoldResources(s *cluster.Snapshot, limit *joinery.ClusterLimit) (names []string) {
	var catalogs []*catalog.Catalog
	for _, pool := range s.Pools {
		if c := s.CatalogOf(pool); c != nil && !slices.Contains(catalogs, c) {
			catalogs = append(catalogs, c)
		}
	}
	for name := range limit.Spec.Limits {
		has := func(t *catalog.InstanceType) bool { return !new(supply.Capacity(t)[name]).IsZero() }
		sold := slices.ContainsFunc(catalogs, func(c *catalog.Catalog) bool { return slices.ContainsFunc(c.InstanceTypes, has) })
		if !sold && name != v1.ResourceNodes && len(catalogs) > 0 {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return names
}
