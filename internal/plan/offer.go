package plan

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// space is every node that could be launched. Offers are numbered cheapest first,
// and each rule about labels becomes a bit set over them.
type space struct {
	pools  []*site // one for each pool
	sites  []*site
	offers []offer
	// spreadOf counts each pool's nodes in each zone.
	spreadOf []int
	zoneIDs  map[poolZone]int

	everything *offerSet
	ordinary   *offerSet // not special, or asked for by the pool
	priced     *offerSet // those whose price is known
	sellable   constraint.Bits
	tiers      []*offerSet // by the pools' weight, heaviest first

	columns map[string]*column
	sets    map[string]*offerSet
	meets   map[[2]*offerSet]*offerSet
}

type poolZone struct{ pool, zone string }

// offer is one concrete node: a site, an instance type, a zone and a capacity type.
type offer struct {
	*catalog.Choice
	index    int
	site     *site
	lane     *lane
	tier     int
	room     pack.Size // for pods, after DaemonSets
	overhead pack.Size
	charges  []supply.Charge
}

// lane is a site's offers in one zone and of one capacity type.
type lane struct {
	zone, capacityType string
	zoneID             int
	offers             []*offer
}

func (o *offer) price() float64 { return o.Offering.Price }

func (o *offer) label(key string) (string, bool) {
	if value, ok := o.site.labels[key]; ok {
		return value, true
	}
	if value, ok := o.Label(key); ok {
		return value, true
	}
	if standard, ok := o.site.driverLabels[key]; ok {
		return o.label(standard)
	}
	return startedLabel(key, placeholderName)
}

// viable reports whether the DaemonSets themselves fit.
func (o *offer) viable() bool { return slices.Min(o.room) >= 0 }

func (p *planner) buildOffers(pools []*site, wishes []*kin) {
	p.pools, p.zoneIDs = pools, map[poolZone]int{}
	p.columns, p.sets, p.meets = map[string]*column{}, map[string]*offerSet{}, map[[2]*offerSet]*offerSet{}
	var (
		listings []listing
		stocks   []*stock
	)
	variants := map[*site][]*site{}
	for _, base := range pools {
		if p.prepare(base); base.stock == nil {
			continue
		}
		variants[base] = p.variants(base, wishes)
		p.sites = append(p.sites, variants[base]...)
		if !slices.Contains(stocks, base.stock) {
			stocks = append(stocks, base.stock)
		}
	}
	for _, st := range stocks {
		listings = st.listings(listings, pools)
	}
	slices.SortFunc(listings, func(a, b listing) int {
		if a.price != b.price {
			return cmp.Compare(a.price, b.price)
		}
		return cmp.Or(compareChoices(a.choice, b.choice), cmp.Compare(a.order, b.order))
	})
	p.offers = make([]offer, 0, len(listings))
	for _, l := range listings {
		for _, st := range variants[l.pool] {
			p.offers = append(p.offers, offer{Choice: l.choice, index: len(p.offers), site: st})
		}
	}
	p.fileOffers()
	p.everything = p.where(func(*offer) bool { return true })
	p.ordinary = p.where(func(o *offer) bool { return !special(o.Type) || o.site.asked[o.Type] })
	p.priced = p.where(func(o *offer) bool { return !o.Offering.PriceUnknown })
	p.measureOffers()
	p.sellable = p.where(func(o *offer) bool { return o.site.closed == nil && !o.Offering.Unavailable && o.viable() }).Bits
}

// listing is an offering that a pool allows.
type listing struct {
	price  float64
	choice *catalog.Choice
	pool   *site
	order  int
}

// listings appends what each pool of this catalogue allows.
func (st *stock) listings(out []listing, pools []*site) []listing {
	total := 0
	for _, t := range st.InstanceTypes {
		total += len(t.Offerings)
	}
	choices := make([]catalog.Choice, 0, total)
	for _, t := range st.InstanceTypes {
		for _, o := range t.Offerings {
			choices = append(choices, catalog.Choice{Type: t, Offering: o})
		}
	}
	for order, pool := range pools {
		if pool.stock != st {
			continue
		}
		var ofType, ofOffering constraint.Requirements
		for _, r := range pool.choosing {
			if st.ofType(r.Key) {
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

// fileOffers indexes the offers by site, lane and tier.
func (p *planner) fileOffers() {
	var weights []int32
	for _, st := range p.sites {
		st.offers, st.byType = constraint.NewBits(len(p.offers)), map[*catalog.InstanceType][]*offer{}
		weights = append(weights, -Weight(st.pool))
	}
	slices.Sort(weights)
	weights = slices.Compact(weights)
	for i := range p.offers {
		o := &p.offers[i]
		st := o.site
		at := slices.IndexFunc(st.lanes, func(l *lane) bool {
			return l.zone == o.Offering.Zone && l.capacityType == o.Offering.CapacityType
		})
		if at < 0 {
			at = len(st.lanes)
			st.lanes = append(st.lanes, &lane{
				zone: o.Offering.Zone, capacityType: o.Offering.CapacityType, zoneID: p.zoneID(st.pool.Name, o.Offering.Zone),
			})
		}
		o.lane, o.tier = st.lanes[at], slices.Index(weights, -Weight(st.pool))
		o.lane.offers = append(o.lane.offers, o)
		st.offers.Add(i)
		st.byType[o.Type] = append(st.byType[o.Type], o)
	}
	for tier := range weights {
		p.tiers = append(p.tiers, p.where(func(o *offer) bool { return o.tier == tier }))
	}
	for _, st := range p.sites {
		p.checkSpans(st)
	}
}

// checkSpans closes a site that cannot meet a minValues on zones or capacity types. Pods may narrow those later.
func (p *planner) checkSpans(st *site) {
	for _, r := range st.choosing {
		if r.MinValues < 2 || st.stock.ofType(r.Key) || p.opts.BestEffortMinValues || st.closed != nil {
			continue
		}
		if values := p.valuesOf(r.Key, st.offers); len(values) < r.MinValues {
			st.closed = &Refusal{
				Cause:   cause.NoInstanceTypeFits,
				Message: fmt.Sprintf("pool %s has minValues %d for %s, but offers only %s", st.pool.Name, r.MinValues, r.Key, list(values)),
				Fix:     fmt.Sprintf("Lower minValues in NodePool %s, or allow more values", st.pool.Name),
			}
		}
	}
}

func (p *planner) zoneID(pool, zone string) int {
	id, ok := p.zoneIDs[poolZone{pool, zone}]
	if !ok {
		id = len(p.spreadOf)
		p.zoneIDs[poolZone{pool, zone}], p.spreadOf = id, append(p.spreadOf, zonePenalty(zone))
	}
	return id
}

// measureOffers takes from each offer the DaemonSets that would land on it.
func (p *planner) measureOffers() {
	dims := len(p.dims.zero())
	sizes := make(pack.Size, 2*dims*len(p.offers))
	for i := range p.offers {
		p.offers[i].room, p.offers[i].overhead, sizes = sizes[:dims:dims], sizes[dims:2*dims:2*dims], sizes[2*dims:]
	}
	for _, d := range p.daemons {
		size := p.sizeOf(d.kin)
		for i := range p.offersOf(d.placement).All() {
			p.offers[i].overhead.Add(size, 1)
		}
	}
	for _, st := range p.sites {
		for t, offers := range st.byType {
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
	market *market
}

func (p *planner) intern(bits constraint.Bits) *offerSet {
	key := make([]byte, 0, 8*len(bits))
	for _, word := range bits {
		key = binary.LittleEndian.AppendUint64(key, word)
	}
	set := p.sets[string(key)]
	if set == nil {
		set = &offerSet{Bits: bits}
		p.sets[string(key)] = set
	}
	return set
}

func (p *planner) where(keep func(*offer) bool) *offerSet {
	bits := constraint.NewBits(len(p.offers))
	for i := range p.offers {
		if keep(&p.offers[i]) {
			bits.Add(i)
		}
	}
	return p.intern(bits)
}

// meet returns the offers that are in both sets.
func (p *planner) meet(a, b *offerSet) *offerSet {
	switch {
	case a == b || b == p.everything:
		return a
	case a == p.everything:
		return b
	}
	key := [2]*offerSet{a, b}
	set := p.meets[key]
	if set == nil {
		set = p.intern(a.Clone().And(b.Bits))
		p.meets[key] = set
	}
	return set
}

// column is the value of one label on every offer.
type column struct {
	values  []string
	ofOffer []int32 // an index into values, or absent
}

const absent = -1

func (p *planner) column(key string) *column {
	if c := p.columns[key]; c != nil {
		return c
	}
	c := &column{ofOffer: make([]int32, len(p.offers))}
	ids := map[string]int32{}
	for i := range p.offers {
		value, ok := p.offers[i].label(key)
		id, seen := ids[value]
		if !ok {
			id = absent
		} else if !seen {
			id = int32(len(c.values))
			ids[value], c.values = id, append(c.values, value)
		}
		c.ofOffer[i] = id
	}
	p.columns[key] = c
	return c
}

// valuesOf returns the values that a label has among some offers, in order.
func (p *planner) valuesOf(key string, among constraint.Bits) []string {
	c := p.column(key)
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
func (p *planner) narrow(bits constraint.Bits, r constraint.Requirement) constraint.Bits {
	c := p.column(r.Key)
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
func (p *planner) matching(terms constraint.Terms, among constraint.Bits) constraint.Bits {
	out := constraint.NewBits(len(p.offers))
	for _, rs := range terms {
		bits := among.Clone()
		for _, r := range rs {
			p.narrow(bits, r)
		}
		out.Or(bits)
	}
	return out
}

// offersOf returns the offers whose labels and taints suit a placement.
func (p *planner) offersOf(pl *placement) *offerSet {
	if pl.offers == nil {
		tolerated := constraint.NewBits(len(p.offers))
		for _, st := range p.sites {
			if pl.tolerates(st.taints()) {
				tolerated.Or(st.offers)
			}
		}
		pl.offers = p.intern(p.matching(pl.terms, tolerated))
	}
	return pl.offers
}

// plainOf returns the offers that a placement may use even though others would do.
func (p *planner) plainOf(pl *placement) *offerSet {
	if pl.plain != nil {
		return pl.plain
	}
	pl.plain = p.ordinary
	if p.ordinary == p.everything {
		return pl.plain
	}
	for _, st := range p.stocks {
		for _, rs := range pl.terms {
			if asked := st.askedFor(rs); len(asked) > 0 {
				pl.plain = p.where(func(o *offer) bool { return asked[o.Type] || pl.plain.Has(o.index) })
			}
		}
	}
	return pl.plain
}
