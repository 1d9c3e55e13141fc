package plan_test

import (
	"testing"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestExampleInThePackageComment(t *testing.T) {
	sized := func(name string, cpus int64, price float64) *catalog.InstanceType {
		it := pt.Type(name, cpus, 8, price)
		it.Allocatable["cpu"] = it.Capacity["cpu"]
		return it
	}
	planFor := func(pods int) plan.Result {
		pool := limited(pt.Pool("default", pt.In(zone, "zone-a", "zone-b"), pt.In(v1.LabelCapacityType, v1.CapacityOnDemand)), "cpu", "4")
		existing := catalog.Choice{Type: sized("old", 1, 0), Offering: catalog.Offering{Zone: "zone-a", CapacityType: v1.CapacityOnDemand}}
		c := world(pool, pt.Node("old", existing, nil), pt.Pods("web", pods, 1000, 0, pt.Spread(zone, pt.App("web"))))
		c.Catalog = &catalog.Catalog{InstanceTypes: []*catalog.InstanceType{sized("small", 2, 0.10), sized("large", 4, 0.18)}}
		return checked(t, c, plan.Options{})
	}
	result := planFor(5)
	equal(t, "types", types(result), []string{"small", "small"})
	for _, l := range result.Launches {
		equal(t, "pods, zones and alternatives", []int{len(l.Pods), len(l.Zones), len(l.Alternatives)}, []int{2, 1, 0})
	}
	result = planFor(6)
	equal(t, "refused", refused(result), 1)
	equal(t, "cause", result.Refusals[0].Cause, cause.PoolLimitReached)
}
