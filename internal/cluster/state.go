package cluster

import (
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// State is the latest version of each object. It keeps the objects that it is given, which must not
// be changed afterwards. Its zero value is an empty cluster. It is not safe for concurrent use.
type State struct {
	pools          table[string, *v1.NodePool]
	claims         table[string, *v1.NodeClaim]
	nodes          table[string, *corev1.Node]
	daemonSets     table[types.NamespacedName, *appsv1.DaemonSet]
	pdbs           table[types.NamespacedName, *policyv1.PodDisruptionBudget]
	namespaces     table[string, *corev1.Namespace]
	volumeClaims   table[types.NamespacedName, *corev1.PersistentVolumeClaim]
	volumes        table[string, *corev1.PersistentVolume]
	storageClasses table[string, *storagev1.StorageClass]
	csiNodes       table[string, *storagev1.CSINode]
	attachments    table[string, *storagev1.VolumeAttachment]

	classes map[v1.NodeClassReference]Class // replaced, never changed
	pods    podIndex

	attachLimits limitsByType
	beforeResize table[types.NamespacedName, *Pod]

	hosts      []*Host
	hostsStale bool
}

// Apply adds or replaces an object. Kinds that no decision reads are ignored, as are node classes: see SetClass.
func (s *State) Apply(obj Object) { s.set(obj, true) }

// Delete removes the object of that kind and name.
func (s *State) Delete(obj Object) { s.set(obj, false) }

func (s *State) set(obj Object, present bool) {
	key := keyOf(obj)
	switch o := obj.(type) {
	case *corev1.Pod:
		old := s.pods.all[key]
		if s.pods.set(key, o, present) {
			s.hostsStale = true
		}
		if old != nil {
			s.noteResize(key, old, s.pods.all[key])
		}
	case *corev1.Node:
		if old := s.nodes.items[key.Name]; old == nil || !present || old.Labels[corev1.LabelInstanceTypeStable] != o.Labels[corev1.LabelInstanceTypeStable] {
			s.attachLimits.stale = true
		}
		s.nodes.set(key.Name, o, present)
		s.hostsStale = true
	case *v1.NodeClaim:
		s.claims.set(key.Name, o, present)
		s.hostsStale = true
	case *v1.NodePool:
		s.pools.set(key.Name, o, present)
	case *appsv1.DaemonSet:
		s.daemonSets.set(key, o, present)
	case *policyv1.PodDisruptionBudget:
		s.pdbs.set(key, o, present)
	case *corev1.Namespace:
		s.namespaces.set(key.Name, o, present)
	case *corev1.PersistentVolumeClaim:
		s.volumeClaims.set(key, o, present)
	case *corev1.PersistentVolume:
		s.volumes.set(key.Name, o, present)
	case *storagev1.StorageClass:
		s.storageClasses.set(key.Name, o, present)
	case *storagev1.CSINode:
		s.csiNodes.set(key.Name, o, present)
		s.attachLimits.stale = true
	case *storagev1.VolumeAttachment:
		s.attachments.set(key.Name, o, present)
	}
}

// noteResize keeps the version that a pod had before its requests first changed. updated is nil if the pod is gone.
func (s *State) noteResize(key types.NamespacedName, old, updated *Pod) {
	_, kept := s.beforeResize.items[key]
	same := updated != nil && updated.UID == old.UID
	switch {
	case kept && !same:
		s.beforeResize.set(key, nil, false)
	case !kept && same && !slices.Equal(old.Shape.Amounts, updated.Shape.Amounts):
		s.beforeResize.set(key, old, true)
	}
}

// Current returns the stored version of a pod, Node, claim or pool with obj's name, or nil.
func (s *State) Current(obj Object) Object {
	switch obj.(type) {
	case *corev1.Pod:
		if p := s.pods.all[keyOf(obj)]; p != nil {
			return p.Pod
		}
	case *corev1.Node:
		return lookUp(s.nodes.items, obj.GetName())
	case *v1.NodeClaim:
		return lookUp(s.claims.items, obj.GetName())
	case *v1.NodePool:
		return lookUp(s.pools.items, obj.GetName())
	}
	return nil
}

func lookUp[T Object](items map[string]T, name string) Object {
	if obj, ok := items[name]; ok {
		return obj
	}
	return nil
}

// SetClass records what a node class can launch.
func (s *State) SetClass(ref v1.NodeClassReference, class Class) {
	classes := make(map[v1.NodeClassReference]Class, len(s.classes)+1)
	maps.Copy(classes, s.classes)
	classes[ref] = class
	s.classes = classes
}

// DeleteClass forgets a node class.
func (s *State) DeleteClass(ref v1.NodeClassReference) {
	s.classes = maps.Clone(s.classes)
	delete(s.classes, ref)
}

// Snapshot returns the cluster as it is. Its cost follows what changed since the last one, and the number of nodes.
func (s *State) Snapshot(now time.Time) *Snapshot {
	if s.hostsStale {
		s.hosts, s.hostsStale = s.joinHosts(), false
	}
	return &Snapshot{
		Now:               now,
		Pools:             s.pools.list(),
		Classes:           s.classes,
		Hosts:             s.hosts,
		Pending:           s.pods.pending.list(),
		PendingDaemons:    s.pods.daemons.list(),
		DaemonSets:        s.daemonSets.list(),
		PDBs:              s.pdbs.list(),
		Namespaces:        s.namespaces.byKey(),
		VolumeClaims:      s.volumeClaims.byKey(),
		Volumes:           s.volumes.byKey(),
		StorageClasses:    s.storageClasses.byKey(),
		CSINodes:          s.csiNodes.byKey(),
		VolumeAttachments: s.attachments.byKey(),
		AttachLimits:      s.attachLimits.at(now, s.nodes.items, s.csiNodes.items),
		BeforeResize:      s.beforeResize.byKey(),
	}
}

// joinHosts pairs claims with Nodes by provider id, keeping each Host that has not changed.
func (s *State) joinHosts() []*Host {
	type parts struct {
		claim *v1.NodeClaim
		node  *corev1.Node
	}
	previous := make(map[parts]*Host, len(s.hosts))
	for _, h := range s.hosts {
		previous[parts{h.Claim, h.Node}] = h
	}
	hosts := make([]*Host, 0, len(s.hosts)+1)
	add := func(claim *v1.NodeClaim, node *corev1.Node) {
		var pods []*Pod
		if node != nil {
			pods = s.pods.on(node.Name)
		}
		h := previous[parts{claim, node}]
		if h == nil || !sameSlice(h.Pods, pods) {
			h = &Host{Claim: claim, Node: node, Pods: pods}
		}
		hosts = append(hosts, h)
	}

	unclaimed := make(map[string]*corev1.Node, len(s.nodes.items))
	for _, node := range s.nodes.list() {
		id := MachineID(node.Spec.ProviderID)
		if id == "" || unclaimed[id] != nil {
			add(nil, node)
			continue
		}
		unclaimed[id] = node
	}
	for _, claim := range s.claims.list() {
		id := MachineID(claim.Status.ProviderID)
		add(claim, unclaimed[id])
		delete(unclaimed, id)
	}
	for _, node := range unclaimed {
		add(nil, node)
	}
	slices.SortFunc(hosts, compareHosts)
	return hosts
}

// compareHosts orders by name. A claim comes before an unrelated Node of the same name, so lookups find it.
func compareHosts(a, b *Host) int {
	if c := strings.Compare(a.Name(), b.Name()); c != 0 || a == b {
		return c
	}
	if a.Claim != nil {
		return -1
	}
	return 1
}

// MachineID is the form in which provider ids are compared. Azure's components do not agree on case.
func MachineID(providerID string) string { return strings.ToLower(providerID) }

func sameSlice[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}

func keyOf(obj Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
