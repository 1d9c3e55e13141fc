package plane

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/scheduler"
)

const (
	detachTime = 8 * time.Second
	// unmountPatience is how long the attach controller waits for a kubelet to report that it has unmounted a volume.
	unmountPatience = 6 * time.Minute
)

// attachment is a volume on a node.
type attachment struct {
	detachedAt time.Time // zero while a pod needs it
}

func outOfService(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

func attachmentOf(volume, node string) *storagev1.VolumeAttachment {
	return &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: volume + "-" + node},
		Spec:       storagev1.VolumeAttachmentSpec{NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
	}
}

// boundClaims returns those of a pod's claims that have a volume.
func (p *Plane) boundClaims(pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim) {
	for _, name := range scheduler.VolumeClaims(pod) {
		if pvc := apiserver.Get[*corev1.PersistentVolumeClaim](p.API, pod.Namespace, name); pvc != nil && pvc.Spec.VolumeName != "" {
			claims = append(claims, pvc)
		}
	}
	return claims
}

// syncVolumes attaches the volumes of a node's pods, and detaches the others. Without a kubelet to unmount them
// that takes six minutes, unless the Node still exists and is tainted as out of service.
func (p *Plane) syncVolumes(name string, node *corev1.Node) {
	needed := map[string]bool{}
	for _, pod := range p.byNode[name] {
		if node != nil && !apiserver.Finished(pod) {
			for _, pvc := range p.boundClaims(pod) {
				needed[pvc.Spec.VolumeName] = true
			}
		}
	}
	for _, volume := range slices.Sorted(maps.Keys(needed)) {
		put(p.attached, name, volume, &attachment{})
		drop(p.detaching, volume, name)
		p.ensure(attachmentOf(volume, name))
	}

	now, m := p.clock.Now(), p.machines[name]
	soonest := now.Add(detachTime)
	if m != nil && !m.Joined(now) && !outOfService(node) {
		soonest = soonest.Add(unmountPatience)
	}
	for _, volume := range slices.Sorted(maps.Keys(p.attached[name])) {
		if needed[volume] {
			continue
		}
		a := p.attached[name][volume]
		if a.detachedAt.IsZero() || soonest.Before(a.detachedAt) {
			a.detachedAt = soonest
		}
		if now.Before(a.detachedAt) {
			put(p.detaching, volume, name, true)
			p.nodeQueue.AddAt(name, a.detachedAt)
			continue
		}
		drop(p.attached, name, volume)
		drop(p.detaching, volume, name)
		p.remove(attachmentOf(volume, name), nil)
	}
}

// awaitsDetachment reports whether a pod needs a volume that another node has yet to give up, and if so looks again then.
func (p *Plane) awaitsDetachment(pod *corev1.Pod) bool {
	for _, pvc := range p.boundClaims(pod) {
		if slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(pvc.Spec.AccessModes, corev1.ReadOnlyMany) {
			continue
		}
		for node := range p.detaching[pvc.Spec.VolumeName] {
			if node != pod.Spec.NodeName {
				p.podQueue.AddAt(apiserver.Key(pod), p.clock.Now().Add(2*time.Second))
				return true
			}
		}
	}
	return false
}

func put[V any](index map[string]map[string]V, outer, inner string, value V) {
	if index[outer] == nil {
		index[outer] = map[string]V{}
	}
	index[outer][inner] = value
}

func drop[V any](index map[string]map[string]V, outer, inner string) {
	delete(index[outer], inner)
	if len(index[outer]) == 0 {
		delete(index, outer)
	}
}
