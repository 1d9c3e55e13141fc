package release

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

var class = &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "class", Finalizers: []string{awsv1.Finalizer}}}

func host() *cluster.Host {
	h := &cluster.Host{Claim: &v1.NodeClaim{}, Node: &corev1.Node{}}
	h.Claim.Name, h.Claim.Finalizers = "claim", []string{v1.Finalizer}
	h.Claim.Spec.NodeClassRef, h.Claim.Status.ProviderID = class.Reference(), "id"
	h.Node.Name, h.Node.Labels = "node", map[string]string{v1.LabelRegistered: "true"}
	h.Node.Finalizers, h.Node.OwnerReferences = []string{"other", v1.Finalizer}, []metav1.OwnerReference{{Kind: "NodeClaim"}}
	return h
}

func TestOnlyWhatIsOursGoes(t *testing.T) {
	theirs := corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
	for _, seating := range []bool{true, false} {
		h := host()
		h.Node.Spec = corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{v1.DisruptedTaint(), theirs, v1.NextToGoTaint()}}
		if seating {
			h.Node.Annotations = map[string]string{v1.AnnotationSeating: "true"}
		}
		want := host().Node
		want.Finalizers, want.OwnerReferences = []string{"other"}, nil
		want.Spec = corev1.NodeSpec{Unschedulable: !seating, Taints: []corev1.Taint{theirs}}

		updates, unfinished := Decide([]*cluster.Host{h}, []v1.NodeClass{class}, false)
		if len(updates) != 3 || len(unfinished) > 0 {
			t.Fatal(updates, unfinished)
		}
		if diff := cmp.Diff(want, updates[0].To, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
		again, _ := Decide([]*cluster.Host{{Node: want, Claim: updates[1].To.(*v1.NodeClaim)}}, []v1.NodeClass{updates[2].To.(v1.NodeClass)}, false)
		if len(again) > 0 {
			t.Errorf("a second run changes %v", again)
		}
	}
}

func TestOnlyOurDeletionCostsGo(t *testing.T) {
	pod := func(name string, annotations map[string]string) *cluster.Pod {
		return &cluster.Pod{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}}}
	}
	h := &cluster.Host{Node: &corev1.Node{}, Pods: []*cluster.Pod{
		pod("ours", map[string]string{corev1.PodDeletionCost: "-1", v1.AnnotationDeletionCost: "-1"}),
		pod("theirs", map[string]string{corev1.PodDeletionCost: "-1"}),
	}}
	updates, _ := Decide([]*cluster.Host{h}, nil, false)
	if len(updates) != 1 || updates[0].To.GetName() != "ours" || len(updates[0].To.GetAnnotations()) > 0 {
		t.Errorf("got %v", updates)
	}
}

func TestUnfinishedHostsNeedForce(t *testing.T) {
	leaving, joining, launching := host(), host(), host()
	leaving.Node.DeletionTimestamp = &metav1.Time{}
	joining.Node = nil
	launching.Node, launching.Claim.Status.ProviderID = nil, ""
	for force, want := range map[bool]int{false: 0, true: 5} {
		updates, unfinished := Decide([]*cluster.Host{leaving, joining, launching}, []v1.NodeClass{class}, force)
		if len(updates) != want || len(unfinished) != 3 {
			t.Errorf("force=%v: %d updates, %d unfinished", force, len(updates), len(unfinished))
		}
	}
}
