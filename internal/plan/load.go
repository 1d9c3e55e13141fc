package plan

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// hostCounts counts the members of a podSet on each node, during one run.
type hostCounts struct {
	pods   *podSet
	onNode map[int32]int32 // before the run
	total  int32           // on every node; kept only if an affinity reads it
	// followerRoom is set if an affinity reads it. It is the room that each member leaves for the pods that follow it.
	followerRoom pack.Size
}

// nodeLoad is the pods that a run has put on one node, existing or new.
//
// The cap of any pod here is applied to all of them, so rules about single nodes hold in whatever order the pods are bound.
type nodeLoad struct {
	assignments []assignment
	counts      []hostCount
	shared      []int32 // the shared volumes that they attach
}

// assignment is some of a group's pods on one node.
type assignment struct {
	group       *podGroup
	constraints *constraints
	count       int
	pods        []*cluster.Pod // set if they are these very pods
}

// hostCount is how many members of one podSet a run has put on a node, and the lowest cap on them there.
type hostCount struct {
	counter int32
	count   int32
	waiting int32 // of count, those that only have a seat so far
	limit   int32
}

func (l *nodeLoad) find(counter int32) hostCount {
	for _, c := range l.counts {
		if c.counter == counter {
			return c
		}
	}
	return hostCount{counter: counter, limit: noLimit}
}

func (l *nodeLoad) entry(counter int32) *hostCount {
	i := slices.IndexFunc(l.counts, func(c hostCount) bool { return c.counter == counter })
	if i < 0 {
		i, l.counts = len(l.counts), append(l.counts, hostCount{counter: counter, limit: noLimit})
	}
	return &l.counts[i]
}

// addCounts counts n more of the pods and their shared volumes, and imposes their caps.
func (l *nodeLoad) addCounts(g *podGroup, cs *constraints, n int) {
	l.shared = g.withShared(l.shared)
	for _, counter := range g.countedIn {
		l.entry(counter).count += int32(n)
	}
	for _, c := range cs.caps {
		e := l.entry(c.Counter)
		e.limit = min(e.limit, c.Max)
	}
}

func (l *nodeLoad) record(g *podGroup, cs *constraints, n int) {
	if last := len(l.assignments) - 1; last >= 0 && l.assignments[last].constraints == cs && l.assignments[last].pods == nil {
		l.assignments[last].count += n
		return
	}
	l.assignments = append(l.assignments, assignment{group: g, constraints: cs, count: n})
}

// membersBefore is how many members were on the node before the run. A new node is nil.
func (r *run) membersBefore(counter int32, n *node) int32 {
	if n == nil {
		return 0
	}
	return r.topology.byHost[counter].onNode[n.index]
}

// maxByHostRules is how many more of the pods a node may take under spreads and anti-affinities by hostname, up to most.
func (r *run) maxByHostRules(l *nodeLoad, n *node, g *podGroup, cs *constraints, most int) int {
	for _, counter := range g.countedIn {
		if e := l.find(counter); e.limit < noLimit {
			most = min(most, int(e.limit-e.count-r.membersBefore(counter, n)))
		}
	}
	for _, c := range cs.caps {
		spare := int(c.Max - l.find(c.Counter).count - r.membersBefore(c.Counter, n))
		if spare < 0 || slices.Contains(g.countedIn, c.Counter) {
			most = min(most, spare)
		}
	}
	return max(most, 0)
}

// hostAffinity is an affinity for pods on the same node.
type hostAffinity struct {
	*topologyRule
	counter  int32
	self     bool
	byDaemon bool
}

// meetsHostAffinity reports whether a node has the pods that the constraints require on it. A new node is nil.
func (r *run) meetsHostAffinity(l *nodeLoad, n *node, cs *constraints) bool {
	for _, c := range cs.hostAffinities {
		e := l.find(c.counter)
		here := e.count - e.waiting + r.membersBefore(c.counter, n)
		if here == 0 && !r.isFirstMember(c) && (!c.byDaemon || n != nil) {
			return false
		}
	}
	return true
}

// isFirstMember reports whether the pod matches its own affinity and no other pod does yet. kube-scheduler lets such a pod go anywhere.
func (r *run) isFirstMember(c hostAffinity) bool {
	return c.self && r.topology.byHost[c.counter].total == 0
}

// nodeUsage is a run's use of an existing node.
type nodeUsage struct {
	nodeLoad
	free pack.Size
}

func (r *run) usageOf(n *node) *nodeUsage {
	if n.usage == nil {
		n.usage = &nodeUsage{free: slices.Clone(n.free)}
		r.touched = append(r.touched, n)
	}
	return n.usage
}

// left is the room that the current run has left on the node.
func (n *node) left() pack.Size {
	if n.usage != nil {
		return n.usage.free
	}
	return n.free
}

func (r *run) loadOf(n *node) *nodeLoad {
	if n.usage != nil {
		return &n.usage.nodeLoad
	}
	return &r.emptyLoad
}

// room is how many of the pods an existing node can take, up to most. It does not check domains or affinities.
func (r *run) room(n *node, g *podGroup, cs *constraints, most int) int {
	free := n.left()
	if !g.size.Fits(free) || n.gone || !cs.existing.admits(n) {
		return 0
	}
	if len(g.shared) > 0 {
		volumes := g.toAttach(n.shared, r.loadOf(n).shared)
		if !volumes.Fits(free) {
			return 0
		}
		free = slices.Clone(free).Add(volumes, -1)
	}
	return r.maxByHostRules(r.loadOf(n), n, g, cs, g.size.Times(free, most))
}

// occupy takes the room for count of the pods on an existing node.
func (r *run) occupy(n *node, g *podGroup, cs *constraints, count int) *nodeUsage {
	u := r.usageOf(n)
	u.free.Add(g.size, -count).Add(g.toAttach(n.shared, u.shared), -1)
	u.addCounts(g, cs, count)
	return u
}

// count records that n of the pods have their place.
func (r *run) count(g *podGroup, at location, n int) {
	for _, dc := range g.domainCounts {
		dc.add(at, n)
	}
	for _, counter := range g.countedIn {
		r.topology.byHost[counter].total += int32(n)
	}
}
