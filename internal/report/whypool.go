package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/disrupt/search"
	"github.com/joinery-sh/joinery/internal/node/nodepool"
	"github.com/joinery-sh/joinery/internal/plan"
)

// WhyPool is the result of `joinery why` for a pool.
type WhyPool struct {
	NodePool   string              `json:"nodePool"`
	Nodes      int                 `json:"nodes"`
	HourlyCost float64             `json:"hourlyCost"` // of the instances, before any commitment
	Usage      corev1.ResourceList `json:"usage"`
	Limits     corev1.ResourceList `json:"limits,omitempty"`
	// Faults are what keeps the pool from launching, or its nodes from joining.
	Faults []string `json:"faults"`
	Launch []Launch `json:"launch"`
	// Unschedulable are the pods that can go nowhere, and for which this pool comes closest.
	Unschedulable []Unschedulable `json:"unschedulable"`
	Moves         []Move          `json:"moves"`
	Caveats

	fleet *Fleet // with the pool's own moves
}

// NewWhyPool takes one pool's part of a plan and a forecast.
func NewWhyPool(s *cluster.Snapshot, pool *v1.NodePool, result plan.Result, forecast search.Forecast, caveats Caveats) *WhyPool {
	inPool := func(h *cluster.Host) bool { return h.Pool() == pool.Name }
	result.Launches = slices.DeleteFunc(slices.Clone(result.Launches), func(l plan.Launch) bool { return l.Pool.Name != pool.Name })
	result.Refusals = slices.DeleteFunc(slices.Clone(result.Refusals), func(r plan.Refusal) bool { return r.Pool != pool.Name })
	forecast.Moves = slices.DeleteFunc(slices.Clone(forecast.Moves), func(m disrupt.Move) bool { return !slices.ContainsFunc(m.Hosts, inPool) })
	forecast.NeedOptIn = slices.DeleteFunc(slices.Clone(forecast.NeedOptIn), func(name string) bool { return name != pool.Name })
	own, fleet := NewPlan(s, result, nil, caveats), NewFleet(s, forecast)

	hosts := slices.DeleteFunc(slices.Clone(s.Hosts), func(h *cluster.Host) bool { return !inPool(h) || !h.Launched() })
	w := &WhyPool{
		NodePool: pool.Name, Nodes: len(hosts), Usage: nodepool.Usage(hosts), Limits: pool.Spec.Limits, Faults: poolFaults(s, pool),
		Launch: own.Launch, Unschedulable: own.Unschedulable, Moves: fleet.Moves, Caveats: own.Caveats, fleet: fleet,
	}
	for _, h := range hosts {
		bought, _ := s.Bought(h)
		w.HourlyCost = rounded(w.HourlyCost + bought.Offering.Price)
		w.assumePrice(bought)
	}
	return w
}

func poolFaults(s *cluster.Snapshot, pool *v1.NodePool) []string {
	faults := []string{}
	ref := pool.Spec.Template.Spec.NodeClassRef
	if why := s.Classes[ref].NotReady; why != "" {
		faults = append(faults, fmt.Sprintf("%s/%s is not ready: %s", ref.Kind, ref.Name, why))
	}
	if pool.Annotations[v1.AnnotationRolloutStopped] != "" {
		faults = append(faults, "A canary did not join, so drifted nodes are not replaced. The diagnosis is in the pool's annotation "+v1.AnnotationRolloutStopped)
	}
	for _, c := range pool.Status.Conditions {
		bad := metav1.ConditionFalse
		if c.Type == v1.ConditionDiagnosed {
			bad = metav1.ConditionTrue
		}
		if c.Status == bad && c.Type != v1.ConditionReady { // it only repeats the others
			faults = append(faults, fmt.Sprintf("%s is %s: %s", c.Type, c.Status, cmp.Or(c.Message, c.Reason)))
		}
	}
	return faults
}

// WhyPool writes what a pool has, what stands in its way, and what it would do next.
func (t *Terminal) WhyPool(w *WhyPool) error {
	t.prose("", strong.Render(fmt.Sprintf("nodepool/%s has %s, at %s a month.", Plain(w.NodePool), counted(w.Nodes, "node"), monthly(w.HourlyCost))))
	var limits []string
	for _, name := range slices.Sorted(maps.Keys(w.Limits)) {
		limits = append(limits, fmt.Sprintf("%s %s of %s", name, new(w.Usage[name]), new(w.Limits[name])))
	}
	if len(limits) > 0 {
		t.prose("  Limits: ", Plain(strings.Join(limits, ", ")))
	}
	for _, fault := range w.Faults {
		t.prose("  "+bad.Render("Fault:")+"  ", Plain(fault))
	}
	if len(w.Launch)+len(w.Unschedulable)+len(w.Moves) == 0 {
		t.prose("", "No pod waits for it, and it would remove no node now. `joinery why node/NAME` says what keeps one.")
	}
	if len(w.Launch) > 0 {
		t.linef("")
		t.prose("", "It would launch:")
		t.launches(w.Launch, false)
	}
	t.refusals(w.Unschedulable)
	t.moves(w.fleet, true)
	t.caveats(w.Caveats)
	return t.err
}
