package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// planner is a snapshot compiled for planning. Each question put to it is a run,
// which leaves it as it was but for its caches.
type planner struct {
	s    *cluster.Snapshot
	opts Options
	dims dimensions

	population
	daemons []*daemon
	classes map[classKey]*class

	nodes   []*node
	nodeOf  map[*cluster.Host]*node
	open    []*node     // those that take pods, in the order in which they are tried
	running int         // how many of open are running; they come first
	blocks  []pack.Size // the most free room in each blockSize of open

	space
	ledger *supply.Ledger
	stocks map[*catalog.Catalog]*stock

	claimUses    map[types.NamespacedName]claimUse
	driverLabels map[string]driverLabels // by pool
	mayGrow      bool                    // the successor of some pod may be larger than the pod
	volumes      map[string]*volumeNeeds
	podNeeds     map[*corev1.Pod]*volumeNeeds
	noVolumes    *volumeNeeds

	profiles   map[profileKey]*profile
	placements map[string]*placement
	axes       map[axisKey]*axis
	axisList   []*axis
	cells      map[cellsKey][]*offerSet
	shutOut    map[suitor][]outsider
	mismatches map[suitor]Refusal
	softTaints bool // some pool or node has a PreferNoSchedule taint
}

// newPlanner prepares to plan any of the subjects on the hosts, and on new nodes of the pools.
func newPlanner(s *cluster.Snapshot, opts Options, subjects []*cluster.Pod, pools []*site) *planner {
	p := &planner{
		s:          s,
		opts:       opts,
		dims:       newDimensions(),
		population: newPopulation(s, subjects),
		classes:    map[classKey]*class{},
		nodeOf:     make(map[*cluster.Host]*node, len(s.Hosts)),
		stocks:     map[*catalog.Catalog]*stock{},
		claimUses:  findSharedClaims(s, subjects),
		volumes:    map[string]*volumeNeeds{},
		podNeeds:   map[*corev1.Pod]*volumeNeeds{},
		profiles:   map[profileKey]*profile{},
		placements: map[string]*placement{},
		axes:       map[axisKey]*axis{},
		shutOut:    map[suitor][]outsider{},
		mismatches: map[suitor]Refusal{},
		cells:      map[cellsKey][]*offerSet{},
	}
	p.noVolumes = p.needsOf(nil)
	for _, pod := range subjects {
		p.kinOf(pod)
		for _, a := range p.volumesOf(pod).attached {
			if !slices.Contains(p.dims.drivers, a.driver) {
				p.dims.drivers = append(p.dims.drivers, a.driver)
			}
		}
	}
	p.learnDriverLabels(pools)
	wishes := slices.Clone(p.kins)
	p.findDaemons()
	for _, k := range p.kins {
		p.dims.include(k.shape)
	}
	p.buildOffers(pools, wishes)
	p.buildNodes()
	p.findLargerSiblings()
	p.countZones()
	p.buildLedger()
	p.declare()
	return p
}

func (p *planner) stockOf(c *catalog.Catalog) *stock {
	if c == nil {
		return nil
	}
	if p.stocks[c] == nil {
		p.stocks[c] = newStock(c)
	}
	return p.stocks[c]
}

// class is a set of pods that no rule tells apart.
type class struct {
	*kin
	volumes *volumeNeeds
	profile *profile
	// size is what each of the pods takes, and shared are the volumes that they take once on each node.
	size   pack.Size
	shared []pack.Shared
	// alone is what the first of them takes on an empty node.
	alone pack.Size
}

type classKey struct {
	kin       *kin
	volumes   *volumeNeeds
	successor resizable
}

func (p *planner) classOf(pod *cluster.Pod) *class {
	k := p.kinOf(pod)
	key := classKey{k, p.volumesOf(pod), p.successorOf(pod, k)}
	c := p.classes[key]
	if c == nil {
		c = p.newClass(key)
		p.classes[key] = c
	}
	return c
}

func (p *planner) newClass(key classKey) *class {
	c := &class{kin: key.kin, volumes: key.volumes, size: p.sizeOf(key.kin), profile: p.profileOf(key.kin.shape, key.volumes)}
	if len(c.volumes.attached) > 0 || key.successor != (resizable{}) {
		c.size = slices.Clone(c.size)
		c.size[dimCPU], c.size[dimMemory] = max(c.size[dimCPU], key.successor.cpu), max(c.size[dimMemory], key.successor.memory)
	}
	for _, a := range c.volumes.attached {
		if a.sharedID == 0 {
			p.dims.attach(c.size, a.driver, 1)
		} else {
			c.shared = append(c.shared, pack.Shared{ID: a.sharedID, Dim: p.dims.ofDriver(a.driver)})
		}
	}
	c.alone = c.size.With(c.shared)
	return c
}

func (p *planner) sizeOf(k *kin) pack.Size {
	if k.size == nil {
		k.size = p.dims.ofShape(k.shape)
	}
	return k.size
}

// compareClasses puts the largest first. It depends on neither names nor counts, so every pass agrees.
func compareClasses(a, b *class) int {
	if c := slices.Compare(b.size, a.size); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.shape.ID, b.shape.ID), cmp.Compare(b.volumes.key, a.volumes.key))
}

// mentioned returns every requirement that a shape has, or would like, of a node's labels.
func mentioned(rules *cluster.Rules) constraint.Terms {
	terms := constraint.ForPod(rules.NodeSelector, rules.Affinity)
	all := slices.Clone(terms)
	for _, preferred := range preferredNodeTerms(rules.Affinity) {
		all = append(all, terms.And(constraint.Terms{preferred})...)
	}
	return all
}
