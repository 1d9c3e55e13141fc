package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/api/wellknown"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// attachment is one volume's use of a node's limit for its driver.
type attachment struct {
	driver string
	// sharedID is above zero if several pods mount the volume. A node attaches it once for all of them.
	sharedID int32
}

// roomOf is the room on an empty node of a type. Its attachment limits are the catalogue's,
// or what nodes of the type report if that is lower.
func (p *planner) roomOf(t *catalog.InstanceType) pack.Size {
	return p.roomWith(t, amountsOf(t.Allocatable))
}

// roomWith is roomOf, given the type's allocatable resources as amounts.
func (p *planner) roomWith(t *catalog.InstanceType, allocatable []cluster.Amount) pack.Size {
	size := p.dims.ofAmounts(allocatable)
	if len(p.dims.drivers) > 0 {
		p.dims.setAttachLimits(size, p.s.AttachLimits[t.Name].Lowered(t.VolumeLimits))
	}
	return size
}

// attachLimits are the node's own, or else those of its type.
func (p *planner) attachLimits(n *node, ci *catalogIndex) cluster.AttachLimits {
	if len(p.dims.drivers) == 0 {
		return nil
	}
	limits := cluster.AttachLimits{}
	if ci != nil {
		if t := ci.byName[n.labels[corev1.LabelInstanceTypeStable]]; t != nil {
			maps.Copy(limits, p.s.AttachLimits[t.Name].Lowered(t.VolumeLimits))
		}
	}
	maps.Copy(limits, cluster.ReportedLimits(p.s.CSINodes[n.name]))
	return limits
}

// volumesByNode lists the volumes that VolumeAttachments hold on each node.
func volumesByNode(s *cluster.Snapshot) map[string][]string {
	volumes := map[string][]string{}
	for _, a := range s.VolumeAttachments {
		if name := a.Spec.Source.PersistentVolumeName; name != nil {
			volumes[a.Spec.NodeName] = append(volumes[a.Spec.NodeName], *name)
		}
	}
	return volumes
}

// countAttachments takes from a node's room the volumes that its pods use, and any others that are still attached to it.
func (p *planner) countAttachments(n *node, attached []string) {
	drivers := map[string]string{} // by volume, or by claim until there is one
	for _, name := range attached {
		if pv := p.s.Volumes[name]; pv != nil {
			drivers[name] = wellknown.VolumeDriver(pv)
		}
	}
	for _, pod := range n.host.Pods {
		for key := range claimsOf(pod) {
			claim := p.s.VolumeClaims[key]
			if claim == nil {
				continue
			}
			if pv := p.s.Volumes[claim.Spec.VolumeName]; pv != nil {
				drivers[pv.Name] = wellknown.VolumeDriver(pv)
			} else {
				drivers[key.String()] = p.resolve(key.Name, claim).driver
			}
			if id := p.volumes.claimUses[key].sharedID; id != 0 && !slices.Contains(n.shared, id) {
				n.shared = append(n.shared, id)
			}
		}
	}
	for _, driver := range drivers {
		p.dims.attach(n.free, driver, -1)
	}
}

// toAttach is the room that the pods' shared volumes take on a node where only these are attached. It is nil if they take none.
func (pt *podType) toAttach(attached ...[]int32) pack.Size {
	var size pack.Size
	for _, s := range pt.shared {
		if slices.ContainsFunc(attached, func(ids []int32) bool { return slices.Contains(ids, s.ID) }) {
			continue
		}
		if size == nil {
			size = make(pack.Size, len(pt.size))
		}
		size[s.Dim]++
	}
	return size
}

// withShared returns the attached volumes with the pods' shared ones among them.
func (pt *podType) withShared(attached []int32) []int32 {
	for _, s := range pt.shared {
		if !slices.Contains(attached, s.ID) {
			attached = append(attached, s.ID)
		}
	}
	return attached
}
