package plan_test

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
)

// Pods that differ only in size share the work of explaining. Each must get the reason that it gets alone.
func TestARefusalDoesNotDependOnOtherRefusals(t *testing.T) {
	eachCluster(t, func(t *testing.T, seed uint64, c *pt.Cluster) {
		s := c.Snapshot()
		s.Hosts = nil
		for _, pool := range s.Pools {
			limited(pool, v1.ResourceNodes, "0")
		}
		for _, claim := range s.VolumeClaims {
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany} // the pods below share them
		}
		model := s.Pending[int(seed)%len(s.Pending)]
		var pods []*corev1.Pod
		for i, size := range [][2]int64{{90000, 1}, {50000, 1}, {31850, 1}, {16000, 200000}, {7000, 9000}, {3850, 1}, {1, 900000}, {1, 1}} {
			pod := model.DeepCopy()
			pod.Name, pod.Spec.Resources = strconv.Itoa(i), &corev1.ResourceRequirements{Requests: pt.Requests(size[0], size[1])}
			pods = append(pods, pod)
		}
		s.Pending = cluster.NewPods(pods...)
		for _, together := range plan.Plan(s, plan.Options{}).Refusals {
			for _, pod := range together.Pods {
				s.Pending = []*cluster.Pod{pod}
				alone := plan.Plan(s, plan.Options{}).Refusals[0]
				equal(t, "the reason of pod "+pod.Name, together.Message, alone.Message)
			}
		}
	})
}

// BenchmarkStuckPods plans one ordinary pod beside 1,000 of different sizes that none of 20 pools can take.
func BenchmarkStuckPods(b *testing.B) {
	offers := ec2list.Catalog(nil, nil)
	for _, tc := range []struct {
		name         string
		stuck, milli int
		option       pt.Option
	}{
		{"none", 0, 0, nil},
		{"no pool has the label", 1000, 100, pt.Selecting("team", "retired")},
		{"the pool is at its limit", 1000, 100, pt.Selecting("team", "t1")},
		{"too large for every pool", 1000, 900_000, pt.Tolerating("")},
		{"the volume is in another zone", 1000, 100, pt.Mounting("data")},
	} {
		claim, volume := pt.Volume("data", "elsewhere")
		c := world(claim, volume, pt.Pods("web", 1, 500, 1024))
		c.Catalog = offers
		for i := range 20 {
			pool := pt.Pool("p"+strconv.Itoa(i), pt.In("karpenter.k8s.aws/instance-category", "c", "m", "r"))
			pool.Spec.Template.Metadata.Labels = map[string]string{"team": "t" + strconv.Itoa(i)}
			if i == 1 {
				limited(pool, corev1.ResourceCPU, "0")
			}
			c.Add(pool)
		}
		for i := range tc.stuck {
			c.AddPods(pt.Pods("stuck"+strconv.Itoa(i), 1, int64(tc.milli+i), 1024, tc.option)...)
		}
		s := c.Snapshot()
		b.Run(tc.name, func(b *testing.B) {
			for b.Loop() {
				if result := plan.Plan(s, plan.Options{}); len(result.Launches) != 1 || refused(result) != tc.stuck {
					b.Fatalf("%d launches and %d pods refused", len(result.Launches), refused(result))
				}
			}
		})
	}
}
