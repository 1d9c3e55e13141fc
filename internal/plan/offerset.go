package plan

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/constraint"
)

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
	allowed := allowedValues(r, c.values)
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
		x.catalogs[c] = x.indexOf(c)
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
