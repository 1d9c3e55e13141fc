package cause

var podsEntries = []Entry{
	{
		ID: MaxPodsExceedsIPs, Stage: Pods,
		Title: "The node accepts more pods than it has addresses for",
		About: "maxPods is above what the node's network interfaces or pod range can supply, so the last pods stay in " +
			"ContainerCreating.",
		Fix: "Lower maxPods, turn on prefix delegation, or give nodes a larger pod range.",
		Collect: []string{
			"kubectl describe node {node}",
			"kubectl -n kube-system describe daemonset aws-node",
			cniLog,
		},
	},
	{
		ID: SubnetIPExhausted, Stage: Pods,
		Title: "The subnet has no free addresses",
		About: "Instances fail to launch, or launch and cannot give their pods addresses.",
		Fix:   "Add larger subnets, or give pods a range of their own.",
		Collect: []string{
			"aws ec2 describe-subnets --filters Name=vpc-id,Values={vpc}",
			"az network vnet subnet show --ids SUBNET_ID",
			cniLog,
		},
	},
	{
		ID: TrunkENIDelay, Stage: Pods, Platforms: AWS,
		Title: "Pods with security groups wait for a trunk interface",
		About: "On a new node, these pods can stay in ContainerCreating for up to half an hour.",
		Fix: "Give the pool the label vpc.amazonaws.com/has-trunk-attached: \"false\", and allow only types that " +
			"support trunking.",
		Collect: []string{pendingPod, nodePools},
	},
	{
		ID: VolumeAttachLimit, Stage: Pods,
		Title: "The node was given more volumes than it can attach",
		About: "Pods are placed before the CSI driver has reported the node's limit, or the limit is shared with " +
			"network interfaces.",
		Fix:     "Add the CSI driver's startup taint to the pool, and spread pods that have volumes.",
		Collect: []string{pendingPod, "kubectl get csinode {node} -o yaml"},
	},
	{
		ID: WindowsSupportDisabled, Stage: Pods, Platforms: AWS,
		Title: "Windows address management is not enabled",
		About: "Windows pods get no address, and fail because they lack the label vpc.amazonaws.com/PrivateIPv4Address.",
		Fix: "Set enable-windows-ipam: \"true\" in the amazon-vpc-cni ConfigMap, and give the cluster role " +
			"AmazonEKSVPCResourceController.",
		Collect: []string{"kubectl -n kube-system get configmap amazon-vpc-cni -o yaml"},
	},
	{
		ID: WindowsVersionMismatch, Stage: Pods,
		Title:   "The container's Windows version is not the host's",
		About:   "A Windows container runs only on a host of the same build.",
		Fix:     "Select the build with node.kubernetes.io/windows-build, or build the image for the host.",
		Collect: []string{pendingPod},
	},
	{
		ID: WindowsDNSRBAC, Stage: Pods, Platforms: AWS,
		Title:   "The Windows node role lacks eks:kube-proxy-windows",
		About:   "kube-proxy on the node cannot read Services, so DNS fails only for Windows pods.",
		Fix:     "Add the group to the role's aws-auth mapping, or use an EC2_WINDOWS access entry.",
		Collect: []string{"kubectl -n kube-system get configmap aws-auth -o yaml"},
	},
	{
		ID: SubnetPrefixesFragmented, Stage: Pods, Platforms: AWS,
		Title: "The subnet has free addresses but no free /28",
		About: "Prefix delegation takes aligned blocks of 16 addresses, and scattered single addresses break them " +
			"all.",
		Fix:     "Reserve a range for prefixes, or move the nodes to a new subnet.",
		Collect: []string{cniLog, "aws ec2 describe-subnets --filters Name=vpc-id,Values={vpc}"},
	},
}

var disruptEntries = []Entry{
	{
		ID: PDBBlocks, Stage: Disrupt,
		Title:   "A PodDisruptionBudget blocks eviction",
		About:   "The budget allows no disruption, or a pod is selected by two budgets, which the eviction API refuses.",
		Fix:     "Add a replica or relax the budget, and let only one budget select each pod.",
		Collect: []string{"kubectl get pdb -A -o yaml", podsOnNode + " --show-labels"},
	},
	{
		ID: DoNotDisrupt, Stage: Disrupt,
		Title:   "A do-not-disrupt annotation blocks disruption of the node",
		About:   "The node, or a pod on it, is annotated karpenter.sh/do-not-disrupt.",
		Fix:     "Remove the annotation, or limit the wait with the pool's terminationGracePeriod.",
		Collect: []string{podsOnNode + " -o yaml"},
	},
	{
		ID: BudgetBlocks, Stage: Disrupt,
		Title:   "The pool's disruption budget allows no disruption",
		About:   "The budget is zero at this time, or nodes that are NotReady or being deleted have used it up.",
		Fix:     "Raise the budget, or fix or delete the nodes that count against it.",
		Collect: []string{nodePools, "kubectl get nodes -L karpenter.sh/nodepool"},
	},
	{
		ID: ConstraintsBlockConsolidation, Stage: Disrupt,
		Title:   "The node's pods cannot be placed anywhere else",
		About:   "Affinity, spread or selectors leave the pods no other node, or no cheaper one.",
		Fix:     "Relax the constraint, or keep the node.",
		Collect: []string{"kubectl describe node {node}"},
	},
	{
		ID: RebalanceLoop, Stage: Disrupt, Platforms: AWS,
		Title: "Node Termination Handler and the autoscaler undo each other",
		About: "The handler drains a Spot node on a rebalance recommendation, and the autoscaler launches the same " +
			"type again.",
		Fix: "Turn off the handler's rebalance draining, or remove the handler.",
		Collect: []string{
			"kubectl get daemonsets,deployments -A -l app.kubernetes.io/name=aws-node-termination-handler -o yaml",
		},
	},
	{
		ID: OrphanedFinalizer, Stage: Terminate,
		Title:   "A finalizer remains after the controller was removed",
		About:   "With the controller gone, nothing removes karpenter.sh/termination and the node cannot be deleted.",
		Fix:     "Reinstall the controller, or remove that one finalizer and terminate the instance yourself.",
		Collect: []string{"kubectl get node {node} -o yaml", "kubectl get deployments -A"},
	},
}

var poolEntries = []Entry{
	{
		ID: PoolMetadataDrift, Stage: Pool, Platforms: Azure,
		Title: "The node pool's record is missing or does not match its VMs",
		About: "The pool's VMs and nodes run, but AKS does not list the pool. A null size and count are normal for a " +
			"pool of type VirtualMachines.",
		Fix: "Reconcile the cluster with az aks update. If the pool stays missing, only Microsoft support can " +
			"restore it. Do not change the VMs.",
		Collect: []string{"az aks nodepool list -g {group} --cluster-name {cluster}", "az vm list -g {node-group}"},
	},
	{
		ID: ResourceLocked, Stage: Pool, Platforms: Azure,
		Title: "A resource lock stops the pool from being changed",
		About: "A lock on the node resource group, or above it, refuses the writes and deletes of scaling and " +
			"upgrades.",
		Fix:     "Remove the lock, then repeat the operation.",
		Collect: []string{"az lock list -o table"},
	},
	{
		ID: SurgeQuotaExceeded, Stage: Pool, Platforms: Azure,
		Title: "An upgrade cannot create its surge nodes within quota",
		About: "Surge nodes need free vCPUs in both the family's quota and the region's.",
		Fix:   "Raise the quota or lower maxSurge, then repeat the upgrade.",
		Collect: []string{
			"az vm list-usage -l {region}",
			"az aks nodepool list -g {group} --cluster-name {cluster}",
		},
	},
}
