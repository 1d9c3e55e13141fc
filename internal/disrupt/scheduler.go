package disrupt

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

// Evicted pods come back under new names and are placed by kube-scheduler, which spreads them where
// the planner would pack them. This file follows its default profile, so that a move can be priced after binding.

// feasibleSample is how many nodes that fit kube-scheduler scores, at the least, in a large cluster.
const feasibleSample = 100

// arrival returns the pods of the nodes in an order in which their successors might reach kube-scheduler.
// Trial 0 is the order of eviction; the others are disturbed, as controllers and grace periods disturb it.
func arrival(nodes []*node, trial int) []*cluster.Pod {
	type timed struct {
		pod *cluster.Pod
		at  float64
	}
	random := rand.New(rand.NewPCG(uint64(trial), 0))
	var queue []timed
	for _, n := range nodes {
		for i, p := range lifecycle.EvictionOrder(n.pods) {
			at := float64(i)
			if trial > 0 {
				at += random.Float64() * (2 + float64(len(n.pods))/8)
			}
			queue = append(queue, timed{p, at})
		}
	}
	slices.SortStableFunc(queue, func(a, b timed) int { return cmp.Compare(a.at, b.at) })
	pods := make([]*cluster.Pod, len(queue))
	for i, t := range queue {
		pods[i] = t.pod
	}
	return pods
}

// leg is a Leg in the model. Its node is nil for the pods that go to the nodes that were there before.
type leg struct {
	to   *node
	pods []*cluster.Pod
}

// withRest puts first a leg of those pods that no replacement was bought for.
func withRest(legs []leg, pods []*cluster.Pod) []leg {
	planned := map[*cluster.Pod]bool{}
	for _, l := range legs {
		for _, p := range l.pods {
			planned[p] = true
		}
	}
	rest := slices.DeleteFunc(slices.Clone(pods), func(p *cluster.Pod) bool { return planned[p] })
	return slices.Insert(legs, 0, leg{pods: rest})
}

// land schedules the pods of removed nodes leg by leg, as a Convoy would evict them, and returns those stranded.
func (m *model) land(from []*node, legs []leg, trial int) (stranded []*cluster.Pod) {
	legOf := map[*cluster.Pod]int{}
	for i, l := range legs {
		for _, p := range l.pods {
			legOf[p] = i
		}
		if l.to != nil {
			l.to.next = true
		}
	}
	queues := make([][]*cluster.Pod, len(legs))
	for _, p := range arrival(from, trial) {
		queues[legOf[p]] = append(queues[legOf[p]], p)
	}
	var waiting []*cluster.Pod // such as for a spread to even out
	for i, l := range legs {
		if l.to == nil {
			stranded = m.schedule(queues[i])
			continue
		}
		l.to.next = false
		waiting = m.schedule(append(queues[i], waiting...))
	}
	return append(stranded, waiting...)
}

// schedule binds pods to usable nodes one at a time, and returns those that found no room.
func (m *model) schedule(pods []*cluster.Pod) (stranded []*cluster.Pod) {
	if len(pods) == 0 {
		return nil
	}
	least := m.size(pods[0])
	for _, p := range pods {
		least = size{min(least.cpu, m.size(p).cpu), min(least.memory, m.size(p).memory)}
	}
	var roomy, feasible []*node
	for _, n := range m.nodes {
		if n.free.holds(least) && n.usable() {
			roomy = append(roomy, n)
		}
	}
	for _, p := range pods {
		if feasible = m.filter(p, roomy, feasible[:0]); len(feasible) == 0 {
			stranded = append(stranded, p)
			continue
		}
		m.place(p, m.choose(p, feasible))
	}
	return stranded
}

// filter appends to feasible some of the nodes that p fits, going on from where the last search ended.
func (m *model) filter(p *cluster.Pod, nodes, feasible []*node) []*node {
	need := m.size(p)
	for range nodes {
		if m.cursor++; m.cursor >= len(nodes) {
			m.cursor = 0
		}
		if n := nodes[m.cursor]; n.free.holds(need) && m.fleet.Fits(p, n.host) {
			if feasible = append(feasible, n); len(feasible) == feasibleSample {
				break
			}
		}
	}
	return feasible
}

// choose scores nodes by LeastAllocated, BalancedAllocation and, at twice their weight, the default topology spread.
func (m *model) choose(p *cluster.Pod, nodes []*node) *node {
	if len(nodes) == 1 {
		return nodes[0]
	}
	var buffer [feasibleSample]float64
	crowding := buffer[:len(nodes)]
	if f := m.familyOf(p); f != nil {
		const skews = (3 - 1) + (5 - 1) // the default constraints: by node and by zone
		perNode, perZone := math.Log(float64(len(nodes)+2)), math.Log(float64(min(m.zones, len(nodes))+2))
		for i, n := range nodes {
			crowding[i] = math.Round(float64(f.onNode[n])*perNode + float64(f.inZone[n.zone])*perZone + skews)
		}
	}
	worst := max(slices.Max(crowding), 1)

	need := m.size(p)
	var best *node
	bestScore := math.Inf(-1)
	for i, n := range nodes {
		left := n.free.minus(need)
		cpu, memory := left.cpu/max(n.allocatable.cpu, 1e-9), left.memory/max(n.allocatable.memory, 1e-9)
		if score := (cpu+memory)/2 - math.Abs(cpu-memory)/2 - 2*crowding[i]/worst; score > bestScore {
			best, bestScore = n, score
		}
	}
	return best
}
