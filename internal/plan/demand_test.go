package plan_test

import (
	"testing"

	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestDemandWithoutPods(t *testing.T) {
	pool := limited(pt.Pool("default"), "nodes", "3")
	s := world(pool, pt.Pods("a", 2, 500, 512, pt.Apart(0, hostname, pt.App("a")))).Snapshot()
	buffer := plan.Demand{Source: "buffer", Owner: plan.Owner{Kind: "CapacityBuffer", Name: "spare"}, Shape: s.Pending[0].Shape, Count: 4}
	result := plan.For(s, append(plan.DemandOf(s), buffer), plan.Options{})

	// Each of the six needs a node of its own. The two real pods get theirs, and the limit leaves one for the buffer.
	pods := 0
	for _, l := range result.Launches {
		pods += len(l.Pods)
	}
	equal(t, "launches, their pods and refusals", []int{len(result.Launches), pods, len(result.Refusals)}, []int{3, 2, 1})
	refusal := result.Refusals[0]
	equal(t, "cause", refusal.Cause, cause.PoolLimitReached)
	equal(t, "refused pods, and unmet demand", []int{len(refusal.Pods), len(refusal.Unmet), refusal.Unmet[0].Count}, []int{0, 1, 3})
	equal(t, "owner", refusal.Unmet[0].Owner, buffer.Owner)
}

func TestARefusalSaysWhetherItsHoldHasADiagnosis(t *testing.T) {
	for id, want := range map[cause.ID]bool{cause.NodeRoleNotMapped: true, "": false} {
		hold := plan.Hold{Pool: "default", Cause: id, Message: "2 nodes did not join"}
		r := plan.Plan(world(pt.Pool("default"), pt.Pods("a", 1, 500, 512)).Snapshot(), plan.Options{Holds: []plan.Hold{hold}}).Refusals[0]
		equal(t, "cause and message", []string{string(r.Cause), r.Message}, []string{string(id), "2 nodes did not join"})
		equal(t, "diagnosed", r.Diagnosed, want)
	}
}
