package cluster

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func shapedPod(change func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}
	pod.Name, pod.Namespace, pod.Labels = "a", "default", map[string]string{"app": "a", "tier": "web"}
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	change(pod)
	return pod
}

func TestWhatChangesAShape(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*corev1.Pod)
		same   bool
	}{
		"its name and node":  {func(p *corev1.Pod) { p.Name, p.Spec.NodeName = "b", "n" }, true},
		"its index":          {func(p *corev1.Pod) { p.Labels[appsv1.PodIndexLabel] = "3" }, true},
		"a spelling":         {func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse("1000m") }, true},
		"running":            {func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main"}} }, true},
		"a request":          {func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse("2") }, false},
		"a label":            {func(p *corev1.Pod) { p.Labels["tier"] = "db" }, false},
		"its namespace":      {func(p *corev1.Pod) { p.Namespace = "other" }, false},
		"being a mirror pod": {func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: "Node"}} }, false},
		"a selector":         {func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"a": "b"} }, false},
		"a toleration":       {func(p *corev1.Pod) { p.Spec.Tolerations = make([]corev1.Toleration, 1) }, false},
		"a spread":           {func(p *corev1.Pod) { p.Spec.TopologySpreadConstraints = make([]corev1.TopologySpreadConstraint, 1) }, false},
		"an affinity":        {func(p *corev1.Pod) { p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}} }, false},
		"a port on the host's network": {func(p *corev1.Pod) {
			p.Spec.HostNetwork, p.Spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80}}
		}, false},
		"a resize in progress": {func(p *corev1.Pod) {
			held := &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}}
			p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Resources: held}}
		}, false},
	} {
		pods := NewPods(shapedPod(test.change), shapedPod(func(*corev1.Pod) {}))
		alone := NewPods(pods[1].Pod)[0]
		if (pods[0].Shape == pods[1].Shape) != test.same || (pods[0].Shape.ID == alone.Shape.ID) != test.same {
			t.Errorf("%s: same should be %t", name, test.same)
		}
	}
}

func TestBoundPodsOfADaemonSetShareAShape(t *testing.T) {
	avoids := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "rack"}}}
	podFor := func(node, boundTo string) *corev1.Pod {
		return shapedPod(func(p *corev1.Pod) {
			pin := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
			terms := []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{pin}}}
			p.OwnerReferences, p.Spec.NodeName = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "logs"}}, boundTo
			p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: avoids, NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
			}}
		})
	}
	pods := NewPods(podFor("a", "a"), podFor("b", "b"), podFor("c", ""))
	if pods[0].Shape != pods[1].Shape || pods[0].Shape.Rules.Affinity.PodAntiAffinity != avoids {
		t.Error("the bound pods should share a shape that keeps their anti-affinity")
	}
	if pods[2].Shape.Rules.Affinity.NodeAffinity == nil {
		t.Error("the pending pod has lost its node affinity")
	}
}

func TestShapesAreForgotten(t *testing.T) {
	var table shapes
	pod := shapedPod(func(*corev1.Pod) {})
	first, second := table.acquire(pod), table.acquire(pod)
	if table.release(first); len(table.byKey) != 1 {
		t.Error("a shape in use was dropped")
	}
	if table.release(second); len(table.byKey)+len(table.rules) != 0 {
		t.Error("an unused shape was kept")
	}
}

func TestAbsurdRequestsCannotOverflow(t *testing.T) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if got := AmountOf(name, resource.MustParse("1e30")); got != 1<<50 {
			t.Errorf("%s is %d", name, got)
		}
	}
}

// IDs are stored on claims, so an upgrade must not change them. This one was computed by an earlier version.
func TestShapeIDIsStable(t *testing.T) {
	pod := shapedPod(func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "ssd"} })
	if got, want := NewPods(pod)[0].Shape.ID, uint64(0x100918ce97462350); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}
