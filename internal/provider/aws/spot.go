package aws

import (
	"cmp"
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/constraint"
)

const (
	// fewestSpotTypes is how many instance types AWS advises a spot request to allow.
	fewestSpotTypes = 10
	// clearlyFaster is a ratio of speeds, about that from one generation of processors to the next.
	clearlyFaster = 1.2
)

// withoutSlowTypes takes out of a spot request the types that would win on price although the planner ranks them lower
// for their speed. EC2 chooses spot by its own prices and spare capacity, and ignores the order of the choices.
// The cheapest go first, for as long as fewestSpotTypes remain and the requirements' minValues are met.
func withoutSlowTypes(choices []catalog.Choice, requirements []v1.Requirement) []catalog.Choice {
	var best, slow []catalog.Choice // each type's first choice, in order, and those of them that are slow
	for _, c := range choices {
		if slices.ContainsFunc(best, sameType(c)) {
			continue
		}
		if slices.ContainsFunc(best, func(better catalog.Choice) bool { return undercuts(c, better) }) {
			slow = append(slow, c)
		}
		best = append(best, c)
	}
	slices.SortStableFunc(slow, func(a, b catalog.Choice) int { return cmp.Compare(a.Offering.Price, b.Offering.Price) })
	types := len(best)
	for _, c := range slow {
		if types <= fewestSpotTypes {
			break
		}
		if rest := slices.DeleteFunc(slices.Clone(choices), sameType(c)); meetsMinValues(rest, requirements) {
			choices, types = rest, types-1
		}
	}
	return choices
}

func sameType(c catalog.Choice) func(catalog.Choice) bool {
	return func(other catalog.Choice) bool { return other.Type.Name == c.Type.Name }
}

// undercuts reports whether c is known to be clearly slower than a better choice, and to cost no more.
func undercuts(c, better catalog.Choice) bool {
	known := c.Type.Speed > 0 && !c.Offering.PriceUnknown && !better.Offering.PriceUnknown
	return known && c.Offering.Price <= better.Offering.Price && better.Type.Speed >= clearlyFaster*c.Type.Speed
}

func meetsMinValues(choices []catalog.Choice, requirements []v1.Requirement) bool {
	for _, r := range requirements {
		if r.MinValues == nil {
			continue
		}
		values := map[string]bool{}
		for _, c := range choices {
			if value, ok := c.Label(constraint.Canonical(r.Key)); ok {
				values[value] = true
			}
		}
		if len(values) < *r.MinValues {
			return false
		}
	}
	return true
}
