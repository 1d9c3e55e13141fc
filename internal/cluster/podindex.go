package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podIndex files unfinished pods by the node that they are bound to.
type podIndex struct {
	all     map[types.NamespacedName]*Pod
	byNode  map[string]*podSet
	pending podSet
	daemons podSet
	shapes  shapes
}

// set stores or removes a pod.
func (x *podIndex) set(key types.NamespacedName, pod *corev1.Pod, present bool) {
	if x.all == nil {
		x.all, x.byNode = map[types.NamespacedName]*Pod{}, map[string]*podSet{}
	}
	if old := x.all[key]; old != nil {
		delete(x.all, key)
		defer x.shapes.release(old.Shape) // after the new version has taken it
		if set := x.setOf(old); set != nil {
			set.remove(old)
		}
		if node := old.node(); node != "" && x.byNode[node].len() == 0 {
			delete(x.byNode, node)
		}
	}
	if !present || finished(pod) {
		return
	}
	p := &Pod{Pod: pod, Shape: x.shapes.acquire(pod)}
	x.all[key] = p
	if set := x.setOf(p); set != nil {
		set.add(p)
	}
}

// setOf returns the set that a pod belongs in, or nil for one that kube-scheduler has yet to try.
func (x *podIndex) setOf(p *Pod) *podSet {
	switch node := p.node(); {
	case node != "":
		if x.byNode[node] == nil {
			x.byNode[node] = &podSet{}
		}
		return x.byNode[node]
	case !p.Waiting():
		return nil
	case p.TiedToNode():
		return &x.daemons
	}
	return &x.pending
}

func (x *podIndex) on(node string) []*Pod {
	if set := x.byNode[node]; set != nil {
		return set.list()
	}
	return nil
}
