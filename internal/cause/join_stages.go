package cause

var registerEntries = []Entry{
	{
		ID: NodeRoleNotMapped, Stage: Register, Platforms: AWS,
		Title: "The cluster does not accept the node's IAM role",
		About: "The role has no access entry of a node type and no aws-auth mapping, so the API server answers the " +
			"kubelet with Unauthorized.",
		Fix: "Create an EC2_LINUX (or EC2_WINDOWS) access entry for the role, or map it in aws-auth without its " +
			"path.",
		Collect: []string{
			"aws eks describe-cluster --name {cluster}",
			"aws eks list-access-entries --cluster-name {cluster}",
			"kubectl -n kube-system get configmap aws-auth -o yaml",
			nodeClasses,
		},
	},
	{
		ID: APIServerUnreachable, Stage: Register,
		Title: "The node cannot connect to the API server",
		About: "A security group, route, firewall or list of allowed addresses drops the kubelet's connections.",
		Fix: "Allow the nodes to reach the API server's port: by security group for a private endpoint, by egress " +
			"address for a public one.",
		Collect: []string{
			"{node-log}",
			"aws eks describe-cluster --name {cluster}",
			instance,
			"az aks show -g {group} -n {cluster}",
		},
	},
	{
		ID: APIServerDNS, Stage: Register,
		Title: "The node cannot resolve the API server's name",
		About: "Private clusters publish the name in a private zone, which custom DNS servers must forward to the " +
			"cloud's resolver.",
		Fix:     "Forward the zone to the cloud's resolver, and link the zone to the DNS servers' network.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: BootstrapTokenInvalid, Stage: Register,
		Title: "The bootstrap token is wrong or has expired",
		About: "The kubelet's first certificate request is Unauthorized, so no CSR appears and its other calls stay " +
			"anonymous.",
		Fix: "Give new nodes a current token, and replace the ones that failed.",
		Collect: []string{
			"{node-log}",
			"kubectl -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token",
		},
	},
	{
		ID: CAMismatch, Stage: Register,
		Title: "The node does not trust the API server's certificate",
		About: "The node was given another cluster's CA, as happens after a rebuild or when a config is generated " +
			"from fresh secrets.",
		Fix:     "Give the node this cluster's CA. On Talos, generate its config from the cluster's own secrets.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: NodeNameMismatch, Stage: Register,
		Title: "The node's name is not the one that its identity allows",
		About: "A kubelet may change only the Node named in its credentials. A custom DHCP domain or hostname makes " +
			"the two differ.",
		Fix:     "Register under the name in the identity, on EKS the instance's private DNS name.",
		Collect: []string{"{node-log}"},
	},
	{
		ID: ClusterEndpointWrong, Stage: Register,
		Title: "Nodes are told to join another API server",
		About: "The controller's settings or the user data hold the endpoint of another cluster, often one that was " +
			"rebuilt under the same name.",
		Fix:     "Set this cluster's endpoint, or leave it unset where the controller can discover it.",
		Collect: []string{controllerSpec, "aws eks describe-cluster --name {cluster}"},
	},
	{
		ID: ClusterNotBootstrapped, Stage: Register, Platforms: Talos,
		Title:   "etcd was never bootstrapped",
		About:   "Control planes wait for talosctl bootstrap, so there is no API server to join.",
		Fix:     "Run talosctl bootstrap once, on one control plane of a new cluster.",
		Collect: []string{"talosctl -n {address} service etcd", "talosctl -n {address} dmesg"},
	},
	{
		ID: ProviderIDMissing, Stage: Register,
		Title: "The Node has no provider ID",
		About: "A NodeClaim finds its Node by provider ID, which a cloud controller manager or the kubelet must set.",
		Fix: "Run the cloud controller manager with the kubelet on --cloud-provider=external, or pass " +
			"--provider-id.",
		Collect: []string{"kubectl get nodes -o yaml"},
	},
}

var networkEntries = []Entry{
	{
		ID: CNINotInstalled, Stage: Network,
		Title:   "No CNI is installed",
		About:   "Nothing writes a network config, so every node stays NotReady with \"cni plugin not initialized\".",
		Fix:     "Install one CNI. Nodes turn Ready without a restart.",
		Collect: []string{"kubectl get daemonsets -A", "kubectl get pods -A -o wide"},
	},
	{
		ID: CNINotScheduled, Stage: Network,
		Title: "The CNI's DaemonSet does not run on the node",
		About: "The DaemonSet's selector, affinity or tolerations exclude the node. The DaemonSet still looks " +
			"complete, because it counts only the nodes that it selects.",
		Fix:     "Let the DaemonSet tolerate every taint, and give the node the labels that it selects.",
		Collect: []string{"kubectl get daemonsets -A -o yaml", "kubectl get node {node} -o yaml"},
	},
	{
		ID: CNIConfigMismatch, Stage: Network,
		Title: "The node's network settings differ from the cluster's",
		About: "The node was set up for another plugin, mode or dataplane, so it waits for a CNI that the cluster " +
			"does not run.",
		Fix:     "Make the controller's network settings match the cluster, then replace the nodes.",
		Collect: []string{"az aks show -g {group} -n {cluster} --query networkProfile", controllerSpec},
	},
	{
		ID: CNIPermissionDenied, Stage: Network,
		Title:   "The CNI lacks cloud permissions",
		About:   "The agent may not manage network interfaces, so it never becomes ready or assigns addresses.",
		Fix:     "Attach AmazonEKS_CNI_Policy to the CNI's role, or to the node role if it has none.",
		Collect: []string{cniLog, "aws iam list-attached-role-policies --role-name {role}"},
	},
	{
		ID: CNIInstallDisabled, Stage: Network,
		Title: "The CNI is told not to install itself",
		About: "With Cilium's cni.install false, or a custom config that nobody supplies, the agent runs but the " +
			"node has no network config.",
		Fix:     "Remove the setting, so that the agent installs its plugin and config.",
		Collect: []string{"helm -n kube-system get values cilium"},
	},
	{
		ID: CNIPodSecurity, Stage: Network,
		Title:   "Pod Security admission refuses the CNI's pods",
		About:   "A CNI needs host namespaces and paths. Talos enforces the baseline level everywhere but kube-system.",
		Fix:     "Label the CNI's namespace pod-security.kubernetes.io/enforce=privileged.",
		Collect: []string{"kubectl get events -A --field-selector reason=FailedCreate"},
	},
	{
		ID: CNIHostPath, Stage: Network,
		Title: "The CNI's files are not where the runtime looks",
		About: "The CNI's config or binaries go to another directory, or the directory cannot be written. A missing " +
			"binary leaves the node Ready while every pod fails.",
		Fix: "Point the DaemonSet's host paths at the runtime's directories, by default /etc/cni/net.d and " +
			"/opt/cni/bin.",
		Collect: []string{"kubectl get daemonsets -A -o yaml", cniLog},
	},
	{
		ID: CNICapabilities, Stage: Network,
		Title:   "The CNI asks for privileges that the OS refuses",
		About:   "Talos lets no workload have SYS_MODULE, which Cilium's chart asks for by default.",
		Fix:     "Set the chart's capability lists without SYS_MODULE.",
		Collect: []string{"kubectl -n kube-system describe pod {cni-pod}", "helm -n kube-system get values cilium"},
	},
	{
		ID: KubeProxyMissing, Stage: Network,
		Title:   "kube-proxy is off and nothing replaces it",
		About:   "Without kube-proxy, the API server's Service address does not work. A CNI uses that address by default.",
		Fix:     "Turn kube-proxy on, or give the CNI the API server's real address and have it replace kube-proxy.",
		Collect: []string{"kubectl get daemonsets -A", cniLog},
	},
	{
		ID: ClusterDNSUnreachable, Stage: Network,
		Title: "Pods cannot reach cluster DNS",
		About: "The kubelet gives pods the wrong DNS address, or port 53 is closed between nodes.",
		Fix: "Set the kubelet's clusterDNS to the kube-dns Service's address, and open TCP and UDP 53 between " +
			"nodes.",
		Collect: []string{
			"kubectl -n kube-system get service,endpoints kube-dns",
			"kubectl -n {namespace} exec {pod} -- cat /etc/resolv.conf",
		},
	},
}

var initializeEntries = []Entry{
	{
		ID: StartupTaintStuck, Stage: Initialize,
		Title: "A startup taint is never removed",
		About: "The agent that should remove the taint is missing, cannot run on the node or watches another key. The " +
			"node takes no pods and is never consolidated.",
		Fix:     "Run the agent on the node, or take the taint out of startupTaints.",
		Collect: []string{"kubectl get node {node} -o yaml", "kubectl get daemonsets -A"},
	},
	{
		ID: UnexpectedTaint, Stage: Initialize,
		Title: "New nodes get a taint that their pool does not declare",
		About: "An agent, the user data or the kubelet taints or cordons each new node, so the pods that the node was " +
			"launched for cannot run there.",
		Fix: "Stop whatever adds the taint, and remove it from the node. If an agent removes it later, list it in " +
			"the pool's startupTaints; if it is meant to stay, list it in taints.",
		Collect: []string{"kubectl get node {node} -o yaml --show-managed-fields", "kubectl get nodepools -o yaml"},
	},
	{
		ID: ExpiryTooShort, Stage: Initialize,
		Title:   "Nodes expire before they run a pod",
		About:   "The pool's expireAfter counts from the creation of a claim, and is shorter than a node takes to start.",
		Fix:     "Raise expireAfter in the pool's template. The default is 720h.",
		Collect: []string{"kubectl get nodepools -o yaml"},
	},
	{
		ID: DevicePluginMissing, Stage: Initialize,
		Title: "An extended resource never appears on the node",
		About: "A GPU or other device is advertised by a plugin DaemonSet. Until then, the node is not initialized " +
			"and its pods stay Pending.",
		Fix:     "Install the device plugin, and let it tolerate the pool's taints.",
		Collect: []string{"kubectl describe nodeclaim {nodeclaim}", "kubectl get daemonsets -A"},
	},
	{
		ID: PodENIDisabled, Stage: Initialize, Platforms: AWS,
		Title: "The node never advertises vpc.amazonaws.com/pod-eni",
		About: "Pods with their own security groups request this resource, but the VPC CNI offers it only with " +
			"ENABLE_POD_ENI.",
		Fix:     "Set ENABLE_POD_ENI=true on aws-node, and give the cluster role AmazonEKSVPCResourceController.",
		Collect: []string{"kubectl -n kube-system describe daemonset aws-node"},
	},
	{
		ID: MemoryOverestimated, Stage: Initialize,
		Title: "The node has less memory than was planned for",
		About: "The pod that the node was launched for does not fit on it, so the same launch can repeat.",
		Fix: "Raise VM_MEMORY_OVERHEAD_PERCENT, and declare any reservations that user data makes in the class's " +
			"kubelet settings.",
		Collect: []string{"kubectl get nodeclaim {nodeclaim} -o yaml", "kubectl get node {node} -o yaml"},
	},
}
