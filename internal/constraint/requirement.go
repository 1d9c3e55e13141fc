// Package constraint is the algebra of label requirements, with the semantics of Kubernetes' node selectors.
package constraint

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/api/aws"
	"github.com/joinery-sh/joinery/api/azure"
	v1 "github.com/joinery-sh/joinery/api/v1"
)

// Requirement is what one label may be: a finite set of values or the complement of one,
// within optional integer bounds, and perhaps absent.
type Requirement struct {
	Key string
	// MinValues is how many distinct values a claim's instance types must span.
	MinValues int

	values   []string // sorted
	finite   bool     // values are those allowed; otherwise those excluded
	optional bool     // the label may be absent
	bounded  bool
	min, max int64 // inclusive
}

// NewRequirement reads one expression. One that is malformed allows nothing.
func NewRequirement(key string, op corev1.NodeSelectorOperator, values ...string) Requirement {
	r := Requirement{Key: Canonical(key)}
	switch op {
	case corev1.NodeSelectorOpIn:
		r.finite, r.values = true, sorted(values)
		if azure.SelectsNoZone(key, values) {
			r.values, r.optional = sorted(append(r.values, azure.NoZone)), true
		}
	case corev1.NodeSelectorOpNotIn:
		r.optional, r.values = true, sorted(values)
	case corev1.NodeSelectorOpExists:
	case corev1.NodeSelectorOpDoesNotExist:
		r.finite, r.optional = true, true
	default:
		r.min, r.max, r.bounded = bounds(op, values)
		r.finite = !r.bounded
	}
	return r
}

func bounds(op corev1.NodeSelectorOperator, values []string) (low, high int64, ok bool) {
	if len(values) != 1 {
		return 0, 0, false
	}
	n, err := strconv.ParseInt(values[0], 10, 64)
	switch {
	case err != nil:
	case op == corev1.NodeSelectorOpGt && n < math.MaxInt64:
		return n + 1, math.MaxInt64, true
	case op == v1.OpGte:
		return n, math.MaxInt64, true
	case op == corev1.NodeSelectorOpLt && n > math.MinInt64:
		return math.MinInt64, n - 1, true
	case op == v1.OpLte:
		return math.MinInt64, n, true
	}
	return 0, 0, false
}

func sorted(values []string) []string {
	out := slices.Clone(values)
	slices.Sort(out)
	return slices.Compact(out)
}

// Allows reports whether a label with this value, or its absence, meets the requirement.
func (r Requirement) Allows(value string, present bool) bool {
	if !present {
		return r.optional
	}
	if _, listed := slices.BinarySearch(r.values, value); listed != r.finite {
		return false
	}
	if !r.bounded {
		return true
	}
	n, err := strconv.ParseInt(value, 10, 64)
	return err == nil && r.min <= n && n <= r.max
}

// And returns what both requirements allow.
func (r Requirement) And(other Requirement) Requirement {
	out := Requirement{
		Key:       r.Key,
		MinValues: max(r.MinValues, other.MinValues),
		optional:  r.optional && other.optional,
		finite:    r.finite || other.finite,
	}
	if out.finite {
		for _, value := range sorted(slices.Concat(r.values, other.values)) {
			if r.Allows(value, true) && other.Allows(value, true) {
				out.values = append(out.values, value)
			}
		}
		return out
	}
	out.values = sorted(slices.Concat(r.values, other.values))
	out.min, out.max = math.MinInt64, math.MaxInt64
	for _, side := range []Requirement{r, other} {
		if side.bounded {
			out.bounded, out.min, out.max = true, max(out.min, side.min), min(out.max, side.max)
		}
	}
	return out
}

// Values returns the allowed values in order, if they are listed.
func (r Requirement) Values() (values []string, listed bool) {
	if !r.finite {
		return nil, false
	}
	return r.values, true
}

// Example returns an allowed value: the first listed, or else the least natural number that will do.
func (r Requirement) Example() (value string, ok bool) {
	if r.finite {
		if len(r.values) == 0 {
			return "", false
		}
		return r.values[0], true
	}
	start := int64(0)
	if r.bounded {
		start = max(start, r.min)
	}
	for i := range int64(len(r.values) + 1) {
		if value := strconv.FormatInt(start+i, 10); r.Allows(value, true) {
			return value, true
		}
	}
	return "", false
}

// Satisfiable reports whether any node could meet the requirement.
func (r Requirement) Satisfiable() bool {
	_, ok := r.Example()
	return ok || r.optional
}

// API writes the requirement as expressions that together mean the same.
func (r Requirement) API() []v1.Requirement {
	var out []v1.Requirement
	add := func(op corev1.NodeSelectorOperator, values ...string) {
		out = append(out, v1.Requirement{Key: r.Key, Operator: op, Values: slices.Clone(values)})
	}
	switch {
	case r.finite && len(r.values) > 0:
		add(corev1.NodeSelectorOpIn, r.values...)
	case r.finite:
		add(corev1.NodeSelectorOpDoesNotExist)
		if !r.optional {
			add(corev1.NodeSelectorOpExists)
		}
	default:
		if r.bounded && r.min > math.MinInt64 {
			add(v1.OpGte, strconv.FormatInt(r.min, 10))
		}
		if r.bounded && r.max < math.MaxInt64 {
			add(v1.OpLte, strconv.FormatInt(r.max, 10))
		}
		if !r.optional && len(out) == 0 {
			add(corev1.NodeSelectorOpExists)
		}
		if len(r.values) > 0 || len(out) == 0 {
			add(corev1.NodeSelectorOpNotIn, r.values...)
		}
	}
	if r.MinValues > 0 {
		out[0].MinValues = new(r.MinValues)
	}
	return out
}

// String writes the requirement for people, in the manner of a label selector.
func (r Requirement) String() string {
	var parts []string
	for _, e := range r.API() {
		list := strings.Join(e.Values, ", ")
		switch {
		case e.Operator == corev1.NodeSelectorOpIn && len(e.Values) == 1:
			parts = append(parts, e.Key+"="+list)
		case e.Operator == corev1.NodeSelectorOpIn:
			parts = append(parts, fmt.Sprintf("%s in (%s)", e.Key, list))
		case e.Operator == corev1.NodeSelectorOpNotIn:
			parts = append(parts, fmt.Sprintf("%s not in (%s)", e.Key, list))
		case e.Operator == corev1.NodeSelectorOpExists:
			parts = append(parts, "label "+e.Key)
		case e.Operator == corev1.NodeSelectorOpDoesNotExist:
			parts = append(parts, "no label "+e.Key)
		case e.Operator == v1.OpGte:
			parts = append(parts, e.Key+" >= "+list)
		default:
			parts = append(parts, e.Key+" <= "+list)
		}
	}
	return strings.Join(parts, " and ")
}

// Canonical returns the stable name of a label that has several.
func Canonical(key string) string {
	switch key {
	case corev1.LabelFailureDomainBetaZone, aws.LabelDiskZone, azure.LabelDiskZone:
		return corev1.LabelTopologyZone
	case corev1.LabelFailureDomainBetaRegion:
		return corev1.LabelTopologyRegion
	case corev1.LabelInstanceType:
		return corev1.LabelInstanceTypeStable
	case "beta.kubernetes.io/arch":
		return corev1.LabelArchStable
	case "beta.kubernetes.io/os":
		return corev1.LabelOSStable
	}
	return key
}
