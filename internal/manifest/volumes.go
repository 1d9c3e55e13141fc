package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// assumedClass stands in for storage that the files do not describe.
const assumedClass = "joinery-assumed"

// completeVolumes does what a cluster would do with new claims, and lets pods run whose storage is not described.
// A claim's status from a cluster is kept.
func (w *world) completeVolumes(filesOnly bool) {
	classes := every[*storagev1.StorageClass](w)
	for _, original := range every[*corev1.PersistentVolumeClaim](w) {
		if original.UID != "" && !filesOnly || original.Status.Phase == corev1.ClaimLost {
			continue
		}
		claim := original.DeepCopy()
		w.put(claim)
		volume, _ := w.objects[key{kind: "PersistentVolume", name: claim.Spec.VolumeName}].(*corev1.PersistentVolume)
		class := cluster.StorageClassOf(claim, slices.Values(classes))
		if filesOnly && !w.hasNode(claim.Annotations[cluster.AnnotationSelectedNode]) {
			delete(claim.Annotations, cluster.AnnotationSelectedNode)
		}
		switch named := claim.Spec.VolumeName != ""; {
		case named && !cluster.ClaimBound(claim) && claim.Status.Phase == corev1.ClaimPending: // the cluster has not bound it
		case volume != nil:
			if cluster.ClaimBound(claim) || !cluster.ReservedForAnother(volume, claim) {
				metav1.SetMetaDataAnnotation(&claim.ObjectMeta, cluster.AnnotationBindCompleted, "yes")
				claim.Status.Phase = corev1.ClaimBound
			}
		case named && !filesOnly: // the cluster has no such volume
		case !named && claim.UID != "" && (len(classes) > 0 || class == "" && claim.Spec.StorageClassName != nil): // its class is known
		default:
			w.provision(claim, class, filesOnly)
		}
	}
}

// provision has a claim wait for its pod, as it must if a node is to be planned for it.
func (w *world) provision(claim *corev1.PersistentVolumeClaim, className string, filesOnly bool) {
	claim.Spec.VolumeName, claim.Status.Phase = "", corev1.ClaimPending
	claim.Annotations = nil // they tell of a volume that is not in the files, or of the class that is set below
	waiting := new(storagev1.VolumeBindingWaitForFirstConsumer)
	class, _ := w.objects[key{kind: "StorageClass", name: className}].(*storagev1.StorageClass)
	switch {
	case class == nil && filesOnly:
		className = assumedClass
		w.put(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: className}, VolumeBindingMode: waiting})
		w.assume("Volumes whose StorageClass is not in the files are assumed to be available in every zone.")
	case class != nil && !ptr.Equal(class.VolumeBindingMode, waiting):
		className = assumedClass + "-" + class.Name
		twin := class.DeepCopy()
		twin.ObjectMeta, twin.VolumeBindingMode = metav1.ObjectMeta{Name: className}, waiting
		w.put(twin)
		w.assume("StorageClass %s binds immediately; its new volumes are assumed to be in their pods' zones.", class.Name)
	}
	claim.Spec.StorageClassName = &className
}

// addMissingClaims makes up the claims that pods mount and the files do not hold.
// In a dump that lists the cluster's claims, those of its own pods really are missing.
func (w *world) addMissingClaims() {
	listed := w.listsClaims()
	for _, pod := range every[*corev1.Pod](w) {
		if i, inFiles := w.set.index[keyOf(pod)]; listed && inFiles && stored(w.set.Objects[i]) {
			continue
		}
		for _, claim := range w.missingClaims(pod) {
			w.put(claim)
		}
	}
}

// listsClaims reports whether the files hold a cluster's storage, with every claim of its running pods.
func (w *world) listsClaims() bool {
	storage := false
	for _, obj := range w.set.Objects {
		switch o := obj.(type) {
		case *corev1.PersistentVolumeClaim, *corev1.PersistentVolume, *storagev1.StorageClass:
			storage = storage || stored(obj)
		case *corev1.Pod:
			if o.Spec.NodeName != "" && !finished(o) && len(w.missingClaims(o)) > 0 {
				return false
			}
		}
	}
	return storage
}

func (w *world) missingClaims(pod *corev1.Pod) (missing []*corev1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		var claim *corev1.PersistentVolumeClaim
		switch {
		case volume.PersistentVolumeClaim != nil:
			claim = newClaim(pod.Namespace, volume.PersistentVolumeClaim.ClaimName, corev1.PersistentVolumeClaimSpec{})
		case volume.Ephemeral != nil:
			template := ptr.Deref(volume.Ephemeral.VolumeClaimTemplate, corev1.PersistentVolumeClaimTemplate{})
			claim = newClaim(pod.Namespace, pod.Name+"-"+volume.Name, template.Spec)
		default:
			continue
		}
		if w.objects[keyOf(claim)] == nil {
			missing = append(missing, claim)
		}
	}
	return missing
}
