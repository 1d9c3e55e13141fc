package record_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/record"
)

var start = time.Date(2030, time.March, 4, 9, 0, 0, 0, time.UTC)

// session plays objects, written as YAML, to a recorder.
type session struct {
	*record.Recorder
	t   *testing.T
	now time.Time
}

func newSession(t *testing.T, replaceNames bool, objects ...string) *session {
	prices := &catalog.Catalog{InstanceTypes: []*catalog.InstanceType{{
		Name: "big", Allocatable: corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("30")},
		Offerings: []catalog.Offering{{Zone: "a", CapacityType: "on-demand", Price: 1}, {Zone: "a", CapacityType: "spot", Price: 0.25, PriceUnknown: true}},
	}}}
	class := v1.NodeClassReference{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"}
	s := &session{record.New(record.Options{Prices: prices, Class: class, ReplaceNames: replaceNames}), t, start}
	s.at(0, objects...)
	return s
}

// at applies objects at a minute of the recording, and deletes those that start with "gone ".
func (s *session) at(minute int, objects ...string) {
	s.t.Helper()
	s.now = start.Add(time.Duration(minute) * time.Minute)
	for _, text := range objects {
		text, gone := strings.CutPrefix(text, "gone ")
		set := manifest.Parse("object", []byte(text), manifest.Options{Namespace: "payroll"})
		if len(set.Objects) != 1 {
			s.t.Fatal(text, set.Problems)
		}
		record.Trim(set.Objects[0])
		s.Observe(s.now, set.Objects[0], !gone)
	}
	s.Flush(s.now)
}

// read returns the recording as simulate would have it, with a line for each workload at first and for each change.
func (s *session) read() (text string, first []cluster.Object, lines []string, recorded *record.Recorded) {
	s.t.Helper()
	d, err := s.Document()
	if err != nil {
		s.t.Fatal(err)
	}
	set := manifest.Parse("day.yaml", d.Text, manifest.Options{})
	first, problems := set.Play()
	if len(set.Problems)+len(problems) > 0 {
		s.t.Fatalf("%v %v in\n%s", set.Problems, problems, d.Text)
	}
	describe := func(at time.Duration, verb string, obj cluster.Object) {
		line := fmt.Sprint(at.Minutes(), " ", verb, " ", obj.GetName())
		switch o := obj.(type) {
		case *appsv1.Deployment:
			lines = append(lines, fmt.Sprint(line, " x", *o.Spec.Replicas, " ", o.Spec.Template.Spec.Containers[0].Resources.Requests.Cpu()))
		case *appsv1.ReplicaSet:
			lines = append(lines, fmt.Sprint(line, " x", *o.Spec.Replicas))
		case *batchv1.Job:
			lines = append(lines, fmt.Sprint(line, " x", *o.Spec.Parallelism, " for ", o.Spec.Template.Annotations["fake.joinery.sh/run-for"]))
		}
	}
	for _, obj := range first {
		describe(0, "first", obj)
	}
	for _, step := range set.Scenario.Timeline {
		for _, c := range step.Changes {
			describe(step.At.Duration, c.Verb, c.Object)
		}
	}
	return string(d.Text), first, lines, set.Scenario.Recorded
}

func deployment(replicas int) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, uid: d}, spec: {replicas: %d}}", replicas)
}

// pod has an owner given as APIVERSION KIND NAME. Its spec has a sidecar, and what must not be recorded.
func pod(name, owner, labels, status string) string {
	o := strings.Fields(owner)
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod,
metadata: {name: %s, uid: %[1]s, labels: {%s}, annotations: {note: hunter2}, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[5]s, controller: true}]},
spec: {nodeName: ip-10-9-8-7, serviceAccountName: hunter2, volumes: [{name: key, secret: {secretName: hunter2}}], containers: [
  {name: app, image: hunter2, args: [hunter2], env: [{name: A, value: hunter2}], resources: {requests: {cpu: 1}}},
  {name: proxy, resources: {requests: {cpu: 100m}}}]},
status: {%s}}`, name, labels, o[0], o[1], o[2], status)
}

func webPod(name, hash, status string) string {
	return pod(name, "apps/v1 ReplicaSet web-"+hash, "owner-email: hunter2, pod-template-hash: "+hash, status)
}

const (
	running = "phase: Running"
	evicted = "phase: Running, conditions: [{type: DisruptionTarget, status: 'True', reason: EvictionByEvictionAPI}]"
)

func succeededSince(minute int) string {
	return "phase: Succeeded, startTime: '" + start.Add(time.Duration(minute)*time.Minute).Format(time.RFC3339) + "'"
}

func TestAnEvictionIsNotDemand(t *testing.T) {
	job := func(name, status string) string { return pod(name, "batch/v1 Job etl", "", status) }
	worker := func(name, status string) string { return pod(name, "ray.io/v1 RayCluster ray", "", status) }
	s := newSession(t, false, webPod("a", "v1", running), deployment(2), webPod("b", "v1", running), worker("w1", running), worker("w2", running))
	s.at(5, job("j1", running))
	s.at(10, webPod("a", "v1", evicted), webPod("c", "v1", running), "gone "+webPod("a", "v1", evicted), job("j1", evicted), worker("w1", evicted))
	s.at(11, "gone "+job("j1", evicted), job("j2", running), "gone "+worker("w1", evicted), worker("w3", running))
	s.at(20, deployment(5), webPod("f", "v1", running), webPod("g", "v1", running), webPod("h", "v1", running))
	s.at(31, job("j2", succeededSince(11)))
	s.at(40, "gone "+worker("w3", running))
	s.at(50, strings.Replace(webPod("d", "v2", running), "cpu: 1}", "cpu: 2}", 1))
	s.at(51, webPod("b", "v1", evicted), webPod("e", "v1", running))
	s.at(90, "gone "+deployment(5))

	text, _, lines, recorded := s.read()
	want := []string{
		"0 first web x2 1100m", "0 apply ray-run-1 x1", "0 apply ray-run-2 x1", "5 apply etl-run-3 x1 for 20m0s", "20 scale web x5 1100m",
		"40 delete ray-run-1 x1", "50 apply web x5 2100m", "85 delete etl-run-3 x1 for 20m0s", "90 delete web x5 2100m",
	}
	if diff := cmp.Diff(want, lines); diff != "" || recorded.Evictions != 4 {
		t.Error(diff, recorded.Evictions)
	}
	if strings.Contains(text, "hunter2") {
		t.Errorf("the recording holds more than shapes:\n%s", text)
	}
}

func TestReplicasThatGetNoPodAreNotDemand(t *testing.T) {
	s := newSession(t, false, deployment(9), webPod("a", "v1", running), webPod("b", "v1", running)) // a quota allows two
	s.at(5, webPod("a", "v1", evicted), "gone "+webPod("a", "v1", evicted))
	s.at(6, webPod("c", "v1", running))
	s.at(10, webPod("d", "v1", running))
	s.at(20, deployment(1))
	_, _, lines, _ := s.read()
	if diff := cmp.Diff([]string{"0 first web x2 1100m", "10 scale web x3 1100m", "20 scale web x1 1100m"}, lines); diff != "" {
		t.Error(diff)
	}
}

func node(name, labels string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, uid: %[1]s, labels: {topology.kubernetes.io/zone: a, kubernetes.io/hostname: %[1]s, %s}},
spec: {providerID: %[1]s}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 30}}}`, name, labels)
}

const (
	big  = "node.kubernetes.io/instance-type: big, "
	pool = `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: ledger}, spec: {template: {metadata: {labels: {acme.example/team: treasury}},
spec: {requirements: [], taints: [{key: treasury, effect: NoSchedule}], nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: acme}}}}}`
	inPool = big + "karpenter.sh/nodepool: ledger"
	claim  = `{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: c, uid: c, labels: {topology.kubernetes.io/zone: a, ` + inPool + `}},
spec: {requirements: [], nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: acme}}, status: {providerID: later}}`
)

func TestAMachineIsPaidFromItsLaunchUntilItsClaimGoes(t *testing.T) {
	s := newSession(t, false, node("system", big), node("old", inPool), pool)
	s.at(30, claim)
	s.at(31, node("later", inPool))
	s.at(33, strings.Replace(node("later", inPool), "status: {", "status: {conditions: [{type: Ready, status: 'True'}], ", 1))
	s.at(54, "gone "+node("later", inPool))
	s.at(60, "gone "+claim)
	s.at(120)
	text, first, _, recorded := s.read()
	if !strings.Contains(text, `"bootTime": "3m0s"`) {
		t.Errorf("a machine took three minutes to be Ready, but:\n%s", text)
	}
	// Two hours of one node, and half an hour of another. The node of no pool is replayed as it is, and not counted.
	if math.Abs(recorded.Cost-2.5) > 1e-6 || len(recorded.Fleet) != 3 || len(first) != 2 || first[0].GetName() != "system" {
		t.Errorf("%+v %v", recorded, first)
	}
}

func TestNodeGroupsBecomePools(t *testing.T) {
	spot := node("s", big+"eks.amazonaws.com/nodegroup: Cheap_Ones, eks.amazonaws.com/capacityType: SPOT")
	s := newSession(t, false, node("ip-10-9-8-7", big+"eks.amazonaws.com/nodegroup: general"), deployment(1), webPod("a", "v1", running),
		node("cp", big+"node-role.kubernetes.io/control-plane: ''"), node("odd", "node.kubernetes.io/instance-type: unheard-of"))
	s.at(60, spot)
	s.at(120)
	_, first, _, recorded := s.read()
	var names []string
	for _, obj := range first {
		names = append(names, obj.GetName())
	}
	if diff := cmp.Diff([]string{"cheap-ones", "general", "cp", "web"}, names); diff != "" {
		t.Error(diff)
	}
	want := []record.Node{{Name: "cp"}, {Pool: "general", InstanceType: "big", Zone: "a", CapacityType: "on-demand", Pods: map[string]int{"payroll/Deployment/web": 1}}}
	if diff := cmp.Diff(want, recorded.Nodes); diff != "" || recorded.Cost != 2.25 || recorded.EstimatedCost != 0.25 || recorded.UnpricedHours != 2 {
		t.Error(diff, recorded)
	}
}

func TestReplacedNamesStillMatch(t *testing.T) {
	member := strings.Replace(pod("vault-0", "apps/v1 StatefulSet vault", "app: vault", running), "volumes: [", `nodeSelector: {acme.example/team: treasury},
tolerations: [{key: treasury, operator: Exists}],
topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: vault}}}],
volumes: [{name: books, persistentVolumeClaim: {claimName: books-vault-0}}, `, 1)
	s := newSession(t, true, pool, member, node("ip-10-9-8-7", big),
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: vault, uid: s}, spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: books}}]}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: books-vault-0}, spec: {volumeName: pv}}",
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {csi: {driver: ebs.csi.aws.com, volumeHandle: vol-123abc},
nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}`,
		"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: vault}, spec: {minAvailable: 1, selector: {matchLabels: {app: vault}}}}")
	text, first, _, _ := s.read()
	for _, name := range []string{"payroll", "ledger", "acme", "treasury", "vault", "books", "10-9-8-7", "vol-123abc"} {
		if strings.Contains(text, name) {
			t.Errorf("%s is in\n%s", name, text)
		}
	}
	var (
		set    *appsv1.StatefulSet
		target *v1.NodePool
		claims []string
	)
	for _, obj := range first {
		switch o := obj.(type) {
		case *appsv1.StatefulSet:
			set = o
		case *v1.NodePool:
			target = o
		case *corev1.PersistentVolumeClaim:
			claims = append(claims, o.Name)
		}
	}
	template := set.Spec.Template
	if !cmp.Equal(template.Spec.NodeSelector, target.Spec.Template.Metadata.Labels) || template.Spec.Tolerations[0].Key != target.Spec.Template.Spec.Taints[0].Key ||
		!cmp.Equal(template.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels, template.Labels) ||
		!cmp.Equal(claims, []string{set.Spec.VolumeClaimTemplates[0].Name + "-" + set.Name + "-0"}) {
		t.Errorf("names that matched no longer do:\n%s", text)
	}
}

func TestReplacedNamesKeepAmountsAndHideAccounts(t *testing.T) {
	const sized = `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: sized}, spec: {template: {metadata: {labels: {account: "123456789012"}},
spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: acme.example/disk, operator: Gt, values: ["20000"]}]}}}}`
	text, _, _, _ := newSession(t, true, sized).read()
	if !strings.Contains(text, `"20000"`) || strings.Contains(text, "123456789012") {
		t.Error(text)
	}
}
