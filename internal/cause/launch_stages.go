package cause

var scheduleEntries = []Entry{
	{
		ID: NoInstanceTypeFits, Stage: Schedule,
		Title: "No allowed instance type fits the pod",
		About: "The pod's requests, selectors and affinity, together with each pool's requirements, leave no " +
			"instance type.",
		Fix:     "Widen a pool's requirements, or lower the pod's requests or selectors.",
		Collect: []string{pendingPod, nodePools},
	},
	{
		ID: DaemonSetOverhead, Stage: Schedule,
		Title:   "DaemonSets leave too little room for the pod",
		About:   "DaemonSets take their requests and a pod slot each on every node before anything else is placed.",
		Fix:     "Allow a larger instance type, or reduce the requests of the DaemonSets that run on the pool.",
		Collect: []string{pendingPod, "kubectl get daemonsets -A -o yaml"},
	},
	{
		ID: TaintNotTolerated, Stage: Schedule,
		Title:   "The pod tolerates no pool's taints",
		About:   "Every pool that could serve the pod has a taint that the pod does not tolerate.",
		Fix:     "Add the toleration to the pod, or add a pool without the taint.",
		Collect: []string{pendingPod, nodePools},
	},
	{
		ID: VolumeZoneUnavailable, Stage: Schedule,
		Title:   "A volume ties the pod to a zone that no pool offers",
		About:   "A zonal disk can be attached only in its own zone.",
		Fix:     "Let a pool launch in the volume's zone, with a subnet there, or restore the volume in another zone.",
		Collect: []string{"kubectl get pv,pvc -A -o yaml", nodePools},
	},
	{
		ID: TopologyDomainUnreachable, Stage: Schedule,
		Title: "A spread needs a domain that no compatible pool offers",
		About: "The spread counts every zone that any pool or node has, but the pod's own pools reach only some, so " +
			"the skew can never be met.",
		Fix: "Let the pod's pool launch in the missing domain, or limit the pod to the pool's domains with node " +
			"affinity.",
		Collect: []string{pendingPod, nodePools},
	},
	{
		ID: PoolLimitReached, Stage: Schedule,
		Title: "The pool's limits are used up",
		About: "A pool launches nothing that would take it past spec.limits. Close to the limit only small types " +
			"remain, so the error can say that no type is large enough.",
		Fix:     "Raise the limit, or free capacity in the pool.",
		Collect: []string{nodePools},
	},
	{
		ID: VolumeZoneConflict, Stage: Schedule,
		Title: "The pod's volumes are in different zones",
		About: "With volumeBindingMode Immediate each volume gets a zone before the pod is placed. No node can " +
			"attach them all.",
		Fix:     "Use a StorageClass with WaitForFirstConsumer, and recreate or restore the volumes in one zone.",
		Collect: []string{"kubectl get pv,pvc -A -o yaml"},
	},
}

var launchEntries = []Entry{
	{
		ID: InsufficientCapacity, Stage: Launch,
		Title:   "The cloud has no capacity for what was asked",
		About:   "The allowed instance types are sold out, or not offered, in the allowed zones and capacity types.",
		Fix:     "Allow more instance types, zones or capacity types, or reserve capacity.",
		Collect: []string{controllerLog},
	},
	{
		ID: QuotaExceeded, Stage: Launch,
		Title: "An account or subscription quota is used up",
		About: "The launch is refused for a vCPU, Spot or other quota. Controllers often report it as a lack of " +
			"capacity.",
		Fix:     "Raise the quota, or allow a family or capacity type that has room.",
		Collect: []string{controllerLog, "az vm list-usage -l {region} -o table"},
	},
	{
		ID: BlockDeviceInvalid, Stage: Launch,
		Title:   "A disk setting is refused",
		About:   "A device name, size, type or IOPS does not match the image or the instance type.",
		Fix:     "Correct the mapping. A volume must not be smaller than the image's snapshot.",
		Collect: []string{controllerLog, nodeClasses},
	},
	{
		ID: KMSKeyDenied, Stage: Launch,
		Title: "The key that encrypts the root volume cannot be used",
		About: "The instance is terminated seconds after launch, which looks like an interruption. EBS encryption by " +
			"default can bring in a key that the class never names.",
		Fix:     "Enable the key, and let the launching role use it through EC2 and create grants on it.",
		Collect: []string{instance},
	},
	{
		ID: PolicyDenied, Stage: Launch,
		Title: "A governance policy refuses the instance",
		About: "A policy on sizes, tags, locations or encryption rejects the request. No role assignment overrides " +
			"it.",
		Fix:     "Make the pool and class comply, or exempt the node resource group.",
		Collect: []string{controllerLog, "az policy assignment list --disable-scope-strict-match -o table"},
	},
}

var bootEntries = []Entry{
	{
		ID: SwapEnabled, Stage: Boot,
		Title:   "The kubelet refuses to start with swap on",
		About:   "Some images and instance types come with swap, such as c1.medium and m1.small on EC2.",
		Fix:     "Turn swap off before the kubelet starts, or set failSwapOn: false.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: MaxPodsEntryMissing, Stage: Boot, Platforms: AWS,
		Title: "The image does not know the instance type",
		About: "The bootstrap looks for the type in /etc/eks/eni-max-pods.txt, and stops if the type is newer than the " +
			"image.",
		Fix:     "Use a newer image and VPC CNI, or exclude the type.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: IMDSUnreachable, Stage: Boot,
		Title: "The instance metadata service cannot be reached",
		About: "The bootstrap reads its identity and user data there. The endpoint may be disabled, firewalled or " +
			"proxied, or one hop too far for a pod.",
		Fix: "Enable the endpoint, keep 169.254.169.254 out of proxies and firewalls, and use a hop limit of 2 for " +
			"pods that need it.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: EgressBlocked, Stage: Boot,
		Title: "The node cannot reach the registries or cloud APIs that it needs to boot",
		About: "The subnet has no NAT, the instance has no public address, or a firewall or endpoint refuses the " +
			"connection.",
		Fix: "Give the subnet a route to the internet, or add an endpoint for each service and allow the nodes to " +
			"reach it.",
		Collect: []string{
			"{node-log}",
			instance,
			"aws ec2 describe-route-tables --filters Name=vpc-id,Values={vpc}",
			"aws ec2 describe-vpc-endpoints --filters Name=vpc-id,Values={vpc}",
		},
	},
	{
		ID: KubeletConfigInvalid, Stage: Boot,
		Title: "The kubelet rejects a flag, label or setting",
		About: "The kubelet exits immediately and restarts again and again. Common causes are a flag removed in a " +
			"newer version, and labels under kubernetes.io that a node may not give itself.",
		Fix:     "Remove or correct the setting, then replace the node.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: TimeNotSynced, Stage: Boot,
		Title: "The node is waiting for time sync",
		About: "Talos starts the kubelet only once the clock is set, and a wrong clock makes certificates look " +
			"invalid anywhere.",
		Fix:     "Allow UDP 123 to the time server, or name a server that the node can reach.",
		Collect: []string{"talosctl -n {address} get timestatus", "{node-log}"},
	},
}
