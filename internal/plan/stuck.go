package plan

import (
	"time"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// A plan supposes that leaving nodes are gone, but kube-scheduler counts their pods until then. So it may refuse a pod
// with a topology rule the very place that the plan has for it. Usually the drain soon ends that. If the drain is waiting
// at a PDB for that same pod, nothing ever would.

// stuckAfter is how long a pod waits before that is suspected. It is a round figure, above the time of a usual drain.
const stuckAfter = 2 * time.Minute

// stuckDrains returns the leaving hosts that are planned as if they stayed, closed and with their pods: those with a pod of
// the same workload as one that has a topology rule and has waited long.
func stuckDrains(s *cluster.Snapshot) map[*cluster.Host]bool {
	var waiting map[string]bool
	var stuck map[*cluster.Host]bool
	for _, h := range s.Hosts {
		if !h.Leaving() || h.Node == nil {
			continue
		}
		if waiting == nil {
			waiting, stuck = waitingWorkloads(s), map[*cluster.Host]bool{}
		}
		for _, pod := range h.Pods {
			if len(waiting) > 0 && pod.Movable() && waiting[pod.Workload()] {
				stuck[h] = true
			}
		}
	}
	return stuck
}

func waitingWorkloads(s *cluster.Snapshot) map[string]bool {
	workloads := map[string]bool{}
	for _, pod := range s.Pending {
		terms, created := podTerms(pod.Shape.Rules.Affinity), pod.CreationTimestamp
		if len(pod.Shape.Rules.Spread)+len(terms.antiAffinity)+len(terms.affinity) > 0 && !created.IsZero() && s.Now.Sub(created.Time) > stuckAfter {
			workloads[pod.Workload()] = true
		}
	}
	return workloads
}
