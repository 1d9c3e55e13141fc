// Package plane is a cluster around an in-memory API server: the workload, node, volume and disruption
// controllers, the garbage collector, the scheduler, and the kubelets of a fake cloud.
package plane

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/clock"
	"github.com/joinery-sh/joinery/internal/simulate/scheduler"
)

// reaction is how long a controller takes to answer a change.
const reaction = 10 * time.Millisecond

// Plane is the cluster. It acts as its clock ticks.
type Plane struct {
	API       *apiserver.Server
	Scheduler *scheduler.Scheduler

	clock  *clock.Clock
	random *rand.Rand

	byNode     map[string][]*corev1.Pod
	byWorkload map[string][]*corev1.Pod
	workloads  map[string]*workload
	daemonSets []*daemonSet
	budgets    []*budget
	machines   map[string]*machine // by node name
	dependents map[types.UID][]cluster.Object
	attached   map[string]map[string]*attachment // by node and volume
	detaching  map[string]map[string]bool        // by volume, the nodes that still have it and no longer need it

	running, waiting int

	workloadQueue *clock.Queue[string]
	nodeQueue     *clock.Queue[string]
	podQueue      *clock.Queue[types.NamespacedName]
	budgetQueue   *clock.Queue[*budget]
	volumeQueue   *clock.Queue[string] // of PersistentVolumes

	nominations map[string][]string // see Nominate
}

// New starts an empty cluster, which the cloud's machines join.
func New(c *clock.Clock, cloud *fake.Cloud, random *rand.Rand) *Plane {
	api := apiserver.New(c.Now)
	p := &Plane{
		API: api, Scheduler: scheduler.New(api, c, random), clock: c, random: random,
		byNode: map[string][]*corev1.Pod{}, byWorkload: map[string][]*corev1.Pod{}, workloads: map[string]*workload{},
		machines: map[string]*machine{}, dependents: map[types.UID][]cluster.Object{},
		attached: map[string]map[string]*attachment{}, detaching: map[string]map[string]bool{},
	}
	p.workloadQueue = clock.NewQueue(c, reaction, p.syncWorkload)
	p.nodeQueue = clock.NewQueue(c, reaction, p.syncNode)
	p.podQueue = clock.NewQueue(c, reaction, p.syncPod)
	p.budgetQueue = clock.NewQueue(c, reaction, p.syncBudget)
	p.volumeQueue = clock.NewQueue(c, reaction, p.syncBinding)
	api.Watch(p.changed)
	p.watchResourceClaims()
	cloud.Watch(p.machineChanged)
	return p
}

func (p *Plane) changed(old, updated cluster.Object) {
	switch obj := cmp.Or(updated, old).(type) {
	case *corev1.Pod:
		before, _ := old.(*corev1.Pod)
		after, _ := updated.(*corev1.Pod)
		p.podChanged(before, after)
		return
	case *corev1.Node:
		p.nodeQueue.Add(obj.Name)
	case *corev1.PersistentVolume:
		if old != nil {
			p.volumeQueue.Add(obj.Name)
		}
	case *corev1.PersistentVolumeClaim:
		if old == nil && obj.Spec.VolumeName != "" {
			p.volumeQueue.Add(obj.Spec.VolumeName)
		}
	case *appsv1.DaemonSet:
		p.daemonSetChanged(obj, updated != nil)
	case *appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet, *batchv1.Job, *batchv1.CronJob:
		p.workloadChanged(obj, updated != nil)
	case *policyv1.PodDisruptionBudget:
		p.budgetChanged(obj, updated != nil)
	}
	p.collectGarbage(old, updated)
}

func (p *Plane) podChanged(old, updated *corev1.Pod) {
	pod := cmp.Or(updated, old)
	name := WorkloadOf(pod)
	p.count(old, -1)
	p.count(updated, 1)
	if old != nil && updated != nil && len(old.Labels) != len(updated.Labels) && WorkloadOf(old) != name {
		// Without its template's hash, a pod leaves its Deployment.
		file(p.byWorkload, WorkloadOf(old), old, nil)
		p.workloadQueue.Add(WorkloadOf(old))
	}
	file(p.byWorkload, name, old, updated)
	if old != nil && old.Spec.NodeName == "" && (updated == nil || updated.Spec.NodeName == "") {
		if updated != nil && maps.Equal(old.Labels, updated.Labels) && WorkloadOf(old) == name {
			return // only the scheduler's verdict or a nomination has changed
		}
	} else if pod.Spec.NodeName != "" {
		file(p.byNode, pod.Spec.NodeName, old, updated)
		p.podQueue.Add(apiserver.Key(pod))
		if daemonSetOf(pod) != "" || len(pod.Spec.Volumes) > 0 {
			p.nodeQueue.Add(pod.Spec.NodeName)
		}
	}
	if p.workloads[name] != nil {
		p.workloadQueue.Add(name)
	}
	for _, b := range p.budgets {
		if b.covers(pod) {
			b.workloads[name] = true
			p.budgetQueue.Add(b)
		}
	}
}

// file replaces one version of a pod with the next in an index.
func file(index map[string][]*corev1.Pod, key string, old, updated *corev1.Pod) {
	switch i := slices.Index(index[key], old); {
	case i < 0 && updated != nil:
		index[key] = append(index[key], updated)
	case i < 0:
	case updated != nil:
		index[key][i] = updated
	case len(index[key]) == 1:
		delete(index, key)
	default:
		index[key] = slices.Delete(index[key], i, i+1)
	}
}

// WorkloadOf names what a pod belongs to, as NAMESPACE/KIND/NAME.
func WorkloadOf(pod *corev1.Pod) string { return (&cluster.Pod{Pod: pod}).Workload() }

// TiedToNode reports whether a pod exists because its node does.
func TiedToNode(pod *corev1.Pod) bool { return (&cluster.Pod{Pod: pod}).TiedToNode() }

// PodCounts returns how many pods, apart from those of DaemonSets, are running and how many are waiting to.
func (p *Plane) PodCounts() (running, waiting int) { return p.running, p.waiting }

func (p *Plane) count(pod *corev1.Pod, n int) {
	switch {
	case pod == nil || pod.DeletionTimestamp != nil || TiedToNode(pod):
	case pod.Status.Phase == corev1.PodRunning:
		p.running += n
	case pod.Status.Phase == corev1.PodPending:
		p.waiting += n
	}
}

// Replicas returns how many pods a workload asks for, or zero if it is not known.
func (p *Plane) Replicas(workload string) int {
	if w := p.workloads[workload]; w != nil {
		return w.replicas
	}
	return 0
}

// PodsOn returns the pods bound to a node, oldest first.
func (p *Plane) PodsOn(node string) []*corev1.Pod { return slices.Clone(p.byNode[node]) }

// collectGarbage deletes the objects, other than pods, whose owner has gone.
func (p *Plane) collectGarbage(old, updated cluster.Object) {
	if updated == nil {
		for _, owner := range old.GetOwnerReferences() {
			if siblings, known := p.dependents[owner.UID]; known {
				p.dependents[owner.UID] = slices.DeleteFunc(siblings, func(obj cluster.Object) bool { return obj.GetUID() == old.GetUID() })
			}
		}
		orphans := p.dependents[old.GetUID()]
		delete(p.dependents, old.GetUID())
		for _, orphan := range orphans {
			p.collect(orphan, old.GetUID())
		}
		return
	}
	for _, owner := range updated.GetOwnerReferences() {
		if old != nil && ownedBy(old, owner.UID) {
			continue
		}
		p.dependents[owner.UID] = append(p.dependents[owner.UID], updated)
		if !p.API.Exists(owner.UID) {
			p.collect(updated, owner.UID)
		}
	}
}

func (p *Plane) collect(orphan cluster.Object, owner types.UID) {
	p.clock.After(reaction, func() {
		if current, err := p.API.Same(orphan); err == nil && ownedBy(current, owner) {
			p.remove(current, nil)
		}
	})
}

func ownedBy(obj cluster.Object, owner types.UID) bool {
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == owner })
}

// remove deletes an object, which can fail only if it has gone already.
func (p *Plane) remove(obj cluster.Object, graceSeconds *int64) { _ = p.API.Delete(obj, graceSeconds) }

// ensure creates an object unless its name is taken.
func (p *Plane) ensure(obj cluster.Object) { _ = p.API.Create(obj) }

// Apply creates an object or replaces all but its status, as `kubectl apply` does. What others have added to its metadata stays.
func (p *Plane) Apply(obj cluster.Object) error {
	obj = cluster.Copy(obj)
	if name := obj.GetNamespace(); name != "" {
		p.ensure(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}})
	}
	if stored, err := p.API.Current(obj); err == nil {
		obj.SetFinalizers(stored.GetFinalizers())
		obj.SetOwnerReferences(stored.GetOwnerReferences())
		obj.SetLabels(labels.Merge(stored.GetLabels(), obj.GetLabels()))
		obj.SetAnnotations(labels.Merge(stored.GetAnnotations(), obj.GetAnnotations()))
		if pod, ok := stored.(*corev1.Pod); ok {
			obj.(*corev1.Pod).Spec = pod.Spec // which cannot be changed
		}
		if pvc, ok := stored.(*corev1.PersistentVolumeClaim); ok {
			obj.(*corev1.PersistentVolumeClaim).Spec = pvc.Spec // likewise
		}
		_, err = p.API.Patch(stored, obj)
		return err
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		return p.createPod(obj)
	case *corev1.PersistentVolumeClaim:
		p.createVolumeClaim(obj)
		return nil
	case *storagev1.StorageClass:
		return p.createStorageClass(obj)
	case *corev1.Namespace:
		obj.Labels = labels.Merge(obj.Labels, map[string]string{corev1.LabelMetadataName: obj.Name})
	case *corev1.Node:
		if len(obj.Status.Conditions) == 0 {
			obj.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		}
	}
	return p.API.Create(obj)
}
