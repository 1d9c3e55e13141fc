package supply_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

func TestHowManyNodesMayBeBought(t *testing.T) {
	const plenty = 10
	choice := catalog.Choice{
		Type:     &catalog.InstanceType{Name: "d4", Family: "Dv5", Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4")}},
		Offering: catalog.Offering{Zone: "a", CapacityType: v1.CapacityOnDemand},
	}
	for name, c := range map[string]struct {
		resource corev1.ResourceName
		limit    string
		quotas   []catalog.Quota
		holds    []supply.Hold
		want     int
	}{
		"a limit met exactly":            {resource: "cpu", limit: "12", want: 3},
		"a limit on nodes":               {resource: "nodes", limit: "2", want: 2},
		"a limit on what the node lacks": {resource: "nvidia.com/gpu", limit: "0", want: plenty},
		"a quota partly used":            {quotas: []catalog.Quota{{Name: "q", Family: "DV5", Limit: 20, Used: 9}}, want: 2},
		"another family's quota":         {quotas: []catalog.Quota{{Name: "q", Family: "Ev5"}}, want: plenty},
		"a spot quota":                   {quotas: []catalog.Quota{{Name: "q", CapacityType: v1.CapacitySpot}}, want: plenty},
		"a probe":                        {holds: []supply.Hold{{Pool: "p", Launches: 1}}, want: 1},
		"a hold on the zone":             {holds: []supply.Hold{{Pool: "p", Key: corev1.LabelTopologyZone, Value: "a"}}, want: 0},
		"a hold on another zone":         {holds: []supply.Hold{{Pool: "p", Key: corev1.LabelTopologyZone, Value: "b"}}, want: plenty},
	} {
		pool := &v1.NodePool{}
		pool.Name = "p"
		if c.resource != "" {
			pool.Spec.Limits = map[corev1.ResourceName]resource.Quantity{c.resource: resource.MustParse(c.limit)}
		}
		sold := &catalog.Catalog{Quotas: c.quotas}
		ledger := supply.NewLedger([]*v1.NodePool{pool}, []*catalog.Catalog{sold, nil, sold}, c.holds)
		charges := slices.Concat(ledger.ForCapacity("p", supply.Capacity(choice.Type)), ledger.ForOffering("p", sold, &choice, choice.Label))
		bought := 0
		for balance := ledger.Balance(); bought < plenty && balance.Affords(charges); bought++ {
			balance.Spend(charges, 1)
		}
		if bought != c.want {
			t.Errorf("%s: bought %d nodes, want %d", name, bought, c.want)
		}
	}
}
