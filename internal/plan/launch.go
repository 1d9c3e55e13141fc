package plan

import (
	"cmp"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// A launch lists up to manyTypes types that cost at most maxCostRatio times its first choice,
// and more expensive ones to make up fewTypes, or spotTypes for spot. The three are round figures.
const (
	fewTypes     = 5
	manyTypes    = 20
	maxCostRatio = 1.5
)

// result hands out the pods to the places that the run has found for their group.
func (r *run) result() Result {
	var out Result
	named := map[*cluster.Pod]bool{}
	for _, n := range r.touched {
		for _, a := range n.usage.assignments {
			for _, pod := range a.pods {
				named[pod] = true
			}
		}
	}
	for _, g := range r.groups {
		g.unassigned = g.pods
		if len(named) > 0 {
			g.unassigned = slices.DeleteFunc(slices.Clone(g.pods), func(pod *cluster.Pod) bool { return named[pod] })
		}
	}
	slices.SortFunc(r.touched, func(a, b *node) int { return cmp.Compare(a.index, b.index) })
	for _, n := range r.touched {
		if len(n.usage.assignments) > 0 {
			out.Placements = append(out.Placements, Placement{Host: n.host, Pods: assign(n.usage.assignments), Podless: podlessIn(n.usage.assignments)})
		}
	}
	for _, b := range r.bins {
		if b.followerRoom != nil { // the followers have come, or never will
			r.balance.Spend(b.charges, -1)
			picks := r.choose(b.allowed, b.used)
			r.balance.Spend(b.charges, 1)
			if picks != nil {
				r.setPicks(b, picks)
			}
		}
	}
	r.drawCommitments()
	for _, ps := range r.p.poolShares {
		r.meetShare(ps)
	}
	for _, g := range r.groups { // before alternatives take up what the allowances have left
		if g.left > 0 {
			out.Refusals = r.refuse(out.Refusals, g)
		}
	}
	r.raiseForAll(out.Refusals)
	slices.SortStableFunc(r.bins, func(a, b *bin) int {
		return cmp.Or(cmp.Compare(a.offer().variant.pool.Name, b.offer().variant.pool.Name), cmp.Compare(b.offer().index, a.offer().index))
	})
	for _, b := range r.bins {
		l := r.launch(b)
		out.Launches, out.Cost = append(out.Launches, l), out.Cost.Plus(l.Cost())
	}
	out.HourlyCost = out.Cost.Instance
	return out
}

func assign(assignments []assignment) []*cluster.Pod {
	total := 0
	for _, a := range assignments {
		total += a.count
	}
	pods := make([]*cluster.Pod, 0, total)
	for _, a := range assignments {
		if a.pods != nil {
			pods = append(pods, a.pods...)
		} else if g := a.group; g.podless == nil {
			pods, g.unassigned = append(pods, g.unassigned[:a.count]...), g.unassigned[a.count:]
		}
	}
	return pods
}

// launch widens a bin into a launch. A claim lists types, zones and capacity types apart,
// so every combination of them that the catalogue has must suit the pods.
func (r *run) launch(b *bin) Launch {
	first := b.offer()
	pv := first.variant
	r.balance.Spend(b.charges, -1)
	w := widening{r: r, bin: b, least: slices.Clone(first.overhead), drivers: r.p.driversFor(b, first.Type)}
	types := w.widen()
	r.balance.Spend(w.charges, 1)
	b.charges = w.charges

	l := Launch{
		Pool:         pv.pool,
		Choice:       *first.Choice,
		Alternatives: types[1:],
		Pods:         assign(b.assignments),
		Podless:      podlessIn(b.assignments),
		Requests:     r.p.dims.list(b.used, first.overhead),
		requirements: pv.requirements,
		labels:       pv.labels,
		seats:        formatSeats(b.assignments),
		charges:      b.charges,
		drivers:      w.drivers,
		drawn:        b.drawn,
	}
	l.least = l.Requests
	if !slices.Equal(w.least, first.overhead) {
		l.least = r.p.dims.list(b.used, w.least)
	}
	if w.drivers != "" {
		l.least = r.p.withoutBacked(l.least, types)
	}
	for _, bucket := range w.buckets {
		if bucket.zone != "" && !slices.Contains(l.Zones, bucket.zone) {
			l.Zones = append(l.Zones, bucket.zone)
		}
		if !slices.Contains(l.CapacityTypes, bucket.capacityType) {
			l.CapacityTypes = append(l.CapacityTypes, bucket.capacityType)
		}
	}
	slices.Sort(l.Zones)
	slices.Sort(l.CapacityTypes)
	if first.reserved() {
		l.requirements = l.requirements.And(inReservation(first))
	}
	return l
}

// widening is the search for what else a bin could be bought as.
type widening struct {
	r       *run
	bin     *bin
	buckets []*zoneBucket
	charges []supply.Charge
	least   pack.Size // DaemonSet overhead
	drivers string    // of the first choice's devices
}

// widen finds the buckets, and returns the first choice's type and then the others. A bin in a reservation gets no others:
// should its slot be gone, its pods are planned again.
func (w *widening) widen() []*catalog.InstanceType {
	first := w.bin.offer()
	if first.reserved() {
		w.buckets, w.charges = []*zoneBucket{first.bucket}, first.charges
		return []*catalog.InstanceType{first.Type}
	}
	w.findBuckets()
	if slices.ContainsFunc(w.bin.picks, func(o *offer) bool { return !w.suits(o.Type) }) {
		w.buckets = []*zoneBucket{first.bucket}
	}
	return w.findTypes()
}

// valid reports whether the plan would hold if the bin were this offer.
func (w *widening) valid(o *offer) bool {
	if o.reserved() || !w.bin.allowed.Has(o.index) || !w.bin.used.Fits(o.room) || !o.viable() || !w.r.balance.Affords(o.charges) {
		return false
	}
	if !w.r.keepsShare(w.bin, o) || w.r.p.driversFor(w.bin, o.Type) != w.drivers {
		return false
	}
	for _, c := range o.charges {
		if w.r.p.isHold(c) && !slices.Contains(w.bin.charges, c) {
			return false
		}
	}
	return true
}

// findBuckets keeps the capacity types and zones in which the first choice is valid.
// Where its type is not sold, a zone is kept if some other type is valid there.
func (w *widening) findBuckets() {
	first := w.bin.offer()
	own := first.variant.byType[first.Type]
	var capacityTypes, badZones []string
	for _, o := range own {
		if o.bucket.zone == first.bucket.zone && w.valid(o) {
			capacityTypes = append(capacityTypes, o.bucket.capacityType)
		}
	}
	for _, bucket := range first.variant.buckets {
		if !slices.Contains(capacityTypes, bucket.capacityType) || (bucket.zone == "") != (first.bucket.zone == "") {
			continue
		}
		w.buckets = append(w.buckets, bucket)
		i := slices.IndexFunc(own, func(o *offer) bool { return o.bucket == bucket })
		if i >= 0 && !w.valid(own[i]) || i < 0 && !slices.ContainsFunc(bucket.offers, w.valid) {
			badZones = append(badZones, bucket.zone)
		}
	}
	w.buckets = slices.DeleteFunc(w.buckets, func(bucket *zoneBucket) bool { return slices.Contains(badZones, bucket.zone) })
}

// suits reports whether a type is valid in every bucket where it is sold.
func (w *widening) suits(t *catalog.InstanceType) bool {
	for _, o := range w.bin.offer().variant.byType[t] {
		if slices.Contains(w.buckets, o.bucket) && !w.valid(o) {
			return false
		}
	}
	return true
}

// findTypes returns the first choice's type and then the others, cheapest first.
func (w *widening) findTypes() []*catalog.InstanceType {
	b, first := w.bin, w.bin.offer()
	types := make([]*catalog.InstanceType, 0, manyTypes)
	add := func(t *catalog.InstanceType) {
		types = append(types, t)
		for _, o := range first.variant.byType[t] {
			if slices.Contains(w.buckets, o.bucket) {
				w.charges = supply.Widen(w.charges, o.charges)
				for dim, amount := range o.overhead {
					w.least[dim] = min(w.least[dim], amount)
				}
			}
		}
	}
	add(first.Type)
	few, last := fewTypes, first.index
	if first.bucket.capacityType == v1.CapacitySpot {
		few = spotTypes
	}
	for _, o := range b.picks {
		last = max(last, o.index)
	}
	start := firstHolding(w.r.offers.bestOf(b.allowed).frontier, b.used).index
	for i := range b.allowed.From(start) {
		o := &w.r.offers.all[i]
		if !b.used.Fits(o.room) {
			continue
		}
		wanted := len(types) < few || len(types) < manyTypes && o.cost <= first.cost*maxCostRatio
		if !wanted && i > last {
			break
		}
		if o.bucket.capacityType != first.bucket.capacityType || !w.r.offers.launchable.Has(i) || !slices.Contains(w.buckets, o.bucket) {
			continue
		}
		if (wanted || slices.Contains(b.picks, o)) && !slices.Contains(types, o.Type) && w.suits(o.Type) {
			add(o.Type)
		}
	}
	return types
}
