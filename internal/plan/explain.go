package plan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// obstacle is the first thing that keeps a pod from an offer. A later one means that the offer came closer.
type obstacle int

const (
	noOffers obstacle = iota
	wrongLabels
	lacksResource // the offer has none at all of something that the pod requests
	untolerated
	retired // the pool is static, or being deleted
	tooSmall
	crowdedOut // by DaemonSets
	clashes    // with a DaemonSet
	wrongZone  // for the pod's volumes
	tooFewDisks
	unpriced // and only a known price will do
	broken   // the pool or its class
	wrongDomain
	soldOut
	tooNarrow // for minValues
	overBudget
)

// verdict is why one pool takes no pod of a demand.
type verdict struct {
	pool     *site
	obstacle obstacle
	// nearest are the offers that came closest, cheapest first. They are listed only for the verdict that is described.
	nearest []*offer
	taint   *corev1.Taint // that the pod does not tolerate, whatever else stands in its way
}

// inquiry explains why pods of one kind have no place.
type inquiry struct {
	*run
	demand   *demand
	step     *step
	pod      *cluster.Pod
	selector constraint.Terms
	// labelled are the offers that meet the selector, and reachable those where the volumes can be used.
	labelled, reachable *offerSet
}

// suitor is a pool, and the pods that have one node selector.
type suitor struct {
	pool *site
	pods *placement
}

// otherPools is how many pools a refusal mentions after the one that came closest.
const otherPools = 2

// refuse adds the pods to the refusals, joining those that have the same reason.
func (r *run) refuse(refusals []Refusal, d *demand, pods []*cluster.Pod) []Refusal {
	if r.reasons == nil {
		r.reasons = map[string]int{}
	}
	for len(pods) > 0 {
		q := inquiry{run: r, demand: d, step: r.required(d), pod: pods[0]}
		q.selector = constraint.ForPod(d.shape.Rules.NodeSelector, d.shape.Rules.Affinity)
		refusal := q.explain()
		n := len(pods)
		if refusal.Cause == cause.VolumeZoneConflict || refusal.Cause == cause.VolumeZoneUnavailable {
			n = 1 // the message names this pod's claims
		}
		i, known := r.reasons[refusal.Message]
		if !known {
			i, refusals = len(refusals), append(refusals, refusal)
			r.reasons[refusal.Message] = i
		}
		refusals[i].Pods, pods = append(refusals[i].Pods, pods[:n]...), pods[n:]
	}
	return refusals
}

// explainEmpty says why a static pool can launch no more nodes.
func (r *run) explainEmpty(need pack.Size) Refusal {
	anywhere := r.placementOf(constraint.Anything(), []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, false)
	shape := &cluster.Shape{Rules: &cluster.Rules{Tolerations: anywhere.tolerations}}
	d := &demand{class: &class{kin: &kin{shape: shape}, size: need, alone: need, volumes: &volumeNeeds{terms: constraint.Anything()}}}
	q := inquiry{run: r, demand: d, step: &step{hosts: anywhere, allowed: r.everything, plain: r.ordinary}, selector: constraint.Anything()}
	return q.explain()
}

func (q *inquiry) explain() Refusal {
	if refusal, ok := q.ownFault(); ok {
		return refusal
	}
	if len(q.pools) == 0 {
		return Refusal{Cause: cause.NoInstanceTypeFits, Message: "there is no NodePool to launch a node from", Fix: "Create a NodePool"}
	}
	anyTaint := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	q.labelled = q.offersOf(q.placementOf(q.selector, anyTaint, false))
	q.reachable = q.offersOf(q.placementOf(q.demand.volumes.terms, anyTaint, false))
	verdicts := make([]verdict, len(q.pools))
	for i, pool := range q.pools {
		verdicts[i] = q.judge(pool)
	}
	slices.SortStableFunc(verdicts, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(b.closeness(), a.closeness()), cmp.Compare(Weight(b.pool.pool), Weight(a.pool.pool)))
	})
	refusal := q.describe(verdicts[0])
	if v := verdicts[0]; v.taint != nil && v.obstacle != untolerated {
		refusal.Message += "; nor does the pod tolerate its taint " + v.taint.ToString()
	}
	var others []string
	for _, v := range verdicts[1:min(len(verdicts), 1+otherPools)] {
		others = append(others, v.pool.pool.Name+" "+v.summary())
	}
	if more := len(verdicts) - 1 - len(others); more > 0 {
		others = append(others, fmt.Sprintf("%d more", more))
	}
	if len(others) > 0 {
		refusal.Message += " (other pools: " + strings.Join(others, "; ") + ")"
	}
	return refusal
}

// ownFault finds what no pool could help with.
func (q *inquiry) ownFault() (Refusal, bool) {
	d := q.demand
	switch {
	case d.shape.Rules.Devices:
		return Refusal{
			Cause:   cause.NoInstanceTypeFits,
			Message: "the pod has resource claims, and Joinery launches no nodes for dynamic resource allocation",
			Fix:     "Request the device as an extended resource, or keep nodes for it in a static pool",
		}, true
	case d.volumes.faulty:
		for v := range q.podVolumes(q.pod) {
			if v.fault != "" {
				return Refusal{Cause: cause.VolumeZoneUnavailable, Message: "volume claim " + v.claim + " " + v.fault, Fix: v.fix}, true
			}
		}
	case len(d.volumes.terms) == 0:
		return Refusal{
			Cause:   cause.VolumeZoneConflict,
			Message: "no node can have all of the pod's volumes: " + q.volumePlaces(),
			Fix:     "Restore the volumes into one zone, from a StorageClass with volumeBindingMode: WaitForFirstConsumer",
		}, true
	case len(q.selector.Satisfiable()) == 0:
		message := "the pod's node affinity has no term that could match a node"
		if len(q.selector) > 0 {
			i := slices.IndexFunc(q.selector[0], func(r constraint.Requirement) bool { return !r.Satisfiable() })
			message = "the pod's node selector and node affinity leave no value for " + q.selector[0][i].Key
		}
		return Refusal{Cause: cause.NoInstanceTypeFits, Message: message, Fix: "Correct the pod's nodeSelector or affinity"}, true
	}
	return Refusal{}, false
}

// judge finds how close a pool comes to taking the pod.
func (q *inquiry) judge(pool *site) verdict {
	v := verdict{pool: pool}
	if taint, found := pool.template.Untolerated(q.demand.shape.Rules.Tolerations); found {
		v.taint = &taint
	}
	switch {
	case pool.stock != nil:
		v.obstacle, _ = q.closestAmong(q.candidates(v), v.taint != nil)
	case pool.template.MayMatch(q.selector, anyLabel):
		v.obstacle = broken
	default:
		v.obstacle = wrongLabels
	}
	switch {
	case v.taint != nil && v.obstacle >= broken:
		v.obstacle = untolerated
	case v.obstacle == broken && (pool.pool.Spec.Replicas != nil || pool.pool.DeletionTimestamp != nil):
		v.obstacle = retired
	case v.obstacle == noOffers && pool.closed != nil:
		v.obstacle = retired
	}
	return v
}

// anyLabel stands for a catalogue that is not known, and so may set any label.
func anyLabel(string) bool { return true }

// closestAmong returns the latest obstacle that any of the offers meets, and the offers that meet it.
// The list is good until the next call.
func (q *inquiry) closestAmong(offers iter.Seq[*offer], tainted bool) (latest obstacle, nearest []*offer) {
	nearest = q.scratch[:0]
	for o := range offers {
		found := q.obstacleAt(o, tainted)
		if found > latest {
			latest, nearest = found, nearest[:0]
		}
		if found == latest {
			nearest = append(nearest, o)
		}
		if found == overBudget && q.step.plain.Has(o.index) {
			nearest = append(nearest[:0], o)
			break
		}
	}
	q.scratch = nearest
	return latest, nearest
}

// withNearest completes the verdict that is to be described.
func (q *inquiry) withNearest(v verdict) verdict {
	_, v.nearest = q.closestAmong(q.each(q.offersOfPool(v.pool)), v.taint != nil)
	return v
}

func (p *planner) each(bits constraint.Bits) iter.Seq[*offer] {
	return func(yield func(*offer) bool) {
		for i := range bits.All() {
			if !yield(&p.offers[i]) {
				return
			}
		}
	}
}

func (p *planner) offersOfPool(pool *site) constraint.Bits {
	bits := constraint.NewBits(len(p.offers))
	for _, st := range p.sites {
		if st.pool == pool.pool {
			bits.Or(st.offers)
		}
	}
	return bits
}

func (q *inquiry) obstacleAt(o *offer, tainted bool) obstacle {
	size := q.demand.alone
	if !q.labelled.Has(o.index) {
		return wrongLabels
	}
	worst := overBudget
	for dim := range q.dims.resources {
		switch whole := o.allocatable(dim); {
		case size[dim] > 0 && whole == 0:
			return lacksResource
		case size[dim] > whole:
			worst = tooSmall
		case size[dim] > o.room[dim]:
			worst = min(worst, crowdedOut)
		}
	}
	switch {
	case worst < overBudget:
		return worst
	case !q.reachable.Has(o.index):
		return wrongZone
	case !size.Fits(o.room):
		return tooFewDisks
	case o.site.closed != nil || tainted:
		return broken
	case q.pricedOnly && o.Offering.PriceUnknown:
		return unpriced
	case !q.step.allowed.Has(o.index):
		return clashes
	}
	if _, ok := q.step.crowding(spot{offer: o}); !ok || !q.accompanied(&q.noLoad, nil, q.step) {
		return wrongDomain
	}
	switch {
	case o.Offering.Unavailable:
		return soldOut
	case q.balance.Affords(o.charges):
		return tooNarrow
	case len(o.site.floors) > 0 && !q.opts.BestEffortMinValues:
		usable := func(other *offer) bool { return q.step.allowed.Has(other.index) && q.sellable.Has(other.index) }
		if _, met := q.cover(o, size, o.site.floors, usable); !met {
			return tooNarrow
		}
	}
	return overBudget
}

// closeness ranks the pools. A taint usually marks a pool as meant for other work,
// so such a pool comes first only when no other has the labels and resources that the pod asks for.
func (v verdict) closeness() int {
	if v.taint != nil && v.obstacle > untolerated {
		return 2*int(untolerated) - 1
	}
	if v.taint != nil && v.obstacle < untolerated {
		return 2*int(v.obstacle) - 1
	}
	return 2 * int(v.obstacle)
}

func (v verdict) summary() string {
	if v.taint != nil {
		return "has taint " + v.taint.ToString()
	}
	return [...]string{
		noOffers:      "matches no instance type",
		wrongLabels:   "does not match the node selector",
		lacksResource: "lacks a requested resource",
		retired:       "launches nothing for pending pods",
		tooSmall:      "has no type large enough",
		crowdedOut:    "has no room beside the DaemonSets",
		clashes:       "clashes with a DaemonSet",
		wrongZone:     "is not where the volumes are",
		tooFewDisks:   "cannot attach the volumes",
		unpriced:      "has no known price",
		broken:        "is not ready",
		wrongDomain:   "is not in an allowed topology domain",
		soldOut:       "has no capacity",
		tooNarrow:     "cannot meet minValues",
		overBudget:    "is at a limit",
	}[v.obstacle]
}

// remembered keeps an explanation that searches the catalogue and does not depend on the pod's size.
func (q *inquiry) remembered(v verdict, describe func(verdict) Refusal) Refusal {
	key := suitor{v.pool, q.step.hosts}
	refusal, known := q.mismatches[key]
	if !known {
		refusal = describe(q.withNearest(v))
		q.mismatches[key] = refusal
	}
	return refusal
}

func (q *inquiry) describe(v verdict) Refusal {
	switch v.obstacle {
	case noOffers:
		return q.remembered(v, q.describeEmptyPool)
	case wrongLabels:
		return q.remembered(v, q.describeLabels)
	}
	switch v = q.withNearest(v); v.obstacle {
	case lacksResource, tooSmall:
		return q.describeSize(v)
	case untolerated:
		return q.describeTaint(v)
	case crowdedOut:
		return q.describeOverhead(v)
	case clashes:
		return q.describeClash(v)
	case wrongZone:
		return q.describeVolumeZone(v)
	case tooFewDisks:
		return q.describeAttachments(v)
	case unpriced:
		return Refusal{
			Cause:   cause.NoInstanceTypeFits,
			Message: "the price of what pool " + v.pool.pool.Name + " offers the pod is not known",
			Fix:     "Let the controller read the cloud's prices, or give a catalogue that has them",
		}
	case wrongDomain:
		return q.describeTopology(v)
	case soldOut:
		return q.describeShortage(v)
	case tooNarrow:
		return q.describeMinValues(v)
	case overBudget:
		return q.describeBudget(v)
	default:
		return *v.pool.closed
	}
}
