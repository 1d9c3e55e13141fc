package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// question is what one run is asked.
type question struct {
	pods   []*cluster.Pod
	seated bool // nominations and planned pods are honoured
	steps  int  // for the packer
	// noLaunches is set if the only domains are those that have nodes.
	noLaunches bool
	// pricedOnly is set if nothing may be bought whose price is unknown.
	pricedOnly bool
}

// run is one attempt at a question. It goes in rounds of two stages. Placing puts pods on existing nodes,
// and settles the domains of the rest, in an order that kube-scheduler could follow. Buying then packs the rest.
type run struct {
	*planner
	question
	balance supply.Balance

	demands    []*demand
	tallies    map[*census][]*tally
	counters   []counter
	counterIDs map[*census]int32
	domains    map[*axis][]int32
	reach      constraint.Bits

	touched []*node
	noLoad  load
	wants   []*want
	bins    []*bin
	spread  []int // each pool's nodes in each zone

	reasons    map[string]int // where each message is among the refusals
	shortlists map[shortlistKey]*shortlist
	scratch    []*offer

	inBudget   *offerSet
	inBudgetAt int
	// rationed is set once a run has had to start again.
	rationed bool
}

// answer plans the question's pods.
//
// Domains are settled before it is known that the budgets will stretch. If they do not, a spread would be
// left uneven, so the run starts again and packs only the share that could be bought. The rest go one at a time.
func (p *planner) answer(q question, finish func(*run) Result) Result {
	share := 1.0
	for try := 1; ; try++ {
		r := p.newRun(q)
		bought, ok := r.solve(share)
		var result Result
		if ok {
			result = finish(r)
		}
		for _, n := range r.touched {
			n.berth = nil
		}
		if ok {
			return result
		}
		if share *= 0.9 * bought; try == 3 {
			share = 0
		}
	}
}

func (p *planner) newRun(q question) *run {
	r := &run{
		planner: p, question: q, balance: p.ledger.Balance(),
		tallies: map[*census][]*tally{}, counterIDs: map[*census]int32{}, domains: map[*axis][]int32{},
		spread: slices.Clone(p.spreadOf),
	}
	r.gather(q.pods)
	if q.seated {
		r.reserve()
		r.sitDown()
	}
	return r
}

// solve reports false if pods with settled domains could not be bought, with the share of all that could.
func (r *run) solve(share float64) (bought float64, ok bool) {
	r.rationed = share < 1
	for _, d := range r.demands {
		d.ration = math.MaxInt
		if r.rationed {
			d.ration = int(share * float64(d.left))
		}
	}
	for round := 0; ; round++ {
		r.place()
		if r.release() {
			r.place()
		}
		if len(r.wants) == 0 && !slices.ContainsFunc(r.demands, func(d *demand) bool { return d.paused }) {
			return 1, true
		}
		if bought, ok := r.buy(); !ok {
			return bought, false
		}
		for _, d := range r.demands {
			d.paused, d.ration = false, math.MaxInt
			d.singly = d.singly || r.rationed && r.stepAt(d, 0).pinned || round >= maxRounds
		}
	}
}

// maxRounds is how often pods are packed again before they go one at a time, which always ends.
const maxRounds = 8

// place tries each demand on its first rung until nothing moves, then on its next, and so on.
func (r *run) place() {
	var todo []*demand
	for _, d := range r.demands {
		if d.rung = 0; d.left > 0 && !d.paused {
			todo = append(todo, d)
		}
	}
	done := func(d *demand) bool { return d.left == 0 || d.paused }
	for len(todo) > 0 {
		moved := false
		for _, d := range todo {
			moved = r.attempt(d) || moved
		}
		for moved { // one pod's place can open a domain for another
			moved = false
			todo = slices.DeleteFunc(todo, done)
			for _, d := range todo {
				if st := r.stepAt(d, d.rung); len(st.checks)+len(st.company) > 0 {
					moved = r.attempt(d) || moved
				}
			}
		}
		// A demand on its last rung stays for as long as others may yet make way for it.
		todo = slices.DeleteFunc(todo, done)
		relaxed := false
		for _, d := range todo {
			if d.rung+1 < len(d.profile.rungs) {
				d.rung, relaxed = d.rung+1, true
			}
		}
		if !relaxed {
			return
		}
	}
}

// attempt places as many of the pods as their rung allows: on their seats, on existing nodes, and then on new ones.
func (r *run) attempt(d *demand) (moved bool) {
	st := r.stepAt(d, d.rung)
	before := d.left
	seats := r.seatQueues(d)
	hosts := hostSearch{run: r, demand: d, step: st, end: len(r.open)}
	// kube-scheduler will put a pending pod on any running node that it fits, so a preference buys nothing for it.
	anyhow := hostSearch{run: r, demand: d, step: r.required(d)}
	if d.rung+1 < len(d.profile.rungs) && d.pending() {
		anyhow.end = r.running
	}
	shop := shopper{run: r, demand: d, step: st}
	for d.left > 0 {
		if r.takeSeat(d, seats) {
			continue
		}
		if d.left == d.reserved || !hosts.place() && !anyhow.place() && !shop.place() {
			break
		}
	}
	return d.left < before
}

// batch is how many of the pods may be placed together. With rules about domains, each changes the next one's choice.
func (d *demand) batch(st *step) int {
	if len(st.checks) > 0 {
		return 1
	}
	return d.left - d.reserved
}

// hostSearch finds existing nodes for one demand, looking at each once.
type hostSearch struct {
	*run
	demand    *demand
	step      *step
	next, end int       // in open
	headroom  pack.Size // what a node must have free for the first pod that it takes
	// queues hold the nodes with room that have been seen, by their domains.
	queues [][]*node
	index  map[uint64]int
}

func (s *hostSearch) place() bool {
	for i := range s.queues {
		if s.placeFrom(i) {
			return true
		}
	}
	d, st := s.demand, s.step
	if s.next == 0 && s.end > 0 {
		s.headroom = s.headroomFor(d, st)
	}
	for s.next < s.end {
		if s.next%blockSize == 0 && !d.size.Fits(s.blocks[s.next/blockSize]) {
			s.next += blockSize
			continue
		}
		n := s.open[s.next]
		s.next++
		if s.headroom.Fits(n.left()) && s.room(n, d, st, 1) > 0 && s.placeFrom(s.enqueue(n)) {
			return true
		}
	}
	return false
}

// headroomFor is the size of one pod, or more if others must follow it and a new node could hold them all.
func (r *run) headroomFor(d *demand, st *step) pack.Size {
	var size pack.Size
	if ballast := r.ballastOf(d); ballast != nil {
		size = ballast.Add(d.size, 1)
	} else if flock := r.flock(d, st); flock > 1 {
		size = r.dims.zero().Add(d.size, flock)
	} else {
		return d.size
	}
	if _, ok := r.homeOf(st, st.allowed, size); !ok {
		return d.size
	}
	return size
}

func (s *hostSearch) enqueue(n *node) int {
	i := 0
	if len(s.step.checks) > 0 {
		if s.index == nil {
			s.index = map[uint64]int{}
		}
		sig := signature(s.step.axes, spot{node: n})
		if _, ok := s.index[sig]; !ok {
			s.index[sig] = len(s.queues)
		}
		i = s.index[sig]
	}
	if i == len(s.queues) {
		s.queues = append(s.queues, nil)
	}
	s.queues[i] = append(s.queues[i], n)
	return i
}

func (s *hostSearch) placeFrom(i int) bool {
	d, st := s.demand, s.step
	for ; len(s.queues[i]) > 0; s.queues[i] = s.queues[i][1:] {
		n := s.queues[i][0]
		if _, ok := st.crowding(spot{node: n}); !ok {
			return false
		}
		if count := s.room(n, d, st, d.batch(st)); count > 0 && s.accompanied(s.loadOf(n), n, st) {
			if n.running && d.pending() {
				st = s.required(d) // kube-scheduler will not keep other pods away for a preference
			}
			s.occupy(n, d, st, count).record(d, st, count)
			s.count(d, spot{node: n}, count)
			d.left -= count
			return true
		}
	}
	return false
}

// shopper finds new nodes for one demand.
type shopper struct {
	*run
	demand *demand
	step   *step

	options []*want // the cells that have a market, best first
	listed  bool
	need    pack.Size
}

func (s *shopper) place() bool {
	d := s.demand
	if !s.listed {
		s.list()
	}
	if d.singly {
		return s.join(asItIs) || s.join(inKind) || s.openBin() || s.join(atAnyPrice)
	}
	w := s.best()
	switch {
	case w == nil:
		return s.join(asItIs) || s.join(atAnyPrice)
	case d.ration == 0:
		d.paused = true
		return false
	}
	n := min(d.batch(s.step), d.ration)
	if w.count == 0 {
		s.wants = append(s.wants, w)
	}
	w.count += n
	d.left, d.ration = d.left-n, d.ration-n
	if s.step.pinned {
		s.count(d, spot{offer: w.cheapest}, n)
	}
	return true
}

func (s *shopper) list() {
	d, st := s.demand, s.step
	cells := []*offerSet{st.allowed}
	if st.pinned {
		cells = s.cellsOf(st.allowed, st.axes)
	}
	s.options, s.listed = s.options[:0], true
	for _, cell := range cells {
		if h, ok := s.homeOf(st, cell, d.alone); ok {
			s.options = append(s.options, &want{demand: d, step: st, cell: cell, home: h})
		}
	}
	slices.SortStableFunc(s.options, func(a, b *want) int {
		return cmp.Or(
			cmp.Compare(a.tier, b.tier),
			compareBools(a.special, b.special),
			cmp.Compare(a.cheapest.price(), b.cheapest.price()),
			compareCapacityTypes(a.cheapest.Choice, b.cheapest.Choice),
			cmp.Compare(s.spreadOf[a.cheapest.lane.zoneID], s.spreadOf[b.cheapest.lane.zoneID]),
		)
	})
}

// best returns the allowed cell that has the fewest of the pods that the demand spreads from.
func (s *shopper) best() *want {
	var best *want
	var fewest int32
	for _, w := range s.options {
		if pods, ok := s.step.crowding(spot{offer: w.cheapest}); ok && (best == nil || pods < fewest) {
			best, fewest = w, pods
		}
	}
	return best
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
