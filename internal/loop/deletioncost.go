package loop

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

// All were chosen by hand. The first two allow ten writes a second.
const (
	maxDeletionCostWrites = 50
	// A pass runs deletionCostsAfterChange after the last if something has changed, and otherwise deletionCostsAnyway after it.
	deletionCostsAfterChange, deletionCostsAnyway = 5 * time.Second, time.Minute
	// A namespace is left alone for pauseAfterDenial when a write there is refused, and for pauseAfterFailure when one fails.
	pauseAfterDenial, pauseAfterFailure = 30 * time.Minute, time.Minute
)

const deletionCostSubject = "pod-deletion-cost"

// deletionCostWriter keeps pods' deletion costs in step with the nodes that should go.
type deletionCostWriter struct {
	*core

	pass pass
	// pausedUntil is by namespace, since an admission policy or a webhook may cover only some.
	pausedUntil    map[string]time.Time
	denialReported bool
	finished       bool // the feature is off, and no pod has a cost of ours
}

func (dc *deletionCostWriter) writeDeletionCosts() {
	if dc.finished || !dc.free(deletionCostSubject) || !dc.passDue(&dc.pass, deletionCostsAfterChange, deletionCostsAnyway) {
		return
	}
	s, steer := dc.snapshot(), dc.settings.Disruption.DeletionCosts
	maps.DeleteFunc(dc.pausedUntil, func(_ string, until time.Time) bool { return !s.Now.Before(until) })
	paused := func(namespace string) bool { return !dc.pausedUntil[namespace].IsZero() }
	writes := disrupt.DeletionCostWrites(s, steer, paused, maxDeletionCostWrites)
	if len(writes) == 0 {
		dc.finished = !steer && len(dc.pausedUntil) == 0
		return
	}
	dc.start(deletionCostSubject, "write", func(ctx context.Context) func() error {
		var results []outcome
		failed := map[string]bool{}
		for _, write := range writes {
			if namespace := write.From.GetNamespace(); !failed[namespace] {
				r := carryOut(ctx, dc.kube, []action.Action{write})
				results, failed[namespace] = append(results, r), r.err != nil && !superseded(r.err)
			}
		}
		return func() error {
			for _, r := range results {
				dc.absorb(r)
				if write, ok := r.failed.(action.Update); ok && !superseded(r.err) {
					dc.pause(write.From.GetNamespace(), r.err)
				}
			}
			return nil
		}
	})
}

// pause leaves a namespace alone after a write has failed there. Only the first denial is reported.
func (dc *deletionCostWriter) pause(namespace string, err error) {
	if !denied(err) {
		dc.pausedUntil[namespace] = dc.clock().Add(pauseAfterFailure)
		dc.noteError("write", deletionCostSubject, err)
		return
	}
	dc.pausedUntil[namespace] = dc.clock().Add(pauseAfterDenial)
	if dc.denialReported {
		return
	}
	dc.denialReported = true
	advice := "Scale-downs are not steered. Fix: let Joinery patch pods, as the chart does with settings.featureGates.podDeletionCostManagement"
	if !dc.settings.Disruption.DeletionCosts {
		advice = "Pods keep the cost that Joinery gave them until they are replaced. " +
			"Fix: let Joinery patch pods for a while, as the chart does with rbac.startBeforeEvict"
	}
	dc.noteError("write", deletionCostSubject, fmt.Errorf("%w. %s", err, advice))
}
