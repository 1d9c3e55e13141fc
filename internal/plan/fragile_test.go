package plan_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

// These tests hold the rules by which cheap does not mean fragile.

func TestSpecialTypesAreALastResort(t *testing.T) {
	metal, gpu := pt.Type("metal", 64, 256, 0.01), pt.Type("gpu", 2, 8, 0.02)
	metal.Metal, gpu.Accelerated = true, true
	for name, test := range map[string]struct {
		pool *v1.NodePool
		pods []*corev1.Pod
		want string
	}{
		"not for being cheap":           {pt.Pool("p"), pt.Pods("a", 1, 500, 512), "c2.x2"},
		"not for a broad requirement":   {pt.Pool("p", pt.In(pt.LabelCPU, "2", "64")), pt.Pods("a", 1, 500, 512), "c2.x2"},
		"when the pool names them":      {pt.Pool("p", pt.In(pt.LabelFamily, "c2", "t1")), pt.Pods("a", 1, 500, 512), "t1.x2"},
		"when the pod names them":       {pt.Pool("p"), pt.Pods("a", 1, 500, 512, pt.Requiring(0, pt.In(typeName, "c2.x2", "gpu"))), "gpu"},
		"when nothing else fits":        {pt.Pool("p"), pt.Pods("a", 1, 40000, 512), "metal"},
		"and then others use the room":  {pt.Pool("p"), slices.Concat(pt.Pods("a", 1, 40000, 512), pt.Pods("b", 5, 1000, 512)), "metal"},
		"when the pool has only those":  {pt.Pool("p", v1.Requirement{Key: pt.LabelFamily, Operator: corev1.NodeSelectorOpDoesNotExist}), pt.Pods("a", 1, 500, 512), "metal"},
		"when the pod needs the device": {pt.Pool("p"), pt.Pods("a", 1, 500, 512, pt.Requesting(pt.GPU, 1)), "g1.x2"},
	} {
		t.Run(name, func(t *testing.T) {
			c := world(test.pool, test.pods)
			c.Catalog.InstanceTypes = append(c.Catalog.InstanceTypes, metal, gpu)
			result := placed(t, c)
			equal(t, "types", types(result), []string{test.want})
			if test.want == "c2.x2" && slices.ContainsFunc(result.Launches[0].Alternatives, func(t *catalog.InstanceType) bool {
				return t.Burstable || t.Metal || t.Accelerated
			}) {
				t.Error("a special type is among the alternatives")
			}
		})
	}
}

func TestASpotClaimKeepsFifteenTypes(t *testing.T) {
	both := pt.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand)
	for _, l := range placed(t, world(pt.Pool("default", both), pt.Plain(1, 150))).Launches {
		if slices.ContainsFunc(l.Pods, func(pod *cluster.Pod) bool { return pod.Shape.Requests.Memory().Value() > 60<<30 }) {
			continue // fewer than 15 types fit
		}
		if l.Choice.Offering.CapacityType != v1.CapacitySpot || 1+len(l.Alternatives) < 15 {
			t.Errorf("%s is %s, with %d alternatives", l.Choice.Type.Name, l.Choice.Offering.CapacityType, len(l.Alternatives))
		}
		equal(t, "capacity types", l.CapacityTypes, []string{v1.CapacityOnDemand, v1.CapacitySpot})
	}
	few := placed(t, world(pt.Pool("default", both), pt.Pods("a", 1, 20000, 512))).Launches[0]
	equal(t, "types, where only 7 fit", 1+len(few.Alternatives), 7)
}

func TestSpotFallsBackToOnDemand(t *testing.T) {
	c := world(pt.Pool("default", pt.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand)), pt.Pods("a", 1, 500, 512))
	c.Catalog = c.Catalog.Without([]catalog.Shortage{{CapacityType: v1.CapacitySpot}})
	equal(t, "pods", podsBy(placed(t, c), v1.LabelCapacityType), map[string]int{v1.CapacityOnDemand: 1})
}

func TestAlternativesAreCheapestFirst(t *testing.T) {
	var names []string
	for _, t := range placed(t, world(pt.Pool("default"), pt.Pods("a", 1, 500, 512))).Launches[0].Alternatives {
		names = append(names, t.Name)
	}
	equal(t, "alternatives", names, []string{"c1.x2", "m2.x2", "m1.x2", "a1.x2", "r1.x2"})
}

func TestAClaimKeepsEveryZoneThatItsPodsAllow(t *testing.T) {
	zones := func(options ...pt.Option) []string {
		return placed(t, world(pt.Pool("default"), pt.Pods("a", 1, 500, 512, options...))).Launches[0].Zones
	}
	equal(t, "any", zones(), pt.Zones())
	equal(t, "two", zones(pt.Requiring(0, pt.In(zone, "zone-a", "zone-c"))), []string{"zone-a", "zone-c"})
	equal(t, "spread", zones(pt.Spread(zone, pt.App("a"))), []string{"zone-a"})
}

func TestAnOfferingOutsideAnyZone(t *testing.T) {
	c := world(pt.Pool("default"), pt.Pods("a", 1, 500, 512))
	c.Catalog.InstanceTypes[0].Offerings[0] = catalog.Offering{CapacityType: v1.CapacityOnDemand, Price: 0.01}
	l := placed(t, c).Launches[0]
	equal(t, "choices", len(plan.Choices(c.Snapshot(), l.Claim("new"))), 1)
}

func TestTiesGoToTheEmptiestZoneAndTheNewerGeneration(t *testing.T) {
	pool := pt.Pool("default")
	claim, node := managed("n", pool, choice("c1.x2", "zone-a"))
	result := placed(t, world(pool, claim, node, pt.Pods("a", 2, 3000, 512, pt.Listening("", 80))))
	equal(t, "pods by zone", podsBy(result, zone), map[string]int{"zone-b": 1, "zone-c": 1})
	equal(t, "types", types(result), []string{"c2.x4", "c2.x4"})
}

func TestTiesGoToFewerReplicasOnANode(t *testing.T) {
	equal(t, "types", types(placed(t, world(pt.Pool("default"), pt.Pods("a", 4, 3800, 512)))), slices.Repeat([]string{"c2.x4"}, 4))
}

func TestTheBoundKnowsThatPodsAreWhole(t *testing.T) {
	result := placed(t, world(pt.Pool("default", pt.In(typeName, "c1.x8")), pt.Pods("a", 10, 3000, 512)))
	equal(t, "the bound", result.LowerBound, result.HourlyCost)
}

func TestMinValues(t *testing.T) {
	// Without minValues these pods fill an r1.x32, which only the two r families could hold.
	c := world(pt.Pool("default", spanningFamilies(4)), pt.Pods("a", 31, 1000, 8<<10))
	placed(t, c) // the checker counts the families

	c = world(pt.Pool("default", spanningFamilies(4)), pt.Pods("a", 1, 1000, 200<<10))
	equal(t, "refused when strict", refused(checked(t, c, plan.Options{})), 1)
	claim := claims(plan.Plan(c.Snapshot(), plan.Options{BestEffortMinValues: true}))[0]
	equal(t, "annotation", claim.Annotations[v1.AnnotationMinValuesRelaxed], "true")
	equal(t, "minValues", *claim.Spec.Requirements[0].MinValues, 2)
}

func TestKeepDropsExpensiveChoices(t *testing.T) {
	both := pt.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand)
	l := placed(t, world(pt.Pool("default", both, spanningFamilies(3)), pt.Pods("a", 1, 500, 512))).Launches[0]
	below := func(price float64) (plan.Launch, bool) {
		return l.Keep(func(c catalog.Choice) bool { return c.Offering.Price < price })
	}
	highest := func(l plan.Launch) (price float64) {
		for _, c := range l.Choices() {
			price = max(price, c.Offering.Price)
		}
		return price
	}
	kept, ok := below(0.04)
	if !ok || highest(kept) >= 0.04 || highest(l) <= 0.04 {
		t.Errorf("the highest price went from %f to %f (%t)", highest(l), highest(kept), ok)
	}
	equal(t, "capacity types", kept.CapacityTypes, []string{v1.CapacitySpot})
	if _, ok := below(0.033); ok {
		t.Error("two families were enough for a minValues of 3")
	}
}
