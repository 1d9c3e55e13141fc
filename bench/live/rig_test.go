//go:build linux

package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/bench/replay"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/provider/fake/kubelet"
	"github.com/joinery-sh/joinery/internal/provider/fake/remote"
	"github.com/joinery-sh/joinery/test/testbed"
)

// boot is how long a machine takes from its launch until it registers, and from then until it is Ready.
type boot struct{ register, ready time.Duration }

// contender is Karpenter with one consolidation policy, or Joinery with one way of seating.
type contender string

const (
	karpenter contender = "karpenter"
	balanced  contender = "balanced"
	joinery   contender = "nominate" // the default
)

func (c contender) isKarpenter() bool { return c == karpenter || c == balanced }

// rig is a control plane with a cloud.
type rig struct {
	*testbed.Cluster
	t       *testing.T
	who     contender
	offers  *catalog.Catalog
	boot    boot
	cloud   *fake.Cloud
	pool    *v1.NodePool // the first
	process *testbed.Process
	watches informers.SharedInformerFactory
}

// newRig has one pool that allows the whole catalogue, and machines that boot in two seconds.
func newRig(t *testing.T, who contender, offers *catalog.Catalog, options ...testbed.Option) *rig {
	t.Helper()
	r := newEmptyRig(t, who, offers, boot{time.Second, time.Second}, options...)
	r.addPool(plantest.Pool("default"))
	return r
}

func newEmptyRig(t *testing.T, who contender, offers *catalog.Catalog, boot boot, options ...testbed.Option) *rig {
	t.Helper()
	r := &rig{Cluster: testbed.Start(t, options...), t: t, who: who, offers: offers, boot: boot}
	r.cloud = fake.New(fake.Options{Catalog: offers, Register: boot.register, Ready: boot.ready})
	if who.isKarpenter() {
		module := os.Getenv(envModule)
		r.ApplyFiles(t, filepath.Join(module, "pkg", "apis", "crds"), filepath.Join(module, "kwok", "apis", "crds"))
		r.Apply(t, fmt.Sprintf("{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}, spec: {nodeRegistrationDelay: %s}}", boot.register))
	} else {
		r.InstallCRDs(t)
	}
	return r
}

func (r *rig) addPool(pool *v1.NodePool) {
	r.t.Helper()
	pool = r.ownPool(pool)
	testbed.Must(r.t, r.Client.Create(r.t.Context(), pool))
	r.pool = cmp.Or(r.pool, pool)
}

// ownPool returns a copy of a pool for the rig's contender. The kwok provider's types have none of a cloud's labels,
// so the requirements on those become a list of the types that meet them.
func (r *rig) ownPool(pool *v1.NodePool) *v1.NodePool {
	pool = pool.DeepCopy()
	if !r.who.isKarpenter() {
		return pool
	}
	if r.who == balanced {
		pool.Spec.Disruption.ConsolidationPolicy = v1.Balanced
	}
	var names []string
	for _, t := range replay.Allowed(r.offers, pool).InstanceTypes {
		names = append(names, t.Name)
	}
	spec := &pool.Spec.Template.Spec
	spec.NodeClassRef = v1.NodeClassReference{Group: "karpenter.kwok.sh", Kind: "KWOKNodeClass", Name: "default"}
	spec.Requirements = slices.DeleteFunc(spec.Requirements, func(req v1.Requirement) bool {
		return slices.ContainsFunc(r.offers.InstanceTypes, func(t *catalog.InstanceType) bool { return t.Labels[req.Key] != "" })
	})
	if len(names) < len(r.offers.InstanceTypes) {
		spec.Requirements = append(spec.Requirements, plantest.In(corev1.LabelInstanceTypeStable, names...))
	}
	return pool
}

// start runs the controller with its default settings but for the flags, and waits until the pool is Ready.
func (r *rig) start(flags ...string) {
	t := r.t
	t.Helper()
	flags = append(flags, fmt.Sprint("--metrics-port=", testbed.FreePort(t)), fmt.Sprint("--health-probe-port=", testbed.FreePort(t)))
	if r.who.isKarpenter() {
		flags = append(flags, "--instance-types-file-path", r.kwokTypes(), "--leader-election-namespace=kube-system")
		r.process = r.Command(os.Getenv(envKarpenter), flags...).WithEnv("KUBECONFIG="+r.Kubeconfig, "SYSTEM_NAMESPACE=kube-system").Start(t)
	} else {
		server := httptest.NewServer(remote.Handler(r.cloud))
		t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		r.process = r.Joinery(t, append([]string{"run", "--provider=fake", "--fake-cloud=" + server.URL, "--seating=" + string(r.who)}, flags...)...).Start(t)
	}
	r.WaitFor(t, r.pool, "the pool is Ready", func() bool { return r.pool.Status.Conditions.IsTrue(v1.ConditionReady) })
}

// kwokTypes writes the catalogue in the kwok provider's format. That provider keeps 100m and 10Mi of each node.
func (r *rig) kwokTypes() string {
	type offering struct {
		Price        float64
		Requirements []v1.Requirement
	}
	type instanceType struct {
		Name             string              `json:"name"`
		Architecture     string              `json:"architecture"`
		OperatingSystems []string            `json:"operatingSystems"`
		Resources        corev1.ResourceList `json:"resources"`
		Offerings        []offering          `json:"offerings"`
	}
	var types []instanceType
	for _, t := range r.offers.InstanceTypes {
		out := instanceType{
			Name: t.Name, Architecture: cmp.Or(t.Labels[corev1.LabelArchStable], "amd64"), OperatingSystems: []string{"linux"},
			Resources: t.Allocatable.DeepCopy(),
		}
		for name, kept := range map[corev1.ResourceName]string{corev1.ResourceCPU: "100m", corev1.ResourceMemory: "10Mi"} {
			q := out.Resources[name]
			q.Add(resource.MustParse(kept))
			out.Resources[name] = q
		}
		for _, o := range t.Offerings {
			out.Offerings = append(out.Offerings, offering{o.Price, []v1.Requirement{
				plantest.In(v1.LabelCapacityType, o.CapacityType), plantest.In(corev1.LabelTopologyZone, o.Zone),
			}})
		}
		types = append(types, out)
	}
	data, err := json.Marshal(types)
	testbed.Must(r.t, err)
	path := filepath.Join(r.t.TempDir(), "types.json")
	testbed.Must(r.t, os.WriteFile(path, data, 0o600))
	return path
}

// run starts the kubelets, the DaemonSets and the controller.
func (r *rig) run() {
	r.t.Helper()
	r.startKubelets()
	for _, ds := range plantest.DaemonSets() {
		ds.Spec.Template.Spec.PriorityClassName = "system-node-critical"
		testbed.Must(r.t, r.Client.Create(r.t.Context(), ds))
	}
	r.start()
}

// startKubelets also starts the watches of pods and Nodes.
func (r *rig) startKubelets() {
	t := r.t
	t.Helper()
	player, err := kubelet.New(r.cloud, r.Config, slog.New(slog.DiscardHandler))
	testbed.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- player.Start(ctx) }()
	r.watches = informers.NewSharedInformerFactory(r.Clientset, 0)
	t.Cleanup(func() {
		stop()
		r.watches.Shutdown()
		testbed.Must(t, <-done)
	})
	r.watches.Core().V1().Pods().Informer()
	_, err = r.watches.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: r.adopt})
	testbed.Must(t, err)
	r.watches.Start(ctx.Done())
	r.watches.WaitForCacheSync(ctx.Done())
}

// adopt gives a kubelet to a Node that the kwok provider has made.
func (r *rig) adopt(obj any) {
	if node, ok := obj.(*corev1.Node); ok && strings.HasPrefix(node.Spec.ProviderID, "kwok://") {
		now := time.Now()
		r.cloud.Restore(fake.Machine{
			Instance: provider.Instance{ProviderID: node.Spec.ProviderID}, NodeName: node.Name, RegistersAt: now, ReadyAt: now.Add(r.boot.ready),
		})
	}
}

// deploy creates a Deployment for each app among the pods.
func (r *rig) deploy(pods []*corev1.Pod) {
	var deployments []*appsv1.Deployment
	for _, pod := range pods {
		app := pod.Labels["app"]
		i := slices.IndexFunc(deployments, func(d *appsv1.Deployment) bool { return d.Name == app })
		if i < 0 {
			i, deployments = len(deployments), append(deployments, &appsv1.Deployment{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: app},
				Spec: appsv1.DeploymentSpec{
					Replicas: new(int32), Selector: plantest.App(app),
					Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
				},
			})
		}
		*deployments[i].Spec.Replicas++
	}
	for _, d := range deployments {
		testbed.Must(r.t, r.Client.Create(r.t.Context(), d))
	}
}

// fleet is the cluster at one moment.
type fleet struct {
	cost  float64
	nodes int
	bound int  // pods of Deployments
	busy  bool // a node is starting or on its way out
}

func (r *rig) fleet() fleet {
	var f fleet
	for _, obj := range r.watches.Core().V1().Pods().Informer().GetStore().List() {
		pod := obj.(*corev1.Pod)
		if owner := metav1.GetControllerOf(pod); pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && (owner == nil || owner.Kind != "DaemonSet") {
			f.bound++
		}
	}
	for _, obj := range r.watches.Core().V1().Nodes().Informer().GetStore().List() {
		node := obj.(*corev1.Node)
		choice, _ := r.offers.Find(node.Labels)
		f.cost, f.nodes = f.cost+choice.Offering.Price, f.nodes+1
		f.busy = f.busy || choice.Type == nil || node.DeletionTimestamp != nil || node.Labels[v1.LabelInitialized] == "" ||
			slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintDisrupted })
	}
	return f
}

// whenBound waits until so many pods are bound, and returns the fleet as it is then.
func (r *rig) whenBound(pods int) (f fleet) {
	r.t.Helper()
	r.process.Eventually(r.t, "every pod is bound", func() error {
		if f = r.fleet(); f.bound < pods {
			return fmt.Errorf("%d of %d are, on %d nodes", f.bound, pods, f.nodes)
		}
		return nil
	})
	return f
}
