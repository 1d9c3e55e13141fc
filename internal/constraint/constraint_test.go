package constraint

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

func expressions() []v1.Requirement {
	var out []v1.Requirement
	add := func(op corev1.NodeSelectorOperator, values ...string) {
		out = append(out, v1.Requirement{Key: "k", Operator: op, Values: values})
	}
	add("In", "2", "a", "4")
	add("In", "3")
	add("NotIn", "0", "2", "a")
	add("NotIn", "3")
	add("Exists")
	add("DoesNotExist")
	add("Gt", "2")
	add("Lt", "4")
	add("Gte", "4")
	add("Lte", "2")
	return out
}

func labelSets() []map[string]string {
	sets := []map[string]string{{}}
	for _, value := range []string{"", "0", "1", "2", "3", "4", "5", "a", "b"} {
		sets = append(sets, map[string]string{"k": value})
	}
	return sets
}

func TestOperatorsAgreeWithKubernetes(t *testing.T) {
	for _, e := range expressions() {
		k8s := corev1.NodeSelectorRequirement{Key: e.Key, Operator: e.Operator, Values: e.Values}
		switch e.Operator {
		case v1.OpGte:
			k8s.Operator, k8s.Values = "Gt", []string{"3"}
		case v1.OpLte:
			k8s.Operator, k8s.Values = "Lt", []string{"3"}
		}
		selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{k8s}}}}
		for _, labels := range labelSets() {
			node := &corev1.Node{}
			node.Labels = labels
			if want, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node); New(e).Matches(labels) != want {
				t.Errorf("%v on %v: want %t", e, labels, want)
			}
		}
	}
}

func TestAndAllowsWhatAllSidesAllow(t *testing.T) {
	for _, a := range expressions() {
		for _, b := range expressions() {
			for _, c := range expressions() {
				all := New(a, b, c)
				some := false
				for _, labels := range labelSets() {
					want := New(a).Matches(labels) && New(b).Matches(labels) && New(c).Matches(labels)
					if all.Matches(labels) != want || New(all.API()...).Matches(labels) != want {
						t.Fatalf("%v, %v and %v give %s, which is wrong on %v", a, b, c, all, labels)
					}
					some = some || want
				}
				if value, ok := all[0].Example(); all[0].Satisfiable() != some || ok && !all[0].Allows(value, true) {
					t.Fatalf("%s: satisfiable should be %t, and the example is %q", all, some, value)
				}
			}
		}
	}
}

func TestMalformedExpressionsAllowNothing(t *testing.T) {
	for _, r := range []Requirement{
		NewRequirement("k", "Gt", "x"), NewRequirement("k", "Lt"), NewRequirement("k", "Is", "1"), NewRequirement("k", "Gt", "9223372036854775807"),
	} {
		if r.Satisfiable() {
			t.Errorf("%s can be met", r)
		}
	}
	if terms := FromSelector(&corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}); len(terms) > 0 {
		t.Errorf("an empty term became %s", terms)
	}
}

func TestAnAzureDiskOutsideAnyZone(t *testing.T) {
	rs := Requirements{NewRequirement("topology.disk.csi.azure.com/zone", "In", "")}
	for zone, want := range map[string]bool{"0": true, "westeurope-1": false} {
		if rs.Matches(map[string]string{corev1.LabelTopologyZone: zone}) != want {
			t.Errorf("in zone %s: want %t", zone, want)
		}
	}
}

func TestTolerates(t *testing.T) {
	taint := corev1.Taint{Key: "k", Value: "5", Effect: corev1.TaintEffectNoSchedule}
	for toleration, want := range map[corev1.Toleration]bool{
		{Operator: "Exists"}:                                true,
		{Key: "k", Value: "5"}:                              true,
		{Key: "k", Value: "6"}:                              false,
		{Key: "j", Operator: "Exists"}:                      false,
		{Key: "k", Operator: "Exists", Effect: "NoExecute"}: false,
		{Key: "k", Operator: "Gt", Value: "4"}:              true,
		{Key: "k", Operator: "Lt", Value: "4"}:              false,
	} {
		if Tolerates([]corev1.Toleration{toleration}, taint) != want {
			t.Errorf("%v: want %t", toleration, want)
		}
	}
}

func TestBitsFrom(t *testing.T) {
	b := NewBits(200)
	for _, i := range []int{0, 63, 64, 70, 199} {
		b.Add(i)
	}
	if got := slices.Collect(b.From(65)); !slices.Equal(got, []int{70, 199}) {
		t.Errorf("got %v", got)
	}
}
