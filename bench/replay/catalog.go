package replay

import (
	"slices"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/constraint"
)

// Allowed returns the part of a catalogue that any of the pools may buy.
func Allowed(offers *catalog.Catalog, pools ...*v1.NodePool) *catalog.Catalog {
	cloudKeys := map[string]bool{} // a pool's own labels are on its nodes whatever their type
	for _, t := range offers.InstanceTypes {
		for _, o := range t.Offerings {
			for key := range (catalog.Choice{Type: t, Offering: o}).Labels() {
				cloudKeys[key] = true
			}
		}
	}
	var rules []constraint.Requirements
	for _, pool := range pools {
		rules = append(rules, slices.DeleteFunc(constraint.New(pool.Spec.Template.Spec.Requirements...),
			func(r constraint.Requirement) bool { return !cloudKeys[r.Key] }))
	}
	out := &catalog.Catalog{Source: offers.Source, Date: offers.Date}
	for _, t := range offers.InstanceTypes {
		own := *t
		own.Offerings = slices.DeleteFunc(slices.Clone(t.Offerings), func(o catalog.Offering) bool {
			choice := catalog.Choice{Type: t, Offering: o}
			return o.Unavailable || !slices.ContainsFunc(rules, func(r constraint.Requirements) bool { return r.Allows(choice.Label) })
		})
		if len(own.Offerings) > 0 {
			out.InstanceTypes = append(out.InstanceTypes, &own)
		}
	}
	return out
}
