// Package eviction reads PodDisruptionBudgets as the Eviction API does. Every decision that depends on whether a pod
// can be evicted asks here.
package eviction

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// Rules answers for one list of budgets. It is not safe for concurrent use.
type Rules struct {
	pdbs []*policyv1.PodDisruptionBudget
	// byLabel files each budget under one label that it requires, so that a pod is compared with few of them.
	// It is built on first use.
	byLabel map[labelKey][]entry
	// byShape has the budgets that select the pods of a shape. It is not used if byIdentity says that
	// some budget selects on a label that shapes leave out.
	byShape    map[*cluster.Shape][]*policyv1.PodDisruptionBudget
	byIdentity bool
}

// labelKey has an empty label for the budgets that require none in particular.
type labelKey struct{ namespace, label, value string }

type entry struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

// New returns the rules that the budgets set.
func New(pdbs []*policyv1.PodDisruptionBudget) *Rules { return &Rules{pdbs: pdbs} }

// Refusal is an eviction that the API would refuse.
type Refusal struct {
	Pod *cluster.Pod
	// PDBs select the pod, and are sorted by name. More than one is itself the reason.
	PDBs []*policyv1.PodDisruptionBudget
}

// String gives the reason, with the budget's numbers.
func (r Refusal) String() string {
	pdb := r.PDBs[0]
	switch {
	case len(r.PDBs) > 1:
		return fmt.Sprintf("pod %s/%s cannot be evicted, because PodDisruptionBudgets %s and %s both select it",
			r.Pod.Namespace, r.Pod.Name, pdb.Name, r.PDBs[1].Name)
	case outdated(pdb):
		return fmt.Sprintf("PodDisruptionBudget %s/%s was edited, and allows no eviction until Kubernetes has updated its status",
			pdb.Namespace, pdb.Name)
	case pdb.Status.DisruptionsAllowed > 0:
		return fmt.Sprintf("PodDisruptionBudget %s/%s allows only %d to be evicted at once", pdb.Namespace, pdb.Name, pdb.Status.DisruptionsAllowed)
	}
	return fmt.Sprintf("PodDisruptionBudget %s/%s allows no eviction of pod %s (%d healthy, %d required)",
		pdb.Namespace, pdb.Name, r.Pod.Name, pdb.Status.CurrentHealthy, pdb.Status.DesiredHealthy)
}

// Lasting reports whether there is no reason to expect the refusal to end: it would stand with every replica healthy,
// or the budget has allowed nothing since before the given time.
func (r Refusal) Lasting(since time.Time) bool {
	pdb := r.PDBs[0]
	if len(r.PDBs) > 1 || NeverAllows(&pdb.Spec, int(pdb.Status.ExpectedPods)) {
		return true
	}
	c := meta.FindStatusCondition(pdb.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return c != nil && c.Status == metav1.ConditionFalse && c.LastTransitionTime.Time.Before(since)
}

// NeverAllows reports whether a budget refuses every eviction even when all of its pods are healthy.
// replicas is zero if their number is not known.
func NeverAllows(spec *policyv1.PodDisruptionBudgetSpec, replicas int) bool {
	if most := spec.MaxUnavailable; most != nil {
		return most.String() == "0" || most.String() == "0%"
	}
	if spec.MinAvailable == nil {
		return false
	}
	required, err := intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, replicas, true)
	return spec.MinAvailable.String() == "100%" || err == nil && replicas > 0 && required >= replicas
}

// Selects reports whether any budget has a say in the pod's eviction.
func (r *Rules) Selects(p *cluster.Pod) bool { return len(r.pdbs) > 0 && len(r.selecting(p)) > 0 }

// Refuses returns the first refusal that evicting all of the pods now would meet.
func (r *Rules) Refuses(pods ...*cluster.Pod) (Refusal, bool) {
	if len(r.pdbs) == 0 {
		return Refusal{}, false
	}
	used := map[*policyv1.PodDisruptionBudget]int{}
	for _, p := range pods {
		selecting := r.selecting(p)
		if len(selecting) == 0 || len(selecting) == 1 && allows(selecting[0], len(pods)) {
			continue
		}
		if p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodPending {
			continue // the API does not look at budgets for these
		}
		if len(selecting) == 1 && !p.Ready() && letsUnhealthyGo(selecting[0]) {
			continue
		}
		pdb := selecting[0]
		used[pdb]++
		if len(selecting) > 1 || !allows(pdb, used[pdb]) {
			return Refusal{Pod: p, PDBs: selecting}, true
		}
	}
	return Refusal{}, false
}

func allows(pdb *policyv1.PodDisruptionBudget, evictions int) bool {
	return !outdated(pdb) && evictions <= int(pdb.Status.DisruptionsAllowed)
}

func outdated(pdb *policyv1.PodDisruptionBudget) bool {
	return pdb.Status.ObservedGeneration < pdb.Generation
}

// letsUnhealthyGo reports whether a pod that is not Ready may be evicted without using up the budget.
func letsUnhealthyGo(pdb *policyv1.PodDisruptionBudget) bool {
	if policy := pdb.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	return pdb.Status.DesiredHealthy > 0 && pdb.Status.CurrentHealthy >= pdb.Status.DesiredHealthy
}

// selecting returns the budgets that select the pod, by name.
func (r *Rules) selecting(p *cluster.Pod) []*policyv1.PodDisruptionBudget {
	if r.byLabel == nil {
		r.byLabel, r.byShape = index(r.pdbs), map[*cluster.Shape][]*policyv1.PodDisruptionBudget{}
		r.byIdentity = slices.ContainsFunc(r.pdbs, selectsByIdentity)
	}
	if p.Shape == nil || r.byIdentity {
		return r.match(p)
	}
	found, known := r.byShape[p.Shape]
	if !known {
		found = r.match(p)
		r.byShape[p.Shape] = found
	}
	return found
}

func (r *Rules) match(p *cluster.Pod) []*policyv1.PodDisruptionBudget {
	var found []*policyv1.PodDisruptionBudget
	look := func(key labelKey) {
		for _, e := range r.byLabel[key] {
			if e.selector.Matches(labels.Set(p.Labels)) {
				found = append(found, e.PodDisruptionBudget)
			}
		}
	}
	look(labelKey{namespace: p.Namespace})
	for label, value := range p.Labels {
		look(labelKey{p.Namespace, label, value})
	}
	slices.SortFunc(found, func(a, b *policyv1.PodDisruptionBudget) int { return strings.Compare(a.Name, b.Name) })
	return found
}

func index(pdbs []*policyv1.PodDisruptionBudget) map[labelKey][]entry {
	byLabel := make(map[labelKey][]entry, len(pdbs))
	for _, pdb := range pdbs {
		selector, ok := selectorOf(pdb.Spec.Selector)
		if !ok {
			continue
		}
		key := labelKey{namespace: pdb.Namespace}
		for label, value := range pdb.Spec.Selector.MatchLabels {
			if label > key.label {
				key.label, key.value = label, value
			}
		}
		byLabel[key] = append(byLabel[key], entry{pdb, selector})
	}
	return byLabel
}

// selectorOf reports false for a selector that is missing or malformed. The API takes neither to match any pod.
func selectorOf(s *metav1.LabelSelector) (labels.Selector, bool) {
	switch {
	case s == nil:
		return nil, false
	case len(s.MatchExpressions) == 0:
		return labels.ValidatedSetSelector(s.MatchLabels), true // checking each label again would take most of the time
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	return selector, err == nil
}

func selectsByIdentity(pdb *policyv1.PodDisruptionBudget) bool {
	s := pdb.Spec.Selector
	if s == nil {
		return false
	}
	for label := range s.MatchLabels {
		if cluster.IdentityLabel(label) {
			return true
		}
	}
	return slices.ContainsFunc(s.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return cluster.IdentityLabel(e.Key) })
}
