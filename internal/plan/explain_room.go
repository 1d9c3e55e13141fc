package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// figure writes an amount as a manifest would. Bytes are rounded down to whole MiB.
func figure(name corev1.ResourceName, amount int64) string {
	if amount == cluster.MaxAmount { // the true amount is lost
		return "more than 1T"
	}
	if inBytes(name) && amount > 1<<20 {
		amount &^= 1<<20 - 1
	}
	return new(quantity(name, amount)).String()
}

// measure is a figure with the name of its resource.
func measure(name corev1.ResourceName, amount int64) string {
	switch name {
	case corev1.ResourceCPU:
		return figure(name, amount) + " CPU"
	case corev1.ResourcePods:
		return english.Count(int(amount), "pod")
	case v1.ResourceNodes:
		return english.Count(int(amount), "node")
	}
	return figure(name, amount) + " " + string(name)
}

func (o *offer) allocatable(dim int) int64 { return o.room[dim] + o.overhead[dim] }

// closest returns the offer whose worst shortfall is least, and the resource that it is short of.
func (e *explainer) closest(offers []*offer, room func(*offer, int) int64) (best *offer, short int) {
	least := 0.0
	for _, o := range offers {
		worst, at := 0.0, 0
		for dim := range e.r.p.dims.resources {
			need := e.group.alone[dim]
			if gap := float64(need-room(o, dim)) / float64(max(need, 1)); gap > worst {
				worst, at = gap, dim
			}
		}
		if best == nil || worst < least || worst == least && special(best.Type) && !special(o.Type) {
			best, short, least = o, at, worst
		}
	}
	return best, short
}

func (e *explainer) describeSize(pf poolFailure) Refusal {
	name, size := pf.pool.pool.Name, e.group.alone
	o, dim := e.closest(pf.nearest, (*offer).allocatable)
	resource := e.r.p.dims.resources[dim]
	most := slices.MaxFunc(pf.nearest, func(a, b *offer) int { return cmp.Compare(a.allocatable(dim), b.allocatable(dim)) })
	out := Refusal{Cause: cause.NoInstanceTypeFits, Message: "the pod requests " + measure(resource, size[dim])}
	fix := fmt.Sprintf("request at most %s", measure(resource, max(o.room[dim], 0)))
	switch has := o.allocatable(dim); {
	case has == 0:
		out.Message += fmt.Sprintf(", and no instance type that pool %s offers it has any", name)
		fix = "correct the name of the resource"
		if meant, ok := english.Nearest(string(resource), resourceNames(pf.pool.catalog)); ok && meant != string(resource) {
			out.Message += fmt.Sprintf("; did you mean %s?", meant)
		}
	case most.allocatable(dim) >= size[dim]:
		out.Message = fmt.Sprintf("the pod requests %s, and no instance type of pool %s has all of that; the closest, %s, has %s allocatable",
			e.requests(), name, o.Type.Name, measure(resource, has))
	default:
		out.Message += fmt.Sprintf(", but the largest instance type that pool %s offers it, %s, has %s allocatable",
			name, o.Type.Name, figure(resource, has))
	}
	out.Fix = e.largerType(pf.pool, o, fix)
	return out
}

func resourceNames(ci *catalogIndex) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, t := range ci.InstanceTypes {
			for name := range t.Allocatable {
				if !yield(string(name)) {
					return
				}
			}
		}
	}
}

func (e *explainer) requests() string {
	var parts []string
	for _, a := range e.group.shape.Amounts {
		parts = append(parts, measure(a.Name, a.Value))
	}
	return strings.Join(parts, " and ")
}

// excludedType is a type that a pool or a pod's selector shuts out.
type excludedType struct {
	catalog.Choice
	allocatable pack.Size
	keys        []string // of the requirements that it does not meet
	inPool      bool
}

// excludedTypes returns the types that are shut out, those that are easiest to let in first.
func (e *explainer) excludedTypes(pool *poolVariant) []excludedType {
	key := poolAndFilter{pool, e.constraints.existing}
	out, known := e.r.p.refusals.excluded[key]
	if known {
		return out
	}
	for _, t := range pool.catalog.InstanceTypes {
		var best excludedType
		for _, o := range t.Offerings {
			c := catalog.Choice{Type: t, Offering: o}
			if keys, inPool := e.unmet(pool, &c); best.Type == nil || len(keys) < len(best.keys) {
				best = excludedType{Choice: c, keys: keys, inPool: inPool}
			}
		}
		if len(best.keys) > 0 {
			best.allocatable = e.r.p.roomOf(t)
			out = append(out, best)
		}
	}
	slices.SortStableFunc(out, func(a, b excludedType) int {
		return cmp.Or(compareBools(special(a.Type), special(b.Type)), len(a.keys)-len(b.keys), cmp.Compare(a.Offering.Price, b.Offering.Price))
	})
	e.r.p.refusals.excluded[key] = out
	return out
}

// largerType names a type of the same architecture that would hold the pod, and what shuts it out, before another fix.
func (e *explainer) largerType(pool *poolVariant, like *offer, otherwise string) string {
	need := slices.Clone(e.group.alone).Add(like.overhead, 1)
	for _, o := range e.excludedTypes(pool) {
		if !need.Fits(o.allocatable) || o.Type.Labels[corev1.LabelArchStable] != like.Type.Labels[corev1.LabelArchStable] {
			continue
		}
		where := "the pod's node selector"
		if o.inPool {
			where = "NodePool " + pool.pool.Name
		}
		return fmt.Sprintf("Allow a type such as %s by widening %s in %s, or %s", o.Type.Name, strings.Join(o.keys, " and "), where, otherwise)
	}
	return strings.ToUpper(otherwise[:1]) + otherwise[1:]
}

// unmet returns the keys by which the pool, or else the pod, shuts out a choice.
func (e *explainer) unmet(pool *poolVariant, c *catalog.Choice) (keys []string, inPool bool) {
	collect := func(rs constraint.Requirements) {
		for _, r := range rs {
			if !pool.catalog.custom(r.Key) && !canMeet(c, constraint.Requirements{r}) && !slices.Contains(keys, r.Key) {
				keys = append(keys, r.Key)
			}
		}
	}
	collect(pool.selecting)
	inPool = len(keys) > 0
	collect(e.selector[0])
	return keys, inPool
}

func (e *explainer) describeOverhead(pf poolFailure) Refusal {
	o, dim := e.closest(pf.nearest, func(o *offer, dim int) int64 { return o.room[dim] })
	resource := e.r.p.dims.resources[dim]
	daemons := slices.DeleteFunc(slices.Clone(e.r.p.daemons), func(d *daemon) bool {
		return !e.r.offers.admittedBy(d.filter).Has(o.index) || e.r.p.sizeOf(d.info)[dim] == 0
	})
	slices.SortStableFunc(daemons, func(a, b *daemon) int { return cmp.Compare(e.r.p.sizeOf(b.info)[dim], e.r.p.sizeOf(a.info)[dim]) })
	shares := make([]string, len(daemons))
	for i, d := range daemons {
		shares[i] = d.name.Name
		if dim != dimPods {
			shares[i] += " " + figure(resource, e.r.p.sizeOf(d.info)[dim])
		}
	}
	needs, fix := "the pod requests "+figure(resource, e.group.alone[dim]), "request at most "+measure(resource, o.room[dim])
	if dim == dimPods {
		needs, fix = "the pod needs 1", "raise maxPods"
	} else if o.room[dim] <= 0 {
		fix = "lower the DaemonSets' requests"
	}
	return Refusal{
		Cause: cause.DaemonSetOverhead,
		Message: fmt.Sprintf("%s, the closest fit in pool %s, has %s allocatable, of which DaemonSets take %s (%s); that leaves %s, and %s",
			o.Type.Name, pf.pool.pool.Name, measure(resource, o.allocatable(dim)), figure(resource, o.overhead[dim]),
			list(shares), figure(resource, max(o.room[dim], 0)), needs),
		Fix: e.largerType(pf.pool, o, fix),
	}
}

func (e *explainer) describeClash(pf poolFailure) Refusal {
	name, o := pf.pool.pool.Name, pf.nearest[0]
	out := Refusal{Cause: cause.DaemonSetOverhead}
	for _, rl := range slices.Concat(e.group.rules.required.rules, e.group.fixed) {
		for _, d := range e.r.p.daemons {
			if rl.kind == ruleSpread || !rl.pods.has(d.info) || e.r.offers.admittedBy(d.filter).Has(o.index) != (rl.kind == ruleAntiAffinity) {
				continue
			}
			out.Message = fmt.Sprintf("the pod cannot run beside %s, and DaemonSet %s puts one on each node of pool %s", rl.pods.description, d.name, name)
			out.Fix = fmt.Sprintf("Change the pod's host port or anti-affinity, or keep DaemonSet %s off the pool", d.name)
			if rl.kind == ruleAffinity {
				out.Cause = cause.TopologyDomainUnreachable
				out.Message = fmt.Sprintf("the pod must run beside DaemonSet %s, which does not land on the nodes of pool %s", d.name, name)
				out.Fix = fmt.Sprintf("Let DaemonSet %s run on the pool, or make the affinity preferred", d.name)
			}
			return out
		}
	}
	return out
}

func (e *explainer) describeAttachments(pf poolFailure) Refusal {
	dim := len(e.r.p.dims.resources)
	for e.group.alone[dim] <= pf.nearest[0].room[dim] {
		dim++
	}
	o := slices.MaxFunc(pf.nearest, func(a, b *offer) int {
		return cmp.Or(cmp.Compare(a.room[dim], b.room[dim]), compareBools(special(b.Type), special(a.Type)))
	})
	return Refusal{
		Cause: cause.VolumeAttachLimit,
		Message: fmt.Sprintf("the pod has %s of %s, but %s, the best that pool %s offers it, attaches %d",
			english.Count(int(e.group.alone[dim]), "volume"), e.r.p.dims.drivers[dim-len(e.r.p.dims.resources)], o.Type.Name, pf.pool.pool.Name, o.room[dim]),
		Fix: e.largerType(pf.pool, o, "mount fewer volumes"),
	}
}

func (e *explainer) describeShortage(pf poolFailure) Refusal {
	offers := e.r.offers.bitsOf(pf.nearest)
	return Refusal{
		Cause: cause.InsufficientCapacity,
		Message: fmt.Sprintf("the cloud has no capacity for what pool %s offers the pod: %s as %s in %s", pf.pool.pool.Name,
			list(e.r.offers.valuesOf(corev1.LabelInstanceTypeStable, offers)), strings.Join(e.r.offers.valuesOf(v1.LabelCapacityType, offers), " or "),
			list(e.r.offers.valuesOf(corev1.LabelTopologyZone, offers))),
		Fix: fmt.Sprintf("Allow more instance types, zones or capacity types in NodePool %s, or wait: they are tried again", pf.pool.pool.Name),
	}
}

func (e *explainer) describeMinValues(pf poolFailure) Refusal {
	name := pf.pool.pool.Name
	out := Refusal{
		Cause:   cause.NoInstanceTypeFits,
		Message: fmt.Sprintf("no zone of pool %s has enough variety of instance types for its minValues", name),
		Fix:     fmt.Sprintf("Lower minValues in NodePool %s, allow more instance types, or set the min-values policy to BestEffort", name),
	}
	for _, f := range pf.pool.minValues {
		if values := e.r.offers.valuesOf(f.key, e.r.offers.bitsOf(pf.nearest)); len(values) < f.min {
			out.Message = fmt.Sprintf("pool %s has minValues %d for %s, but the types that suit the pod span only %d: %s",
				name, f.min, f.key, len(values), list(values))
		}
	}
	return out
}

func (e *explainer) describeAllowance(pf poolFailure) Refusal {
	name, o := pf.pool.pool.Name, pf.nearest[0]
	c, _ := e.r.balance.Exceeded(o.charges)
	a := e.r.p.ledger.Allowances[c.Allowance]
	if a.Kind == supply.KindHold {
		general := fmt.Sprintf("See `kubectl describe nodepool %s`; launches resume when a node joins", name)
		return Refusal{Cause: a.Hold.Cause, Message: a.Hold.Message, Fix: cmp.Or(a.Hold.Fix, general), Diagnosed: a.Hold.Cause != ""}
	}
	taken := a.Limit - e.r.balance.Left[c.Allowance]
	more := raise{allowance: c.Allowance, taken: taken, charge: c.Amount, write: func(amount int64) string { return atLeast(a.Resource, amount) }}
	if a.Kind == supply.KindClusterLimit {
		return e.describeClusterLimit(a, o, more)
	}
	if a.Kind == supply.KindQuota {
		more.before, more.write = "Ask the cloud to raise "+a.Quota.Name, func(vCPUs int64) string { return fmt.Sprint(vCPUs) }
		if a.Quota.Family != "" {
			more.after = ", or allow other families in NodePool " + name
		}
		return Refusal{
			Cause: cause.QuotaExceeded,
			Message: fmt.Sprintf("quota %s is %d vCPUs, of which %d are in use or planned; %s, the cheapest fit in pool %s, needs %d",
				a.Quota.Name, a.Limit, taken, o.Type.Name, name, c.Amount),
			Fix: e.raising(o, more),
		}
	}
	more.before = fmt.Sprintf("Raise spec.limits.%s of NodePool %s", a.Resource, name)
	use := figure(a.Resource, a.Used) + " in use"
	if taken > a.Used {
		use += " and " + figure(a.Resource, taken-a.Used) + " planned"
	}
	return Refusal{
		Cause: cause.PoolLimitReached,
		Message: fmt.Sprintf("pool %s is limited to %s, with %s; %s, the cheapest fit, would add %s",
			name, measure(a.Resource, a.Limit), use, o.Type.Name, figure(a.Resource, c.Amount)),
		Fix: e.raising(o, more),
	}
}

// atLeast is figure, rounded up to a round number.
func atLeast(name corev1.ResourceName, amount int64) string {
	unit := int64(1)
	if inBytes(name) {
		unit = 1 << 30
	} else if name == corev1.ResourceCPU {
		unit = 1000
	}
	return figure(name, (amount+unit-1)/unit*unit)
}
