package plan

import (
	"cmp"
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// demand is the pods of one class that a run must place.
type demand struct {
	*class
	pods []*cluster.Pod
	left int // without a place
	// unassigned are the pods that the result has not handed out yet.
	unassigned []*cluster.Pod

	fixed   []rule   // what binds them on every rung, besides their own rules
	tallies []*tally // where they are counted by domain
	marks   []int32  // and by node
	steps   []*step  // by rung, and then the required one
	rung    int

	seats    []*seat
	reserved int // of left, those with a seat held for them

	// singly is set if they are bought one at a time instead of being packed.
	singly bool
	// ration is how many more may be packed; paused is set when it has run out.
	ration int
	paused bool
}

// pending reports whether none of the pods has a node now. Those that have one come last.
func (d *demand) pending() bool { return d.pods[len(d.pods)-1].Spec.NodeName == "" }

// step is a rung, applied to a demand.
type step struct {
	hosts   *placement
	allowed *offerSet
	plain   *offerSet
	checks  []check
	caps    []pack.Cap
	company []company
	// axes are those of the checks and of the demand's tallies.
	axes []*axis
	// pinned is set if the pods' domains must be settled before they are packed.
	pinned bool
}

// gather sorts the pods into demands, and sets up the counts that their rules read.
func (r *run) gather(pods []*cluster.Pod) {
	byClass := map[*class]*demand{}
	var last *demand
	for i, pod := range pods {
		if i == 0 || pod.Shape != pods[i-1].Shape || r.byPod != nil || r.mayGrow || len(pod.Spec.Volumes)+len(pods[i-1].Spec.Volumes) > 0 {
			c := r.classOf(pod)
			if last = byClass[c]; last == nil {
				last = &demand{class: c}
				byClass[c], r.demands = last, append(r.demands, last)
			}
		}
		last.pods = append(last.pods, pod)
		last.left++
	}
	seen := map[*profile]bool{}
	for _, d := range r.demands {
		d.fixed = slices.Clip(d.portRules)
		for _, c := range d.in {
			d.fixed = append(d.fixed, c.repellers...)
		}
		r.activate(d.fixed)
		if !seen[d.profile] {
			seen[d.profile] = true
			r.activate(d.profile.first().rules)
		}
	}
	for _, d := range r.demands {
		for _, c := range d.in {
			d.tallies = append(d.tallies, r.tallies[c]...)
			if counter, ok := r.counterIDs[c]; ok {
				d.marks = append(d.marks, counter)
			}
		}
		d.steps = make([]*step, len(d.profile.rungs)+1)
	}
	r.findFollowers()

	// Pods whose domains matter go first, and those that follow others after them.
	rank := func(d *demand) int {
		switch st := r.stepAt(d, 0); {
		case len(st.company) > 0 || slices.ContainsFunc(st.checks, func(c check) bool { return c.kind == attract }):
			return 1
		case st.pinned || d.singly:
			return 0
		}
		return 2
	}
	sortDemands(r.demands, rank)
}

// sortDemands orders demands by rank, and then by class. The leading keys are copied side by side,
// since following pointers to them is what a sort of many demands would spend its time on.
func sortDemands(demands []*demand, rank func(*demand) int) {
	type entry struct {
		rank        int
		cpu, memory int64
		*demand
	}
	entries := make([]entry, len(demands))
	for i, d := range demands {
		entries[i] = entry{rank(d), d.size[dimCPU], d.size[dimMemory], d}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if c := cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.cpu, a.cpu), cmp.Compare(b.memory, a.memory)); c != 0 {
			return c
		}
		return cmp.Or(compareClasses(a.class, b.class), cmp.Compare(a.pods[0].Name, b.pods[0].Name))
	})
	for i, e := range entries {
		demands[i] = e.demand
	}
}

// first returns the rung that has all the rules.
func (prof *profile) first() *rung {
	if len(prof.rungs) == 0 {
		return prof.required
	}
	return prof.rungs[0]
}

func (r *run) activate(rules []rule) {
	for i := range rules {
		rl := &rules[i]
		if !rl.local() {
			t := r.tallyOf(rl)
			t.hard, t.binding = t.hard || !rl.preferred, t.binding || rl.kind != spread
		} else if _, ok := r.counterIDs[rl.census]; !ok {
			r.counterIDs[rl.census] = int32(len(r.counters))
			r.counters = append(r.counters, counter{census: rl.census, onNode: rl.census.counts()})
		}
	}
}

// manyPods is more than any node holds. Sums of sizes stop there, so that they cannot overflow.
const manyPods = 1 << 10

// findFollowers marks the pods on either side of an affinity by node. They are placed one at a time,
// and each pod that is followed leaves room for its share of the followers.
func (r *run) findFollowers() {
	followed := false
	for _, d := range r.demands {
		for _, rl := range d.profile.first().rules {
			if rl.kind != attract || !rl.local() {
				continue
			}
			c := &r.counters[r.counterIDs[rl.census]]
			if c.ballast == nil {
				c.ballast = r.dims.zero()
				for i, n := range c.onNode {
					if !r.nodes[i].gone {
						c.total += n
					}
				}
			}
			if followed, d.singly = true, true; !rl.census.has(d.kin) {
				c.ballast.Add(d.size, min(d.left, manyPods))
			}
		}
	}
	if !followed {
		return
	}
	members := make([]int64, len(r.counters))
	for _, d := range r.demands {
		for _, counter := range d.marks {
			members[counter] += int64(d.left)
			d.singly = d.singly || r.counters[counter].ballast != nil
		}
	}
	for i, c := range r.counters {
		for dim := range c.ballast {
			c.ballast[dim] = (c.ballast[dim] + members[i] - 1) / max(members[i], 1)
		}
	}
}

// required returns the step without preferences.
func (r *run) required(d *demand) *step {
	if len(d.profile.rungs) == 1 { // it has none, and one term
		return r.stepAt(d, 0)
	}
	return r.stepAt(d, len(d.steps)-1)
}

func (r *run) stepAt(d *demand, index int) *step {
	if d.steps[index] != nil {
		return d.steps[index]
	}
	rg := d.profile.required
	if index < len(d.profile.rungs) {
		rg = d.profile.rungs[index]
	}
	st := &step{hosts: rg.hosts, allowed: r.offersOf(rg.fresh), plain: r.plainOf(rg.fresh)}
	if d.shape.Rules.Devices {
		st.hosts = r.placementOf(nil, nil, false) // only kube-scheduler knows where the devices are
		st.allowed = r.offersOf(st.hosts)
	}
	if r.pricedOnly {
		st.allowed = r.meet(st.allowed, r.priced)
	}
	for _, rules := range [][]rule{rg.rules, d.fixed} {
		for i := range rules {
			r.apply(st, d, &rules[i])
		}
	}
	for _, t := range d.tallies {
		st.pinned = st.pinned || t.binding
		st.addAxis(t.axis)
	}
	d.steps[index] = st
	return st
}

func (r *run) apply(st *step, d *demand, rl *rule) {
	self := rl.census.has(d.kin)
	daemons := r.daemonOffers(rl.census)
	byDaemon := daemons != nil && rl.kind == attract
	if byDaemon {
		st.allowed = r.meet(st.allowed, daemons)
	} else if daemons != nil && rl.kind == avoid {
		st.allowed = r.intern(st.allowed.Clone().AndNot(daemons.Bits))
	}
	if !rl.local() {
		t := r.tallyOf(rl)
		st.checks, st.pinned = append(st.checks, check{rule: rl, tally: t, self: self, byDaemon: byDaemon}), true
		st.addAxis(t.axis)
		return
	}
	counter := r.counterIDs[rl.census]
	switch {
	case rl.kind == attract:
		st.company = append(st.company, company{rule: rl, counter: counter, self: self, byDaemon: byDaemon})
	case rl.kind == spread: // a new node can always be added, so the emptiest has none
		st.caps = append(st.caps, pack.Cap{Counter: counter, Max: rl.maxSkew})
	case self:
		st.caps = append(st.caps, pack.Cap{Counter: counter, Max: 1})
	default:
		st.caps = append(st.caps, pack.Cap{Counter: counter})
	}
}

func (st *step) addAxis(a *axis) {
	if !slices.Contains(st.axes, a) {
		st.axes = append(st.axes, a)
	}
}

// daemonOffers returns the offers on which a member of the census lands as a DaemonSet, or nil if none is one.
func (p *planner) daemonOffers(c *census) *offerSet {
	var bits constraint.Bits
	for _, d := range p.daemons {
		if !c.has(d.kin) {
			continue
		}
		if bits == nil {
			bits = constraint.NewBits(len(p.offers))
		}
		bits.Or(p.offersOf(d.placement).Bits)
	}
	if bits == nil {
		return nil
	}
	return p.intern(bits)
}
