package v1

import corev1 "k8s.io/api/core/v1"

// Labels shared with Karpenter.
const (
	LabelNodePool        = Group + "/nodepool"
	LabelCapacityType    = Group + "/capacity-type"
	LabelRegistered      = Group + "/registered"
	LabelInitialized     = Group + "/initialized"
	LabelDoNotSyncTaints = Group + "/do-not-sync-taints"
)

// Values of LabelCapacityType.
const (
	CapacityOnDemand = "on-demand"
	CapacitySpot     = "spot"
	CapacityReserved = "reserved"
)

// Annotations shared with Karpenter.
const (
	AnnotationDoNotDisrupt         = Group + "/do-not-disrupt"
	AnnotationDoNotRepair          = Group + "/do-not-repair"
	AnnotationDisruptionCost       = Group + "/disruption-cost"
	AnnotationNodePoolHash         = Group + "/nodepool-hash"
	AnnotationNodePoolHashVersion  = Group + "/nodepool-hash-version"
	AnnotationTerminationTimestamp = Group + "/nodeclaim-termination-timestamp"
	AnnotationMinValuesRelaxed     = Group + "/nodeclaim-min-values-relaxed"
)

// Domain prefixes the keys that only Joinery reads.
const Domain = "joinery.sh"

// Joinery's own annotations.
const (
	// AnnotationPlannedPods, on a claim, records which kinds of pod it was bought for. It is a hint:
	// it lets later passes find the same tight packing again.
	AnnotationPlannedPods = Domain + "/planned-pods"
	// AnnotationPlannedOffering, on a claim, is its first choice, as TYPE/ZONE/CAPACITY-TYPE.
	AnnotationPlannedOffering = Domain + "/planned-offering"
	// AnnotationLaunchAttempt, on a claim, numbers the launch request in flight. It is written before
	// the request, and raised only after the cloud has definitely refused it.
	AnnotationLaunchAttempt = Domain + "/launch-attempt"
	// AnnotationSeating, on a node, marks its cordon as Joinery's.
	AnnotationSeating = Domain + "/seating"
	// AnnotationDrainCordon, on a node, marks its cordon as one that a drain added, and says when.
	AnnotationDrainCordon = Domain + "/drain-cordon"
	// AnnotationServed, on a claim, records that its node has run a workload's pod.
	AnnotationServed = Domain + "/served"
	// AnnotationAdoptedInstance, on a claim, names the running machine that it was made for. It never launches one.
	AnnotationAdoptedInstance = Domain + "/adopted-instance"
	// AnnotationConfiguration, on a claim, identifies the versions of the pool and class that it was made from.
	AnnotationConfiguration = Domain + "/configuration"
	// AnnotationJoinHistory, on a pool, holds the recent joins and failures that its breakers follow from.
	AnnotationJoinHistory = Domain + "/join-history"
	// AnnotationZonalShifts, on a pool, holds the cluster's zonal shifts for as long as there are any.
	AnnotationZonalShifts = Domain + "/zonal-shifts"
	// AnnotationReplaces, on a claim, lists the claims that it was launched to replace, separated by commas.
	AnnotationReplaces = Domain + "/replaces"
	// AnnotationRunFor, on a pod, is how long it runs before it succeeds. Simulated pods obey it, and plan prices a CronJob by it.
	AnnotationRunFor = "fake." + Domain + "/run-for"
)

// Finalizer holds a NodeClaim and its Node until the instance is gone.
const Finalizer = Group + "/termination"

// ResourceNodes is the pseudo-resource that counts nodes in a pool's limits and status.
const ResourceNodes corev1.ResourceName = "nodes"

// Keys of the taints shared with Karpenter.
const (
	TaintUnregistered = Group + "/unregistered"
	TaintDisrupted    = Group + "/disrupted"
	TaintRebooting    = Group + "/rebooting" // only Karpenter sets it
)

// UnregisteredTaint keeps pods off a new node until it has its labels and taints.
func UnregisteredTaint() corev1.Taint {
	return corev1.Taint{Key: TaintUnregistered, Effect: corev1.TaintEffectNoExecute}
}

// DisruptedTaint keeps pods off a node that is being replaced or drained.
func DisruptedTaint() corev1.Taint {
	return corev1.Taint{Key: TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}
}
