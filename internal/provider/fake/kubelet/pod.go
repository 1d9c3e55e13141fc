package kubelet

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider/fake"
)

// trimPod keeps what the player reads, which is a small part of a pod.
func trimPod(obj any) (any, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return obj, nil
	}
	out := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			DeletionTimestamp: pod.DeletionTimestamp, DeletionGracePeriodSeconds: pod.DeletionGracePeriodSeconds,
		},
		Spec:   corev1.PodSpec{NodeName: pod.Spec.NodeName, HostNetwork: pod.Spec.HostNetwork},
		Status: corev1.PodStatus{Phase: pod.Status.Phase, StartTime: pod.Status.StartTime},
	}
	if span, ok := pod.Annotations[v1.AnnotationRunFor]; ok {
		out.Annotations = map[string]string{v1.AnnotationRunFor: span}
	}
	if daemonSetOf(pod) != "" {
		out.OwnerReferences, out.Spec.Tolerations = pod.OwnerReferences, pod.Spec.Tolerations
	}
	for _, c := range pod.Spec.Containers {
		out.Spec.Containers = append(out.Spec.Containers, corev1.Container{Name: c.Name, Image: c.Image})
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			out.Status.Conditions = []corev1.PodCondition{{Type: c.Type, Status: c.Status}}
		}
	}
	return out, nil
}

func nodeOf(obj any) ([]string, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		return []string{pod.Spec.NodeName}, nil
	}
	return nil, nil
}

func daemonSetOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
		return owner.Name
	}
	return ""
}

func podKey(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func (p *Player) podsOn(node string) []*corev1.Pod {
	objects, _ := p.pods.GetIndexer().ByIndex(byNode, node) // the index exists
	pods := make([]*corev1.Pod, 0, len(objects))
	for _, obj := range objects {
		if pod, ok := obj.(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (p *Player) podChanged(pod *corev1.Pod) {
	p.podQueue.Add(podKey(pod))
	if daemonSetOf(pod) != "" && pod.Status.Phase == corev1.PodRunning {
		p.nodeQueue.Add(pod.Spec.NodeName)
	}
}

func (p *Player) syncPod(ctx context.Context, key string) (time.Time, error) {
	obj, _, _ := p.pods.GetStore().GetByKey(key) // an informer's store does not fail
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return time.Time{}, nil
	}
	m, ok := p.machine(pod.Spec.NodeName)
	now := time.Now()
	switch {
	case !ok, !m.Gone(now) && !m.Joined(now):
		return time.Time{}, nil
	case m.Gone(now) || pod.DeletionTimestamp != nil:
		return time.Time{}, p.remove(ctx, pod)
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return time.Time{}, nil
	case pod.Status.Phase == corev1.PodPending && !pod.Spec.HostNetwork && !p.networked(m, now):
		return time.Time{}, nil
	case len(pod.Status.Conditions) == 0 || pod.Status.Conditions[0].Status != corev1.ConditionTrue:
		return time.Time{}, p.setPhase(ctx, pod, corev1.PodRunning, now)
	}
	span, ends := fake.RunFor(pod)
	if !ends || pod.Status.StartTime == nil {
		return time.Time{}, nil
	}
	if end := pod.Status.StartTime.Add(span); now.Before(end) {
		return end, nil
	}
	return time.Time{}, p.setPhase(ctx, pod, corev1.PodSucceeded, now)
}

func (p *Player) remove(ctx context.Context, pod *corev1.Pod) error {
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil // only a finalizer holds it
	}
	return ignoreNotFound(p.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	}))
}

func (p *Player) setPhase(ctx context.Context, pod *corev1.Pod, phase corev1.PodPhase, now time.Time) error {
	at, running := metav1.NewTime(now), phase == corev1.PodRunning
	status := corev1.PodStatus{Phase: phase, StartTime: pod.Status.StartTime}
	if status.StartTime == nil {
		status.StartTime = &at
	}
	ready, state := corev1.ConditionTrue, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	if !running {
		ready = corev1.ConditionFalse
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: at}}
	}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: *status.StartTime},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: at},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: at},
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses,
			corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: running, Started: &running, State: state})
	}
	patch, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{metav1.ObjectMeta{UID: pod.UID}, status})
	if err != nil {
		return err
	}
	_, err = p.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return ignoreNotFound(err)
}
