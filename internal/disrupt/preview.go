package disrupt

import (
	"maps"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// Forecast is where disruption would take a cluster, given time.
type Forecast struct {
	// Nodes counts the managed nodes that are staying, and Unpriced those of them that the catalogue does not have.
	Nodes, Unpriced int
	// StandIns counts those of them whose price is only a stand-in.
	StandIns int
	// Today and Reachable are their hourly price now, and after the moves.
	Today, Reachable float64
	// Moves are in the order in which they would be made.
	Moves []Move
	// NeedOptIn names the pools whose adopted nodes are among those consolidated, though the pool has not opted in.
	NeedOptIn []string
	// Unfinished says that the search reached its bound, so more may be possible.
	Unfinished bool
}

// Preview runs the search to its end, as if every wait were over and every pool had opted in to
// the consolidation of adopted nodes. Budgets only limit the size of a move.
func Preview(in Input) Forecast {
	const passes, effort = 3, 5 * maxEffort
	if !slices.ContainsFunc(in.Snapshot.Hosts, func(h *cluster.Host) bool { return h.Claim != nil }) {
		return Forecast{}
	}
	v := newPreview(in)
	s := v.newSearch()
	s.maxEffort = effort

	var f Forecast
	for _, n := range s.nodes {
		if n.host.Claim == nil || n.gone || !n.host.Launched() {
			continue
		}
		f.Nodes++
		f.Today += n.price
		if n.price == 0 {
			f.Unpriced++
		} else if n.unpriced {
			f.StandIns++
		}
		if p := v.poolOf(n.host); p != nil && n.host.Empty() && len(n.pods) == len(movable(n.host)) &&
			v.eligible(n.host, v1.ReasonEmpty) && !s.closed(p, v1.ReasonEmpty) {
			s.record(option{nodes: []*node{n}, before: n.price}.move(v1.ReasonEmpty))
			s.remove(n)
		}
	}
	for range passes {
		found := len(s.Moves)
		if s.run(); len(s.Moves) == found || s.Unfinished {
			break
		}
		s.unsteer()
	}

	f.Moves, f.Reachable, f.Unfinished = s.Moves, f.Today, s.Unfinished
	waiting := map[string]bool{}
	for _, m := range f.Moves {
		f.Reachable += m.After - m.Before
		for _, h := range m.Hosts {
			if m.Reason != v1.ReasonDrifted && v.poolOf(h).withholds(h) {
				waiting[h.Pool()] = true
			}
		}
	}
	f.NeedOptIn = slices.Sorted(maps.Keys(waiting))
	return f
}

func newPreview(in Input) *View {
	in.Snapshot = withDrift(in)
	v := NewView(in)
	v.preview = true
	return v
}

// withDrift returns the snapshot with the Drifted conditions that the pools call for and no controller has set yet.
// Only a controller knows what the cloud sells, so a catalogue drifts nothing here.
func withDrift(in Input) *cluster.Snapshot {
	out, bare := *in.Snapshot, *in.Snapshot
	out.Hosts, bare.Classes, in.Snapshot = slices.Clone(out.Hosts), nil, &bare
	v := NewView(in)
	for i, h := range out.Hosts {
		p := v.poolOf(h)
		if p == nil || drifted(h) || !h.Launched() {
			continue
		}
		if reason, message, _ := v.drift(h, p, ClassDrift{}); reason != "" {
			claim := h.Claim.DeepCopy()
			v.flag(claim, v1.ConditionDrifted, reason, message)
			out.Hosts[i] = &cluster.Host{Claim: claim, Node: h.Node, Pods: h.Pods}
		}
	}
	return &out
}

// AtSameGeneration returns the snapshot with nothing on sale that is older than the generation which most of
// the fleet's vCPUs have, or better. It returns that generation too, or zero if none is known.
func AtSameGeneration(s *cluster.Snapshot) (*cluster.Snapshot, int) {
	cores, total := map[int]float64{}, 0.0
	for _, h := range s.Hosts {
		if bought, ok := s.Bought(h); ok && bought.Type.Generation > 0 {
			cores[bought.Type.Generation] += sizeOf(bought.Type.Allocatable).cpu
			total += sizeOf(bought.Type.Allocatable).cpu
		}
	}
	var median int
	var older float64
	for _, median = range slices.Sorted(maps.Keys(cores)) {
		if older += cores[median]; older > total/2 {
			break
		}
	}
	out := *s
	out.Classes = maps.Clone(s.Classes)
	for ref, class := range out.Classes {
		if class.Catalog != nil {
			class.Catalog = class.Catalog.From(median)
			out.Classes[ref] = class
		}
	}
	return &out, median
}
