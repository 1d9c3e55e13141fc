package plane

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/scheduler"
)

// assumedDriver serves the storage classes that the manifests name but do not define.
const assumedDriver = "ebs.csi.aws.com"

// createVolumeClaim stores a claim, and its class if that is missing.
func (p *Plane) createVolumeClaim(pvc *corev1.PersistentVolumeClaim) {
	if pvc.Status.Phase != corev1.ClaimLost {
		pvc.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
		delete(pvc.Annotations, scheduler.AnnotationBindCompleted)
		delete(pvc.Annotations, cluster.AnnotationSelectedNode) // a node of the cluster that was dumped
	}
	if pvc.Spec.VolumeName == "" {
		pvc.Spec.StorageClassName = cmp.Or(pvc.Spec.StorageClassName, new(p.storageClassOf(pvc)))
		p.ensure(&storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{Name: *pvc.Spec.StorageClassName},
			Provisioner: assumedDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	p.ensure(pvc)
}

// syncBinding binds the claim that names a volume, unless the volume belongs to another.
// A volume that the manifests do not define is taken to exist.
func (p *Plane) syncBinding(volume string) {
	pv := apiserver.Get[*corev1.PersistentVolume](p.API, "", volume)
	for _, pvc := range apiserver.List[*corev1.PersistentVolumeClaim](p.API) {
		if pvc.Spec.VolumeName == volume && pvc.Status.Phase == corev1.ClaimPending && (pv == nil || isFreeFor(pv, pvc)) {
			p.bind(pvc, volume)
		}
	}
}

func isFreeFor(pv *corev1.PersistentVolume, pvc *corev1.PersistentVolumeClaim) bool {
	ref := pv.Spec.ClaimRef
	return ref == nil || ref.Namespace == pvc.Namespace && ref.Name == pvc.Name && pv.Status.Phase != corev1.VolumeReleased
}

func (p *Plane) bind(pvc *corev1.PersistentVolumeClaim, volume string) {
	bound := *pvc
	bound.Annotations = labels.Merge(pvc.Annotations, map[string]string{scheduler.AnnotationBindCompleted: "yes"})
	bound.Spec.VolumeName, bound.Status.Phase = volume, corev1.ClaimBound
	p.API.Put(&bound)
}

// createStorageClass keeps the age that a dump gives a class, since the newest of several defaults counts.
func (p *Plane) createStorageClass(class *storagev1.StorageClass) error {
	created := class.CreationTimestamp
	if err := p.API.Create(class); err != nil || created.IsZero() {
		return err
	}
	aged := *class
	aged.CreationTimestamp = created
	p.API.Put(&aged)
	return nil
}

func (p *Plane) storageClassOf(pvc *corev1.PersistentVolumeClaim) string {
	return cmp.Or(cluster.StorageClassOf(pvc, slices.Values(apiserver.List[*storagev1.StorageClass](p.API))), "standard")
}

// provisionVolumes makes the volumes that a pod lacks, in its node's zone.
func (p *Plane) provisionVolumes(pod *corev1.Pod, node *corev1.Node) {
	for _, name := range scheduler.VolumeClaims(pod) {
		pvc := apiserver.Get[*corev1.PersistentVolumeClaim](p.API, pod.Namespace, name)
		if pvc == nil || pvc.Spec.VolumeName != "" {
			continue
		}
		pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(pvc.UID)}}
		pv.Spec.StorageClassName, pv.Spec.CSI = *pvc.Spec.StorageClassName, &corev1.CSIPersistentVolumeSource{Driver: assumedDriver, VolumeHandle: pv.Name}
		if class := apiserver.Get[*storagev1.StorageClass](p.API, "", pv.Spec.StorageClassName); class != nil {
			pv.Spec.CSI.Driver = class.Provisioner
		}
		if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" && !slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteMany) {
			pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
			}}}}
		}
		pv.Spec.AccessModes = pvc.Spec.AccessModes
		pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: pvc.Namespace, Name: pvc.Name, UID: pvc.UID}
		p.ensure(pv)
		p.bind(pvc, pv.Name)
	}
}

func (p *Plane) registerDrivers(m *machine, node *corev1.Node) {
	if len(m.VolumeLimits) == 0 {
		return
	}
	csi := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{
		Name: node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
	}}
	for _, driver := range slices.Sorted(maps.Keys(m.VolumeLimits)) {
		csi.Spec.Drivers = append(csi.Spec.Drivers, storagev1.CSINodeDriver{
			Name: driver, NodeID: m.ID(), Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(m.VolumeLimits[driver]))},
		})
	}
	p.ensure(csi)
}
