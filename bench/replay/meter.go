package replay

import (
	"cmp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

// Meter measures an autoscaler from the pods and NodeClaims that a watch shows, so it is the same for any of them.
// It is safe for concurrent use.
type Meter struct {
	offers *catalog.Catalog

	mu    sync.Mutex
	pods  map[types.UID]*meteredPod
	nodes map[types.UID]*meteredNode // by claim
}

// period has not begun while from is zero, and goes on while to is.
type period struct{ from, to time.Time }

// within returns how much of the period lies between two moments.
func (p period) within(from, to time.Time) time.Duration {
	if p.from.IsZero() {
		return 0
	}
	if p.from.After(from) {
		from = p.from
	}
	if !p.to.IsZero() && p.to.Before(to) {
		to = p.to
	}
	return max(0, to.Sub(from))
}

func (p period) holds(moment time.Time) bool { return p.within(moment, moment.Add(1)) > 0 }

// byEviction is the reason that the Eviction API gives for the condition DisruptionTarget.
const byEviction = "EvictionByEvictionAPI"

type meteredPod struct {
	waiting, running period
	disruption       string // the reason, if that is what ended its running
}

type meteredNode struct {
	paid   period
	choice catalog.Choice
}

// NewMeter returns a meter that has seen nothing.
func NewMeter(offers *catalog.Catalog) *Meter {
	return &Meter{offers: offers, pods: map[types.UID]*meteredPod{}, nodes: map[types.UID]*meteredNode{}}
}

// Pod takes note of a version of a pod, or of its deletion. Pods of DaemonSets are not counted.
func (m *Meter) Pod(pod *corev1.Pod, deleted bool, now time.Time) {
	if plane.TiedToNode(pod) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.pods[pod.UID]
	if p == nil {
		p = &meteredPod{waiting: period{from: now}}
		m.pods[pod.UID] = p
	}
	if p.waiting.to.IsZero() && pod.Status.Phase == corev1.PodRunning {
		p.waiting.to, p.running.from = now, now
	}
	var disruption string // a scale-down or a deploy has none
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			disruption = c.Reason
		}
	}
	over := disruption != "" || deleted || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	if over && p.running.to.IsZero() {
		p.waiting.to, p.running.to = cmp.Or(p.waiting.to, now), now
		if !p.running.from.IsZero() {
			p.disruption = disruption
		}
	}
}

// Claim takes note of a version of a NodeClaim, or of its deletion. Its node is paid for from its launch until then.
func (m *Meter) Claim(claim *v1.NodeClaim, deleted bool, now time.Time) {
	if claim.Status.ProviderID == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.nodes[claim.UID]
	if n == nil {
		n = &meteredNode{paid: period{from: now}}
		m.nodes[claim.UID] = n
	}
	if choice, ok := m.offers.Find(claim.Labels); ok {
		n.choice = choice
	}
	if deleted {
		n.paid.to = now
	}
}

// Figures are what happened between two moments.
type Figures struct {
	Cost      float64 // dollars
	Speed     float64 // the mean over the vCPU-hours of the types whose speed is known
	Launches  int
	Evictions int // of running pods
	Displaced int // running pods that Kubernetes itself took off their nodes, as by preemption
	// Waits has, in rising order, the whole wait of each pod that waited in that time, also if it never started.
	Waits       []time.Duration
	MostWaiting int     // pods at once
	MeanRunning float64 // pods

	// These are for the last moment.
	Nodes      int
	HourlyCost float64
	Unpriced   int // nodes that are not in the catalogue, and so are missing from the other figures
}

// Wait returns the wait that a share of the pods did not exceed.
func (f Figures) Wait(share float64) time.Duration {
	if len(f.Waits) == 0 {
		return 0
	}
	return f.Waits[min(int(share*float64(len(f.Waits))), len(f.Waits)-1)]
}

// Between returns the figures from one moment up to a later one.
func (m *Meter) Between(from, to time.Time) (f Figures) {
	m.mu.Lock()
	defer m.mu.Unlock()
	span := period{from, to}
	var coreHours float64
	for _, n := range m.nodes {
		if n.choice.Type == nil {
			f.Unpriced++
			continue
		}
		hours, cores := n.paid.within(from, to).Hours(), n.choice.Type.Capacity.Cpu().AsApproximateFloat64()
		f.Cost += n.choice.Offering.Price * hours
		if speed := n.choice.Type.Speed; speed > 0 {
			f.Speed, coreHours = f.Speed+speed*cores*hours, coreHours+cores*hours
		}
		if span.holds(n.paid.from) {
			f.Launches++
		}
		if n.paid.holds(to) {
			f.Nodes, f.HourlyCost = f.Nodes+1, f.HourlyCost+n.choice.Offering.Price
		}
	}
	f.Speed /= cmp.Or(coreHours, 1)

	var waits []period
	for _, p := range m.pods {
		f.MeanRunning += p.running.within(from, to).Seconds() / to.Sub(from).Seconds()
		switch {
		case p.disruption == "" || !span.holds(p.running.to):
		case p.disruption == byEviction:
			f.Evictions++
		default:
			f.Displaced++
		}
		if p.waiting.within(from, to) > 0 {
			waits, f.Waits = append(waits, p.waiting), append(f.Waits, p.waiting.within(p.waiting.from, to))
		}
	}
	slices.Sort(f.Waits)
	for _, w := range waits {
		together := 0
		for _, other := range waits {
			if other.holds(w.from) {
				together++
			}
		}
		f.MostWaiting = max(f.MostWaiting, together)
	}
	return f
}
