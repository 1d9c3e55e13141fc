// Package simulate runs the production control loop on an in-memory cluster and cloud, in virtual time.
// The same calls with the same seed always give the same history, and Joinery's promises are checked at every write.
package simulate

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/api/joinery"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/billing"
	"github.com/joinery-sh/joinery/internal/simulate/clock"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
	"github.com/joinery-sh/joinery/internal/simulate/promise"
)

// Config describes a world. Only the catalogue is required.
type Config struct {
	Catalog  *catalog.Catalog
	Settings *loop.Settings // the defaults if nil
	Seed     uint64
	Start    time.Time // Epoch if zero
	// Boot is the time from launch until a machine is Ready, of which two thirds pass before it registers. 30 s if zero.
	Boot time.Duration
	// HideCommitments keeps the Commitments that declare a size from the controller. They are billed all the same.
	HideCommitments bool
	// Trace, if set, gets a line for each of the controller's writes, calls and notes.
	Trace io.Writer
}

// Epoch is a Monday, at midnight UTC.
var Epoch = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

// World is a cluster, its cloud and one controller. Time passes only in Run and RunUntil.
// It is not safe for concurrent use, and the objects that it returns must not be changed.
type World struct {
	Cloud *fake.Cloud

	config  Config
	clock   *clock.Clock
	plane   *plane.Plane
	auditor *promise.Auditor
	account *billing.Account
	random  *rand.Rand
	chaos   Chaos
	process *process // nil while the controller is down

	podPatchesForbidden bool

	notes     []loop.Note
	events    []Event
	evictions []Eviction
	waits     []time.Duration
	writes    int
}

// Event is a Kubernetes event that the controller published.
type Event struct {
	At      time.Time
	Object  string // as KIND/NAME
	Warning bool
	Reason  string
	Message string
}

// Eviction is a running pod, other than a DaemonSet's, that the controller evicted or deleted.
type Eviction struct {
	At       time.Time
	Pod      string
	Workload string // as NAMESPACE/KIND/NAME
	Node     string
}

// New returns an empty cluster, whose controller starts when time does. Close it when done.
func New(c Config) *World {
	c.Start, c.Boot = cmp.Or(c.Start, Epoch), cmp.Or(c.Boot, 30*time.Second)
	if c.Settings == nil {
		c.Settings = new(loop.DefaultSettings())
		c.Settings.Namespace = "kube-system"
	}
	w := &World{config: c, clock: clock.New(c.Start), random: rand.New(rand.NewPCG(c.Seed, 1))}
	w.Cloud = fake.New(fake.Options{
		Catalog: c.Catalog, Now: w.clock.Now,
		Register: c.Boot * 2 / 3, Ready: c.Boot / 3, Shutdown: 20 * time.Second, ListLag: 5 * time.Second,
	})
	w.plane = plane.New(w.clock, w.Cloud, rand.New(rand.NewPCG(c.Seed, 2)))
	w.account = billing.New(w.Cloud.Catalog)
	apiserver.On(w.plane.API, func(old, updated *joinery.Commitment) { w.account.Changed(old, updated, w.Now()) })
	timeouts := c.Settings.Timeouts
	w.auditor = promise.New(w.plane, w.Cloud, w.clock, promise.Settings{
		LaunchTimeout: timeouts.Launch, RegistrationTimeout: timeouts.Registration, InitializationTimeout: timeouts.Initialization,
		Repair: c.Settings.Disruption.Repair, LegacyRepair: c.Settings.Disruption.LegacyRepair, Account: w.account,
		AtListPrices: c.HideCommitments, Buffers: c.Settings.Has(cluster.Buffers),
	})
	w.plane.API.Watch(w.changed)
	w.Cloud.Watch(func(m fake.Machine) {
		w.endReservationOnTime(m)
		if w.process != nil {
			w.process.cloud.listen()
		}
	})
	w.clock.After(0, w.startController)
	return w
}

// Close ends the world's goroutines. What has happened can still be read.
func (w *World) Close() {
	w.stopController()
	w.clock.Close()
}

func (w *World) changed(old, updated cluster.Object) {
	if w.process != nil {
		w.process.watch(old, updated)
	}
	before, _ := old.(*corev1.Pod)
	if pod, ok := updated.(*corev1.Pod); ok && before != nil && before.Status.StartTime == nil && pod.Status.StartTime != nil && !plane.TiedToNode(pod) {
		w.waits = append(w.waits, pod.Status.StartTime.Sub(pod.CreationTimestamp.Time))
	}
}

// ShortBuffers says which buffers surely lack room now.
func (w *World) ShortBuffers() []string { return w.auditor.ShortBuffers() }

// Now returns the virtual time.
func (w *World) Now() time.Time { return w.clock.Now() }

// Elapsed returns how much time has passed.
func (w *World) Elapsed() time.Duration { return w.Now().Sub(w.config.Start) }

// Run lets time pass.
func (w *World) Run(d time.Duration) {
	for end := w.Now().Add(d); w.clock.Tick(end); {
	}
}

// RunUntil lets time pass, a second at a time, until done reports true or the limit is reached. It reports which.
func (w *World) RunUntil(limit time.Duration, done func() bool) bool {
	for end := w.Now().Add(limit); w.Now().Before(end); {
		if w.Run(time.Second); done() {
			return true
		}
	}
	return false
}

// After has f called once d has passed.
func (w *World) After(d time.Duration, f func()) { w.clock.After(d, f) }

// Watch has f called after each write to the cluster. It must not write in turn, other than through After.
func (w *World) Watch(f func(old, updated cluster.Object)) { w.plane.API.Watch(f) }

// Apply creates or updates objects, as `kubectl apply` does. Nothing is defaulted, so they should come from package manifest.
func (w *World) Apply(objects ...cluster.Object) error {
	for _, obj := range objects {
		if err := w.plane.Apply(obj); err != nil {
			return err
		}
	}
	return nil
}

// Find returns the one object with a name such as "deployment/web" or "shop/Deployment/web".
func (w *World) Find(name string) (cluster.Object, error) {
	var found cluster.Object
	parts := strings.Split(name, "/")
	if len(parts) != 2 && len(parts) != 3 {
		return nil, fmt.Errorf("%q is not KIND/NAME or NAMESPACE/KIND/NAME", name)
	}
	for _, obj := range w.plane.API.Named(parts[len(parts)-2], parts[len(parts)-1]) {
		switch {
		case len(parts) == 3 && obj.GetNamespace() != parts[0]:
		case found != nil:
			return nil, fmt.Errorf("%s is in the namespaces %s and %s; write NAMESPACE/%s", name, found.GetNamespace(), obj.GetNamespace(), name)
		default:
			found = obj
		}
	}
	if found == nil {
		return nil, fmt.Errorf("there is no %s", name)
	}
	return found, nil
}

// Edit changes a copy of the named object and stores it, status included.
func Edit[T cluster.Object](w *World, name string, change func(T)) error {
	found, err := w.Find(name)
	if err != nil {
		return err
	}
	edited, ok := cluster.Copy(found).(T)
	if !ok {
		return fmt.Errorf("%s is a %T, not a %T", name, found, edited)
	}
	change(edited)
	if found, err = w.plane.API.PatchStatus(found, edited); err == nil {
		_, err = w.plane.API.Patch(found, edited)
	}
	return err
}

// Scale sets the replicas of a workload or a static pool, or the parallelism of a Job.
func (w *World) Scale(name string, replicas int) error {
	var unfit error
	err := Edit(w, name, func(obj cluster.Object) {
		if pool, ok := obj.(*v1.NodePool); ok && pool.Spec.Replicas != nil {
			pool.Spec.Replicas = new(int64(replicas))
		} else if field := cluster.ReplicasOf(obj); field != nil {
			*field = new(int32(replicas))
		} else {
			unfit = fmt.Errorf("%s has no replicas", name)
		}
	})
	return cmp.Or(err, unfit)
}

// Delete deletes the named object, as `kubectl delete` does.
func (w *World) Delete(name string) error {
	found, err := w.Find(name)
	if err != nil {
		return err
	}
	return w.plane.API.Delete(found, nil)
}

// LoseClaim makes a claim vanish while its machine and Node live on, as restoring an older backup does.
func (w *World) LoseClaim(name string) {
	claim := apiserver.Get[*v1.NodeClaim](w.plane.API, "", name)
	if claim == nil {
		return
	}
	if node := apiserver.Get[*corev1.Node](w.plane.API, "", claim.Status.NodeName); node != nil {
		node = node.DeepCopy()
		node.OwnerReferences = nil
		w.plane.API.Put(node)
	}
	claim = claim.DeepCopy()
	claim.Finalizers, claim.DeletionTimestamp = nil, new(w.plane.API.Timestamp())
	w.plane.API.Put(claim)
}

// TakeOver makes the pools and claims look as Karpenter leaves them, and restarts the controller.
func (w *World) TakeOver() {
	w.Restart(time.Second)
	stamp := func(obj cluster.Object) {
		obj = cluster.Copy(obj)
		annotations := obj.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool {
			return strings.HasPrefix(key, v1.Domain+"/") && obj.GetLabels()[v1.LabelNodePool] != ""
		})
		if annotations[v1.AnnotationNodePoolHash] != "" {
			annotations[v1.AnnotationNodePoolHashVersion] = "v3"
		}
		w.plane.API.Put(obj)
	}
	for _, pool := range w.Pools() {
		stamp(pool)
	}
	for _, claim := range w.Claims() {
		stamp(claim)
	}
}

// Restart kills the controller, and starts another once down has passed.
func (w *World) Restart(down time.Duration) {
	if w.process != nil {
		w.stopController()
		w.clock.After(down, w.startController)
	}
}

// List returns the objects of one type, by namespace and name.
func List[T cluster.Object](w *World) []T { return apiserver.List[T](w.plane.API) }

// Pods returns the pods.
func (w *World) Pods() []*corev1.Pod { return List[*corev1.Pod](w) }

// Nodes returns the Nodes.
func (w *World) Nodes() []*corev1.Node { return List[*corev1.Node](w) }

// Claims returns the NodeClaims.
func (w *World) Claims() []*v1.NodeClaim { return List[*v1.NodeClaim](w) }

// Pools returns the NodePools.
func (w *World) Pools() []*v1.NodePool { return List[*v1.NodePool](w) }

// PodCounts returns how many pods, apart from those of DaemonSets, are running and how many are waiting to.
func (w *World) PodCounts() (running, waiting int) { return w.plane.PodCounts() }

// AllRunning reports whether there are pods and none of them is waiting.
func (w *World) AllRunning() bool {
	running, waiting := w.PodCounts()
	return running > 0 && waiting == 0
}

// HourlyCost returns the bill for the machines that exist, and for all that is owed, in dollars an hour.
func (w *World) HourlyCost() (dollars float64) {
	if w.account.Prepaid() {
		return w.account.Hourly(w.Now(), w.Cloud.Machines())
	}
	for _, m := range w.Cloud.Machines() {
		dollars += m.Price
	}
	return dollars
}

// Spent returns what all machines have cost so far, with all that was owed, in dollars.
func (w *World) Spent() (dollars float64) {
	if w.account.Prepaid() {
		dollars, _ = w.account.Statement(w.config.Start, w.Now(), w.Cloud.History())
		return dollars
	}
	for _, m := range w.Cloud.History() {
		dollars += m.Cost(w.Now())
	}
	return dollars
}

// Waste returns what has been paid for nodes that ran nothing.
func (w *World) Waste() promise.Waste { return w.auditor.Waste() }

// CPU returns the CPUs that the pods on nodes request, and those that the nodes have for pods.
func (w *World) CPU() (requested, allocatable float64) { return w.plane.Scheduler.CPU() }

// Notes returns what the controller has reported, apart from its routine plans.
func (w *World) Notes() []loop.Note { return w.notes }

// TakeNotes returns the notes and forgets them, and the events with them. A long run would otherwise keep each node that it had.
func (w *World) TakeNotes() []loop.Note {
	notes := w.notes
	w.notes, w.events = nil, nil
	return notes
}

// Events returns the events that the controller has published.
func (w *World) Events() []Event { return w.events }

// Evictions returns the pods that the controller has removed.
func (w *World) Evictions() []Eviction { return w.evictions }

// Waits returns how long each pod that has started, apart from those of DaemonSets, took to.
func (w *World) Waits() []time.Duration { return w.waits }

// Writes counts the controller's requests to change the cluster or the cloud.
func (w *World) Writes() int { return w.writes }

// Violations returns the promises that have been broken so far.
func (w *World) Violations() []promise.Violation { return w.auditor.Violations() }

// Unsettled says what keeps the cluster from being at rest, and is empty when nothing does.
func (w *World) Unsettled() []string { return w.auditor.Unsettled() }

func (w *World) tracef(format string, args ...any) {
	if w.config.Trace != nil {
		fmt.Fprintf(w.config.Trace, "%12s  %s\n", w.Elapsed().Round(time.Millisecond), fmt.Sprintf(format, args...))
	}
}
