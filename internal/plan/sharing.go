package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// stuckTerminating is how long past its grace period a pod is no longer expected to give up its claims soon. It is a round figure.
const stuckTerminating = 5 * time.Minute

// claimUse is how several pods use one volume claim. It is zero for a claim that only one pod mounts.
type claimUse struct {
	sharedID int32
	// holder is the one pod that may use a ReadWriteOncePod claim.
	holder *corev1.Pod
}

// findSharedClaims returns the claims that a subject shares with any other pod.
func findSharedClaims(s *cluster.Snapshot, subjects []*cluster.Pod) map[types.NamespacedName]claimUse {
	uses, firstUser := map[types.NamespacedName]claimUse{}, map[types.NamespacedName]*corev1.Pod{}
	var users []*cluster.Pod
	for _, pod := range subjects {
		if len(pod.Spec.Volumes) == 0 {
			continue
		}
		users = append(users, pod)
		for key := range claimsOf(pod) {
			firstUser[key] = cmp.Or(firstUser[key], pod.Pod)
		}
	}
	if len(firstUser) == 0 {
		return nil
	}
	var contenders []*cluster.Pod
	visit := func(pod *cluster.Pod, contends bool) {
		for key := range claimsOf(pod) {
			if first := firstUser[key]; first != nil && first != pod.Pod && uses[key].sharedID == 0 {
				uses[key] = claimUse{sharedID: int32(len(uses) + 1)}
			}
			if contends && cluster.ForOnePod(s.VolumeClaims[key]) {
				contenders, contends = append(contenders, pod), false
			}
		}
	}
	for _, pod := range users {
		visit(pod, true)
	}
	for _, h := range s.Hosts {
		for _, pod := range h.Pods {
			visit(pod, pod.DeletionTimestamp == nil || s.Now.Sub(pod.DeletionTimestamp.Time) > stuckTerminating)
		}
	}
	chooseHolders(s, uses, contenders)
	return uses
}

// chooseHolders gives each shared ReadWriteOncePod claim to one pod. A pod gets all of its claims or none.
// One that has a node comes first: if it is leaving, the room that is planned for it serves whichever pod is next.
func chooseHolders(s *cluster.Snapshot, uses map[types.NamespacedName]claimUse, pods []*cluster.Pod) {
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(
			compareBools(a.Spec.NodeName == "", b.Spec.NodeName == ""),
			compareBools(a.Status.NominatedNodeName == "", b.Status.NominatedNodeName == ""),
			cmp.Compare(ptr.Deref(b.Spec.Priority, 0), ptr.Deref(a.Spec.Priority, 0)),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		)
	})
	for _, pod := range pods {
		var wanted []types.NamespacedName
		for key := range claimsOf(pod) {
			if uses[key].sharedID != 0 && cluster.ForOnePod(s.VolumeClaims[key]) {
				wanted = append(wanted, key)
			}
		}
		if slices.ContainsFunc(wanted, func(key types.NamespacedName) bool { return uses[key].holder != nil }) {
			continue
		}
		for _, key := range wanted {
			uses[key] = claimUse{sharedID: uses[key].sharedID, holder: pod.Pod}
		}
	}
}
