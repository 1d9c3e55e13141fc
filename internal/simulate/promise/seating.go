package promise

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/scheduler"
)

const (
	// nominationLimit is how long the controller's nomination may hold room for a pod that does not take it.
	nominationLimit = 4 * time.Minute
	// agentStart is how long after Ready it is ordinary for a node's agents to be starting still.
	agentStart = time.Minute
)

// checkBinding holds the controller to the rules that it takes over from kube-scheduler when it binds a pod.
func (a *Auditor) checkBinding(pod *corev1.Pod) {
	if name := a.plane.Scheduler.Overcommitted(pod.Spec.NodeName); name != "" && a.slack == watchDelay {
		a.Breach(Progress, "binding pod %s leaves node %s short of %s", pod.Name, pod.Spec.NodeName, name)
	}
	for _, name := range scheduler.VolumeClaims(pod) {
		pvc := apiserver.Get[*corev1.PersistentVolumeClaim](a.plane.API, pod.Namespace, name)
		if pvc != nil && slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod) && a.plane.Scheduler.ClaimUsers(pod.Namespace, name) > 1 {
			a.Breach(Progress, "binding pod %s gives the ReadWriteOncePod claim %s a second pod", pod.Name, name)
		}
	}
}

// checkOpening checks that a node that pods wait for is not opened before they can be steered to it.
func (a *Auditor) checkOpening(old, updated *corev1.Node, m *machine) {
	if old.Annotations[v1.AnnotationSeating] == "" || updated.Spec.Unschedulable || m.initialized || !a.healthy(m) {
		return
	}
	c := a.claimOf(m)
	if c == nil || leaving(c.NodeClaim) || c.Status.Conditions.IsTrue(v1.ConditionStalled) || c.CreationTimestamp.Time.Before(a.calmAt) {
		return
	}
	if !a.calm() || a.now().Sub(m.readyAt) >= agentStart {
		return
	}
	waiting, admitted := false, false
	for pod := range a.plane.Scheduler.Placeable() {
		if ofWorkload(pod) && !pod.CreationTimestamp.After(c.CreationTimestamp.Time) {
			waiting = true
			admitted = admitted || !slices.ContainsFunc(updated.Spec.Taints, func(t corev1.Taint) bool { return !fake.Tolerates(pod.Spec.Tolerations, t) })
		}
	}
	if waiting && !admitted {
		a.Breach(Progress, "node %s is opened with no pod seated, while its agents are still starting", m.NodeName)
	}
}

func (a *Auditor) trackNomination(old, updated *corev1.Pod) {
	switch {
	case updated == nil || updated.Status.NominatedNodeName == "":
		delete(a.nominated, apiserver.Key(old))
	case a.verb != "" && updated.Status.NominatedNodeName != old.Status.NominatedNodeName:
		a.nominated[apiserver.Key(old)] = a.now()
	}
}

// reviewNominations checks that the controller withdraws a nomination that has come to nothing.
func (a *Auditor) reviewNominations() {
	var stale []string
	for key, since := range a.nominated {
		if a.overdue(since, nominationLimit) {
			stale = append(stale, key.Name)
		}
	}
	if len(stale) > 0 {
		a.Breach(Progress, "pod %s is still nominated for a node that it cannot take", slices.Min(stale))
	}
}
