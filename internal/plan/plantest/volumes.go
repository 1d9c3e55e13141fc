package plantest

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
)

// LabelDriverZone is the label by which a CSI driver repeats the zone. If any node has it, new nodes get it too.
const LabelDriverZone = "topology.disk.example.com/zone"

// runDriver labels a machine that is starting, as the driver will.
func runDriver(s *cluster.Snapshot, m *Machine) {
	installed := slices.ContainsFunc(s.Hosts, func(h *cluster.Host) bool { return h.Labels()[LabelDriverZone] != "" })
	if h := s.Host(m.Node.Name); installed && (h == nil || !h.Initialized()) {
		m.Node.Labels = maps.Clone(m.Node.Labels)
		m.Node.Labels[LabelDriverZone] = m.Node.Labels[corev1.LabelTopologyZone]
	}
}

// attachLimits are the least that the catalogue or any node of the type says.
func attachLimits(s *cluster.Snapshot, t *catalog.InstanceType) map[string]int {
	limits := map[string]int{}
	maps.Copy(limits, t.VolumeLimits)
	for _, h := range s.Hosts {
		if csi := s.CSINodes[h.Name()]; csi != nil && h.Labels()[corev1.LabelInstanceTypeStable] == t.Name {
			for _, driver := range csi.Spec.Drivers {
				if limit, known := limits[driver.Name]; !known || int(*driver.Allocatable.Count) < limit {
					limits[driver.Name] = int(*driver.Allocatable.Count)
				}
			}
		}
	}
	return limits
}

// claimsOf returns the claims that a pod mounts, with nil for one that does not exist.
func claimsOf(s *cluster.Snapshot, pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim) {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			claims = append(claims, s.VolumeClaims[types.NamespacedName{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}])
		}
	}
	return claims
}

// checkVolumes verifies that a planned pod can have its volumes on the machine.
func checkVolumes(s *cluster.Snapshot, m *Machine, pod *corev1.Pod) error {
	for _, claim := range claimsOf(s, pod) {
		if claim == nil {
			return fmt.Errorf("a claim of pod %s does not exist", pod.Name)
		}
		if claim.Spec.VolumeName == "" {
			if node := claim.Annotations["volume.kubernetes.io/selected-node"]; node != "" && node != m.Node.Name {
				return fmt.Errorf("the volume of claim %s is being made for node %s", claim.Name, node)
			}
			continue
		}
		pv := s.Volumes[claim.Spec.VolumeName]
		if pv == nil || claim.Annotations["pv.kubernetes.io/bind-completed"] == "" {
			return fmt.Errorf("claim %s is not bound", claim.Name)
		}
		if ok, _ := nodeaffinity.NewLazyErrorNodeSelector(pv.Spec.NodeAffinity.Required).Match(m.Node); !ok {
			return fmt.Errorf("volume %s is elsewhere", pv.Name)
		}
		driver := pv.Spec.CSI.Driver
		mounted := mountedBy(s, m.Bound, driver)
		attached := mountedBy(s, slices.Concat(m.Bound, m.Daemons, m.Planned), driver)
		for _, a := range s.VolumeAttachments {
			if a.Spec.NodeName == m.Node.Name && a.Spec.Attacher == driver {
				attached[*a.Spec.Source.PersistentVolumeName] = true
			}
		}
		if limit, ok := m.Attachments[driver]; ok && !mounted[pv.Name] && len(attached) > limit {
			return fmt.Errorf("it has more than %d volumes", limit)
		}
	}
	return nil
}

// mountedBy returns the names of a driver's volumes that the pods mount.
func mountedBy(s *cluster.Snapshot, pods []*corev1.Pod, driver string) map[string]bool {
	names := map[string]bool{}
	for _, pod := range pods {
		for _, claim := range claimsOf(s, pod) {
			if claim == nil {
				continue
			}
			if pv := s.Volumes[claim.Spec.VolumeName]; pv != nil && pv.Spec.CSI.Driver == driver {
				names[pv.Name] = true
			}
		}
	}
	return names
}

// checkExclusiveClaims verifies that a planned pod is the only one to use its ReadWriteOncePod claims.
func checkExclusiveClaims(s *cluster.Snapshot, result plan.Result) error {
	users := map[*corev1.PersistentVolumeClaim]string{}
	var planned []*corev1.Pod
	for _, m := range Machines(s, result, 0) {
		planned = append(planned, m.Planned...)
		for _, pod := range m.Bound {
			for _, claim := range claimsOf(s, pod) {
				if pod.DeletionTimestamp == nil {
					users[claim] = pod.Name
				}
			}
		}
	}
	for _, pod := range planned {
		for _, claim := range claimsOf(s, pod) {
			if claim != nil && users[claim] != "" && slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
				return fmt.Errorf("pods %s and %s both use claim %s", users[claim], pod.Name, claim.Name)
			}
			users[claim] = pod.Name
		}
	}
	return nil
}
