package disrupt

import (
	"slices"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// A pod event is a change to a node's pods that starts the wait of consolidateAfter again. Every change is one, except
// that a light Job counts only while it runs. Otherwise a small CronJob would keep a nearly empty node for ever.

// lightJobShare is the most that a light Job's pod uses of what its node can do during consolidateAfter. It is a round figure.
const lightJobShare = 0.01

// isPodEvent reports whether the change from before to after is a pod event that must be remembered.
func isPodEvent(before, after *cluster.Host, s *cluster.Snapshot) bool {
	if !slices.EqualFunc(longRunning(before.Pods), longRunning(after.Pods), samePod) {
		return true
	}
	var wait time.Duration
	if pool := s.Pool(after.Pool()); pool != nil && len(longRunning(after.Pods)) > 0 {
		wait, _ = (&Pool{NodePool: pool}).consolidateAfter()
	}
	return slices.ContainsFunc(before.Pods, func(p *cluster.Pod) bool {
		ended := p.RunsToCompletion() && !p.TiedToNode() && !slices.ContainsFunc(after.Pods, func(q *cluster.Pod) bool { return samePod(p, q) })
		return ended && ShareOfNode(p, after)*float64(s.Now.Sub(p.StartedAt())) >= lightJobShare*float64(wait)
	})
}

// ShareOfNode returns the greater of the shares of the host's CPU and memory that the pod requests.
func ShareOfNode(p *cluster.Pod, h *cluster.Host) float64 {
	room, requests := h.Allocatable(), p.Shape.Requests
	return max(float64(requests.Cpu().MilliValue())/float64(max(room.Cpu().MilliValue(), 1)),
		float64(requests.Memory().Value())/float64(max(room.Memory().Value(), 1)))
}

// lastPodEvent returns when the host last had a pod event, or when it was initialized if that is later.
func (po *Policy) lastPodEvent(h *cluster.Host) time.Time {
	last := latest(h.Claim.Status.LastPodEventTime.Time, Since(h, v1.ConditionInitialized))
	for _, p := range h.Pods {
		if p.RunsToCompletion() && !p.TiedToNode() {
			last = latest(last, p.StartedAt())
		}
	}
	return latest(last, po.in.History.podEvents[h.Name()])
}

func longRunning(pods []*cluster.Pod) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *cluster.Pod) bool { return p.TiedToNode() || p.RunsToCompletion() })
}

// sameWorkloadPods reports whether no pod has come, gone or begun to terminate, DaemonSets aside.
func sameWorkloadPods(before, after []*cluster.Pod) bool {
	if slices.Equal(before, after) {
		return true
	}
	workloadPods := func(pods []*cluster.Pod) []*cluster.Pod {
		return slices.DeleteFunc(slices.Clone(pods), (*cluster.Pod).TiedToNode)
	}
	return slices.EqualFunc(workloadPods(before), workloadPods(after), samePod)
}

func samePod(a, b *cluster.Pod) bool {
	return a.UID == b.UID && a.Name == b.Name && (a.DeletionTimestamp == nil) == (b.DeletionTimestamp == nil)
}
