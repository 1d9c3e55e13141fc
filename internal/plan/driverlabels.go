package plan

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// driverStart is how long after a node is initialized its CSI drivers may still be adding their labels. It is a round figure.
const driverStart = 5 * time.Minute

// driverLabels are the labels by which CSI drivers repeat a node's zone or region, each with the standard label's key.
// No catalogue has them, so they are learned from the nodes that exist.
type driverLabels map[string]string

// learnDriverLabels gives each pool those of the driver labels that volumes need and that its new nodes will get.
// That is all of them, unless the pool has nodes that have long been running and none has the label.
func (p *planner) learnDriverLabels(pools []*poolVariant) {
	keys := map[string]bool{}
	for _, needs := range p.volumes.needs {
		for _, term := range needs.terms {
			for _, r := range term {
				keys[r.Key] = true
			}
		}
	}
	p.volumes.driverLabels = map[string]driverLabels{}
	for key := range keys {
		standard := repeatedLabel(p.s, key)
		if standard == "" || slices.ContainsFunc(p.s.Pools, func(pool *v1.NodePool) bool { return poolSets(pool, key) }) {
			continue
		}
		labelled := map[string]bool{} // by pool, if it has a node that tells
		for _, h := range p.s.Hosts {
			if has := h.Labels()[key] != ""; has || !p.driversStarting(h) {
				labelled[h.Pool()] = labelled[h.Pool()] || has
			}
		}
		for _, pv := range pools {
			if has, known := labelled[pv.pool.Name]; known && !has {
				continue
			}
			if pv.driverLabels == nil {
				pv.driverLabels = driverLabels{}
				p.volumes.driverLabels[pv.pool.Name] = pv.driverLabels
			}
			pv.driverLabels[key] = standard
		}
	}
}

// repeatedLabel returns the standard label that a driver's label equals on every node that has it, or "".
func repeatedLabel(s *cluster.Snapshot, key string) string {
	standards := []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion}
	if slices.Contains(standards, key) {
		return ""
	}
	byDriver := false
	for _, h := range s.Hosts {
		if h.Node == nil || h.Node.Labels[key] == "" {
			continue
		}
		labels, csi := h.Node.Labels, s.CSINodes[h.Node.Name]
		standards = slices.DeleteFunc(standards, func(standard string) bool { return labels[standard] != labels[key] })
		// On a node that no pool made, a person may have set the label.
		byDriver = byDriver || h.Claim != nil || csi == nil ||
			slices.ContainsFunc(csi.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return slices.Contains(d.TopologyKeys, key) })
	}
	if !byDriver || len(standards) == 0 {
		return ""
	}
	return standards[0]
}

func poolSets(pool *v1.NodePool, key string) bool {
	template := &pool.Spec.Template
	_, labelled := template.Metadata.Labels[key]
	return labelled || slices.ContainsFunc(template.Spec.Requirements, func(r v1.Requirement) bool { return r.Key == key })
}

// driversStarting reports whether a managed host is so new that it may lack its drivers' labels.
func (p *planner) driversStarting(h *cluster.Host) bool {
	if h.Claim == nil {
		return false
	}
	c := h.Claim.Status.Conditions.Get(v1.ConditionInitialized)
	return !h.Initialized() || c != nil && p.s.Now.Sub(c.LastTransitionTime.Time) < driverStart
}

// expectDriverLabels gives a new node the labels that its drivers are about to add.
func (p *planner) expectDriverLabels(n *node) {
	expected := p.volumes.driverLabels[n.host.Pool()]
	if len(expected) == 0 || !p.driversStarting(n.host) {
		return
	}
	n.labels = maps.Clone(n.labels)
	for key, standard := range expected {
		if value, ok := n.labels[standard]; ok && n.labels[key] == "" {
			n.labels[key] = value
		}
	}
}
