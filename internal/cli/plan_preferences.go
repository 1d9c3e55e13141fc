package cli

import (
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/report"
)

// pricePreferences plans again without the pods' preferences, to say what they cost.
func (l *loaded) pricePreferences(view *report.Plan, opts plan.Options) {
	var workloads []string
	seen := map[*cluster.Shape]bool{}
	for _, pod := range l.snapshot.Pending {
		if !seen[pod.Shape] && pod.Shape.Rules.HasPreference() {
			workloads = append(workloads, pod.Workload())
		}
		seen[pod.Shape] = true
	}
	if len(workloads) == 0 || len(view.Launch) == 0 || opts.IgnorePreferences {
		return
	}
	again := *l
	again.Problems, opts.IgnorePreferences = nil, true // they have been reported
	view.ComparePreferences(report.NewPlan(l.snapshot, again.plan(opts), l.schedules, report.Caveats{}), slices.Compact(workloads))
}
