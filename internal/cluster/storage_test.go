package cluster_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/cluster"
)

func TestTheNewestDefaultClassCounts(t *testing.T) {
	class := func(name string, created time.Time) *storagev1.StorageClass {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.NewTime(created), Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		}}
	}
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for want, classes := range map[string][]*storagev1.StorageClass{
		"newer":   {class("a", early), class("newer", late), class("z", early)},
		"first":   {class("second", late), class("first", late)},
		"written": {class("a", late), class("written", time.Time{}), class("z", late)},
	} {
		if got := cluster.StorageClassOf(&corev1.PersistentVolumeClaim{}, slices.Values(classes)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAttachLimitsOutliveTheirNodesForAnHour(t *testing.T) {
	var state cluster.State
	for name, limit := range map[string]int32{"low": 5, "high": 9} {
		state.Apply(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelInstanceTypeStable: "m"}}})
		state.Apply(&storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: "disk", Allocatable: &storagev1.VolumeNodeResources{Count: &limit}}}},
		})
	}
	for _, step := range []struct {
		remove       string
		minute, want int
	}{{want: 5}, {remove: "low", want: 9}, {remove: "high", minute: 10, want: 9}, {minute: 69, want: 9}, {minute: 70}} {
		if step.remove != "" {
			state.Delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: step.remove}})
		}
		if got := state.Snapshot(time.Unix(int64(60*step.minute), 0)).AttachLimits["m"]["disk"]; got != step.want {
			t.Errorf("%+v: got %d", step, got)
		}
	}
}

func TestAPodLevelResizeInProgressKeepsItsRoom(t *testing.T) {
	cpu := func(amount string) *corev1.ResourceRequirements {
		return &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}}
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Resources: cpu("1"), Containers: []corev1.Container{{}}}, Status: corev1.PodStatus{Resources: cpu("3")}}
	if got := cluster.NewPods(pod)[0].Shape.Requests.Cpu().String(); got != "3" {
		t.Errorf("the pod takes %s CPU, want 3", got)
	}
}
