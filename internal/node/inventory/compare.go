// Package inventory sets claims, instances and Nodes side by side, and says what does not match.
package inventory

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// Machine is an owned instance, as the cloud lists it.
type Machine struct {
	ProviderID string
	ClaimName  string // from its tags; may be empty
	NodePool   string // likewise
}

// Stray is a machine that no claim records.
type Stray struct {
	Machine Machine
	Host    *cluster.Host // its Node; nil if it has none
}

// Mismatches are what a listing suggests. A listing may lag, so each is checked by id before anything is deleted.
type Mismatches struct {
	Unlisted  []*cluster.Host // claims whose instance is not listed
	Strays    []Stray
	Leftovers []*cluster.Host // Nodes with our finalizer, but with neither a claim nor a listed instance
}

// Compare matches a listing against the cluster.
func Compare(s *cluster.Snapshot, machines []Machine) Mismatches {
	var m Mismatches
	listed := make(map[string]bool, len(machines))
	for _, machine := range machines {
		listed[cluster.MachineID(machine.ProviderID)] = true
	}
	claimed, unclaimed := map[string]bool{}, map[string]*cluster.Host{}
	for _, h := range s.Hosts {
		switch {
		case h.Claim == nil:
			id := cluster.MachineID(h.Node.Spec.ProviderID)
			unclaimed[id] = h
			if id != "" && !listed[id] && slices.Contains(h.Node.Finalizers, v1.Finalizer) {
				m.Leftovers = append(m.Leftovers, h)
			}
		case h.Launched():
			id := cluster.MachineID(h.Claim.Status.ProviderID)
			claimed[id] = true
			if !listed[id] {
				m.Unlisted = append(m.Unlisted, h)
			}
		default:
			claimed[cluster.MachineID(h.Claim.Annotations[v1.AnnotationAdoptedInstance])] = true
		}
	}
	for _, machine := range machines {
		id := cluster.MachineID(machine.ProviderID)
		if h := s.Host(machine.ClaimName); claimed[id] || h != nil && h.Claim != nil && !h.Launched() {
			continue
		}
		m.Strays = append(m.Strays, Stray{Machine: machine, Host: unclaimed[id]})
	}
	m.Leftovers = slices.DeleteFunc(m.Leftovers, func(h *cluster.Host) bool {
		return claimed[cluster.MachineID(h.Node.Spec.ProviderID)]
	})
	return m
}

// OrphanGrace is how long a machine with no claim and no Ready Node is left alone.
const OrphanGrace = 5 * time.Minute

// Adoption returns a claim that takes a running node back into a pool.
func Adoption(name string, pool *v1.NodePool, node *corev1.Node) *v1.NodeClaim {
	template := pool.Spec.Template.DeepCopy()
	ref := template.Spec.NodeClassRef
	labels := map[string]string{}
	maps.Copy(labels, template.Metadata.Labels)
	for _, r := range template.Spec.Requirements {
		if value, ok := node.Labels[r.Key]; ok {
			labels[r.Key] = value
		}
	}
	labels[v1.LabelNodePool], labels[ref.Label()] = pool.Name, ref.Name
	if template.Spec.Requirements == nil {
		template.Spec.Requirements = []v1.Requirement{}
	}
	return &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      labels,
			Annotations: map[string]string{v1.AnnotationAdoptedInstance: node.Spec.ProviderID},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1.GroupVersion.String(), Kind: "NodePool", Name: pool.Name, UID: pool.UID,
				BlockOwnerDeletion: new(true),
			}},
		},
		Spec: v1.NodeClaimSpec{NodeSpec: template.Spec},
	}
}
