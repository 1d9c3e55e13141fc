package plan

import (
	"iter"
	"slices"
	"strconv"
)

// shortlist is the few offers of a pool among which one comes closest to taking a pod, whatever the pod's size.
// Refused pods that differ only in size share it, and so need not each be held against every offer.
type shortlist struct {
	asked  int
	offers []*offer // nil until it has been asked for often enough
}

// shortlistAfter is how many pods are held against every offer first. Making a shortlist costs about that much.
const shortlistAfter = 3

// shortlistKey is what decides how offers are grouped for a shortlist.
type shortlistKey struct {
	pool                         *site
	labelled, reachable, allowed *offerSet
	axes                         string
}

// offerGroup is all that obstacleAt reads of an offer, apart from its room.
type offerGroup struct {
	site                                     *site
	lane                                     *lane // only where minValues are counted by lane
	domains                                  uint64
	reachable, allowed, sellable, affordable bool
	unpriced, unavailable                    bool
}

// candidates returns offers of the verdict's pool that include one with the latest obstacle.
// It is called only once the run has stopped buying, so what can be afforded does not change.
func (q *inquiry) candidates(v verdict) iter.Seq[*offer] {
	key := shortlistKey{pool: v.pool, labelled: q.labelled, reachable: q.reachable, allowed: q.step.allowed}
	for _, a := range q.step.axes {
		key.axes += strconv.Itoa(a.id) + " "
	}
	if q.shortlists == nil {
		q.shortlists = map[shortlistKey]*shortlist{}
	}
	list := q.shortlists[key]
	if list == nil {
		list = &shortlist{}
		q.shortlists[key] = list
	}
	if list.asked++; list.asked <= shortlistAfter {
		return q.each(q.offersOfPool(v.pool))
	}
	if list.offers == nil {
		list.offers = q.roomiest(v.pool)
	}
	return slices.Values(list.offers)
}

// roomiest returns, from each group of a pool's offers, those that no other in the group outdoes in room.
func (q *inquiry) roomiest(pool *site) []*offer {
	out := []*offer{}
	groups := map[offerGroup][]*offer{}
	for o := range q.each(q.offersOfPool(pool)) {
		if !q.labelled.Has(o.index) {
			if len(out) == 0 {
				out = append(out, o) // one stands for all that have the wrong labels
			}
			continue
		}
		group := q.groupOf(o)
		if kept := groups[group]; !slices.ContainsFunc(kept, func(other *offer) bool { return q.outdoes(other, o) }) {
			groups[group] = append(slices.DeleteFunc(kept, func(other *offer) bool { return q.outdoes(o, other) }), o)
		}
	}
	for _, kept := range groups { // in any order: only the latest obstacle is read from them
		out = append(out, kept...)
	}
	return out
}

func (q *inquiry) groupOf(o *offer) offerGroup {
	group := offerGroup{
		site: o.site, domains: signature(q.step.axes, spot{offer: o}),
		reachable: q.reachable.Has(o.index), allowed: q.step.allowed.Has(o.index), sellable: q.sellable.Has(o.index),
		affordable: q.balance.Affords(o.charges), unpriced: o.Offering.PriceUnknown, unavailable: o.Offering.Unavailable,
	}
	if len(o.site.floors) > 0 {
		group.lane = o.lane
	}
	return group
}

// outdoes reports whether a comes at least as close as b to taking a pod of any size.
// Their attachment limits must be equal, since too few counts as closer than a clash with a DaemonSet.
func (q *inquiry) outdoes(a, b *offer) bool {
	resources := len(q.dims.resources)
	for dim := range resources {
		if a.room[dim] < b.room[dim] || a.allocatable(dim) < b.allocatable(dim) {
			return false
		}
	}
	return slices.Equal(a.room[resources:], b.room[resources:])
}
