package testbed

// Files on a machine.
const (
	// CNIConfigFile gives pods a bridge network, and so makes the node Ready.
	CNIConfigFile = "/etc/cni/net.d/10-bridge.conflist"
	// SpareCNIConfigFile is a copy of [CNIConfigFile], which [CNIDaemonSet] installs.
	SpareCNIConfigFile = "/etc/cni/10-bridge.conflist"

	bootstrapKubeconfig = "/etc/kubernetes/bootstrap-kubelet.conf"
	kubeletFlagsFile    = "/etc/kubernetes/kubelet-flags"
)

// A Fault is something wrong with a machine. Boot with it, or inject it later, and fix it with [Machine.Fix].
type Fault struct {
	// Symptom matches what the kubelet logs because of the fault. It is empty where only the API shows it.
	Symptom string

	inject, fix string // shell, run on the machine
}

const (
	restartKubelet = `; if [[ -s /run/kubelet.pid ]]; then kill -KILL "$(</run/kubelet.pid)" || true; fi`
	// The kubelet copies the server and CA into its own kubeconfig, and prefers a certificate that it already has.
	forgetIdentity = "; rm -rf /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client*" + restartKubelet
)

// editBootstrap applies a sed command to the kubeconfig that the kubelet joins with.
func editBootstrap(symptom, command string) Fault {
	return Fault{
		Symptom: symptom,
		inject:  "sed -i.good '" + command + "' " + bootstrapKubeconfig + forgetIdentity,
		fix:     "mv " + bootstrapKubeconfig + "{.good,}" + forgetIdentity,
	}
}

// The faults that keep a kubelet from starting, a node from registering or its network from coming up.
var (
	Swap = Fault{
		Symptom: "running with swap on is not supported",
		inject:  "echo '/swapfile file 2097148 0 -2' >>/run/swaps" + restartKubelet,
		fix:     "head -1 /run/swaps >/run/swaps.off; cat /run/swaps.off >/run/swaps",
	}
	BadKubeletFlag = Fault{
		Symptom: "unknown flag: --network-plugin",
		inject:  "echo --network-plugin=cni >>" + kubeletFlagsFile + restartKubelet,
		fix:     "sed -i /--network-plugin/d " + kubeletFlagsFile,
	}

	RejectedCredentials = editBootstrap("certificate signing request: Unauthorized", "s/token: .*/token: abcdef.0123456789abcdef/")
	WrongCA             = editBootstrap("certificate signed by unknown authority",
		"s|certificate-authority-data: .*|certificate-authority: /etc/kubernetes/pki/unknown.crt|")
	// BlockedAPIServer drops packets, as a security group does. The first timeout takes 30 seconds.
	BlockedAPIServer = Fault{
		Symptom: `:6443: i/o timeout`,
		inject:  "nft 'add table ip block; add chain ip block in { type filter hook input priority 0; }; add rule ip block in tcp sport 6443 drop'",
		fix:     "nft delete table ip block" + restartKubelet,
	}

	// NoCNI leaves the node NotReady until it is fixed or a [CNIDaemonSet] pod lands on it.
	NoCNI = Fault{inject: "rm " + CNIConfigFile, fix: "cp " + SpareCNIConfigFile + " " + CNIConfigFile}
	// MissingCNIBinary leaves the node Ready and its pods without a sandbox.
	MissingCNIBinary = Fault{inject: "mv /opt/cni/bin/bridge /opt/cni/", fix: "mv /opt/cni/bridge /opt/cni/bin/"}
)

// Inject gives a running machine a fault.
func (m *Machine) Inject(t T, fault Fault) {
	t.Helper()
	m.Shell(t, fault.inject)
}

// Fix undoes a fault.
func (m *Machine) Fix(t T, fault Fault) {
	t.Helper()
	m.Shell(t, fault.fix)
}

// Tolerations for [CNIDaemonSet].
const (
	TolerateEverything = "[{operator: Exists}]"
	// TolerateNotReady is enough for a node with no taints of its own, and keeps the CNI off any other.
	TolerateNotReady = "[{key: node.kubernetes.io/not-ready, operator: Exists}]"
)

// CNIDaemonSet returns the manifest of kube-system/bridge-cni, which sets up the network of machines that have [NoCNI].
func CNIDaemonSet(tolerations string) string {
	return `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: bridge-cni, namespace: kube-system}
spec:
  selector: {matchLabels: {app: bridge-cni}}
  template:
    metadata: {labels: {app: bridge-cni}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: ` + tolerations + `
      containers:
      - name: install
        image: ` + BusyboxImage + `
        command: [sh, -c, "cp /spare.conflist /host/etc/cni/net.d/10-bridge.conflist; echo installed; trap exit TERM; sleep 2147483647 & wait"]
        volumeMounts:
        - {name: config, mountPath: /host/etc/cni/net.d}
        - {name: spare, mountPath: /spare.conflist}
      volumes:
      - {name: config, hostPath: {path: /etc/cni/net.d}}
      - {name: spare, hostPath: {path: ` + SpareCNIConfigFile + `}}
`
}
