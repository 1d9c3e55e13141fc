package eviction_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/eviction"
)

type pdb = policyv1.PodDisruptionBudget

func budget(name string, allowed, healthy, required int32) *pdb {
	return &pdb{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, CurrentHealthy: healthy, DesiredHealthy: required},
	}
}

func pod(phase corev1.PodPhase, ready corev1.ConditionStatus) *cluster.Pod {
	return &cluster.Pod{Pod: &corev1.Pod{Status: corev1.PodStatus{
		Phase: phase, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
	}}}
}

func TestRefuses(t *testing.T) {
	healthy, pending := pod(corev1.PodRunning, corev1.ConditionTrue), pod(corev1.PodPending, corev1.ConditionFalse)
	crashing, silent := pod(corev1.PodRunning, corev1.ConditionFalse), pod(corev1.PodRunning, corev1.ConditionUnknown)
	lenient, edited := budget("a", 0, 0, 2), budget("a", 1, 3, 2)
	lenient.Spec.UnhealthyPodEvictionPolicy, edited.Generation = new(policyv1.AlwaysAllow), 1
	for name, c := range map[string]struct {
		pdbs []*pdb
		pods []*cluster.Pod
		want string // empty if all may go
	}{
		"a budget with room":               {[]*pdb{budget("a", 1, 3, 2)}, []*cluster.Pod{healthy}, ""},
		"a budget without":                 {[]*pdb{budget("a", 0, 2, 2)}, []*cluster.Pod{healthy}, "(2 healthy, 2 required)"},
		"more pods than it allows":         {[]*pdb{budget("a", 1, 3, 2)}, []*cluster.Pod{healthy, healthy}, "only 1"},
		"two budgets":                      {[]*pdb{budget("b", 1, 3, 2), budget("a", 1, 3, 2)}, []*cluster.Pod{crashing}, "a and b"},
		"a Pending pod under two":          {[]*pdb{budget("a", 0, 0, 2), budget("b", 0, 0, 2)}, []*cluster.Pod{pending}, ""},
		"unready, and the budget is met":   {[]*pdb{budget("a", 0, 2, 2)}, []*cluster.Pod{crashing, silent}, ""},
		"unready, and the budget is not":   {[]*pdb{budget("a", 0, 1, 2)}, []*cluster.Pod{crashing}, "no eviction"},
		"unready, and none is required":    {[]*pdb{budget("a", 0, 0, 0)}, []*cluster.Pod{crashing}, "no eviction"},
		"unready under AlwaysAllow":        {[]*pdb{lenient}, []*cluster.Pod{silent}, ""},
		"a status that is behind its spec": {[]*pdb{edited}, []*cluster.Pod{healthy}, "was edited"},
	} {
		t.Run(name, func(t *testing.T) {
			refusal, refused := eviction.New(c.pdbs).Refuses(c.pods...)
			if refused != (c.want != "") || refused && !strings.Contains(refusal.String(), c.want) {
				t.Errorf("refused = %t, want %q", refused, c.want)
			}
		})
	}
}

func TestABudgetTellsApartThePodsOfOneShape(t *testing.T) {
	member := func(index string) *corev1.Pod {
		p := pod(corev1.PodRunning, corev1.ConditionTrue).Pod
		p.Labels = map[string]string{"app": "db", appsv1.PodIndexLabel: index}
		return p
	}
	pods := cluster.NewPods(member("0"), member("1"))
	for _, selector := range []metav1.LabelSelector{
		{MatchLabels: map[string]string{"app": "db", appsv1.PodIndexLabel: "0"}},
		{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: appsv1.PodIndexLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"1"}}}},
	} {
		closed := budget("a", 0, 1, 1)
		closed.Spec.Selector = &selector
		rules := eviction.New([]*pdb{closed})
		for i, p := range pods {
			if _, refused := rules.Refuses(p); refused != (i == 0) {
				t.Errorf("%v: pod %d: refused = %t", selector, i, refused)
			}
		}
	}
}

func TestLasting(t *testing.T) {
	now := time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		minAvailable string
		replicas     int32
		closedFor    time.Duration
		want         bool
	}{
		{"1", 1, 0, true}, {"1", 2, 0, false}, {"3", 2, 0, true}, {"100%", 0, 0, true},
		{"60%", 2, 0, true}, {"50%", 2, 0, false}, {"1", 2, time.Hour, true},
	} {
		b := budget("a", 0, 1, 1)
		b.Spec.MinAvailable, b.Status.ExpectedPods = new(intstr.Parse(c.minAvailable)), c.replicas
		b.Status.Conditions = []metav1.Condition{{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(now.Add(-c.closedFor)),
		}}
		if got := (eviction.Refusal{PDBs: []*pdb{b}}).Lasting(now.Add(-time.Minute)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
