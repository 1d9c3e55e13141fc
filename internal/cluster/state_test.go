package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

func nodeWithID(name, providerID string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}
}

func claimWithID(name, providerID string) *v1.NodeClaim {
	return &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeClaimStatus{ProviderID: providerID}}
}

func podOn(name, node string, phase corev1.PodPhase) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{Phase: phase}}
	if node == "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	}
	return pod
}

// outline lists each host as NAME@NODE[PODS], and then the pending pods.
func outline(s *cluster.Snapshot) string {
	names := func(pods []*cluster.Pod) (out []string) {
		for _, p := range pods {
			out = append(out, p.Name)
		}
		return out
	}
	var parts []string
	for _, h := range s.Hosts {
		node := ""
		if h.Node != nil {
			node = h.Node.Name
		}
		parts = append(parts, fmt.Sprint(h.Name(), "@", node, names(h.Pods)))
	}
	return strings.Join(append(parts, fmt.Sprint("pending", names(s.Pending))), " ")
}

func TestASnapshotJoinsObjectsAndNeverChanges(t *testing.T) {
	var state cluster.State
	for _, obj := range []cluster.Object{
		podOn("early", "vm-1", corev1.PodRunning), podOn("done", "vm-1", corev1.PodSucceeded), podOn("waits", "", corev1.PodPending),
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "not-yet-tried"}},
		nodeWithID("vm-1", "azure:///Group/vm-1"), claimWithID("a", "azure:///group/vm-1"),
		nodeWithID("bare", ""), claimWithID("b", ""),
	} {
		state.Apply(obj)
	}
	const want = "a@vm-1[early] b@[] bare@bare[] pending[waits]"
	first := state.Snapshot(time.Time{})
	if got := outline(first); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}

	state.Apply(podOn("waits", "vm-1", corev1.PodRunning))
	state.Delete(podOn("early", "vm-1", corev1.PodRunning))
	state.Delete(claimWithID("a", ""))
	second := state.Snapshot(time.Time{})
	if got, want := outline(second), "b@[] bare@bare[] vm-1@vm-1[waits] pending[]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := outline(first); got != want {
		t.Errorf("the first snapshot became %s", got)
	}
	if first.Host("bare") != second.Host("bare") {
		t.Error("a host that did not change was made again")
	}
}

func TestTrimmingKeepsAPodsShapeAndProtection(t *testing.T) {
	whole := podOn("web", "", corev1.PodPending)
	whole.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true", corev1.LastAppliedConfigAnnotation: "{}"}
	whole.Spec.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	whole.Spec.Containers = []corev1.Container{{
		Name: "web", Ports: []corev1.ContainerPort{{HostPort: 80}}, Env: []corev1.EnvVar{{Name: "PASSWORD", Value: "secret"}},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
	}}
	whole.Spec.Volumes = []corev1.Volume{
		{Name: "settings", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}},
		{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
	}
	trimmed := whole.DeepCopy()
	cluster.Trim(trimmed)
	pods := cluster.NewPods(whole, trimmed)
	if _, protected := pods[1].Protected(time.Time{}); pods[0].Shape != pods[1].Shape || !protected || !pods[1].Waiting() {
		t.Errorf("trimming changed what is decided: %v", trimmed)
	}
	if trimmed.Spec.Containers[0].Env != nil || len(trimmed.Annotations) != 1 || len(trimmed.Spec.Volumes) != 1 {
		t.Errorf("too much was kept: %v", trimmed)
	}
}

func TestAPodThatIsBeingBoundCountsOnItsNode(t *testing.T) {
	var s cluster.State
	s.Apply(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
	binding := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Status: corev1.PodStatus{NominatedNodeName: "a"}}
	s.Apply(binding)
	if got := s.Snapshot(time.Time{}); len(got.Pending) != 0 || len(got.Hosts[0].Pods) != 1 {
		t.Errorf("%d pending and %d on the node, want 0 and 1", len(got.Pending), len(got.Hosts[0].Pods))
	}
	failed := binding.DeepCopy()
	failed.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
	s.Apply(failed)
	if got := s.Snapshot(time.Time{}); len(got.Pending) != 1 || len(got.Hosts[0].Pods) != 0 {
		t.Errorf("once it has found no room, %d pending and %d on the node, want 1 and 0", len(got.Pending), len(got.Hosts[0].Pods))
	}
}

func TestHostsAgreeWithAFreshState(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func(prefix string) string { return fmt.Sprint(prefix, random.IntN(5)) }
	same := func(a, b *cluster.Host) bool {
		return a.Claim == b.Claim && a.Node == b.Node && slices.EqualFunc(a.Pods, b.Pods, func(p, q *cluster.Pod) bool { return p.Pod == q.Pod })
	}
	var (
		state          cluster.State
		earlier, saved []*cluster.Host
	)
	objects := map[string]cluster.Object{}
	for step := range 5000 {
		n := name("")
		id := "id-" + n
		if random.IntN(10) == 0 {
			id = name("id-")
		}
		var obj cluster.Object = podOn(name("pod-"), name("node-"), corev1.PodRunning)
		switch random.IntN(4) {
		case 0:
			obj = claimWithID("claim-"+n, id)
		case 1:
			obj = nodeWithID("node-"+n, id)
		}
		if random.IntN(8) == 0 {
			state.Delete(obj)
			delete(objects, obj.GetName())
		} else {
			state.Apply(obj)
			objects[obj.GetName()] = obj
		}
		if random.IntN(2) == 0 {
			continue
		}
		var fresh cluster.State
		for _, obj := range objects {
			fresh.Apply(obj)
		}
		got, want := state.Snapshot(time.Time{}), fresh.Snapshot(time.Time{})
		if !slices.EqualFunc(got.Hosts, want.Hosts, same) {
			t.Fatalf("step %d: got %s, want %s", step, outline(got), outline(want))
		}
		if !slices.Equal(earlier, saved) {
			t.Fatalf("step %d: an earlier snapshot has changed", step)
		}
		earlier, saved = got.Hosts, slices.Clone(got.Hosts)
	}
}
