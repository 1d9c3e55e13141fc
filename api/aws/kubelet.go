package aws

// Kubelet holds the kubelet's settings, under the names that they have in a KubeletConfiguration.
//
// +kubebuilder:validation:XValidation:rule="!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) || self.imageGCLowThresholdPercent < self.imageGCHighThresholdPercent",message="imageGCLowThresholdPercent must be below imageGCHighThresholdPercent"
// +kubebuilder:validation:XValidation:rule="!has(self.evictionSoft) || self.evictionSoft.all(s, has(self.evictionSoftGracePeriod) && s in self.evictionSoftGracePeriod)",message="each signal in evictionSoft needs an evictionSoftGracePeriod"
// +kubebuilder:validation:XValidation:rule="!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(s, has(self.evictionSoft) && s in self.evictionSoft)",message="each signal in evictionSoftGracePeriod needs a threshold in evictionSoft"
type Kubelet struct {
	// ClusterDNS lists the addresses of the cluster's DNS servers. It defaults to that of the kube-dns Service.
	ClusterDNS []string `json:"clusterDNS,omitempty"`
	// MaxPods defaults to what the instance's network interfaces have addresses for.
	// +kubebuilder:validation:Minimum=0
	MaxPods *int32 `json:"maxPods,omitempty"`
	// PodsPerCore caps the pods at this many for each vCPU. Bottlerocket does not have it.
	// +kubebuilder:validation:Minimum=0
	PodsPerCore *int32 `json:"podsPerCore,omitempty"`
	// KubeReserved is kept back for the kubelet and the container runtime.
	KubeReserved Reserved `json:"kubeReserved,omitempty"`
	// SystemReserved is kept back for the operating system.
	SystemReserved Reserved `json:"systemReserved,omitempty"`
	// EvictionHard holds the thresholds at which pods are evicted at once.
	EvictionHard Thresholds `json:"evictionHard,omitempty"`
	// EvictionSoft holds the thresholds at which pods are evicted after a grace period.
	EvictionSoft Thresholds `json:"evictionSoft,omitempty"`
	// EvictionSoftGracePeriod holds that period for each soft threshold.
	// +kubebuilder:validation:MaxProperties=6
	// +kubebuilder:validation:XValidation:rule="self.all(s, s in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])",message="the signals are memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree and pid.available"
	EvictionSoftGracePeriod map[string]string `json:"evictionSoftGracePeriod,omitempty"`
	// EvictionMaxPodGracePeriod is the most seconds that a pod gets to stop in a soft eviction.
	EvictionMaxPodGracePeriod *int32 `json:"evictionMaxPodGracePeriod,omitempty"`
	// ImageGCHighThresholdPercent is the disk usage at which unused images are removed.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	ImageGCHighThresholdPercent *int32 `json:"imageGCHighThresholdPercent,omitempty"`
	// ImageGCLowThresholdPercent is the disk usage at which that stops.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	ImageGCLowThresholdPercent *int32 `json:"imageGCLowThresholdPercent,omitempty"`
	// CPUCFSQuota says whether CPU limits are enforced.
	CPUCFSQuota *bool `json:"cpuCFSQuota,omitempty"`
}

// The eviction signals that affect a node's allocatable resources.
const (
	SignalMemory = "memory.available"
	SignalNodeFS = "nodefs.available"
)

// Reserved maps a resource to the amount that pods may not use.
//
// +kubebuilder:validation:MaxProperties=4
// +kubebuilder:validation:XValidation:rule="self.all(r, r in ['cpu','memory','ephemeral-storage','pid'])",message="the resources are cpu, memory, ephemeral-storage and pid"
type Reserved map[string]Amount

// Amount is a quantity that is not negative, kept as written.
//
// +kubebuilder:validation:Pattern=`^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$`
type Amount string

// Thresholds maps an eviction signal to its threshold.
//
// +kubebuilder:validation:MaxProperties=6
// +kubebuilder:validation:XValidation:rule="self.all(s, s in ['memory.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree','pid.available'])",message="the signals are memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree and pid.available"
type Thresholds map[string]Threshold

// Threshold is a quantity or a percentage, kept as written.
//
// +kubebuilder:validation:Pattern=`^(([0-9]{1,2}(\.[0-9]{1,2})?|100(\.00?)?)%|[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)?$`
type Threshold string
