package plan_test

import (
	"testing"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
)

func TestTiesGoToSpot(t *testing.T) {
	offers := ec2list.Catalog(nil, nil)
	for name, c := range map[string]*catalog.Catalog{
		"everywhere":             offers,
		"even in a crowded zone": offers.Without([]catalog.Shortage{{Zone: "us-east-1b", CapacityType: v1.CapacitySpot}}),
	} {
		t.Run(name, func(t *testing.T) {
			pool := pt.Pool("default", pt.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand))
			w := world(pool, pt.Pods("apart", 6, 1500, 2048, pt.Apart(0, hostname, pt.App("apart"))), pt.Pods("web", 40, 500, 1024))
			w.Catalog = c
			s := w.Snapshot()
			result := plan.Plan(s, plan.Options{})
			equal(t, "pods", podsBy(result, v1.LabelCapacityType), map[string]int{v1.CapacitySpot: 46})
			for _, claim := range claims(result) {
				delete(claim.Annotations, v1.AnnotationPlannedOffering)
				equal(t, "the first choice at launch", plan.Choices(s, claim)[0].Offering.CapacityType, v1.CapacitySpot)
			}
		})
	}
}

func TestADiscountOnSpotGivesItsPrice(t *testing.T) {
	labels := map[string]string{typeName: "m5.large", zone: "us-east-1a", v1.LabelCapacityType: v1.CapacitySpot}
	for of, unknown := range map[string]bool{v1.CapacitySpot: false, v1.CapacityOnDemand: true, "m5": true} {
		c, _ := ec2list.Catalog(nil, nil).Discounted([]catalog.Discount{{Of: of, Percent: 50}}).Find(labels)
		equal(t, "unknown after a discount on "+of, c.Offering.PriceUnknown, unknown)
	}
}
