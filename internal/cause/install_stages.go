package cause

var installEntries = []Entry{
	{
		ID: SpotRoleMissing, Stage: Install, Platforms: AWS,
		Title: "The EC2 Spot service-linked role does not exist",
		About: "An account that has never used Spot lacks AWSServiceRoleForEC2Spot, and the controller may not " +
			"create it. Spot launches fail with AuthFailure.ServiceLinkedRoleCreationNotPermitted.",
		Fix: "Create the role once for the account: aws iam create-service-linked-role --aws-service-name " +
			"spot.amazonaws.com.",
		Collect: []string{"aws iam get-role --role-name AWSServiceRoleForEC2Spot"},
	},
	{
		ID: ControllerDNSDeadlock, Stage: Install,
		Title: "The controller needs cluster DNS, which needs a node from the controller",
		About: "With dnsPolicy ClusterFirst the controller resolves cloud endpoints through CoreDNS. If CoreDNS is " +
			"waiting for a node, lookups time out and the controller never starts.",
		Fix: "Set the controller's dnsPolicy to Default, or give CoreDNS capacity that the controller does not " +
			"manage.",
		Collect: []string{"kubectl -n kube-system get pods -l k8s-app=kube-dns -o wide", controllerSpec},
	},
	{
		ID: ControllerCredentials, Stage: Install,
		Title: "The controller cannot get cloud credentials",
		About: "The IRSA trust policy, EKS Pod Identity association or Azure federated credential does not match the " +
			"controller's service account, or the agent that provides credentials is missing.",
		Fix: "Put the controller's namespace and service account in the identity's trust policy. Install the Pod " +
			"Identity agent if you use Pod Identity. Then restart the controller.",
		Collect: []string{
			controllerLog,
			controllerSpec,
			"aws eks list-pod-identity-associations --cluster-name {cluster}",
		},
	},
	{
		ID: ControllerPermissionDenied, Stage: Install,
		Title: "The controller's cloud identity lacks a permission",
		About: "The controller signs in but is refused an action, by its own policy, a permissions boundary, a " +
			"service control policy or a missing role assignment.",
		Fix: "Grant the action that the error names, on the resource that it names. Remove an explicit deny from the " +
			"policy that sets it.",
		Collect: []string{controllerLog, "kubectl describe nodeclaims"},
	},
	{
		ID: ControllerReplicaUnschedulable, Stage: Install,
		Title: "A controller replica has no node to run on",
		About: "The controller does not run on nodes that it manages, and its replicas avoid each other, so two " +
			"replicas need two other nodes.",
		Fix:     "Add an unmanaged node in another zone, or run one replica.",
		Collect: []string{"kubectl describe pods -A -l app.kubernetes.io/name=karpenter"},
	},
	{
		ID: RoleNameTooLong, Stage: Install, Platforms: AWS,
		Title:   "An IAM role name is over 64 characters",
		About:   "Names built from a prefix and a generated cluster name can exceed IAM's limit.",
		Fix:     "Choose a shorter role name. Any name works if the node class and the cluster's access entry use it.",
		Collect: []string{"aws iam get-role --role-name {role}"},
	},
	{
		ID: CRDOutdated, Stage: Install,
		Title: "The installed CRDs are older than the manifests or the controller",
		About: "Helm does not upgrade CRDs that came with a chart, so new fields and versions are refused or " +
			"dropped.",
		Fix:     "Apply the CRDs of the controller's version before upgrading the controller.",
		Collect: []string{"kubectl get crd nodepools.karpenter.sh nodeclaims.karpenter.sh -o yaml"},
	},
	{
		ID: CRDHelmOwnership, Stage: Install,
		Title: "Helm refuses CRDs that it does not own",
		About: "CRDs installed by kubectl or another release lack the label and annotations by which Helm recognises " +
			"its own.",
		Fix: "Label the CRDs app.kubernetes.io/managed-by=Helm and annotate them with the release's name and " +
			"namespace.",
		Collect: []string{"kubectl get crd nodepools.karpenter.sh -o jsonpath='{.metadata}'"},
	},
	{
		ID: HelmTooOld, Stage: Install,
		Title:   "Helm is too old for OCI charts",
		About:   "Charts in OCI registries need Helm 3.8 or later, and are not added with helm repo add.",
		Fix:     "Upgrade Helm and install from the oci:// address.",
		Collect: []string{"helm version"},
	},
	{
		ID: ChartVersionNotFound, Stage: Install,
		Title:   "The chart version does not exist",
		About:   "Karpenter's chart tags have a v prefix from 0.17 to 0.34, and none after that.",
		Fix:     "Use a published tag, with the prefix that its version has.",
		Collect: []string{"helm show chart oci://public.ecr.aws/karpenter/karpenter --version VERSION"},
	},
	{
		ID: RegistryLoginStale, Stage: Install,
		Title:   "An expired login makes a public registry answer 403",
		About:   "Helm and Docker send stored credentials even where none are needed.",
		Fix:     "Log out of the registry: helm registry logout public.ecr.aws, and docker logout public.ecr.aws.",
		Collect: []string{"grep -l public.ecr.aws ~/.docker/config.json ~/.config/helm/registry/config.json"},
	},
	{
		ID: PricingUnreachable, Stage: Install, Platforms: AWS,
		Title: "The pricing API cannot be reached",
		About: "From an isolated network the price refresh times out. Launches continue with the prices built into the " +
			"controller.",
		Fix:     "Set ISOLATED_VPC=true (settings.isolatedVPC), or give the controller a route to the pricing API.",
		Collect: []string{controllerLog},
	},
}

var configEntries = []Entry{
	{
		ID: UnexpandedVariable, Stage: Config,
		Title: "A manifest still holds a ${VARIABLE}",
		About: "Guides pipe manifests through envsubst. Without envsubst, the placeholder is read as a name and " +
			"matches nothing.",
		Fix:     "Export the variables and apply the manifest through envsubst, or write the values in.",
		Collect: []string{nodeClasses},
	},
	{
		ID: NodeClassMissing, Stage: Config,
		Title:   "A NodePool names a node class that does not exist",
		About:   "The pool is not Ready, so the controller ignores it and pods stay Pending.",
		Fix:     "Create the class, or correct nodeClassRef's name, kind and group.",
		Collect: []string{"kubectl describe nodepools", nodeClasses},
	},
	{
		ID: TalosExtensionUnknown, Stage: Config, Platforms: Talos,
		Title: "An image schematic names an extension that does not exist",
		About: "Image Factory refuses to build the image. No official extension supplies a CNI: Cilium, Calico and " +
			"Flannel install themselves from their DaemonSets.",
		Fix:     "Remove or correct the extension, and install the CNI by Helm or a manifest.",
		Collect: []string{"cat schematic.yaml"},
	},
	{
		ID: SubnetSelectorEmpty, Stage: Config,
		Title:   "The subnet selector matches nothing",
		About:   "No subnet has every tag of any term, or the id is wrong, so the class is not Ready.",
		Fix:     "Tag the nodes' subnets as the selector expects, or correct the selector.",
		Collect: []string{nodeClasses, "aws ec2 describe-subnets --filters Name=vpc-id,Values={vpc}"},
	},
	{
		ID: SecurityGroupSelectorEmpty, Stage: Config, Platforms: AWS,
		Title:   "The security group selector matches nothing",
		About:   "No group has every tag of any term, or the id or name is wrong, so the class is not Ready.",
		Fix:     "Tag the cluster's or the nodes' security group as the selector expects, or correct the selector.",
		Collect: []string{nodeClasses, "aws ec2 describe-security-groups --filters Name=vpc-id,Values={vpc}"},
	},
	{
		ID: ImageSelectorEmpty, Stage: Config,
		Title: "The image selector matches nothing",
		About: "The id, name, owner or alias version does not exist in this region for this Kubernetes version. " +
			"Amazon Linux 2 has no images from Kubernetes 1.33.",
		Fix:     "Select an image that exists for the cluster's version, for instance with the alias al2023@latest.",
		Collect: []string{nodeClasses},
	},
	{
		ID: ImageMismatch, Stage: Config,
		Title: "The image does not match the class, the instance or the cluster",
		About: "The image's family decides the format of user data, so a wrong amiFamily leaves the node " +
			"unconfigured. The image's architecture must match the instance, and its kubelet must not be newer than the " +
			"API server.",
		Fix:     "Make amiFamily match the image, or select the image by alias, which sets both.",
		Collect: []string{nodeClasses, "aws ec2 describe-images --image-ids {image}"},
	},
	{
		ID: UserDataInvalid, Stage: Config,
		Title: "The user data is malformed or blocks the bootstrap",
		About: "Each image family reads one format: NodeConfig in MIME, a shell script, TOML or PowerShell. A script " +
			"that fails, or bootstraps the node itself, also stops the join.",
		Fix:     "Write the user data in the image's format, and leave joining the cluster to the generated part.",
		Collect: []string{"{node-log}", nodeClasses},
	},
	{
		ID: NodeClassValidationStale, Stage: Config, Platforms: AWS,
		Title: "The node class still reports a failure that has been fixed",
		About: "Karpenter caches the result of its dry-run launches, so a corrected IAM policy is not noticed at " +
			"once.",
		Fix:     "Change any annotation on the class to have it validated again.",
		Collect: []string{nodeClasses},
	},
	{
		ID: RequestsMissing, Stage: Config,
		Title: "Pods with no or tiny requests overpack nodes",
		About: "Nodes are sized by requests. Pods that ask for nothing all fit on one node, which then runs out of " +
			"memory or CPU.",
		Fix:     "Set requests near real use, and default them with a LimitRange in each namespace.",
		Collect: []string{"kubectl describe node {node}"},
	},
	{
		ID: InTreeStorage, Stage: Config,
		Title: "Volumes use an in-tree plugin",
		About: "Attach limits are known only for CSI drivers, so more volumes can be planned for a node than it can " +
			"attach.",
		Fix:     "Move StorageClasses and volumes to the CSI driver.",
		Collect: []string{"kubectl get storageclasses"},
	},
	{
		ID: MachineConfigInvalid, Stage: Config, Platforms: Talos,
		Title: "The Talos machine config cannot boot or join",
		About: "talosctl validate accepts files created outside /var, missing tokens and address ranges that " +
			"overlap. The node then stops before the kubelet starts.",
		Fix:     "Correct the field and apply the config again.",
		Collect: []string{"talosctl -n {address} dmesg", "talosctl -n {address} get machineconfig -o yaml"},
	},
}
