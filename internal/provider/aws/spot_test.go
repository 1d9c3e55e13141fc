package aws

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
)

func TestSlowTypesAreLeftOutOfSpot(t *testing.T) {
	t.Parallel()
	offer := func(name string, price, speed float64) catalog.Choice {
		family, _, _ := strings.Cut(name, ".")
		return catalog.Choice{
			Type:     &catalog.InstanceType{Name: name, Speed: speed, Labels: map[string]string{awsv1.LabelFamily: family}},
			Offering: catalog.Offering{CapacityType: spot, Price: price},
		}
	}
	fast, slow, slower := offer("fast.a", 1, 1.1), offer("slow.a", 0.99, 0.7), offer("slower.a", 0.98, 0.5)
	standIn := slow
	standIn.Offering.PriceUnknown = true
	minValues := func(key string, n int) []v1.Requirement {
		return []v1.Requirement{{Key: key, Operator: corev1.NodeSelectorOpExists, MinValues: &n}}
	}
	for name, c := range map[string]struct {
		first        []catalog.Choice
		others       int // types that follow: fast, and more expensive
		requirements []v1.Requirement
		leftOut      string
	}{
		"a broad request":             {[]catalog.Choice{fast, slow, slower}, 12, nil, "slow.a slower.a"},
		"in every zone":               {[]catalog.Choice{fast, slow, offer("slow.a", 1.2, 0.7)}, 12, nil, "slow.a slow.a"},
		"room to leave out only one":  {[]catalog.Choice{fast, slow, slower}, 8, nil, "slower.a"},
		"ten types":                   {[]catalog.Choice{fast, slow, slower}, 7, nil, ""},
		"the planner ranks them best": {[]catalog.Choice{slower, slow, fast}, 12, nil, ""},
		"slow and more expensive":     {[]catalog.Choice{fast, offer("slow.a", 1.1, 0.5)}, 12, nil, ""},
		"only a little slower":        {[]catalog.Choice{fast, offer("near.a", 0.999, 1)}, 12, nil, ""},
		"an unknown speed":            {[]catalog.Choice{fast, offer("new.a", 0.999, 0)}, 12, nil, ""},
		"an unknown price":            {[]catalog.Choice{fast, standIn}, 12, nil, ""},
		"minValues of types":          {[]catalog.Choice{fast, slow, slower}, 12, minValues(corev1.LabelInstanceTypeStable, 15), ""},
		"minValues of families":       {[]catalog.Choice{fast, slow, slower}, 12, minValues(awsv1.LabelFamily, 2), "slower.a"},
	} {
		choices := slices.Clone(c.first)
		for i := range c.others {
			choices = append(choices, offer(fmt.Sprint("fast.", i), 1.5, 1.1))
		}
		kept := withoutSlowTypes(choices, c.requirements)
		var leftOut []string
		for _, choice := range choices {
			if !slices.ContainsFunc(kept, func(k catalog.Choice) bool { return k.Type == choice.Type }) {
				leftOut = append(leftOut, choice.Type.Name)
			}
		}
		if got := strings.Join(leftOut, " "); got != c.leftOut {
			t.Errorf("%s: %q are left out, want %q", name, got, c.leftOut)
		}
	}
}

func TestEC2ChoosesSpotByPriceAmongTheTypesThatAreFastEnough(t *testing.T) {
	t.Parallel()
	b := newBed(t).ready()
	choices := []catalog.Choice{b.choice("r6a.large", "a", spot), b.choice("m5.large", "a", spot)} // faster first, and not cheaper
	if _, _, actual := b.launch(b.request(1, choices...)); actual.Type != "m5.large" {
		t.Errorf("of two types, EC2 launched %s", actual.Type)
	}
	for _, size := range []string{"xlarge", "2xlarge", "4xlarge"} {
		for _, family := range []string{"c6i", "m5", "r6a"} {
			choices = append(choices, b.choice(family+"."+size, "a", spot))
		}
	}
	if _, _, actual := b.launch(b.request(2, choices...)); actual.Type != "r6a.large" {
		t.Errorf("of eleven types, EC2 launched %s", actual.Type)
	}
}
