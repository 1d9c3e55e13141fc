package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/constraint"
)

// catalogIndex is a catalogue with the indexes that matching needs.
type catalogIndex struct {
	*catalog.Catalog
	byName     map[string]*catalog.InstanceType
	defined    map[string]bool
	hasSpecial bool
}

func indexCatalog(c *catalog.Catalog) *catalogIndex {
	ci := &catalogIndex{Catalog: c, byName: make(map[string]*catalog.InstanceType, len(c.InstanceTypes)), defined: map[string]bool{}}
	for _, t := range c.InstanceTypes {
		ci.byName[t.Name] = t
		ci.hasSpecial = ci.hasSpecial || special(t)
	}
	return ci
}

// ofType reports whether a label is the same on every offering of a type.
func (ci *catalogIndex) ofType(key string) bool {
	if key == corev1.LabelTopologyZone || key == v1.LabelCapacityType {
		return false
	}
	return !slices.ContainsFunc(ci.InstanceTypes, func(t *catalog.InstanceType) bool {
		return slices.ContainsFunc(t.Offerings, func(o catalog.Offering) bool { return o.Labels[key] != "" })
	})
}

// defines reports whether what is bought decides a label. Any other label is the pool's to set.
func (ci *catalogIndex) defines(key string) bool {
	defined, known := ci.defined[key]
	if !known {
		defined = key != v1.LabelNodePool && slices.ContainsFunc(ci.InstanceTypes, func(t *catalog.InstanceType) bool {
			for i, o := range t.Offerings {
				if i > 0 && len(o.Labels) == 0 {
					continue // it has no label that the first lacks
				}
				if _, ok := (catalog.Choice{Type: t, Offering: o}).Label(key); ok {
					return true
				}
			}
			return false
		})
		ci.defined[key] = defined
	}
	return defined
}

// custom reports whether a requirement on the key makes a label, instead of choosing among instance types.
func (ci *catalogIndex) custom(key string) bool {
	provider := strings.HasPrefix(key, "karpenter.") && !strings.HasPrefix(key, v1.Group+"/")
	return !provider && key != corev1.LabelTopologyZone && !ci.defines(key)
}

// split divides the requirements and labels of a pool or claim into those that choose among
// the catalogue's offerings and those that make labels.
func (ci *catalogIndex) split(expressions []v1.Requirement, labels map[string]string) (selecting, labeling constraint.Requirements) {
	for _, r := range constraint.New(expressions...).And(constraint.FromLabels(labels)...) {
		if _, set := labels[r.Key]; ci.custom(r.Key) || set && !ci.defines(r.Key) {
			labeling = append(labeling, r)
		} else {
			selecting = append(selecting, r)
		}
	}
	return selecting, labeling
}

// choices returns the offerings that meet a claim's requirements and requests, available or not.
func (ci *catalogIndex) choices(claim *v1.NodeClaim) []catalog.Choice {
	selecting, labeling := ci.split(claim.Spec.Requirements, claim.Labels)
	if len(constraint.Terms{labeling}.Satisfiable()) == 0 {
		return nil
	}
	var out []catalog.Choice
	for _, t := range ci.named(selecting) {
		if !hasRoomFor(t.Allocatable, claim.Spec.Resources.Requests) {
			continue
		}
		for _, o := range t.Offerings {
			if c := (catalog.Choice{Type: t, Offering: o}); selecting.Allows(choiceLabels(&c, nil)) {
				out = append(out, c)
			}
		}
	}
	return out
}

// outcomes returns what a claim that is not launched may become, best first. If none of its offerings is available,
// it returns them all, since a launch may be under way all the same.
func (ci *catalogIndex) outcomes(claim *v1.NodeClaim) (choices []catalog.Choice, available bool) {
	choices = ci.ranked(claim, nil)
	if len(choices) > 0 {
		return choices, true
	}
	return ci.choices(claim), false
}

// named returns the types that the requirements list by name, or else all.
func (ci *catalogIndex) named(rs constraint.Requirements) []*catalog.InstanceType {
	r, _ := rs.Get(corev1.LabelInstanceTypeStable)
	names, listed := r.Values()
	if !listed {
		return ci.InstanceTypes
	}
	types := make([]*catalog.InstanceType, 0, len(names))
	for _, name := range names {
		if t := ci.byName[name]; t != nil {
			types = append(types, t)
		}
	}
	return types
}

func hasRoomFor(allocatable, requests corev1.ResourceList) bool {
	for name, q := range requests {
		if q.Cmp(allocatable[name]) > 0 {
			return false
		}
	}
	return true
}

func choiceLabels(c *catalog.Choice, own map[string]string) constraint.Lookup {
	return func(key string) (string, bool) {
		if value, ok := own[key]; ok {
			return value, true
		}
		return c.Label(key)
	}
}

// special reports whether a type is bought only when it is asked for, or when nothing else fits.
func special(t *catalog.InstanceType) bool { return t.Burstable || t.Metal || t.Accelerated }

// askedFor returns the special types that the requirements single out, by listing
// a value that no ordinary type has: a name, a family or a category, say.
func (ci *catalogIndex) askedFor(rs constraint.Requirements) map[*catalog.InstanceType]bool {
	if !ci.hasSpecial {
		return nil
	}
	asked := map[*catalog.InstanceType]bool{}
	for _, r := range rs {
		if _, listed := r.Values(); !listed || r.Key == v1.LabelCapacityType || r.Key == corev1.LabelTopologyZone {
			continue
		}
		ordinary := map[string]bool{}
		listed := map[*catalog.InstanceType]string{}
		for _, t := range ci.InstanceTypes {
			switch value, ok := (catalog.Choice{Type: t}).Label(r.Key); {
			case !ok || !r.Allows(value, true) || strings.Trim(value, "0123456789") == "": // a number names nothing
			case special(t):
				listed[t] = value
			default:
				ordinary[value] = true
			}
		}
		for t, value := range listed {
			if !ordinary[value] {
				asked[t] = true
			}
		}
	}
	return asked
}
