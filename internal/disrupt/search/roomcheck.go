package search

import (
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

// RoomCheck is the outcome of the last check before a move's drain.
type RoomCheck struct {
	// NoRoom says why the move must be cancelled. It is empty if the drain may begin.
	NoRoom string
	// Pacer paces the drain. It is nil for a move without replacements.
	Pacer *disrupt.DrainPacer
}

// CheckRoom checks that the pods of Prepared moves still have room. It can be slow, so it must not run on the loop's goroutine.
func CheckRoom(in disrupt.Input, moves []disrupt.Progress) []RoomCheck {
	m := newModel(in, disrupt.NewPolicy(in, disrupt.Live))
	m.reserveWaiting(func(h *cluster.Host) bool {
		return !slices.ContainsFunc(moves, func(p disrupt.Progress) bool { return slices.Contains(p.Hosts, h) })
	})
	checks := make([]RoomCheck, len(moves))
	for i, p := range moves {
		undo := m.checkpoint()
		batches, ok := m.applyMove(p)
		if !ok {
			undo()
			checks[i].NoRoom = "the node's pods need more room than the other nodes now have"
			continue
		}
		var paced []disrupt.Batch
		for _, b := range batches {
			switch {
			case len(b.pods) == 0:
			case b.to == nil:
				paced = append(paced, disrupt.Batch{Pods: b.pods})
			default:
				paced = append(paced, disrupt.Batch{To: b.to.host.Name(), Pods: b.pods})
			}
		}
		if len(paced) > 0 && len(p.Replacements) > 0 {
			checks[i].Pacer = disrupt.NewDrainPacer(paced)
		}
	}
	return checks
}

// applyMove makes the move in the model. It returns the move's batches, and whether its pods have room.
func (m *model) applyMove(p disrupt.Progress) ([]batch, bool) {
	var nodes []*node
	for _, h := range p.Hosts {
		nodes = append(nodes, m.byHost[h])
	}
	pods := m.remove(nodes...)
	isReplacement := func(n *node) bool { return slices.Contains(p.Replacements, n.host) }
	// The replacements first take the pods that they were bought for.
	var bought []batch
	if len(p.Replacements) > 0 {
		for _, placement := range m.plan(m.fleet.Plan, pods, isReplacement).Placements {
			bought = append(bought, batch{to: m.byHost[placement.Host], pods: placement.Pods})
		}
	}
	batches := withUnplanned(bought, pods)
	for trial := range trials {
		undo := m.checkpoint()
		for _, n := range m.nodes {
			n.nextToGo = !isReplacement(n) && disrupt.NextToGo(n.host)
		}
		unschedulable := m.scheduleBatches(nodes, batches, trial)
		m.clearNextToGo()
		if len(m.schedule(unschedulable)) == 0 { // kube-scheduler ignores a soft taint when there is no other room
			return batches, true
		}
		undo()
	}
	// The model only guesses at kube-scheduler. Drift goes ahead if there is any way for the pods to fit.
	r := m.plan(m.fleet.Plan, pods, (*node).usable)
	m.reserve(r)
	return batches, p.Reason == v1.ReasonDrifted && len(r.Launches)+len(r.Refusals) == 0
}
