package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// A Cluster is etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback,
// with Node and RBAC authorization, NodeRestriction and bootstrap tokens.
type Cluster struct {
	Kubeconfig string       // path of the administrator's kubeconfig
	Config     *rest.Config // the administrator's, with no rate limit
	Clientset  *kubernetes.Clientset
	// Client reads straight from the API server. It knows the built-in types, CRDs, NodePool and NodeClaim;
	// add others to Client.Scheme().
	Client client.WithWatch
	CA     []byte // the cluster's certificate authority, as PEM

	dir       string
	apiPort   int
	authority keyPair
	flags     map[string][]string // by component

	mu      sync.Mutex
	running map[string]*Process // by component
}

// An Option changes how a cluster starts.
type Option func(*Cluster)

// Flags adds flags to "etcd", "kube-apiserver", "kube-controller-manager" or "kube-scheduler".
func Flags(component string, flags ...string) Option {
	return func(c *Cluster) { c.flags[component] = append(c.flags[component], flags...) }
}

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Start runs a control plane until the test ends. It has no nodes and no CRDs.
func Start(t T, options ...Option) *Cluster {
	t.Helper()
	for _, tool := range []string{etcd, apiServer, controllerManager, scheduler, "kubectl"} {
		Tool(t, tool)
	}
	c := &Cluster{dir: tempDir(t), apiPort: FreePort(t), authority: newAuthority(t), running: map[string]*Process{}}
	c.CA = c.authority.certPEM
	c.writeConfiguration(t)
	c.connect(t)
	c.flags = c.defaultFlags(t)
	for _, option := range options {
		option(c)
	}
	t.Cleanup(func() { c.stop(t) })

	c.startComponent(t, etcd)
	c.StartAPIServer(t)
	c.startComponent(t, scheduler)
	c.startComponent(t, controllerManager).Eventually(t, "pods can be created", func() error {
		return c.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
	return c
}

func (c *Cluster) defaultFlags(t T) map[string][]string {
	etcdURL := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
	peerURL := fmt.Sprintf("http://127.0.0.1:%d", FreePort(t))
	clientFlags := []string{"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	return map[string][]string{
		etcd: {
			"--data-dir=etcd", "--unsafe-no-fsync",
			"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
			"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
		},
		apiServer: {
			"--etcd-servers=" + etcdURL,
			"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", c.apiPort), "--advertise-address=" + routerIP,
			"--tls-cert-file=apiserver.crt", "--tls-private-key-file=apiserver.key", "--client-ca-file=ca.crt",
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--enable-bootstrap-token-auth",
			"--service-account-issuer=https://" + apiHost,
			"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
			"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
			"--kubelet-client-certificate=admin.crt", "--kubelet-client-key=admin.key",
			"--kubelet-preferred-address-types=InternalIP", "--egress-selector-config-file=egress.yaml",
		},
		controllerManager: slices.Concat(clientFlags, []string{
			"--kubeconfig=" + controllerManager + ".conf", "--controllers=*,tokencleaner",
			"--service-account-private-key-file=sa.key", "--root-ca-file=ca.crt", "--flex-volume-plugin-dir=flexvolume",
			"--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key",
		}),
		scheduler: slices.Concat(clientFlags, []string{"--kubeconfig=" + scheduler + ".conf"}),
	}
}

// egressConfig sends the API server's calls to nodes through a socket that [Network] serves,
// so that it never dials a node's address on the host's network.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

func (c *Cluster) writeConfiguration(t T) {
	t.Helper()
	admin := c.authority.issueClient(t, "admin", "system:masters")
	pairs := map[string]keyPair{"ca": c.authority, "admin": admin, "apiserver": c.authority.issueAPIServer(t), "sa": newAuthority(t)}
	for name, pair := range pairs {
		Must(t, os.WriteFile(c.path(name+".crt"), pair.certPEM, 0o600))
		Must(t, os.WriteFile(c.path(name+".key"), pair.keyPEM, 0o600))
	}
	Must(t, os.WriteFile(c.path("egress.yaml"), fmt.Appendf(nil, egressConfig, c.path("egress.sock")), 0o600))
	c.Kubeconfig = c.KubeconfigFor(t, "admin", "system:masters")
	for _, component := range []string{controllerManager, scheduler} {
		c.KubeconfigFor(t, component, "system:masters")
	}
}

// KubeconfigFor returns the path of a kubeconfig for a user with no rights but those that RBAC gives it.
func (c *Cluster) KubeconfigFor(t T, user string, groups ...string) string {
	t.Helper()
	pair := c.authority.issueClient(t, user, groups...)
	return c.writeKubeconfig(t, user, "", &clientcmdapi.AuthInfo{ClientCertificateData: pair.certPEM, ClientKeyData: pair.keyPEM})
}

// ServiceAccountKubeconfig returns the path of a kubeconfig that acts as an existing service account.
func (c *Cluster) ServiceAccountKubeconfig(t T, namespace, name string) string {
	t.Helper()
	token := c.Kubectl(t, "create", "token", "--namespace", namespace, name)
	return c.writeKubeconfig(t, namespace+"."+name, namespace, &clientcmdapi.AuthInfo{Token: token})
}

func (c *Cluster) writeKubeconfig(t T, name, namespace string, user *clientcmdapi.AuthInfo) string {
	t.Helper()
	path := c.path(name + ".conf")
	server := fmt.Sprintf("https://127.0.0.1:%d", c.apiPort)
	Must(t, clientcmd.WriteToFile(kubeconfig(server, c.CA, namespace, user), path))
	return path
}

func kubeconfig(server string, ca []byte, namespace string, user *clientcmdapi.AuthInfo) clientcmdapi.Config {
	const name = "testbed"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}
}

func (c *Cluster) connect(t T) {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1.AddToScheme)
	Must(t, builder.AddToScheme(scheme))

	var err error
	c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	Must(t, err)
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	c.Clientset, err = kubernetes.NewForConfig(c.Config)
	Must(t, err)
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme})
	Must(t, err)
}

func (c *Cluster) path(elements ...string) string {
	return filepath.Join(c.dir, filepath.Join(elements...))
}

func (c *Cluster) startComponent(t T, name string) *Process {
	t.Helper()
	p, err := Command{Path: Tool(t, name), Args: c.flags[name], Dir: c.dir}.start(c.path(name + ".log"))
	Must(t, err)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[name] = p
	return p
}

func (c *Cluster) stop(t T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, p := range c.running {
		if !p.Running() {
			t.Logf("%s ended early:\n%s", name, lastLines(p.Log(), 20))
		}
		p.Kill()
	}
}

// PIDs returns the process ids of the control plane's running components, in no order.
func (c *Cluster) PIDs() (pids []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.running {
		pids = append(pids, p.PID())
	}
	return pids
}

// StopAPIServer kills the API server. Its data stay in etcd.
func (c *Cluster) StopAPIServer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.running[apiServer]; p != nil {
		p.Kill()
		delete(c.running, apiServer)
	}
}

// StartAPIServer starts a stopped API server on the same port and waits until it is ready.
func (c *Cluster) StartAPIServer(t T) {
	t.Helper()
	c.startComponent(t, apiServer).Eventually(t, "the API server is ready", func() error {
		return c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	})
}

// RestartAPIServer kills the API server and starts it again.
func (c *Cluster) RestartAPIServer(t T) {
	t.Helper()
	c.StopAPIServer()
	c.StartAPIServer(t)
}
