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

// A launch lists up to manyTypes types that cost at most dearFactor times its first choice,
// and dearer ones to make up fewTypes, or spotTypes for spot.
const (
	fewTypes   = 5
	manyTypes  = 20
	dearFactor = 1.5
)

// result hands out the pods to the places that the run has found for their kind.
func (r *run) result() Result {
	var out Result
	named := map[*cluster.Pod]bool{}
	for _, n := range r.touched {
		for _, s := range n.berth.slots {
			for _, pod := range s.pods {
				named[pod] = true
			}
		}
	}
	for _, d := range r.demands {
		if d.unassigned = d.pods; len(named) > 0 {
			d.unassigned = slices.DeleteFunc(slices.Clone(d.pods), func(pod *cluster.Pod) bool { return named[pod] })
		}
	}
	slices.SortFunc(r.touched, func(a, b *node) int { return cmp.Compare(a.index, b.index) })
	for _, n := range r.touched {
		if len(n.berth.slots) > 0 {
			out.Placements = append(out.Placements, Placement{Host: n.host, Pods: assign(n.berth.slots)})
		}
	}
	for _, b := range r.bins {
		if b.ballast != nil { // the followers have come, or never will
			r.balance.Spend(b.charges, -1)
			core := r.choose(b.allowed, b.used)
			if r.balance.Spend(b.charges, 1); core != nil {
				r.setCore(b, core)
			}
		}
	}
	for _, d := range r.demands { // before alternatives take up what the budgets have left
		if d.left > 0 {
			last := len(d.unassigned) - d.left
			out.Refusals = r.refuse(out.Refusals, d, d.unassigned[last:])
		}
	}
	slices.SortStableFunc(r.bins, func(a, b *bin) int {
		return cmp.Or(cmp.Compare(a.offer().site.pool.Name, b.offer().site.pool.Name), cmp.Compare(b.offer().index, a.offer().index))
	})
	for _, b := range r.bins {
		out.Launches = append(out.Launches, r.launch(b))
		out.HourlyCost += b.offer().price()
	}
	return out
}

func assign(slots []slot) []*cluster.Pod {
	total := 0
	for _, s := range slots {
		total += s.count
	}
	pods := make([]*cluster.Pod, 0, total)
	for _, s := range slots {
		if d := s.demand; s.pods == nil {
			pods, d.unassigned = append(pods, d.unassigned[:s.count]...), d.unassigned[s.count:]
		} else {
			pods = append(pods, s.pods...)
		}
	}
	return pods
}

// launch widens a bin into a launch. A claim lists types, zones and capacity types apart,
// so every combination of them that the catalogue has must suit the pods.
func (r *run) launch(b *bin) Launch {
	first := b.offer()
	st := first.site
	r.balance.Spend(b.charges, -1)
	w := widening{run: r, bin: b, least: slices.Clone(first.overhead)}
	w.findLanes()
	if slices.ContainsFunc(b.core, func(o *offer) bool { return !w.suits(o.Type) }) {
		w.lanes = []*lane{first.lane}
	}
	types := w.findTypes()
	r.balance.Spend(w.charges, 1)
	b.charges = w.charges

	l := Launch{
		Pool:         st.pool,
		Choice:       *first.Choice,
		Alternatives: types[1:],
		Pods:         assign(b.slots),
		Requests:     r.dims.list(b.used, first.overhead),
		requirements: st.requirements,
		labels:       st.labels,
		seats:        formatSeats(b.slots),
		charges:      b.charges,
	}
	if l.least = l.Requests; !slices.Equal(w.least, first.overhead) {
		l.least = r.dims.list(b.used, w.least)
	}
	for _, ln := range w.lanes {
		if ln.zone != "" && !slices.Contains(l.Zones, ln.zone) {
			l.Zones = append(l.Zones, ln.zone)
		}
		if !slices.Contains(l.CapacityTypes, ln.capacityType) {
			l.CapacityTypes = append(l.CapacityTypes, ln.capacityType)
		}
	}
	slices.Sort(l.Zones)
	slices.Sort(l.CapacityTypes)
	return l
}

// widening is the search for what else a bin could be bought as.
type widening struct {
	*run
	bin     *bin
	lanes   []*lane
	charges []supply.Charge
	least   pack.Size // DaemonSet overhead
}

// valid reports whether the plan would hold if the bin were this offer.
func (w *widening) valid(o *offer) bool {
	if !w.bin.allowed.Has(o.index) || !w.bin.used.Fits(o.room) || !o.viable() || !w.balance.Affords(o.charges) {
		return false
	}
	for _, c := range o.charges {
		if w.isHold(c) && !slices.Contains(w.bin.charges, c) {
			return false
		}
	}
	return true
}

// findLanes keeps the capacity types and zones in which the first choice is valid.
// Where its type is not sold, a zone is kept if some other type is valid there.
func (w *widening) findLanes() {
	first := w.bin.offer()
	own := first.site.byType[first.Type]
	var capacityTypes, badZones []string
	for _, o := range own {
		if o.lane.zone == first.lane.zone && w.valid(o) {
			capacityTypes = append(capacityTypes, o.lane.capacityType)
		}
	}
	for _, ln := range first.site.lanes {
		if !slices.Contains(capacityTypes, ln.capacityType) || (ln.zone == "") != (first.lane.zone == "") {
			continue
		}
		w.lanes = append(w.lanes, ln)
		i := slices.IndexFunc(own, func(o *offer) bool { return o.lane == ln })
		if i >= 0 && !w.valid(own[i]) || i < 0 && !slices.ContainsFunc(ln.offers, w.valid) {
			badZones = append(badZones, ln.zone)
		}
	}
	w.lanes = slices.DeleteFunc(w.lanes, func(ln *lane) bool { return slices.Contains(badZones, ln.zone) })
}

// suits reports whether a type is valid in every lane where it is sold.
func (w *widening) suits(t *catalog.InstanceType) bool {
	for _, o := range w.bin.offer().site.byType[t] {
		if slices.Contains(w.lanes, o.lane) && !w.valid(o) {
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
		for _, o := range first.site.byType[t] {
			if slices.Contains(w.lanes, o.lane) {
				w.charges = supply.Widen(w.charges, o.charges)
				for dim, amount := range o.overhead {
					w.least[dim] = min(w.least[dim], amount)
				}
			}
		}
	}
	add(first.Type)
	few, last := fewTypes, first.index
	if first.lane.capacityType == v1.CapacitySpot {
		few = spotTypes
	}
	for _, o := range b.core {
		last = max(last, o.index)
	}
	start := firstHolding(w.marketOf(b.allowed).frontier, b.used).index
	for i := range b.allowed.From(start) {
		o := &w.offers[i]
		if !b.used.Fits(o.room) {
			continue
		}
		wanted := len(types) < few || len(types) < manyTypes && o.price() <= first.price()*dearFactor
		if !wanted && i > last {
			break
		}
		if o.lane.capacityType != first.lane.capacityType || !w.sellable.Has(i) || !slices.Contains(w.lanes, o.lane) {
			continue
		}
		if (wanted || slices.Contains(b.core, o)) && !slices.Contains(types, o.Type) && w.suits(o.Type) {
			add(o.Type)
		}
	}
	return types
}
