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
	lacksDevices  // or of the devices that it claims
	untolerated
	notLaunching // the pool is static, or being deleted
	tooFewDevices
	tooSmall
	daemonOverhead // by DaemonSets
	daemonConflict // with a DaemonSet
	wrongZone      // for the pod's volumes
	tooFewDisks
	unpriced      // and only a known price will do
	tiedElsewhere // by a commitment, to other families
	notReady      // the pool or its node class
	wrongDomain
	noSlot // in a reservation
	soldOut
	belowMinValues // for minValues
	overAllowance
)

// poolFailure is why one pool takes none of a group's pods.
type poolFailure struct {
	pool     *poolVariant
	obstacle obstacle
	// nearest are the offers that came closest, cheapest first. They are listed only for the failure that is described.
	nearest []*offer
	taint   *corev1.Taint // that the pod does not tolerate, whatever else stands in its way
}

// explainer explains why the pods of one group have no place.
type explainer struct {
	r           *run
	group       *podGroup
	constraints *constraints
	pod         *cluster.Pod
	selector    constraint.Terms
	// labelled are the offers that meet the selector, and reachable those where the volumes can be used.
	labelled, reachable *offerSet
	raise               *raise // set once a limit or a quota has been described
}

// refusalCache holds the parts of refusals that search a whole catalogue, and that stay true from run to run.
type refusalCache struct {
	excluded   map[poolAndFilter][]excludedType
	mismatches map[poolAndFilter]Refusal
}

// explainState is what the refusals of one run share.
type explainState struct {
	reasons    map[string]int  // where each message is among the refusals
	raises     map[int]*raise  // by the refusal's place
	wanted     map[int]float64 // by allowance: what the refused pods would be charged
	shortlists map[shortlistKey]*shortlist
	scratch    []*offer
}

// poolAndFilter is a pool, and the pods that have one node selector.
type poolAndFilter struct {
	pool *poolVariant
	pods *nodeFilter
}

// otherPools is how many pools a refusal mentions after the one that came closest. It keeps the message short.
const otherPools = 2

// refuse adds what is left of a group to the refusals, joining those that have the same message.
func (r *run) refuse(refusals []Refusal, g *podGroup) []Refusal {
	if r.explain.reasons == nil {
		r.explain.reasons, r.explain.raises, r.explain.wanted = map[string]int{}, map[int]*raise{}, map[int]float64{}
	}
	add := func(pod *cluster.Pod) *Refusal {
		e := explainer{r: r, group: g, constraints: r.required(g), pod: pod}
		e.selector = constraint.ForPod(g.shape.Rules.NodeSelector, g.shape.Rules.Affinity)
		refusal := e.explain()
		i, known := r.explain.reasons[refusal.Message]
		if !known {
			i, refusals = len(refusals), append(refusals, refusal)
			r.explain.reasons[refusal.Message] = i
		}
		if x := e.raise; x != nil {
			r.explain.raises[i] = x
			r.explain.wanted[x.allowance] += float64(g.left) * x.nodesPerPod * float64(x.charge)
		}
		return &refusals[i]
	}
	if g.podless != nil {
		unmet := *g.podless
		unmet.Count = g.left
		refusal := add(g.sample)
		refusal.Unmet = append(refusal.Unmet, unmet)
		return refusals
	}
	for pods := g.unassigned[len(g.unassigned)-g.left:]; len(pods) > 0; {
		refusal, n := add(pods[0]), len(pods)
		if refusal.Cause == cause.VolumeZoneConflict || refusal.Cause == cause.VolumeZoneUnavailable {
			n = 1 // the message names this pod's claims
		}
		refusal.Pods, pods = append(refusal.Pods, pods[:n]...), pods[n:]
	}
	return refusals
}

// explainEmpty says why a static pool can launch no more nodes.
func (r *run) explainEmpty(need pack.Size) Refusal {
	anywhere := r.p.filterOf(constraint.Anything(), []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, false)
	shape := &cluster.Shape{Rules: &cluster.Rules{Tolerations: anywhere.tolerations}}
	g := &podGroup{podType: &podType{shapeInfo: &shapeInfo{shape: shape}, size: need, alone: need, volumes: &volumeNeeds{terms: constraint.Anything()}}}
	cs := &constraints{existing: anywhere, allowed: r.offers.everything, ordinary: r.offers.ordinary}
	e := explainer{r: r, group: g, constraints: cs, selector: constraint.Anything()}
	return e.explain()
}

func (e *explainer) explain() Refusal {
	if o := e.r.request.podless; o.noBuying && e.group.podless != nil {
		return o.notBought()
	}
	if refusal, ok := e.ownFault(); ok {
		return refusal
	}
	if len(e.r.offers.pools) == 0 {
		return Refusal{Cause: cause.NoInstanceTypeFits, Message: "there is no NodePool to launch a node from", Fix: "Create a NodePool"}
	}
	anyTaint := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	e.labelled = e.r.offers.admittedBy(e.r.p.filterOf(e.selector, anyTaint, false))
	e.reachable = e.r.offers.admittedBy(e.r.p.filterOf(e.group.volumes.terms, anyTaint, false))
	if needs := e.group.devices; needs != nil && needs.allocated != "" { // as if the pod selected where its claims are
		e.selector = e.selector.And(needs.terms)
		if e.labelled = e.r.offers.admittedBy(e.r.p.filterOf(e.selector, anyTaint, false)); len(e.selector.Satisfiable()) == 0 {
			return allocatedElsewhere(needs)
		}
	}
	failures := make([]poolFailure, len(e.r.offers.pools))
	for i, pool := range e.r.offers.pools {
		failures[i] = e.failureOf(pool)
	}
	slices.SortStableFunc(failures, func(a, b poolFailure) int {
		return cmp.Or(cmp.Compare(b.closeness(), a.closeness()), cmp.Compare(Weight(b.pool.pool), Weight(a.pool.pool)))
	})
	refusal := e.describe(failures[0])
	refusal.Pool = failures[0].pool.pool.Name
	if pf := failures[0]; pf.taint != nil && pf.obstacle != untolerated {
		refusal.Message += "; nor does the pod tolerate its taint " + pf.taint.ToString()
	}
	var others []string
	for _, pf := range failures[1:min(len(failures), 1+otherPools)] {
		others = append(others, pf.pool.pool.Name+" "+pf.summary())
	}
	if more := len(failures) - 1 - len(others); more > 0 {
		others = append(others, fmt.Sprintf("%d more", more))
	}
	if len(others) > 0 {
		refusal.Message += " (other pools: " + strings.Join(others, "; ") + ")"
	}
	return refusal
}

// ownFault finds what no pool could help with.
func (e *explainer) ownFault() (Refusal, bool) {
	g := e.group
	if refusal, found := e.deviceFault(); found {
		return refusal, true
	}
	switch {
	case g.volumes.faulty:
		for v := range e.r.p.podVolumes(e.pod) {
			if v.fault != "" {
				return Refusal{Cause: cause.VolumeZoneUnavailable, Message: "volume claim " + v.claim + " " + v.fault, Fix: v.fix}, true
			}
		}
	case len(g.volumes.terms) == 0:
		return Refusal{
			Cause:   cause.VolumeZoneConflict,
			Message: "no node can have all of the pod's volumes: " + e.volumePlaces(),
			Fix:     "Restore the volumes into one zone, from a StorageClass with volumeBindingMode: WaitForFirstConsumer",
		}, true
	case len(e.selector.Satisfiable()) == 0:
		message := "the pod's node affinity has no term that could match a node"
		if len(e.selector) > 0 {
			i := slices.IndexFunc(e.selector[0], func(r constraint.Requirement) bool { return !r.Satisfiable() })
			message = "the pod's node selector and node affinity leave no value for " + e.selector[0][i].Key
		}
		return Refusal{Cause: cause.NoInstanceTypeFits, Message: message, Fix: "Correct the pod's nodeSelector or affinity"}, true
	}
	return Refusal{}, false
}

// failureOf finds how close a pool comes to taking the pod.
func (e *explainer) failureOf(pool *poolVariant) poolFailure {
	pf := poolFailure{pool: pool}
	if taint, found := pool.template.Untolerated(e.group.shape.Rules.Tolerations); found {
		pf.taint = &taint
	}
	switch {
	case pool.catalog != nil:
		pf.obstacle, _ = e.closestAmong(e.candidates(pf), pf.taint != nil)
	case pool.template.MayMatch(e.selector, anyLabel):
		pf.obstacle = notReady
	default:
		pf.obstacle = wrongLabels
	}
	switch {
	case pf.taint != nil && pf.obstacle >= notReady:
		pf.obstacle = untolerated
	case pf.obstacle == notReady && (pool.pool.Spec.Replicas != nil || pool.pool.DeletionTimestamp != nil):
		pf.obstacle = notLaunching
	case pf.obstacle == noOffers && pool.closed != nil:
		pf.obstacle = notLaunching
	}
	return pf
}

// anyLabel stands for a catalogue that is not known, and so may set any label.
func anyLabel(string) bool { return true }

// closestAmong returns the latest obstacle that any of the offers meets, and the offers that meet it.
// The list is good until the next call.
func (e *explainer) closestAmong(offers iter.Seq[*offer], tainted bool) (latest obstacle, nearest []*offer) {
	nearest = e.r.explain.scratch[:0]
	for o := range offers {
		found := e.obstacleAt(o, tainted)
		if found > latest {
			latest, nearest = found, nearest[:0]
		}
		if found == latest {
			nearest = append(nearest, o)
		}
		if found == overAllowance && e.constraints.ordinary.Has(o.index) {
			nearest = append(nearest[:0], o)
			break
		}
	}
	e.r.explain.scratch = nearest
	return latest, nearest
}

// withNearest completes the failure that is to be described.
func (e *explainer) withNearest(pf poolFailure) poolFailure {
	_, pf.nearest = e.closestAmong(e.r.offers.each(e.r.offers.ofPool(pf.pool)), pf.taint != nil)
	return pf
}

func (e *explainer) obstacleAt(o *offer, tainted bool) obstacle {
	size := e.group.alone
	if !e.labelled.Has(o.index) {
		return wrongLabels
	}
	worst := overAllowance
	for dim := range e.r.p.dims.resources {
		switch whole := o.allocatable(dim); {
		case size[dim] > 0 && whole == 0:
			return lacksResource
		case size[dim] > whole:
			worst = tooSmall
		case size[dim] > o.room[dim]:
			worst = min(worst, daemonOverhead)
		}
	}
	switch short, none := e.shortOfDevices(o); {
	case none:
		return lacksDevices
	case short >= 0:
		return tooFewDevices
	case worst < overAllowance:
		return worst
	case !e.reachable.Has(o.index):
		return wrongZone
	case !size.Fits(o.room):
		return tooFewDisks
	case o.variant.closed != nil || tainted:
		return notReady
	case e.r.request.pricedOnly && o.Offering.PriceUnknown:
		return unpriced
	case e.r.request.within != nil && !e.r.request.within.Has(o.index):
		return tiedElsewhere
	case !e.constraints.allowed.Has(o.index):
		return daemonConflict
	}
	if _, ok := e.constraints.checkDomains(location{offer: o}); !ok || !e.r.meetsHostAffinity(&e.r.emptyLoad, nil, e.constraints) {
		return wrongDomain
	}
	switch {
	case e.r.hasNoSlot(o):
		return noSlot
	case o.Offering.Unavailable:
		return soldOut
	case e.r.balance.Affords(o.charges):
		return belowMinValues
	case len(o.variant.minValues) > 0 && !e.r.p.opts.BestEffortMinValues:
		usable := func(other *offer) bool {
			return e.constraints.allowed.Has(other.index) && e.r.offers.launchable.Has(other.index)
		}
		if _, met := e.r.offers.meetMinValues(o, size, o.variant.minValues, usable); !met {
			return belowMinValues
		}
	}
	return overAllowance
}

// closeness ranks the pools. A taint usually marks a pool as meant for other work,
// so such a pool comes first only when no other has the labels and resources that the pod asks for.
func (pf poolFailure) closeness() int {
	if pf.taint != nil && pf.obstacle > untolerated {
		return 2*int(untolerated) - 1
	}
	if pf.taint != nil && pf.obstacle < untolerated {
		return 2*int(pf.obstacle) - 1
	}
	return 2 * int(pf.obstacle)
}

func (pf poolFailure) summary() string {
	if pf.taint != nil {
		return "has taint " + pf.taint.ToString()
	}
	return [...]string{
		noOffers:       "matches no instance type",
		wrongLabels:    "does not match the node selector",
		lacksResource:  "lacks a requested resource",
		lacksDevices:   "lacks the claimed devices",
		tooFewDevices:  "has too few of the claimed devices",
		notLaunching:   "launches nothing for pending pods",
		tooSmall:       "has no type large enough",
		daemonOverhead: "has no room beside the DaemonSets",
		daemonConflict: "clashes with a DaemonSet",
		wrongZone:      "is not where the volumes are",
		tooFewDisks:    "cannot attach the volumes",
		unpriced:       "has no known price",
		tiedElsewhere:  "has no type that the commitment covers",
		noSlot:         "has no free reserved slot",
		notReady:       "is not ready",
		wrongDomain:    "is not in an allowed topology domain",
		soldOut:        "has no capacity",
		belowMinValues: "cannot meet minValues",
		overAllowance:  "is at a limit",
	}[pf.obstacle]
}

// cached keeps an explanation that searches the catalogue and does not depend on the pod's size.
func (e *explainer) cached(pf poolFailure, describe func(poolFailure) Refusal) Refusal {
	key := poolAndFilter{pf.pool, e.constraints.existing}
	refusal, known := e.r.p.refusals.mismatches[key]
	if !known {
		refusal = describe(e.withNearest(pf))
		e.r.p.refusals.mismatches[key] = refusal
	}
	return refusal
}

func (e *explainer) describe(pf poolFailure) Refusal {
	switch pf.obstacle {
	case noOffers:
		return e.cached(pf, e.describeEmptyPool)
	case wrongLabels:
		return e.cached(pf, e.describeLabels)
	case notLaunching, notReady:
		return *pf.pool.closed
	case unpriced:
		return Refusal{
			Cause:   cause.NoInstanceTypeFits,
			Message: "the price of what pool " + pf.pool.pool.Name + " offers the pod is not known",
			Fix:     "Let the controller read the cloud's prices, or give a catalogue that has them",
		}
	}
	return [...]func(*explainer, poolFailure) Refusal{
		lacksResource:  (*explainer).describeSize,
		lacksDevices:   (*explainer).describeNoDevices,
		tooFewDevices:  (*explainer).describeFewDevices,
		untolerated:    (*explainer).describeTaint,
		tooSmall:       (*explainer).describeSize,
		daemonOverhead: (*explainer).describeOverhead,
		daemonConflict: (*explainer).describeClash,
		wrongZone:      (*explainer).describeVolumeZone,
		tooFewDisks:    (*explainer).describeAttachments,
		wrongDomain:    (*explainer).describeTopology,
		tiedElsewhere:  (*explainer).describeTie,
		noSlot:         (*explainer).describeSlots,
		soldOut:        (*explainer).describeShortage,
		belowMinValues: (*explainer).describeMinValues,
		overAllowance:  (*explainer).describeAllowance,
	}[pf.obstacle](e, e.withNearest(pf))
}
