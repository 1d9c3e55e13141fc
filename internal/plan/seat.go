package plan

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// seat is room held on a node for pods that were nominated to it, or that it was bought for.
// Without seats a later pass would not find a tight packing again, and would buy more for the same pods.
type seat struct {
	node  *node
	count int
	pods  []*cluster.Pod // set for a nomination
}

// seatID names a shape in AnnotationPlannedPods, whose value is a list such as "1x9k2m4p:12,7hq0w3ze:1".
func seatID(shape *cluster.Shape) uint64 { return (shape.ID ^ shape.ID>>40) & (1<<40 - 1) }

func formatSeats(slots []slot) string {
	counts := make(map[uint64]int, len(slots))
	for _, s := range slots {
		counts[seatID(s.demand.shape)] += s.count
	}
	var text []byte
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		text = append(strconv.AppendUint(append(text, ','), id, 36), ':')
		text = strconv.AppendInt(text, int64(counts[id]), 10)
	}
	return strings.TrimPrefix(string(text), ",")
}

// parseSeats yields the entries that can be read. The annotation is only a hint, and anyone may have edited it.
func parseSeats(text string) iter.Seq2[uint64, int] {
	return func(yield func(uint64, int) bool) {
		for entry := range strings.SplitSeq(text, ",") {
			name, number, _ := strings.Cut(entry, ":")
			id, err := strconv.ParseUint(name, 36, 40)
			if err != nil {
				continue
			}
			if n, err := strconv.ParseUint(number, 10, 16); err == nil && n > 0 && !yield(id, int(n)) {
				return
			}
		}
	}
}

// PlannedFor returns those of the pods that are of a kind that the claim was bought for.
func PlannedFor(claim *v1.NodeClaim, pods []*cluster.Pod) []*cluster.Pod {
	planned := maps.Collect(parseSeats(claim.Annotations[v1.AnnotationPlannedPods]))
	var found []*cluster.Pod
	for _, pod := range pods {
		if planned[seatID(pod.Shape)] > 0 {
			found = append(found, pod)
		}
	}
	return found
}

// reserve holds seats: first for nominations, and then for the pods that each claim was bought for.
func (r *run) reserve() {
	if len(r.open) == 0 {
		return
	}
	nominated := r.reserveNominations()
	byID := map[uint64][]*demand{}
	for _, d := range r.demands {
		byID[seatID(d.shape)] = append(byID[seatID(d.shape)], d)
	}
	// A node that is being seated is served first, since its pods can start at once. Nodes that have long been
	// open come last: the pods that they were bought for have most likely come and gone.
	order := slices.Clone(r.open)
	rank := func(n *node) int {
		switch {
		case n.running:
			return 2
		case n.host.Seating():
			return 0
		}
		return 1
	}
	order = slices.DeleteFunc(order, func(n *node) bool { return n.host.Claim == nil })
	slices.SortStableFunc(order, func(a, b *node) int { return rank(a) - rank(b) })
	for _, n := range order {
		for id, count := range parseSeats(n.host.Claim.Annotations[v1.AnnotationPlannedPods]) {
			if len(byID[id]) == 0 {
				continue
			}
			for _, pod := range slices.Concat(n.host.Pods, nominated[n]) {
				if pod.DeletionTimestamp == nil && seatID(pod.Shape) == id {
					count--
				}
			}
			for _, d := range byID[id] {
				if held := r.room(n, d, r.required(d), min(count, d.left-d.reserved)); held > 0 {
					r.hold(d, &seat{node: n, count: held})
					count -= held
				}
			}
		}
	}
}

func (r *run) reserveNominations() map[*node][]*cluster.Pod {
	var byName map[string]*node
	nominated := map[*node][]*cluster.Pod{}
	for _, d := range r.demands {
		for _, pod := range d.pods {
			if pod.Status.NominatedNodeName == "" || pod.Spec.NodeName != "" {
				continue
			}
			if byName == nil {
				byName = make(map[string]*node, len(r.open))
				for _, n := range r.open {
					byName[n.name] = n
				}
			}
			n := byName[pod.Status.NominatedNodeName]
			if n == nil {
				continue
			}
			// Pods that were preempted for this one are on their way out.
			free := r.berthOf(n).free.Add(n.terminating, 1)
			fits := r.room(n, d, r.required(d), 1) > 0
			free.Add(n.terminating, -1)
			if fits {
				r.hold(d, &seat{node: n, count: 1, pods: []*cluster.Pod{pod}})
				nominated[n] = append(nominated[n], pod)
			}
		}
	}
	return nominated
}

func (r *run) hold(d *demand, s *seat) {
	b := r.occupy(s.node, d, r.required(d), s.count)
	for _, counter := range d.marks {
		b.entry(counter).waiting += int32(s.count)
	}
	d.seats = append(d.seats, s)
	d.reserved += s.count
}

// seatQueues groups a demand's unused seats by their domains.
func (r *run) seatQueues(d *demand) [][]*seat {
	var queues [][]*seat
	var index map[uint64]int
	for _, s := range d.seats {
		if s.count == 0 {
			continue
		}
		if index == nil {
			index = map[uint64]int{}
		}
		st := r.required(d)
		sig := signature(st.axes, spot{node: s.node})
		if len(st.company) > 0 {
			sig = uint64(s.node.index)
		}
		if _, ok := index[sig]; !ok {
			index[sig], queues = len(queues), append(queues, nil)
		}
		queues[index[sig]] = append(queues[index[sig]], s)
	}
	return queues
}

// takeSeat uses a seat that the required rules allow. Preferences were weighed when the node was bought.
func (r *run) takeSeat(d *demand, queues [][]*seat) bool {
	if d.reserved == 0 {
		return false
	}
	st := r.required(d)
	best, fewest := -1, int32(0)
	for i, queue := range queues {
		if len(queue) == 0 {
			continue
		}
		n := queue[0].node
		if pods, ok := st.crowding(spot{node: n}); ok && (best < 0 || pods < fewest) && r.accompanied(&n.berth.load, n, st) {
			best, fewest = i, pods
		}
	}
	if best < 0 {
		return false
	}
	s := queues[best][0]
	n := s.count
	if len(st.checks) > 0 {
		n = 1
	}
	if r.sit(d, s, n); s.count == 0 {
		queues[best] = queues[best][1:]
	}
	return true
}

func (r *run) sit(d *demand, s *seat, n int) {
	st := r.required(d)
	b := s.node.berth
	if s.pods != nil {
		b.slots = append(b.slots, slot{demand: d, step: st, count: n, pods: s.pods})
	} else {
		b.record(d, st, n)
	}
	for _, counter := range d.marks {
		b.entry(counter).waiting -= int32(n)
	}
	r.count(d, spot{node: s.node}, n)
	d.left, d.reserved, s.count = d.left-n, d.reserved-n, s.count-n
}

// sitDown fills the seats before any other pod is placed.
//
// Spreads and affinities depend on the order of arrival, and the order that an earlier pass found may be lost.
// On a node that is still on its way the seat is trusted all the same. It is checked once the node can take pods.
func (r *run) sitDown() {
	for moved := true; moved; {
		moved = false
		for _, d := range r.demands {
			for queues := r.seatQueues(d); r.takeSeat(d, queues); {
				moved = true
			}
		}
	}
	for _, d := range r.demands {
		for _, s := range d.seats {
			at := spot{node: s.node}
			broken := func(c check) bool { return (c.kind == avoid || c.tally.axis.domain(at) == absent) && !c.passes(at) }
			for s.count > 0 && !s.node.host.Initialized() && !slices.ContainsFunc(r.required(d).checks, broken) {
				r.sit(d, s, 1)
			}
		}
	}
}

// release gives up the seats that could not be used, and reports whether there were any.
func (r *run) release() bool {
	var freed []*berth
	for _, d := range r.demands {
		for _, s := range d.seats {
			if s.count > 0 {
				s.node.berth.free.Add(d.size, s.count)
				freed = append(freed, s.node.berth)
			}
		}
		d.seats, d.reserved = nil, 0
	}
	for _, b := range freed {
		b.counts = b.counts[:0]
		for _, s := range b.slots {
			b.mark(s.demand, s.step, s.count)
		}
	}
	return len(freed) > 0
}
