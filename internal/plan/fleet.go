package plan

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// A what-if searches less than a plan does, since thousands are asked in one pass.
const (
	whatIfSteps       = 20_000
	whatIfStepsPerPod = 600
)

// Fleet is a snapshot compiled for what-ifs: hosts can be removed and opened, pods placed, and all of it undone.
// It starts without the leaving hosts. It is not safe for concurrent use.
type Fleet struct {
	p       *planner
	waiting []*cluster.Pod
	waits   map[*cluster.Pod]bool
	journal []func()
	probe   *run // the counts for the last pod that Fits was asked about, until something changes
}

// NewFleet compiles a snapshot. Only its pending and movable pods may be asked about.
func NewFleet(s *cluster.Snapshot, opts Options) *Fleet {
	f := &Fleet{waiting: slices.Clip(homeless(s)), waits: map[*cluster.Pod]bool{}}
	subjects := f.waiting
	for _, pod := range f.waiting {
		f.waits[pod] = true
	}
	for _, h := range s.Hosts {
		subjects = append(subjects, slices.DeleteFunc(slices.Clone(h.Pods), func(pod *cluster.Pod) bool { return !pod.Movable() || f.waits[pod] })...)
	}
	f.p = newPlanner(s, opts, subjects, sitesOf(s))
	return f
}

// Mark is a moment that Undo can go back to.
type Mark int

// Mark returns the present moment.
func (f *Fleet) Mark() Mark { return Mark(len(f.journal)) }

// Undo takes back every change made since the mark.
func (f *Fleet) Undo(m Mark) {
	for _, undo := range slices.Backward(f.journal[m:]) {
		undo()
	}
	f.journal, f.probe = f.journal[:m], nil
}

func (f *Fleet) changed(undo func()) { f.journal, f.probe = append(f.journal, undo), nil }

// Plan puts pods on the hosts that open admits, or on any if it is nil, and buys nodes for the rest.
// It changes nothing, and gives no lower bound. Waiting pods go where the function Plan would seat them.
func (f *Fleet) Plan(pods []*cluster.Pod, open func(*cluster.Host) bool) Result {
	return f.ask(question{pods: pods}, open)
}

// PlanPriced is Plan, but buys nothing whose price is unknown.
func (f *Fleet) PlanPriced(pods []*cluster.Pod, open func(*cluster.Host) bool) Result {
	return f.ask(question{pods: pods, pricedOnly: true}, open)
}

func (f *Fleet) ask(q question, open func(*cluster.Host) bool) Result {
	q.steps = min(whatIfSteps+whatIfStepsPerPod*len(q.pods), mostSteps)
	q.seated = len(f.waits) > 0 && slices.ContainsFunc(q.pods, func(pod *cluster.Pod) bool { return f.waits[pod] })
	if open != nil {
		defer f.p.admitOnly(open)()
	}
	return f.p.answer(q, (*run).result)
}

// admitOnly leaves only the admitted hosts to be searched, so that the others are passed over once and not once a pod.
func (p *planner) admitOnly(admit func(*cluster.Host) bool) (restore func()) {
	open, blocks, running := p.open, p.blocks, p.running
	p.open, p.blocks, p.running = nil, nil, 0
	for i, n := range open {
		if !n.gone && admit(n.host) {
			if p.addOpen(n); i < running {
				p.running++
			}
		}
	}
	return func() { p.open, p.blocks, p.running = open, blocks, running }
}

// Remove takes away a host and the pods on it. It then counts towards no limit, but still towards the cloud's quotas.
func (f *Fleet) Remove(h *cluster.Host) {
	if n := f.p.nodeOf[h]; n != nil && !n.gone {
		f.p.setPresent(n, false)
		f.changed(func() { f.p.setPresent(n, true) })
	}
}

func (p *planner) setPresent(n *node, present bool) {
	change := 1
	if !present {
		change = -1
	}
	n.gone = false
	for _, a := range p.axisList {
		d := a.locate(n)
		if a.ofNode[n.index] = d; d != absent {
			a.nodes[d] += int32(change)
		}
		if !present {
			a.ofNode[n.index] = absent
		}
	}
	n.gone = !present
	for _, c := range n.charges {
		if p.ledger.Kind(c) != supply.KindQuota || n.imagined {
			p.ledger.Use([]supply.Charge{c}, change)
		}
	}
	if pool := n.host.Pool(); pool != "" {
		p.spreadOf[p.zoneID(pool, n.labels[corev1.LabelTopologyZone])] += change
	}
}

// Open adds the first choice of one of the fleet's launches, as a host that holds only its DaemonSets.
func (f *Fleet) Open(l Launch) *cluster.Host {
	p := f.p
	labels := l.Choice.Labels()
	maps.Copy(labels, l.labels)
	name := l.Pool.Name + "-new-" + strconv.Itoa(len(p.nodes))
	h := &cluster.Host{Claim: &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       v1.NodeClaimSpec{NodeSpec: l.Pool.Spec.Template.Spec},
		Status:     v1.NodeClaimStatus{ProviderID: name, Capacity: supply.Capacity(l.Choice.Type), Allocatable: l.Choice.Type.Allocatable},
	}}
	n := &node{
		host: h, index: int32(len(p.nodes)), name: placeholderName, labels: labels, taints: h.Taints(),
		free: p.roomOf(l.Choice.Type), charges: l.charges, imagined: true,
	}
	p.nodes, p.nodeOf[h] = append(p.nodes, n), n
	for _, a := range p.axisList {
		a.ofNode = append(a.ofNode, absent)
	}
	p.expectDriverLabels(n)
	p.house(n, nil)
	p.setPresent(n, true)
	p.addOpen(n)
	f.changed(func() {
		p.setPresent(n, false) // its index is not used again, so nothing cached for it can go stale
		delete(p.nodeOf, h)
		p.open = p.open[:len(p.open)-1]
	})
	return h
}

// Fits reports whether kube-scheduler's filters would let the pod onto the host now. Preferences play no part.
func (f *Fleet) Fits(pod *cluster.Pod, h *cluster.Host) bool {
	n := f.p.nodeOf[h]
	if n == nil || !n.open {
		return false
	}
	if f.probe == nil || f.probe.pods[0] != pod {
		f.probe = f.p.newRun(question{pods: []*cluster.Pod{pod}, noLaunches: true})
	}
	r := f.probe
	d := r.demands[0]
	st := r.required(d)
	if r.room(n, d, st, 1) == 0 {
		return false
	}
	_, ok := st.crowding(spot{node: n})
	return ok && r.accompanied(&r.noLoad, n, st)
}

// Place puts a pod on a host of the fleet, whether or not it fits.
func (f *Fleet) Place(pod *cluster.Pod, h *cluster.Host) {
	n, c := f.p.nodeOf[h], f.p.classOf(pod)
	if n == nil {
		return
	}
	shared, volumes := n.shared, c.toAttach(n.shared)
	n.free.Add(c.size, -1).Add(volumes, -1)
	n.shared = c.withShared(shared)
	c.settle(n)
	f.changed(func() {
		n.free.Add(c.size, 1).Add(volumes, 1)
		n.shared = shared
		c.unsettle()
	})
}
