package aks

import (
	"math"
	"testing"

	"github.com/joinery-sh/joinery/api/azure"
)

func TestSpeedsAreNearTheMeasuredOnes(t *testing.T) {
	for size, measured := range map[string]float64{ // by Spare Cores
		"A4_v2": 0.32, "B4ms": 0.99, "B4as_v2": 1.09, "B4ps_v2": 1.04, "D4s_v3": 0.54, "D4ds_v4": 0.83, "D4s_v5": 1.03, "D4as_v5": 1.08,
		"E4s_v6": 1.42, "D4ads_v6": 1.39, "D4as_v7": 1.63, "D4pls_v6": 1.61, "F4s_v2": 0.76, "F4as_v6": 1.85, "F4as_v7": 2.17,
		"FX4ms_v2": 1.53, "L8s_v2": 0.51, "L8s_v3": 1.01, "L8as_v4": 1.38, "M8ms": 0.58, "M16bs_v3": 1.35,
		"D4as_v12": 1.63, "NC24ads_A100_v4": 1, "Z4s": 1, // these three are guesses
	} {
		if got := Describe(Size{Name: "Standard_" + size}, Price{}, &azure.AKSNodeClassSpec{}, Settings{}).Speed; math.Abs(got/measured-1) > 0.11 {
			t.Errorf("%s has speed %v, and was measured at %v", size, got, measured)
		}
	}
}

func TestOnlyAManagedDiskCostsExtra(t *testing.T) {
	local := map[string]string{"PremiumIO": "True", "EphemeralOSDiskSupported": "True", "MaxResourceVolumeMB": "153600"}
	for name, tc := range map[string]struct {
		capabilities map[string]string
		gib          int32
		monthly      float64
	}{
		"the default, 128 GiB":    {map[string]string{"PremiumIO": "True"}, 0, 19.71},
		"no Premium storage":      {nil, 0, 9.60},
		"it fills the local disk": {local, 150, 0},
		"it is one GiB too large": {local, 151, 38.02},
	} {
		spec := &azure.AKSNodeClassSpec{OSDiskSizeGB: tc.gib}
		described := Describe(Size{Name: "Standard_D4ds_v5", Capabilities: tc.capabilities}, Price{}, spec, Settings{})
		if live, fromLabels := 730*described.DiskPrice, 730*DiskPrice(described, spec); math.Abs(live-tc.monthly) > 1e-6 || fromLabels != live {
			t.Errorf("%s: $%v a month, and $%v by the labels; want $%v", name, live, fromLabels, tc.monthly)
		}
	}
}
