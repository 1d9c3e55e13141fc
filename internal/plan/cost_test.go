package plan_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
)

func TestPlansOnEC2AreWithinThreePercentOfTheBound(t *testing.T) {
	offers := ec2list.Catalog(nil, nil)
	for name, workload := range map[string]pt.Workload{"plain": pt.Plain, "spreading": pt.Spreading, "distinct": pt.Distinct} {
		for seed, pods := range []int{500, 1000, 3000} {
			pool := pt.Pool("default", pt.In("karpenter.k8s.aws/instance-category", "c", "m", "r"), pt.In(corev1.LabelArchStable, "amd64"))
			c := world(pool, workload(uint64(seed), pods))
			c.Catalog = offers
			for _, ds := range pt.DaemonSets() {
				c.Add(ds)
			}
			result := plan.Plan(c.Snapshot(), plan.Options{})
			if ratio := result.HourlyCost / result.LowerBound; refused(result) > 0 || ratio < 1 || ratio > 1.03 {
				t.Errorf("%s, %d pods: %.3f times the bound, with %d refused", name, pods, ratio, refused(result))
			}
		}
	}
}
