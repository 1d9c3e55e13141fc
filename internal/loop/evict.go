package loop

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

// A pod's eviction and its deletion back off apart, so that a refused eviction never delays the node's deadline.
func evictionSubject(pod *corev1.Pod) string {
	return "eviction of pod/" + pod.Namespace + "/" + pod.Name
}
func deletionSubject(pod *corev1.Pod) string {
	return "deletion of pod/" + pod.Namespace + "/" + pod.Name
}

// drain starts a round of a host's drain. Pods go one after another, which keeps their order. Each has a task of its
// own and a new round does not wait for the last, so a request that fails or hangs holds up no other pod.
func (cl *claimController) drain(s *cluster.Snapshot, h *cluster.Host, step lifecycle.Step) {
	c := cl.claimState(h.Claim)
	c.memory.EvictedAt = s.Now
	if step.Last && c.memory.LastRoundAt.IsZero() {
		c.memory.LastRoundAt = s.Now
	}
	cl.perform(claimSubject(h.Name()), step.Actions, nil)
	c.removals = step.Pods
	cl.removeNextPod(c)
}

// removeNextPod starts the first of a claim's queued removals whose pod is not busy or backing off.
func (cl *claimController) removeNextPod(c *claimState) {
	for len(c.removals) > 0 {
		r := c.removals[0]
		c.removals = c.removals[1:]
		key := evictionSubject(r.Pod.Pod)
		if r.Forced {
			key = deletionSubject(r.Pod.Pod)
		}
		if !cl.free(key) {
			continue
		}
		cl.actAndReport(key, r.Actions, func(result outcome) {
			if result.err != nil {
				cl.record(action.Event{Object: r.Pod.Pod, Warning: true, Reason: "FailedEviction", Message: action.Clip(result.err.Error())})
			}
			cl.removeNextPod(c)
		})
		return
	}
}
