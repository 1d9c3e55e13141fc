package plan

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// offerIndex is every node that could be launched. Offers are numbered cheapest first,
// and each rule about labels becomes a bit set over them.
type offerIndex struct {
	pools    []*poolVariant // one for each pool
	variants []*poolVariant
	all      []offer
	// nodesInZone counts each pool's nodes in each zone.
	nodesInZone []int
	zoneIDs     map[poolZone]int

	everything *offerSet
	ordinary   *offerSet // not special, or asked for by the pool
	priced     *offerSet // those whose price is known
	launchable constraint.Bits
	tiers      []*offerSet // by the pools' weight, heaviest first

	catalogs      map[*catalog.Catalog]*catalogIndex
	splits        map[splitKey][]*offerSet
	columns       map[string]*column
	sets          map[string]*offerSet
	intersections map[[2]*offerSet]*offerSet
}

type poolZone struct{ pool, zone string }

// offer is one concrete node: a pool variant, an instance type, a zone and a capacity type.
type offer struct {
	*catalog.Choice
	index    int
	variant  *poolVariant
	bucket   *zoneBucket
	tier     int
	room     pack.Size // for pods, after DaemonSets
	overhead pack.Size
	charges  []supply.Charge
}

// zoneBucket is a pool variant's offers in one zone and of one capacity type.
type zoneBucket struct {
	zone, capacityType string
	zoneID             int
	offers             []*offer
}

func (o *offer) price() float64 { return o.Offering.Price }

func (o *offer) label(key string) (string, bool) {
	if value, ok := o.variant.labels[key]; ok {
		return value, true
	}
	if value, ok := o.Label(key); ok {
		return value, true
	}
	if standard, ok := o.variant.driverLabels[key]; ok {
		return o.label(standard)
	}
	return startedLabel(key, placeholderName)
}

// viable reports whether the DaemonSets themselves fit.
func (o *offer) viable() bool { return slices.Min(o.room) >= 0 }

func newOfferIndex(pools []*poolVariant) offerIndex {
	return offerIndex{
		pools: pools, zoneIDs: map[poolZone]int{}, catalogs: map[*catalog.Catalog]*catalogIndex{}, splits: map[splitKey][]*offerSet{},
		columns: map[string]*column{}, sets: map[string]*offerSet{}, intersections: map[[2]*offerSet]*offerSet{},
	}
}

// buildOffers numbers every node that the pools could launch. The shapes decide which label variants of a pool are needed.
func (p *planner) buildOffers(shapes []*shapeInfo) {
	pools := p.offers.pools
	var (
		listings []listing
		catalogs []*catalogIndex
	)
	byPool := map[*poolVariant][]*poolVariant{}
	for _, base := range pools {
		p.prepare(base)
		if base.catalog == nil {
			continue
		}
		byPool[base] = p.labelVariants(base, shapes)
		p.offers.variants = append(p.offers.variants, byPool[base]...)
		if !slices.Contains(catalogs, base.catalog) {
			catalogs = append(catalogs, base.catalog)
		}
	}
	for _, ci := range catalogs {
		listings = ci.listings(listings, pools)
	}
	slices.SortFunc(listings, func(a, b listing) int {
		if a.price != b.price {
			return cmp.Compare(a.price, b.price)
		}
		return cmp.Or(compareChoices(a.choice, b.choice), cmp.Compare(a.order, b.order))
	})
	p.offers.all = make([]offer, 0, len(listings))
	for _, l := range listings {
		for _, pv := range byPool[l.pool] {
			p.offers.all = append(p.offers.all, offer{Choice: l.choice, index: len(p.offers.all), variant: pv})
		}
	}
	p.indexOffers()
	p.offers.everything = p.offers.where(func(*offer) bool { return true })
	p.offers.ordinary = p.offers.where(func(o *offer) bool { return !special(o.Type) || o.variant.asked[o.Type] })
	p.offers.priced = p.offers.where(func(o *offer) bool { return !o.Offering.PriceUnknown })
	p.measureOffers()
	p.offers.launchable = p.offers.where(func(o *offer) bool { return o.variant.closed == nil && !o.Offering.Unavailable && o.viable() }).Bits
}

// listing is an offering that a pool allows.
type listing struct {
	price  float64
	choice *catalog.Choice
	pool   *poolVariant
	order  int
}

// listings appends what each pool of this catalogue allows.
func (ci *catalogIndex) listings(out []listing, pools []*poolVariant) []listing {
	total := 0
	for _, t := range ci.InstanceTypes {
		total += len(t.Offerings)
	}
	choices := make([]catalog.Choice, 0, total)
	for _, t := range ci.InstanceTypes {
		for _, o := range t.Offerings {
			choices = append(choices, catalog.Choice{Type: t, Offering: o})
		}
	}
	for order, pool := range pools {
		if pool.catalog != ci {
			continue
		}
		var ofType, ofOffering constraint.Requirements
		for _, r := range pool.selecting {
			if ci.ofType(r.Key) {
				ofType = append(ofType, r)
			} else {
				ofOffering = append(ofOffering, r)
			}
		}
		allowed := false
		for i := range choices {
			c := &choices[i]
			if i == 0 || c.Type != choices[i-1].Type {
				allowed = ofType.Allows(choiceLabels(c, nil))
			}
			if allowed && ofOffering.Allows(choiceLabels(c, nil)) {
				out = append(out, listing{c.Offering.Price, c, pool, order})
			}
		}
	}
	return out
}

// indexOffers indexes the offers by pool variant, bucket and tier.
func (p *planner) indexOffers() {
	var weights []int32
	for _, pv := range p.offers.variants {
		pv.offers, pv.byType = constraint.NewBits(len(p.offers.all)), map[*catalog.InstanceType][]*offer{}
		weights = append(weights, -Weight(pv.pool))
	}
	slices.Sort(weights)
	weights = slices.Compact(weights)
	for i := range p.offers.all {
		o := &p.offers.all[i]
		pv := o.variant
		at := slices.IndexFunc(pv.buckets, func(l *zoneBucket) bool {
			return l.zone == o.Offering.Zone && l.capacityType == o.Offering.CapacityType
		})
		if at < 0 {
			at = len(pv.buckets)
			pv.buckets = append(pv.buckets, &zoneBucket{
				zone: o.Offering.Zone, capacityType: o.Offering.CapacityType, zoneID: p.offers.zoneID(pv.pool.Name, o.Offering.Zone),
			})
		}
		o.bucket, o.tier = pv.buckets[at], slices.Index(weights, -Weight(pv.pool))
		o.bucket.offers = append(o.bucket.offers, o)
		pv.offers.Add(i)
		pv.byType[o.Type] = append(pv.byType[o.Type], o)
	}
	for tier := range weights {
		p.offers.tiers = append(p.offers.tiers, p.offers.where(func(o *offer) bool { return o.tier == tier }))
	}
	for _, pv := range p.offers.variants {
		p.checkSpans(pv)
	}
}

// checkSpans closes a pool variant that cannot meet a minValues on zones or capacity types. Pods may narrow those later.
func (p *planner) checkSpans(pv *poolVariant) {
	for _, r := range pv.selecting {
		if r.MinValues < 2 || pv.catalog.ofType(r.Key) || p.opts.BestEffortMinValues || pv.closed != nil {
			continue
		}
		if values := p.offers.valuesOf(r.Key, pv.offers); len(values) < r.MinValues {
			pv.closed = &Refusal{
				Cause:   cause.NoInstanceTypeFits,
				Message: fmt.Sprintf("pool %s has minValues %d for %s, but offers only %s", pv.pool.Name, r.MinValues, r.Key, list(values)),
				Fix:     fmt.Sprintf("Lower minValues in NodePool %s, or allow more values", pv.pool.Name),
			}
		}
	}
}

func (x *offerIndex) zoneID(pool, zone string) int {
	id, ok := x.zoneIDs[poolZone{pool, zone}]
	if !ok {
		id = len(x.nodesInZone)
		x.zoneIDs[poolZone{pool, zone}], x.nodesInZone = id, append(x.nodesInZone, zonePenalty(zone))
	}
	return id
}

// measureOffers takes from each offer the DaemonSets that would land on it.
func (p *planner) measureOffers() {
	dims := len(p.dims.zero())
	sizes := make(pack.Size, 2*dims*len(p.offers.all))
	for i := range p.offers.all {
		p.offers.all[i].room, p.offers.all[i].overhead, sizes = sizes[:dims:dims], sizes[dims:2*dims:2*dims], sizes[2*dims:]
	}
	for _, d := range p.daemons {
		size := p.sizeOf(d.info)
		for i := range p.offers.admittedBy(d.filter).All() {
			p.offers.all[i].overhead.Add(size, 1)
		}
	}
	for _, pv := range p.offers.variants {
		for t, offers := range pv.byType {
			allocatable := p.roomOf(t)
			for _, o := range offers {
				o.room.Add(allocatable, 1).Add(o.overhead, -1)
			}
		}
	}
}

// offerSet is a set of offers. Equal sets are the same pointer, and are never changed.
type offerSet struct {
	constraint.Bits
	best *bestOffers
}

func (x *offerIndex) intern(bits constraint.Bits) *offerSet {
	key := make([]byte, 0, 8*len(bits))
	for _, word := range bits {
		key = binary.LittleEndian.AppendUint64(key, word)
	}
	set := x.sets[string(key)]
	if set == nil {
		set = &offerSet{Bits: bits}
		x.sets[string(key)] = set
	}
	return set
}

func (x *offerIndex) where(keep func(*offer) bool) *offerSet {
	bits := constraint.NewBits(len(x.all))
	for i := range x.all {
		if keep(&x.all[i]) {
			bits.Add(i)
		}
	}
	return x.intern(bits)
}

// intersect returns the offers that are in both sets.
func (x *offerIndex) intersect(a, b *offerSet) *offerSet {
	switch {
	case a == b || b == x.everything:
		return a
	case a == x.everything:
		return b
	}
	key := [2]*offerSet{a, b}
	set := x.intersections[key]
	if set == nil {
		set = x.intern(a.Clone().And(b.Bits))
		x.intersections[key] = set
	}
	return set
}

// column is the value of one label on every offer.
type column struct {
	values  []string
	ofOffer []int32 // an index into values, or absent
}

const absent = -1

func (x *offerIndex) column(key string) *column {
	if c := x.columns[key]; c != nil {
		return c
	}
	c := &column{ofOffer: make([]int32, len(x.all))}
	ids := map[string]int32{}
	for i := range x.all {
		value, ok := x.all[i].label(key)
		id, seen := ids[value]
		if !ok {
			id = absent
		} else if !seen {
			id = int32(len(c.values))
			ids[value], c.values = id, append(c.values, value)
		}
		c.ofOffer[i] = id
	}
	x.columns[key] = c
	return c
}

// valuesOf returns the values that a label has among some offers, in order.
func (x *offerIndex) valuesOf(key string, among constraint.Bits) []string {
	c := x.column(key)
	seen := make([]bool, len(c.values))
	var values []string
	for i := range among.All() {
		if id := c.ofOffer[i]; id != absent && !seen[id] {
			seen[id], values = true, append(values, c.values[id])
		}
	}
	slices.Sort(values)
	return values
}

// narrow removes from bits the offers that do not meet the requirement, and returns bits.
func (x *offerIndex) narrow(bits constraint.Bits, r constraint.Requirement) constraint.Bits {
	c := x.column(r.Key)
	allowed := make([]bool, len(c.values)+1)
	allowed[0] = r.Allows("", false)
	for id, value := range c.values {
		allowed[id+1] = r.Allows(value, true)
	}
	for i := range bits.All() {
		if !allowed[c.ofOffer[i]+1] {
			bits.Remove(i)
		}
	}
	return bits
}

// matching returns those of the offers that meet any of the terms.
func (x *offerIndex) matching(terms constraint.Terms, among constraint.Bits) constraint.Bits {
	out := constraint.NewBits(len(x.all))
	for _, rs := range terms {
		bits := among.Clone()
		for _, r := range rs {
			x.narrow(bits, r)
		}
		out.Or(bits)
	}
	return out
}

// admittedBy returns the offers whose labels and taints pass a filter.
func (x *offerIndex) admittedBy(nf *nodeFilter) *offerSet {
	if nf.offers == nil {
		tolerated := constraint.NewBits(len(x.all))
		for _, pv := range x.variants {
			if nf.tolerates(pv.taints()) {
				tolerated.Or(pv.offers)
			}
		}
		nf.offers = x.intern(x.matching(nf.terms, tolerated))
	}
	return nf.offers
}

// ordinaryFor returns the offers that are not a last resort for a filter: ordinary types, and special ones that it asks for.
func (x *offerIndex) ordinaryFor(nf *nodeFilter) *offerSet {
	if nf.ordinary != nil {
		return nf.ordinary
	}
	nf.ordinary = x.ordinary
	if x.ordinary == x.everything {
		return nf.ordinary
	}
	for _, ci := range x.catalogs {
		for _, rs := range nf.terms {
			if asked := ci.askedFor(rs); len(asked) > 0 {
				nf.ordinary = x.where(func(o *offer) bool { return asked[o.Type] || nf.ordinary.Has(o.index) })
			}
		}
	}
	return nf.ordinary
}

func (x *offerIndex) catalogIndexOf(c *catalog.Catalog) *catalogIndex {
	if c == nil {
		return nil
	}
	if x.catalogs[c] == nil {
		x.catalogs[c] = indexCatalog(c)
	}
	return x.catalogs[c]
}

func (x *offerIndex) each(bits constraint.Bits) iter.Seq[*offer] {
	return func(yield func(*offer) bool) {
		for i := range bits.All() {
			if !yield(&x.all[i]) {
				return
			}
		}
	}
}

func (x *offerIndex) ofPool(pool *poolVariant) constraint.Bits {
	bits := constraint.NewBits(len(x.all))
	for _, pv := range x.variants {
		if pv.pool == pool.pool {
			bits.Or(pv.offers)
		}
	}
	return bits
}

func (x *offerIndex) bitsOf(offers []*offer) constraint.Bits {
	bits := constraint.NewBits(len(x.all))
	for _, o := range offers {
		bits.Add(o.index)
	}
	return bits
}
