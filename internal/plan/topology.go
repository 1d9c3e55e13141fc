package plan

import (
	"math"
	"slices"
	"strconv"

	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// keyIndex holds the topology keys that rules have used so far.
type keyIndex struct {
	byID map[topologyKeyID]*topologyKey
	all  []*topologyKey
}

// topologyState is where the pods that rules count are, during one run.
type topologyState struct {
	byDomain  map[*podSet][]*domainCounts // for rules about zones and other labels
	byHost    []hostCounts                // for rules about single nodes
	hostIDs   map[*podSet]int32
	domains   map[*topologyKey][]int32 // cached by domainsOf
	reachable constraint.Bits          // cached by reachable
}

// topologyKey divides nodes and offers into the domains of one label.
type topologyKey struct {
	id      int
	label   string
	filter  *nodeFilter // nil for every node
	names   []string
	ids     map[string]int32
	ofNode  []int32 // a domain, or absent
	ofOffer []int32
	nodes   []int32 // how many each domain has
}

type topologyKeyID struct {
	key    string
	filter *nodeFilter
}

func (p *planner) topologyKeyOf(r *topologyRule) *topologyKey {
	key := topologyKeyID{constraint.Canonical(r.key), r.filter}
	if tk := p.keys.byID[key]; tk != nil {
		return tk
	}
	c := p.offers.column(key.key)
	tk := &topologyKey{
		id: len(p.keys.all), label: key.key, filter: r.filter,
		names: slices.Clone(c.values), ids: map[string]int32{}, ofOffer: c.ofOffer, nodes: make([]int32, len(c.values)),
	}
	for id, name := range tk.names {
		tk.ids[name] = int32(id)
	}
	if tk.filter != nil {
		tk.ofOffer = slices.Repeat([]int32{absent}, len(p.offers.all))
		for i := range p.offers.admittedBy(tk.filter).All() {
			tk.ofOffer[i] = c.ofOffer[i]
		}
	}
	for _, n := range p.nodes.all {
		d := tk.locate(n)
		tk.ofNode = append(tk.ofNode, d)
		if d != absent {
			tk.nodes[d]++
		}
	}
	p.keys.byID[key], p.keys.all = tk, append(p.keys.all, tk)
	return tk
}

// locate returns a node's domain, which may be a new one.
func (tk *topologyKey) locate(n *node) int32 {
	name, ok := n.label(tk.label)
	if !ok || n.gone || tk.filter != nil && !tk.filter.admits(n) {
		return absent
	}
	id, known := tk.ids[name]
	if !known {
		id = int32(len(tk.names))
		tk.ids[name], tk.names, tk.nodes = id, append(tk.names, name), append(tk.nodes, 0)
	}
	return id
}

// location is an existing node or an offer. Exactly one field is set.
type location struct {
	node  *node
	offer *offer
}

func (tk *topologyKey) domain(at location) int32 {
	if at.node != nil {
		return tk.ofNode[at.node.index]
	}
	return tk.ofOffer[at.offer.index]
}

// domainHash is equal for locations that lie in the same domain of every key. Its multiplier is the usual 2^64 divided by the golden ratio.
func domainHash(keys []*topologyKey, at location) uint64 {
	var sum uint64
	for _, tk := range keys {
		sum = sum*0x9e3779b97f4a7c15 + uint64(tk.domain(at)+2)
	}
	return sum
}

type splitKey struct {
	set  *offerSet
	keys string
}

// splitByDomain splits a set of offers so that each part lies in one domain of every key.
func (x *offerIndex) splitByDomain(set *offerSet, keys []*topologyKey) []*offerSet {
	key := splitKey{set: set}
	for _, tk := range keys {
		key.keys += strconv.Itoa(tk.id) + " "
	}
	sets, ok := x.splits[key]
	if ok {
		return sets
	}
	var parts []constraint.Bits
	index := map[uint64]int{}
	for i := range set.All() {
		sig := domainHash(keys, location{offer: &x.all[i]})
		if _, seen := index[sig]; !seen {
			index[sig], parts = len(parts), append(parts, constraint.NewBits(len(x.all)))
		}
		parts[index[sig]].Add(i)
	}
	for _, part := range parts {
		sets = append(sets, x.intern(part))
	}
	x.splits[key] = sets
	return sets
}

// domainCounts is how many members of a podSet each domain of a topology key has, during one run.
type domainCounts struct {
	key      *topologyKey
	pods     []int32
	total    int32
	domains  []int32 // those that a spread takes its minimum over
	least    int32   // that minimum, or -1 if it must be worked out again
	hard     bool    // a required rule reads it
	affinity bool    // an affinity or anti-affinity reads it, so its members must say where they go
}

func (r *run) domainCountsOf(rl *topologyRule) *domainCounts {
	tk := r.p.topologyKeyOf(rl)
	for _, dc := range r.topology.byDomain[rl.pods] {
		if dc.key == tk {
			return dc
		}
	}
	dc := &domainCounts{key: tk, pods: make([]int32, len(tk.names)), least: -1}
	for i, n := range rl.pods.counts() {
		if d := tk.ofNode[i]; d != absent {
			dc.pods[d] += n
			dc.total += n
		}
	}
	if rl.kind == ruleSpread {
		dc.domains = r.domainsOf(tk)
	}
	r.topology.byDomain[rl.pods] = append(r.topology.byDomain[rl.pods], dc)
	return dc
}

// domainsOf returns the domains that kube-scheduler will see, or may once this run's launches are up.
// A domain in which there is no node, and none can be launched for any of the pods, blocks nothing.
func (r *run) domainsOf(tk *topologyKey) []int32 {
	if domains, ok := r.topology.domains[tk]; ok {
		return domains
	}
	nodes := slices.Clone(tk.nodes)
	if !r.request.noLaunches && slices.Contains(nodes, 0) {
		for i := range r.reachable().All() {
			if d := tk.ofOffer[i]; d != absent {
				nodes[d]++
			}
		}
	}
	var domains []int32
	for d, n := range nodes {
		if n > 0 {
			domains = append(domains, int32(d))
		}
	}
	r.topology.domains[tk] = domains
	return domains
}

// reachable returns at least every offer that this run could buy.
func (r *run) reachable() constraint.Bits {
	if r.topology.reachable != nil {
		return r.topology.reachable
	}
	smallest := map[*offerSet]pack.Size{}
	for _, g := range r.groups {
		set := r.offers.admittedBy(g.rules.required.fresh)
		if smallest[set] == nil {
			smallest[set] = slices.Clone(g.size)
		}
		for i, amount := range g.size {
			smallest[set][i] = min(smallest[set][i], amount)
		}
	}
	r.topology.reachable = constraint.NewBits(len(r.offers.all))
	for set, size := range smallest {
		for i := range set.Clone().And(r.offers.launchable).And(r.affordable().Bits).AndNot(r.topology.reachable).All() {
			if size.Fits(r.offers.all[i].room) {
				r.topology.reachable.Add(i)
			}
		}
	}
	return r.topology.reachable
}

func (dc *domainCounts) add(at location, n int) {
	if d := dc.key.domain(at); d != absent {
		dc.pods[d] += int32(n)
		dc.total += int32(n)
		dc.least = -1
	}
}

func (dc *domainCounts) minimum() int32 {
	if dc.least < 0 {
		dc.least = math.MaxInt32
		for _, d := range dc.domains {
			dc.least = min(dc.least, dc.pods[d])
		}
	}
	return dc.least
}

// domainCheck is a rule about domains, applied to one group.
type domainCheck struct {
	*topologyRule
	counts *domainCounts
	self   bool // the pod is itself counted
	// byDaemon is set on an affinity that a DaemonSet meets on every new node that the pod may use.
	byDaemon bool
}

func (c *domainCheck) passes(at location) bool {
	dc := c.counts
	d := dc.key.domain(at)
	switch {
	case d == absent:
		return c.kind == ruleAntiAffinity
	case c.kind == ruleAntiAffinity:
		return dc.pods[d] == 0
	case c.kind == ruleAffinity:
		return dc.pods[d] > 0 || dc.total == 0 && c.self || c.byDaemon && at.offer != nil
	}
	after := dc.pods[d]
	if c.self {
		after++
	}
	if int32(len(dc.domains)) >= max(c.minDomains, 1) {
		after -= dc.minimum()
	}
	return after <= c.maxSkew
}

// checkDomains reports whether a pod may go to a location, and how many of the pods that its spreads count are there.
func (cs *constraints) checkDomains(at location) (pods int32, ok bool) {
	for i := range cs.checks {
		c := &cs.checks[i]
		if !c.passes(at) {
			return 0, false
		}
		if c.kind == ruleSpread {
			pods += c.counts.pods[c.counts.key.domain(at)]
		}
	}
	return pods, true
}
