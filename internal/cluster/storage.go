package cluster

import (
	"iter"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// The annotations that Kubernetes puts on a volume claim.
const (
	// AnnotationBindCompleted is set once the claim and its volume name each other.
	AnnotationBindCompleted = "pv.kubernetes.io/bind-completed"
	// AnnotationSelectedNode names the node for which the claim's volume is made.
	AnnotationSelectedNode = "volume.kubernetes.io/selected-node"
)

// ClaimBound reports whether a volume claim has its volume. Naming one is not enough: it may belong to another claim.
func ClaimBound(claim *corev1.PersistentVolumeClaim) bool {
	_, completed := claim.Annotations[AnnotationBindCompleted]
	return claim.Spec.VolumeName != "" && claim.Status.Phase != corev1.ClaimLost && (completed || claim.Status.Phase == corev1.ClaimBound)
}

// ReservedForAnother reports whether a volume can never be bound to the claim, because it names a different one.
func ReservedForAnother(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := pv.Spec.ClaimRef
	return ref != nil && (ref.Namespace != claim.Namespace || ref.Name != claim.Name || ref.UID != "" && ref.UID != claim.UID)
}

// StorageClassOf returns the name of the claim's class, or else of the default among the classes, or "".
func StorageClassOf(claim *corev1.PersistentVolumeClaim, classes iter.Seq[*storagev1.StorageClass]) string {
	if name, ok := claim.Annotations[corev1.BetaStorageClassAnnotation]; ok {
		return name
	}
	if claim.Spec.StorageClassName != nil {
		return *claim.Spec.StorageClassName
	}
	var newest *storagev1.StorageClass
	for class := range classes {
		if isDefault(class) && (newest == nil || newer(class, newest)) {
			newest = class
		}
	}
	if newest == nil {
		return ""
	}
	return newest.Name
}

func isDefault(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// newer orders default classes as the API server does. One that has yet to be created is the newest.
func newer(a, b *storagev1.StorageClass) bool {
	switch x, y := a.CreationTimestamp, b.CreationTimestamp; {
	case x.Equal(&y):
		return a.Name < b.Name
	case x.IsZero() || y.IsZero():
		return x.IsZero()
	default:
		return y.Before(&x)
	}
}

// AttachLimits say how many volumes each CSI driver can attach to one node.
type AttachLimits map[string]int

// ReportedLimits returns the limits that a node's drivers report. csi may be nil.
func ReportedLimits(csi *storagev1.CSINode) AttachLimits {
	if csi == nil {
		return nil
	}
	limits := AttachLimits{}
	for _, driver := range csi.Spec.Drivers {
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			limits[driver.Name] = int(*driver.Allocatable.Count)
		}
	}
	return limits
}

// Lowered returns, for each driver that either knows, the lower of the two limits. It changes neither.
func (l AttachLimits) Lowered(other AttachLimits) AttachLimits {
	if len(other) == 0 {
		return l
	}
	out := maps.Clone(other)
	for driver, limit := range l {
		if theirs, known := other[driver]; !known || limit < theirs {
			out[driver] = limit
		}
	}
	return out
}

// attachMemory is how long a type's limits are kept after its last node is gone. Without it, a node that was bought for
// more volumes than it can attach would be removed as empty, and bought again at once.
const attachMemory = time.Hour // a round figure

// limitsByType keeps the lowest limits that the nodes of each instance type report.
type limitsByType struct {
	limits   map[string]AttachLimits // replaced, never changed
	forgetAt map[string]time.Time    // for the types that have no node left
	stale    bool
}

func (t *limitsByType) at(now time.Time, nodes map[string]*corev1.Node, csiNodes map[string]*storagev1.CSINode) map[string]AttachLimits {
	for _, deadline := range t.forgetAt {
		t.stale = t.stale || !now.Before(deadline)
	}
	if !t.stale {
		return t.limits
	}
	limits, forgetAt := map[string]AttachLimits{}, map[string]time.Time{}
	for name, csi := range csiNodes {
		node, reported := nodes[name], ReportedLimits(csi)
		if node == nil || len(reported) == 0 {
			continue
		}
		if instanceType := node.Labels[corev1.LabelInstanceTypeStable]; instanceType != "" {
			limits[instanceType] = reported.Lowered(limits[instanceType])
		}
	}
	for instanceType, last := range t.limits {
		deadline, gone := t.forgetAt[instanceType]
		if !gone {
			deadline = now.Add(attachMemory)
		}
		if limits[instanceType] == nil && now.Before(deadline) {
			limits[instanceType], forgetAt[instanceType] = last, deadline
		}
	}
	*t = limitsByType{limits: limits, forgetAt: forgetAt}
	return limits
}
