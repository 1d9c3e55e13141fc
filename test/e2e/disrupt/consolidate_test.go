//go:build e2e

// Package disrupt tests consolidation and drift against the real kube-scheduler and controllers.
package disrupt

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/test/fakecloud"
	"github.com/joinery-sh/joinery/test/testbed"
)

// bed is a control plane with a controller whose waits are shortened. Its evictions are free, so that a move is due at once.
// Seating only shapes the first fleet: evicted pods are placed by kube-scheduler.
type bed struct {
	*testbed.Cluster
	cloud      *fakecloud.Cloud
	controller *testbed.Process
	pods       *podLog
}

func start(t *testing.T) *bed {
	c := testbed.Start(t)
	c.InstallCRDs(t)
	return &bed{Cluster: c, cloud: fakecloud.Start(t, c), pods: watchPods(t, c)}
}

func (b *bed) run(t *testing.T) {
	b.controller = b.Joinery(t, append(b.cloud.RunArgs(), "--seating=bind", "--settle-time=2s", "--pod-rest-time=5s", "--eviction-price=0")...).Start(t)
}

func (b *bed) hourlyCost() (dollars float64) {
	for _, m := range b.cloud.Machines() {
		dollars += m.Price
	}
	return dollars
}

func (b *bed) claims(t *testing.T) []v1.NodeClaim {
	var list v1.NodeClaimList
	testbed.Must(t, b.Client.List(t.Context(), &list))
	return list.Items
}

func (b *bed) waitForPods(t *testing.T, want int) {
	testbed.Within(t, 5*time.Minute, "the pods to be Ready", func() error {
		if got := b.pods.readyCount(); got != want {
			return fmt.Errorf("%d of %d are", got, want)
		}
		return nil
	})
}

var moveLine = regexp.MustCompile(`msg="?disrupt.*`)

// settle waits until no node has been on its way in or out for longer than the controller's fixed waits.
func (b *bed) settle(t *testing.T) {
	const quiet = 25 * time.Second
	busyAt, told := time.Now(), 0
	testbed.Within(t, 15*time.Minute, "the moves to stop", func() error {
		time.Sleep(time.Second) // each look lists every claim
		moving := slices.ContainsFunc(b.claims(t), func(c v1.NodeClaim) bool {
			return (&cluster.Host{Claim: &c}).Leaving() || !c.Status.Conditions.IsTrue(v1.ConditionInitialized)
		})
		if moving {
			busyAt = time.Now()
		}
		moves := moveLine.FindAllString(b.controller.Log(), -1)
		for _, line := range moves[told:] {
			t.Logf("at $%.3f an hour: %s", b.hourlyCost(), line)
		}
		told = len(moves)
		if time.Since(busyAt) < quiet {
			return fmt.Errorf("nodes were changing %s ago", time.Since(busyAt))
		}
		return nil
	})
}

// podLog follows the pods of Deployments. A pod inherits the count of evictions of the one that it succeeds.
type podLog struct {
	mu        sync.Mutex
	ready     map[string]int // by app
	floor     map[string]int // what each app's PDB promises
	breaches  []string
	pending   int // pods that have ever been marked unschedulable
	evictions map[types.UID]int
	owed      map[string][]int // by app: the counts that its next pods inherit
	histogram map[int]int      // how many evictions were a pod's first, second and so on
}

func watchPods(t *testing.T, c *testbed.Cluster) *podLog {
	log := &podLog{
		ready: map[string]int{}, floor: map[string]int{}, evictions: map[types.UID]int{}, owed: map[string][]int{}, histogram: map[int]int{},
	}
	factory := informers.NewSharedInformerFactory(c.Clientset, 0)
	pod := func(obj any) *corev1.Pod {
		if gone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = gone.Obj
		}
		p, _ := obj.(*corev1.Pod)
		return p
	}
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { log.change(nil, pod(obj)) },
		UpdateFunc: func(old, obj any) { log.change(pod(old), pod(obj)) },
		DeleteFunc: func(obj any) { log.change(pod(obj), nil) },
	})
	testbed.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	factory.Start(ctx.Done())
	t.Cleanup(func() {
		cancel()
		factory.Shutdown()
	})
	return log
}

func has(p *corev1.Pod, kind corev1.PodConditionType) bool {
	return p != nil && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

func (l *podLog) change(before, after *corev1.Pod) {
	p := after
	if p == nil {
		p = before
	}
	if (&cluster.Pod{Pod: p}).TiedToNode() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	app := p.Labels["app"]
	if before == nil && len(l.owed[app]) > 0 {
		l.evictions[p.UID], l.owed[app] = l.owed[app][0], l.owed[app][1:]
	}
	if has(after, corev1.DisruptionTarget) && !has(before, corev1.DisruptionTarget) {
		count := l.evictions[p.UID] + 1
		l.owed[app] = append(l.owed[app], count)
		l.histogram[count]++
	}
	unschedulable := func(p *corev1.Pod) bool { return p != nil && p.Spec.NodeName == "" && len(p.Status.Conditions) > 0 }
	if unschedulable(after) && !unschedulable(before) {
		l.pending++
	}
	serving := func(p *corev1.Pod) bool { return has(p, corev1.PodReady) && p.DeletionTimestamp == nil }
	switch {
	case serving(after) && !serving(before):
		l.ready[app]++
	case serving(before) && !serving(after):
		if l.ready[app]--; l.ready[app] < l.floor[app] {
			l.breaches = append(l.breaches, fmt.Sprintf("%s fell to %d Ready pods, below %d", app, l.ready[app], l.floor[app]))
		}
	}
}

func (l *podLog) readyCount() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, ready := range l.ready {
		n += ready
	}
	return n
}

func (l *podLog) pendingCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pending
}

// promise makes it a fault for an app to have fewer Ready pods from now on.
func (l *podLog) promise(app string, least int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.floor[app] = least
}

// check fails on a broken promise, or a pod evicted more often than most. It returns the number of evictions.
func (l *podLog) check(t *testing.T, most int) (total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, breach := range l.breaches {
		t.Error(breach)
	}
	for count, n := range l.histogram {
		if total += n; count > most {
			t.Errorf("%d pods were evicted %d times", n, count)
		}
	}
	t.Logf("evictions, by how many the pod had had: %v", l.histogram)
	return total
}

func TestScaleDownOnABroadPool(t *testing.T) { scaleDown(t, "testdata/plain-broad-500.yaml") }
func TestScaleDownOnSmallTypes(t *testing.T) { scaleDown(t, "testdata/plain-small-1000.yaml") }

// scaleDown runs a workload and scales every other Deployment to zero. Where kube-scheduler binds each pod is partly
// chance, and so is the last part of the saving. So this checks what must hold on any run: no PDB is broken, the moves
// stop, and they take most of the saving without moving the pods again and again. The simulator's tests, which are
// seeded, check how near the bound the fleet ends.
func scaleDown(t *testing.T, file string) {
	t.Parallel() // it is mostly waiting
	set, err := manifest.Read([]string{file}, manifest.Options{Namespace: metav1.NamespaceDefault})
	testbed.Must(t, err)
	var deployments []*appsv1.Deployment
	all := 0
	for _, obj := range set.Objects {
		if d, ok := obj.(*appsv1.Deployment); ok {
			deployments, all = append(deployments, d), all+int(*d.Spec.Replicas)
		}
	}
	b := start(t)
	// Nothing is disrupted until the Deployments have been scaled, so that the test starts from one known fleet.
	budget := func(nodes string) {
		b.Kubectl(t, "patch", "nodepool", "default", "--type=merge", "-p", `{"spec":{"disruption":{"budgets":[{"nodes":"`+nodes+`"}]}}}`)
	}
	text, err := os.ReadFile(file)
	testbed.Must(t, err)
	const daemonSpec = "      tolerations:\n" // as real ones do, the DaemonSets outrank other pods
	b.Apply(t, strings.ReplaceAll(string(text), daemonSpec, "      priorityClassName: system-node-critical\n"+daemonSpec))
	budget("0")
	testbed.Within(t, 5*time.Minute, "the pods to be pending", func() error {
		if got := b.pods.pendingCount(); got < all {
			return fmt.Errorf("%d of %d are", got, all)
		}
		return nil
	})
	b.run(t)
	b.waitForPods(t, all)
	t.Logf("%d pods run for $%.3f an hour", all, b.hourlyCost())

	left := 0
	for i, d := range deployments {
		if replicas := int(*d.Spec.Replicas); i%2 == 1 {
			left += replicas
			if replicas >= 8 {
				b.Apply(t, fmt.Sprintf(pdbManifest, d.Name, replicas/2))
				b.pods.promise(d.Name, replicas/2)
			}
			continue
		}
		d.Spec.Replicas = new(int32(0))
		_, err := b.Clientset.AppsV1().Deployments(d.Namespace).Patch(t.Context(), d.Name, types.MergePatchType, []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{})
		testbed.Must(t, err)
	}
	b.waitForPods(t, left)
	bound := lowerBound(set)
	t.Logf("the lower bound for the %d pods that are left is $%.3f an hour", left, bound)
	before := b.hourlyCost()
	budget("10%")
	// A replacement waits until it has repaid its overlap, which takes longer the slower this machine starts nodes.
	testbed.Within(t, 15*time.Minute, "four fifths of the saving to be taken", func() error {
		if taken := (before - b.hourlyCost()) / (before - bound); taken < 0.8 {
			return fmt.Errorf("%.0f%% is", 100*taken)
		}
		return nil
	})
	b.settle(t)
	b.waitForPods(t, left)

	const mostForOnePod = 8 // as the simulator's auditor allows
	evictions := b.pods.check(t, mostForOnePod)
	t.Logf("%d nodes cost %.3f times the bound, after %d evictions", len(b.cloud.Machines()), b.hourlyCost()/bound, evictions)
	if evictions > 2*left {
		t.Errorf("%d evictions of %d pods, want at most two each", evictions, left)
	}
}

const pdbManifest = `
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[1]s, namespace: default}
spec: {minAvailable: %[2]d, selector: {matchLabels: {app: %[1]s}}}
`

func lowerBound(set *manifest.Set) float64 {
	var state cluster.State
	for _, obj := range set.Apply().Objects {
		state.Apply(obj)
		if pool, ok := obj.(*v1.NodePool); ok {
			state.SetClass(pool.Spec.Template.Spec.NodeClassRef, cluster.Class{Catalog: ec2list.Catalog(nil, nil)})
		}
	}
	return plan.Plan(state.Snapshot(time.Now()), plan.Options{}).LowerBound
}
