package ec2type

import (
	"math"
	"testing"

	"github.com/joinery-sh/joinery/internal/catalog"
)

func TestSpeedsAreNearTheMeasuredOnes(t *testing.T) {
	for name, measured := range map[string]float64{ // Geekbench 6, as Spare Cores measured it
		"m6i.large": 1, "m5a.large": 0.5, "m6a.metal": 1.07, "c5a.xlarge": 0.88, "c5.large": 0.76, "r5.large": 0.67, "c7a.medium": 1.75,
		"c7i-flex.large": 1.27, "r7iz.large": 1.44, "c8i.large": 1.46, "r8a.large": 2.41, "m8azn.large": 2.98, "i7ie.large": 1.52,
		"m6gd.large": 0.9, "t4g.small": 0.91, "hpc7g.4xlarge": 1.34, "i8g.large": 1.71, "g6.xlarge": 1.14, "g5g.xlarge": 0.92,
	} {
		live, fromFile := Describe(Facts{Name: name}, nil, Settings{}), &catalog.InstanceType{Name: name}
		if Complete(fromFile); math.Abs(live.Speed/measured-1) > 0.06 || fromFile.Speed != live.Speed {
			t.Errorf("%s has speed %v, and %v from a file; it was measured at %v", name, live.Speed, fromFile.Speed, measured)
		}
	}
}

func TestAnUnknownFamilyIsLikeItsMakersNewest(t *testing.T) {
	for _, tc := range []struct{ name, manufacturer, like string }{
		{"c8zz.large", "Intel", "c8i.large"},
		{"m12a.large", "AMD", "m8a.large"},
		{"m12g.large", "", "m9g.large"},
		{"g8.xlarge", "AMD", "m8a.large"},
		{"trn3.48xlarge", "Intel", "m6i.large"},
		{"m9q.large", "Another", "m6i.large"},
	} {
		got, want := Describe(Facts{Name: tc.name, CPUManufacturer: tc.manufacturer}, nil, Settings{}), Describe(Facts{Name: tc.like}, nil, Settings{})
		if got.Speed != want.Speed {
			t.Errorf("%s has speed %v, and %s has %v", tc.name, got.Speed, tc.like, want.Speed)
		}
	}
}

func TestEveryTypeOfCategoryTIsBurstable(t *testing.T) {
	for name, want := range map[string]bool{"t1.micro": true, "t2.nano": true, "t9z.large": true, "trn1.2xlarge": false, "m7i-flex.large": false} {
		live, fromFile := Describe(Facts{Name: name}, nil, Settings{}), &catalog.InstanceType{Name: name}
		if Complete(fromFile); live.Burstable != want || fromFile.Burstable != want {
			t.Errorf("%s is burstable: %t, and from a file: %t", name, live.Burstable, fromFile.Burstable)
		}
	}
}
