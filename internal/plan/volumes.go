package plan

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/api/wellknown"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
)

// volumeIndex holds what is known of the volumes of the pods to be planned.
type volumeIndex struct {
	claimUses    map[types.NamespacedName]claimUse
	driverLabels map[string]driverLabels // by pool
	needs        map[string]*volumeNeeds // by key
	byPod        map[*corev1.Pod]*volumeNeeds
	none         *volumeNeeds
}

// volumeNeeds is what a pod's volumes ask of its node. Equal ones are shared.
type volumeNeeds struct {
	key      string
	terms    constraint.Terms
	attached []attachment
	faulty   bool // some volume cannot be used anywhere
}

// volume is one of a pod's persistent volumes.
type volume struct {
	attachment
	claim      string
	terms      constraint.Terms
	fault, fix string
}

func (p *planner) volumesOf(pod *cluster.Pod) *volumeNeeds {
	if len(pod.Spec.Volumes) == 0 {
		return p.volumes.none
	}
	if p.volumes.byPod[pod.Pod] == nil {
		p.volumes.byPod[pod.Pod] = p.needsOf(slices.Collect(p.podVolumes(pod)))
	}
	return p.volumes.byPod[pod.Pod]
}

func (p *planner) needsOf(volumes []volume) *volumeNeeds {
	key := ""
	for _, v := range volumes {
		key += fmt.Sprintf("%s|%s|%t|%d;", v.terms, v.driver, v.fault != "", v.sharedID)
	}
	needs := p.volumes.needs[key]
	if needs != nil {
		return needs
	}
	needs = &volumeNeeds{key: key, terms: constraint.Anything()}
	for _, v := range volumes {
		needs.terms = distinct(needs.terms.And(v.terms).Satisfiable())
		if v.driver != "" {
			needs.attached = append(needs.attached, v.attachment)
		}
		if v.fault != "" {
			needs.faulty, needs.terms = true, nil
		}
	}
	p.volumes.needs[key] = needs
	return needs
}

func distinct(terms constraint.Terms) constraint.Terms {
	seen := map[string]bool{}
	return slices.DeleteFunc(terms, func(rs constraint.Requirements) bool {
		name := rs.String()
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// podVolumes yields the volumes that the pod needs on its next node.
func (p *planner) podVolumes(pod *cluster.Pod) iter.Seq[volume] {
	return func(yield func(volume) bool) {
		for key, source := range claimsOf(pod) {
			claim := p.s.VolumeClaims[key]
			if claim == nil && source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil {
				claim = &corev1.PersistentVolumeClaim{Spec: source.Ephemeral.VolumeClaimTemplate.Spec} // about to be made
			}
			if source.Ephemeral != nil && claim != nil && pod.Spec.NodeName != "" {
				claim = &corev1.PersistentVolumeClaim{Spec: claim.Spec} // the pod's replacement gets a new volume
				claim.Spec.VolumeName = ""
			}
			v := p.resolve(key.Name, claim)
			use := p.volumes.claimUses[key]
			v.sharedID = use.sharedID
			if v.fault == "" && use.holder != nil && use.holder != pod.Pod {
				v.fault = "is ReadWriteOncePod, and pod " + use.holder.Name + " uses it"
				v.fix = "Stop that pod, or give each pod a claim of its own"
				if use.holder.Spec.NodeName == "" {
					v.fault = "is ReadWriteOncePod, and pod " + use.holder.Name + " is waiting to use it"
				}
			}
			if !yield(v) {
				return
			}
		}
	}
}

// claimsOf yields each of a pod's volume claims once, with the volume that names it.
func claimsOf(pod *cluster.Pod) iter.Seq2[types.NamespacedName, *corev1.Volume] {
	return func(yield func(types.NamespacedName, *corev1.Volume) bool) {
		var seen []string
		for i := range pod.Spec.Volumes {
			source := &pod.Spec.Volumes[i]
			name := claimName(pod, source)
			if name == "" || slices.Contains(seen, name) {
				continue
			}
			seen = append(seen, name)
			if !yield(types.NamespacedName{Namespace: pod.Namespace, Name: name}, source) {
				return
			}
		}
	}
}

func claimName(pod *cluster.Pod, source *corev1.Volume) string {
	switch {
	case source.PersistentVolumeClaim != nil:
		return source.PersistentVolumeClaim.ClaimName
	case source.Ephemeral != nil:
		return pod.Name + "-" + source.Name
	}
	return ""
}

func (p *planner) resolve(name string, claim *corev1.PersistentVolumeClaim) volume {
	v := volume{claim: name, terms: constraint.Anything()}
	switch {
	case claim == nil:
		v.fault, v.fix = "does not exist", "Create the claim, or correct the pod's claimName"
	case claim.DeletionTimestamp != nil:
		v.fault, v.fix = "is being deleted", "Let the deletion finish, then create the claim again"
	case claim.Status.Phase == corev1.ClaimLost:
		v.fault, v.fix = "has lost its volume", "Restore the PersistentVolume, or create the claim again"
	case cluster.ClaimBound(claim):
		p.resolveBound(&v, claim.Spec.VolumeName)
	case claim.Spec.VolumeName != "":
		p.resolveHalfBound(&v, claim)
	default:
		p.resolveUnbound(&v, claim)
	}
	return v
}

func (p *planner) resolveBound(v *volume, name string) {
	pv := p.s.Volumes[name]
	if pv == nil {
		v.fault = fmt.Sprintf("is bound to volume %s, which is gone", name)
		v.fix = "Restore the PersistentVolume, or create the claim again"
		return
	}
	v.driver = wellknown.VolumeDriver(pv)
	if pv.Spec.NodeAffinity != nil {
		v.terms = constraint.FromSelector(pv.Spec.NodeAffinity.Required)
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		if zones := pv.Labels[key]; zones != "" { // older volumes say where they are by label
			v.terms = v.terms.And(constraint.Terms{{constraint.NewRequirement(key, corev1.NodeSelectorOpIn, strings.Split(zones, "__")...)}})
		}
	}
}

// resolveHalfBound explains a claim that names a volume and is not bound to it. kube-scheduler places its pods nowhere.
func (p *planner) resolveHalfBound(v *volume, claim *corev1.PersistentVolumeClaim) {
	name := claim.Spec.VolumeName
	switch pv := p.s.Volumes[name]; {
	case pv == nil:
		v.fault = fmt.Sprintf("names volume %s, which does not exist", name)
		v.fix = "Create the PersistentVolume, or create the claim again without its volumeName"
	case cluster.ReservedForAnother(pv, claim):
		v.fault = fmt.Sprintf("names volume %s, which belongs to another claim (%s/%s)", name, pv.Spec.ClaimRef.Namespace, pv.Spec.ClaimRef.Name)
		v.fix = "If that claim is gone, remove spec.claimRef from PersistentVolume " + name
	default:
		v.fault, v.fix = fmt.Sprintf("names volume %s, but is not bound to it", name), "See the claim's events for why it is not bound"
	}
}

func (p *planner) resolveUnbound(v *volume, claim *corev1.PersistentVolumeClaim) {
	name := cluster.StorageClassOf(claim, maps.Values(p.s.StorageClasses))
	class := p.s.StorageClasses[name]
	switch {
	case len(p.s.StorageClasses) == 0 && claim.UID == "":
		return // manifests alone, which say nothing of the cluster's storage
	case name == "":
		v.fault, v.fix = "is not bound and has no storage class", "Set its storageClassName, or make a StorageClass the default"
	case class == nil:
		v.fault = fmt.Sprintf("names storage class %s, which does not exist", name)
		v.fix = "Create the StorageClass, or correct the claim's storageClassName"
	case claim.UID != "" && (class.VolumeBindingMode == nil || *class.VolumeBindingMode == storagev1.VolumeBindingImmediate):
		v.fault = fmt.Sprintf("is not bound yet, and storage class %s binds before scheduling", name)
		v.fix = "See the claim's events for why it is not provisioned, or use volumeBindingMode: WaitForFirstConsumer"
	}
	if v.fault != "" {
		return
	}
	v.driver = wellknown.ProvisionerDriver(class.Provisioner)
	if len(class.AllowedTopologies) > 0 {
		v.terms = nil
	}
	for _, topology := range class.AllowedTopologies {
		var rs constraint.Requirements
		for _, e := range topology.MatchLabelExpressions {
			rs = rs.And(constraint.NewRequirement(e.Key, corev1.NodeSelectorOpIn, e.Values...))
		}
		v.terms = append(v.terms, rs)
	}
	if node := claim.Annotations[cluster.AnnotationSelectedNode]; node != "" {
		v.terms = constraint.Terms{{constraint.NewRequirement(constraint.NodeName, corev1.NodeSelectorOpIn, node)}}
	}
}
