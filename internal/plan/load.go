package plan

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// counter counts the members of a census on each node, during one run.
type counter struct {
	census *census
	onNode map[int32]int32 // before the run
	total  int32           // on every node; kept only if an affinity reads it
	// ballast is set if an affinity reads it. It is the room that each member leaves for the pods that follow it.
	ballast pack.Size
}

// load is the pods that a run has put on one node, existing or new.
//
// Rules about single nodes are kept whatever the order in which the pods arrive:
// the cap of any pod here holds for all of them.
type load struct {
	slots  []slot
	counts []localCount
	shared []int32 // the shared volumes that they attach
}

type slot struct {
	demand *demand
	step   *step
	count  int
	pods   []*cluster.Pod // set if they are these very pods
}

type localCount struct {
	counter int32
	count   int32
	waiting int32 // of count, those that only have a seat so far
	limit   int32
}

func (l *load) find(counter int32) localCount {
	for _, c := range l.counts {
		if c.counter == counter {
			return c
		}
	}
	return localCount{counter: counter, limit: noLimit}
}

func (l *load) entry(counter int32) *localCount {
	i := slices.IndexFunc(l.counts, func(c localCount) bool { return c.counter == counter })
	if i < 0 {
		i, l.counts = len(l.counts), append(l.counts, localCount{counter: counter, limit: noLimit})
	}
	return &l.counts[i]
}

// mark counts n more of the pods and their shared volumes, and imposes their caps.
func (l *load) mark(d *demand, st *step, n int) {
	l.shared = d.withShared(l.shared)
	for _, counter := range d.marks {
		l.entry(counter).count += int32(n)
	}
	for _, c := range st.caps {
		e := l.entry(c.Counter)
		e.limit = min(e.limit, c.Max)
	}
}

func (l *load) record(d *demand, st *step, n int) {
	if last := len(l.slots) - 1; last >= 0 && l.slots[last].step == st && l.slots[last].pods == nil {
		l.slots[last].count += n
		return
	}
	l.slots = append(l.slots, slot{demand: d, step: st, count: n})
}

// resident is how many members were on the node before the run. A new node is nil.
func (r *run) resident(counter int32, n *node) int32 {
	if n == nil {
		return 0
	}
	return r.counters[counter].onNode[n.index]
}

// allowance is how many more of the pods the caps allow on a node, up to most.
func (r *run) allowance(l *load, n *node, d *demand, st *step, most int) int {
	for _, counter := range d.marks {
		if e := l.find(counter); e.limit < noLimit {
			most = min(most, int(e.limit-e.count-r.resident(counter, n)))
		}
	}
	for _, c := range st.caps {
		spare := int(c.Max - l.find(c.Counter).count - r.resident(c.Counter, n))
		if spare < 0 || slices.Contains(d.marks, c.Counter) {
			most = min(most, spare)
		}
	}
	return max(most, 0)
}

// company is an affinity for pods on the same node.
type company struct {
	*rule
	counter  int32
	self     bool
	byDaemon bool
}

// accompanied reports whether a node has the pods that the step wants beside it.
// The first pod of a set that wants only its own kind may go anywhere.
func (r *run) accompanied(l *load, n *node, st *step) bool {
	for _, c := range st.company {
		e := l.find(c.counter)
		here := e.count - e.waiting + r.resident(c.counter, n)
		if here == 0 && !r.founds(c) && (!c.byDaemon || n != nil) {
			return false
		}
	}
	return true
}

func (r *run) founds(c company) bool { return c.self && r.counters[c.counter].total == 0 }

// berth is a run's use of an existing node.
type berth struct {
	load
	free pack.Size
}

func (r *run) berthOf(n *node) *berth {
	if n.berth == nil {
		n.berth = &berth{free: slices.Clone(n.free)}
		r.touched = append(r.touched, n)
	}
	return n.berth
}

// left is the room that the current run has left on the node.
func (n *node) left() pack.Size {
	if n.berth != nil {
		return n.berth.free
	}
	return n.free
}

func (r *run) loadOf(n *node) *load {
	if n.berth != nil {
		return &n.berth.load
	}
	return &r.noLoad
}

// room is how many of the pods an existing node can take, up to most, leaving domains and company aside.
func (r *run) room(n *node, d *demand, st *step, most int) int {
	free := n.left()
	if !d.size.Fits(free) || n.gone || !st.hosts.admits(n) {
		return 0
	}
	if len(d.shared) > 0 {
		volumes := d.toAttach(n.shared, r.loadOf(n).shared)
		if !volumes.Fits(free) {
			return 0
		}
		free = slices.Clone(free).Add(volumes, -1)
	}
	return r.allowance(r.loadOf(n), n, d, st, d.size.Times(free, most))
}

// occupy takes the room for count of the pods on an existing node.
func (r *run) occupy(n *node, d *demand, st *step, count int) *berth {
	b := r.berthOf(n)
	b.free.Add(d.size, -count).Add(d.toAttach(n.shared, b.shared), -1)
	b.mark(d, st, count)
	return b
}

// count records that n of the pods have their place.
func (r *run) count(d *demand, at spot, n int) {
	for _, t := range d.tallies {
		t.add(at, n)
	}
	for _, counter := range d.marks {
		r.counters[counter].total += int32(n)
	}
}
