package disrupt_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/disrupt/search"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// largeCluster returns nodes of 16 vCPUs with 30 pods each, which request about the share fill of them.
// The pods belong to Deployments of about 75 replicas, and the pool may buy any amd64 type.
func largeCluster(offers *catalog.Catalog, nodes int, fill float64) []cluster.Object {
	const podsPerNode = 30
	random, born := rand.New(rand.NewPCG(1, 1)), metav1.NewTime(simulate.Epoch.Add(-time.Hour))
	pool := simtest.Pool("general", simtest.In(corev1.LabelArchStable, "amd64"))
	objects := []cluster.Object{pool}
	apps := make([]corev1.PodTemplateSpec, max(1, nodes*podsPerNode/75))
	for i := range apps {
		apps[i] = simtest.Template(fmt.Sprint("app", i), int(fill*520*(0.5+random.Float64())), int(fill*1900*(0.5+random.Float64())))
	}
	for i := range nodes {
		name := fmt.Sprint("node-", i)
		bought, _ := offers.Find(map[string]string{corev1.LabelInstanceTypeStable: "m5a.4xlarge", corev1.LabelTopologyZone: "us-east-1" + "abc"[i%3:i%3+1]})
		claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: born, Labels: bought.Labels()}}
		claim.Labels[v1.LabelNodePool], claim.Spec.NodeSpec = pool.Name, pool.Spec.Template.Spec
		claim.Status.ProviderID, claim.Status.ImageID = fake.Scheme+name, fake.FirstImage
		disrupt.Stamp(claim, pool)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(claim.Labels)}, Spec: corev1.NodeSpec{ProviderID: claim.Status.ProviderID}}
		node.Labels[v1.LabelRegistered], node.Labels[v1.LabelInitialized] = "true", "true"
		node.Status = corev1.NodeStatus{Allocatable: bought.Type.Allocatable, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}
		objects = append(objects, claim, node)

		cpu, memory := bought.Type.Allocatable.Cpu().MilliValue(), bought.Type.Allocatable.Memory().Value()
		for j := 0; j < podsPerNode; {
			app := apps[random.IntN(len(apps))]
			need := app.Spec.Containers[0].Resources.Requests
			if rest := int64(podsPerNode - 1 - j); cpu-need.Cpu().MilliValue() < rest*int64(fill*400) || memory-need.Memory().Value() < rest*int64(fill*1450)<<20 {
				continue // the pods that follow would have no room
			}
			cpu, memory, j = cpu-need.Cpu().MilliValue(), memory-need.Memory().Value(), j+1
			objects = append(objects, podOf(app, fmt.Sprint(name, "-", j), name, born))
		}
	}
	return objects
}

func podOf(app corev1.PodTemplateSpec, name, node string, born metav1.Time) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: app.ObjectMeta, Spec: app.Spec}
	pod.Namespace, pod.Name, pod.UID, pod.CreationTimestamp, pod.Spec.NodeName = "default", name, types.UID(name), born, node
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: app.Labels["app"], UID: types.UID(app.Labels["app"]), Controller: new(true)}}
	if node == "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	}
	return pod
}

// BenchmarkSearch times one consolidation pass over 5,000 nodes and 150,000 pods, within a budget of 500 nodes.
func BenchmarkSearch(b *testing.B) {
	offers := ec2list.Catalog(nil, nil)
	for _, fill := range []float64{0.5, 0.85, 1} {
		b.Run(fmt.Sprintf("requested=%.0f%%", 100*fill), func(b *testing.B) {
			var state cluster.State
			for _, obj := range largeCluster(offers, 5000, fill) {
				state.Apply(obj)
			}
			state.SetClass(simtest.Pool("").Spec.Template.Spec.NodeClassRef, cluster.Class{Catalog: offers})
			in := afterLongWait(disrupt.Input{Snapshot: state.Snapshot(simulate.Epoch), Settings: disrupt.Defaults()})
			var p search.Proposal
			for b.Loop() {
				p = search.Run(in, nil)
			}
			chosen := 0
			for _, m := range p.Moves {
				chosen += len(m.Hosts)
			}
			b.ReportMetric(float64(chosen), "nodes-chosen")
			b.ReportMetric(float64(len(p.Rejections)), "nodes-refused")
			if p.Unfinished {
				b.Log("the search stopped at its bound")
			}
		})
	}
}

// stalling runs tasks at once, except that the search never ends and that writes other than new claims are dropped.
type stalling struct {
	loop.Kube
	finished []func()
	searches int
	claims   int
}

func (s *stalling) Go(name string, task loop.Task) {
	switch verb, _, _ := strings.Cut(name, " "); verb {
	case "search":
		s.searches++
	case "resolve", "plan", "create":
		s.finished = append(s.finished, task(context.Background()))
	}
}

func (s *stalling) Create(_ context.Context, obj cluster.Object) (cluster.Object, error) {
	s.claims++
	return obj, nil
}

func (*stalling) Record(action.Event) {}

// duringSearch returns a function that adds a pod for which there is no room, and steps the loop until it has a claim.
func duringSearch(tb testing.TB, nodes int) (serve func()) {
	offers, edges, now := ec2list.Catalog(nil, nil), &stalling{}, simulate.Epoch
	clock := func() time.Time { return now }
	l := loop.New(loop.Config{
		Settings: loop.DefaultSettings(), Kube: edges, Runner: edges, Clock: clock, Report: func(loop.Note) {},
		Provider: fake.New(fake.Options{Catalog: offers, Now: clock}),
	})
	for _, obj := range largeCluster(offers, nodes, 0.5) {
		l.Observe(obj)
	}
	stepUntil := func(done func() bool) {
		for limit := now.Add(time.Minute); !done(); now = now.Add(200 * time.Millisecond) {
			l.Step()
			if now.After(limit) {
				tb.Fatalf("after a minute there are %d searches and %d claims", edges.searches, edges.claims)
			}
			finished := edges.finished
			edges.finished = nil
			for _, finish := range finished {
				finish()
			}
		}
	}
	stepUntil(func() bool { return edges.searches > 0 })
	return func() {
		before := edges.claims
		l.Observe(podOf(simtest.Template("large", 30_000, 1024), fmt.Sprint("large-", before), "", metav1.NewTime(now)))
		stepUntil(func() bool { return edges.claims > before })
	}
}

func TestPodsAreServedDuringASearch(t *testing.T) { duringSearch(t, 10)() }

// BenchmarkPodDuringSearch times the loop's work, from a pending pod to its claim, while a search of 5,000 nodes is under way.
func BenchmarkPodDuringSearch(b *testing.B) {
	serve := duringSearch(b, 5000)
	for b.Loop() {
		serve()
	}
}
