package plane_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/clock"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// rig is a cluster with no autoscaler. Its nodes are node-1, node-2 and so on, of type m4, with 3.9 CPUs each.
type rig struct {
	*plane.Plane
	t     *testing.T
	clock *clock.Clock
	cloud *fake.Cloud
}

func newRig(t *testing.T, zones ...string) *rig {
	r := &rig{t: t, clock: clock.New(simulate.Epoch)}
	r.cloud = fake.New(fake.Options{Now: r.clock.Now})
	r.Plane = plane.New(r.clock, r.cloud, rand.New(rand.NewPCG(1, 1)))
	for _, zone := range zones {
		r.addNode(zone)
	}
	return r
}

func (r *rig) addNode(zone string) {
	m4, _ := simtest.Catalog().Find(map[string]string{corev1.LabelInstanceTypeStable: "m4", corev1.LabelTopologyZone: "zone-a"})
	r.cloud.LaunchUnowned(catalog.Choice{Type: m4.Type, Offering: catalog.Offering{Zone: zone}})
	r.run(time.Second)
}

func (r *rig) run(d time.Duration) {
	for end := r.clock.Now().Add(d); r.clock.Tick(end); {
	}
}

func (r *rig) apply(objects ...cluster.Object) {
	r.t.Helper()
	for _, obj := range objects {
		simtest.Must(r.t, r.Apply(obj))
	}
	r.run(time.Minute)
}

func (r *rig) pods(app string) []*corev1.Pod {
	return slices.DeleteFunc(apiserver.List[*corev1.Pod](r.API), func(p *corev1.Pod) bool { return p.Labels["app"] != app })
}

// expect checks how many of an app's pods are on each node. "" stands for none.
func (r *rig) expect(app string, want map[string]int) {
	r.t.Helper()
	got := map[string]int{}
	for _, pod := range r.pods(app) {
		got[pod.Spec.NodeName]++
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", app, diff)
	}
}

func (r *rig) editNode(name string, change func(*corev1.Node)) {
	node := apiserver.Get[*corev1.Node](r.API, "", name).DeepCopy()
	change(node)
	r.API.Put(node)
}

func TestAScaleDownTakesUnboundPodsAndThenTheLowestDeletionCost(t *testing.T) {
	r := newRig(t, "a", "b")
	r.apply(simtest.Deployment("web", 7, 1200, 128))
	r.expect("web", map[string]int{"node-1": 3, "node-2": 3, "": 1})
	costs := map[string]string{"": "100", "node-1": "-1", "node-2": "1"}
	for _, pod := range r.pods("web") {
		pod = pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, costs[pod.Spec.NodeName])
		r.API.Put(pod)
	}
	r.apply(simtest.Deployment("web", 4, 1200, 128))
	r.expect("web", map[string]int{"node-1": 1, "node-2": 3})
}

func TestSchedulerFilters(t *testing.T) {
	term := func(key, app string) []corev1.PodAffinityTerm {
		return []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: simtest.Selector(app)}}
	}
	spread := corev1.TopologySpreadConstraint{
		TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: simtest.Selector("web"),
	}
	// node-1 is in zone a and runs db, with room for two of web's pods. node-2 is in zone b, with room for three.
	for name, c := range map[string]struct {
		edit func(*corev1.PodSpec)
		want map[string]int
	}{
		"resources":     {func(*corev1.PodSpec) {}, map[string]int{"node-1": 2, "node-2": 3, "": 1}},
		"node selector": {func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{corev1.LabelTopologyZone: "b"} }, map[string]int{"node-2": 3, "": 3}},
		"host ports": {
			func(s *corev1.PodSpec) { s.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} },
			map[string]int{"node-1": 1, "node-2": 1, "": 4},
		},
		"affinity": {func(s *corev1.PodSpec) {
			s.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(corev1.LabelTopologyZone, "db")}}
		}, map[string]int{"node-1": 2, "": 4}},
		"anti-affinity": {func(s *corev1.PodSpec) {
			s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(corev1.LabelHostname, "db")}}
		}, map[string]int{"node-2": 3, "": 3}},
		"spread with too few domains": {func(s *corev1.PodSpec) {
			s.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{spread}
			s.TopologySpreadConstraints[0].MinDomains = new(int32(3))
		}, map[string]int{"node-1": 1, "node-2": 1, "": 4}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "a")
			r.apply(simtest.Deployment("db", 1, 1000, 64))
			r.addNode("b")
			web := simtest.Deployment("web", 6, 1200, 64)
			c.edit(&web.Spec.Template.Spec)
			r.apply(web)
			r.expect("web", c.want)
		})
	}
}

func TestSchedulerPrefersTheEmptierNodeUnlessItIsTainted(t *testing.T) {
	r := newRig(t, "a")
	r.apply(simtest.Deployment("db", 1, 2000, 8000))
	r.addNode("a")
	r.apply(simtest.Deployment("first", 1, 100, 100))
	r.expect("first", map[string]int{"node-2": 1})

	r.editNode("node-2", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "next", Effect: corev1.TaintEffectPreferNoSchedule}}
	})
	r.apply(simtest.Deployment("second", 1, 100, 100))
	r.expect("second", map[string]int{"node-1": 1})
}

func TestANominationHoldsRoomAgainstAnOlderPod(t *testing.T) {
	r := newRig(t, "a")
	r.editNode("node-1", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	r.apply(simtest.Deployment("older", 1, 3000, 64))
	r.apply(simtest.Deployment("nominee", 1, 3000, 64))
	nominee := r.pods("nominee")[0].DeepCopy()
	nominee.Status.NominatedNodeName = "node-1"
	r.API.Put(nominee)
	r.editNode("node-1", func(n *corev1.Node) { n.Spec.Unschedulable, n.Spec.Taints = false, nil })
	r.run(time.Second)
	r.expect("nominee", map[string]int{"node-1": 1})
	r.expect("older", map[string]int{"": 1})
}

func TestAVolumePinsItsPodToAZone(t *testing.T) {
	r := newRig(t, "a")
	r.apply(simtest.StatefulSet("db", 1, 100, 64))
	r.addNode("b")
	r.cloud.Kill(r.cloud.Machines()[0].ProviderID)
	r.run(2 * time.Minute)
	if pods := r.pods("db"); len(pods) != 1 || !strings.Contains(pods[0].Status.Conditions[0].Message, "PersistentVolume's node affinity") {
		t.Fatalf("after its node has gone: %+v", pods)
	}
	r.addNode("a")
	r.expect("db", map[string]int{"node-3": 1})
}

func TestEvictionHonoursABudget(t *testing.T) {
	r := newRig(t, "a")
	r.apply(simtest.Deployment("web", 3, 100, 64), simtest.PDB("web", 1))
	pods := r.pods("web")
	simtest.Must(t, r.Evict(pods[0]))
	if err := r.Evict(pods[1]); !apierrors.IsTooManyRequests(err) {
		t.Errorf("a second eviction gave %v", err)
	}
	r.run(time.Minute)
	simtest.Must(t, r.Evict(pods[1]))
}

func TestARolloutKeepsThreeQuartersServing(t *testing.T) {
	r := newRig(t, "a")
	r.apply(simtest.Deployment("web", 8, 100, 64))
	simtest.Must(t, r.Apply(simtest.Deployment("web", 8, 200, 64)))
	for end := r.clock.Now().Add(time.Minute); r.clock.Tick(end); {
		if running, waiting := r.PodCounts(); running < 6 || running+waiting > 10 {
			t.Fatalf("%d pods run and %d wait", running, waiting)
		}
	}
	if requested, _ := r.Scheduler.CPU(); requested != 1.6 {
		t.Errorf("%v CPUs are requested after the rollout, want 1.6", requested)
	}
}

func TestACronJobRunsItsJobsToCompletion(t *testing.T) {
	r := newRig(t, "a")
	job := batchv1.JobSpec{Parallelism: new(int32(2)), Completions: new(int32(3)), Template: simtest.Template("report", 100, 64)}
	job.Template.Annotations = map[string]string{v1.AnnotationRunFor: "5m"}
	succeeded := 0
	apiserver.On(r.API, func(old, pod *corev1.Pod) {
		if old != nil && pod != nil && old.Status.Phase != pod.Status.Phase && pod.Status.Phase == corev1.PodSucceeded {
			succeeded++
		}
	})
	r.apply(&batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "report"},
		Spec:       batchv1.CronJobSpec{Schedule: "30 * * * *", JobTemplate: batchv1.JobTemplateSpec{Spec: job}},
	})
	r.run(2 * time.Hour)
	if succeeded != 6 || len(r.pods("report")) > 0 {
		t.Errorf("%d pods succeeded and %d are left, want 6 and none", succeeded, len(r.pods("report")))
	}
}

func TestASilentNodeLosesItsPodsButNotItsDaemons(t *testing.T) {
	r := newRig(t, "a")
	r.apply(simtest.Deployment("web", 1, 100, 64), simtest.DaemonSet("agent", 10, 10))
	r.addNode("a")
	r.cloud.Hang(r.cloud.Machines()[0].ProviderID)
	r.run(5 * time.Minute)
	r.expect("web", map[string]int{"node-1": 1})
	r.run(time.Minute)
	r.expect("web", map[string]int{"node-1": 1, "node-2": 1}) // no kubelet confirms that the first has stopped
	r.expect("agent", map[string]int{"node-1": 1, "node-2": 1})
}

func TestVersionsFinalizersAndOwners(t *testing.T) {
	r := newRig(t)
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner", Finalizers: []string{"example.com/hold"}}}
	simtest.Must(t, r.API.Create(owner))
	owned := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owned", OwnerReferences: []metav1.OwnerReference{{UID: owner.UID}}}}
	simtest.Must(t, r.API.Create(owned))

	simtest.Must(t, r.API.Delete(owner, nil))
	r.run(time.Second)
	released := owner.DeepCopy()
	released.Finalizers = nil
	if _, err := r.API.Patch(owner, released); !apierrors.IsConflict(err) || !r.API.Exists(owned.UID) {
		t.Fatalf("a patch of an old version gave %v", err)
	}
	_, err := r.API.Patch(apiserver.Get[*corev1.ConfigMap](r.API, "", "owner"), released)
	simtest.Must(t, err)
	if r.run(time.Second); r.API.Exists(owner.UID) || r.API.Exists(owned.UID) {
		t.Error("the owner or what it owned is left")
	}
}
