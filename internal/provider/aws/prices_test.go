package aws

import (
	"testing"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
)

func TestSpotAboveABuiltInPriceIsNoReasonForOnDemand(t *testing.T) {
	const listed = 0.096 // m5.large in the built-in list
	m := market{spot: &priceList{prices: map[priceKey]float64{{"m5.large", "cn-north-1a"}: 0.2}}}
	got := m.priced("m5.large", catalog.Offering{Zone: "cn-north-1a", CapacityType: v1.CapacitySpot})
	if got.Price != listed || !got.PriceUnknown || got.Unavailable {
		t.Errorf("got %+v", got)
	}
}

func TestSpotOfUnknownPriceKeepsItsAlternatives(t *testing.T) {
	choice := func(name, capacityType string, price float64) catalog.Choice {
		return catalog.Choice{
			Type:     &catalog.InstanceType{Name: name},
			Offering: catalog.Offering{CapacityType: capacityType, Price: price, PriceUnknown: capacityType == v1.CapacitySpot},
		}
	}
	kept := narrow([]catalog.Choice{choice("a", v1.CapacitySpot, 1), choice("a", v1.CapacityOnDemand, 1), choice("b", v1.CapacitySpot, 1.1)})
	if len(kept) != 2 || kept[1].Type.Name != "b" {
		t.Errorf("kept %+v, want both types as spot", kept)
	}
}
