package plan_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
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

func annotated(pool *v1.NodePool, pairs ...string) *v1.NodePool {
	for pair := range slices.Chunk(pairs, 2) {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, pair[0], pair[1])
	}
	return pool
}

// typesOfOneSize differ only in price and speed. Each holds one pod of 3 CPUs.
func typesOfOneSize() *catalog.Catalog {
	c := &catalog.Catalog{}
	for _, t := range []struct {
		name         string
		price, speed float64
	}{{"slow", 1, 0.5}, {"usual", 1.005, 1}, {"worth-it", 1.013, 1.1}, {"not-worth-it", 1.025, 1.2}, {"fastest", 1.4, 2.4}} {
		c.InstanceTypes = append(c.InstanceTypes, pt.Type(t.name, 4, 16, t.price))
		c.InstanceTypes[len(c.InstanceTypes)-1].Speed = t.speed
	}
	return c
}

func TestSpeedOrdersTheFirstChoiceAndTheAlternatives(t *testing.T) {
	byDefault := []string{"worth-it", "usual", "not-worth-it", "slow", "fastest"}
	for value, want := range map[string][]string{
		v1.CPUSpeedPrefer:        byDefault,
		"misspelt":               byDefault,
		v1.CPUSpeedIgnore:        {"slow", "usual", "worth-it", "not-worth-it", "fastest"},
		v1.CPUSpeedWorkPerDollar: {"fastest", "not-worth-it", "worth-it", "usual", "slow"},
	} {
		t.Run(value, func(t *testing.T) {
			c := world(annotated(pt.Pool("p"), v1.AnnotationCPUSpeed, value), pt.Pods("web", 1, 3000, 1024))
			c.Catalog = typesOfOneSize()
			result := placed(t, c)
			l := result.Launches[0]
			planned := []string{l.Choice.Type.Name}
			for _, other := range l.Alternatives {
				planned = append(planned, other.Name)
			}
			var asked []string
			for _, choice := range plan.Choices(c.Snapshot(), l.Claim("new")) {
				asked = append(asked, choice.Type.Name)
			}
			equal(t, "the launch's types", planned, want)
			equal(t, "what the cloud is asked for", slices.Compact(asked), want)
			equal(t, "the lower bound, which is of prices alone", math.Round(1000*result.LowerBound), 1000)
		})
	}
}

func TestWhatEachNodeCostsBesidesCallsForFewerNodes(t *testing.T) {
	for name, tc := range map[string]struct {
		disk     float64
		nodeCost string
		want     []string
		total    float64
	}{
		"nothing":              {0, "0/hour", []string{"small", "small"}, 2},
		"too little":           {0.04, "0.04/hour", []string{"small", "small"}, 2.16},
		"a disk":               {0.2, "0/hour", []string{"large"}, 2.3},
		"a cost for each node": {0, "146/month", []string{"large"}, 2.3},
		"the two together":     {0.06, "0.06/hour", []string{"large"}, 2.22},
	} {
		t.Run(name, func(t *testing.T) {
			c := world(annotated(pt.Pool("p"), v1.AnnotationNodeCost, tc.nodeCost), pt.Pods("web", 2, 3000, 1024))
			c.Catalog = &catalog.Catalog{InstanceTypes: []*catalog.InstanceType{pt.Type("small", 4, 16, 1), pt.Type("large", 8, 32, 2.1)}}
			c.Catalog = c.Catalog.WithDisks(func(*catalog.InstanceType) float64 { return tc.disk })
			result := placed(t, c)
			equal(t, "types", types(result), tc.want)
			equal(t, "the total, in cents", math.Round(100*result.Cost.Total()), math.Round(100*tc.total))
		})
	}
}

func TestSaving(t *testing.T) {
	const prefer, ignore, work = v1.CPUSpeedPrefer, v1.CPUSpeedIgnore, v1.CPUSpeedWorkPerDollar
	node := func(speedCounts string, price, speed float64) plan.Cost {
		pricing := plan.PricingOf(annotated(pt.Pool("p"), v1.AnnotationCPUSpeed, speedCounts))
		return pricing.Cost(catalog.Choice{Type: &catalog.InstanceType{Speed: speed}, Offering: catalog.Offering{Price: price}})
	}
	for name, tc := range map[string]struct {
		before, after plan.Cost
		cents         float64
	}{
		"half the speed for 1% less is a loss":       {node(prefer, 1, 1), node(prefer, 0.99, 0.5), -6},
		"unless the pool ignores speed":              {node(ignore, 1, 1), node(ignore, 0.99, 0.5), 1},
		"twice the speed for 1% more is a loss":      {node(prefer, 1, 0.5), node(prefer, 1.01, 1), -1},
		"twice the speed for 1% less saves only 1%":  {node(prefer, 1, 0.5), node(prefer, 0.99, 1), 1},
		"work for each dollar may raise the bill":    {node(work, 1, 1), node(work, 1.5, 2), 25},
		"but not for the pods of another pool":       {node(prefer, 1, 1), node(work, 1.5, 2), -50},
		"nor by buying from another pool":            {node(work, 1, 0.5), node(prefer, 1.5, 1), -50},
		"nor if one node of several is in another":   {node(work, 1, 1).Plus(node(prefer, 0.1, 1)), node(work, 1.5, 2), -40},
		"a node that goes for nothing saves it all":  {node(prefer, 1, 0.5), plan.Cost{}, 100},
		"an unknown speed counts as the usual speed": {node(work, 1, 0), node(work, 0.9, 1), 10},
	} {
		equal(t, name, math.Round(100*tc.before.Saving(tc.after)), tc.cents)
	}
}

func TestANodeCostsWhatItsLaunchDid(t *testing.T) {
	pool := annotated(pt.Pool("p"), v1.AnnotationNodeCost, "0.25/hour", v1.AnnotationCPUSpeed, v1.CPUSpeedWorkPerDollar)
	c := world(pool, pt.Pods("web", 1, 3000, 1024))
	c.Catalog = typesOfOneSize().WithDisks(func(*catalog.InstanceType) float64 { return 0.75 })
	l := placed(t, c).Launches[0]
	want := l.Cost()
	equal(t, "the total, the weighted cost and the speed", fmt.Sprintf("%.3f %.3f %.3f", want.Total(), want.Weighted, want.Speed()), "2.400 1.000 2.400")

	claim, node := managed("a", pool, l.Choice)
	unlisted, unlistedNode := managed("b", pool, choice("m1.x2", "zone-a"))
	c.Add(claim, node, unlisted, unlistedNode)
	s := c.Snapshot()
	fleet := plan.NewFleet(s, plan.Options{})
	for _, cost := range []func(*cluster.Host) (plan.Cost, bool){fleet.Cost, func(h *cluster.Host) (plan.Cost, bool) { return plan.HostCost(s, h) }} {
		for _, h := range []*cluster.Host{s.Host("a"), fleet.Open(l)} {
			if got, known := cost(h); got != want || !known {
				t.Errorf("%s costs %+v (known: %t), and its launch %+v", h.Name(), got, known, want)
			}
		}
		if _, known := cost(s.Host("b")); known {
			t.Error("the price of a type that the catalogue lacks is known")
		}
	}
}
