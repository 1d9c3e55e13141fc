//go:build linux

package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/bench/replay"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/test/testbed"
)

// lightPlane turns off work that has no part in where pods run, and lets a busy machine be late with a node's lease.
var lightPlane = []testbed.Option{
	testbed.Flags("etcd", "--heartbeat-interval=500", "--election-timeout=2500"),
	testbed.Flags("kube-apiserver", "--enable-priority-and-fairness=false", "--endpoint-reconciler-type=none"),
	testbed.Flags("kube-controller-manager", "--node-monitor-grace-period=5m",
		"--controllers=-endpoint,-endpointslice,-endpointslicemirroring,-resourcequota,-horizontalpodautoscaling,-ttl,-attachdetach"),
}

// contestant is one autoscaler in a replay, on a control plane of its own.
type contestant struct {
	*rig
	name  string
	meter *replay.Meter

	mu   sync.Mutex
	lags []lag // in the order of the replay
	err  error // the first change that failed
}

// lag is when a request of the replay was due, and when it was answered. That is zero until it is.
type lag struct{ due, answered time.Time }

// newContestant starts a controller with the pools that a replay begins with.
func newContestant(t *testing.T, name string, who contender, day *replay.Day, plan *replay.Replay) *contestant {
	t.Helper()
	// Two thirds of the boot pass before a machine registers, as in the simulator.
	c := &contestant{
		rig:  newEmptyRig(t, who, day.Catalog, boot{day.Boot * 2 / 3, day.Boot / 3}, lightPlane...),
		name: name, meter: replay.NewMeter(day.Catalog),
	}
	for _, change := range plan.Changes {
		if pool := firstPool(change); pool != nil {
			c.addPool(pool)
		}
	}
	if c.pool == nil {
		t.Fatalf("there is no NodePool when the warm-up starts")
	}
	c.startKubelets()
	_, err := c.watches.Core().V1().Pods().Informer().AddEventHandler(metered(c.meter.Pod))
	testbed.Must(t, err)
	c.watchClaims()
	flags := []string{"--disable-leader-election=true"} // a controller that is late with its lease would exit
	if who.isKarpenter() {
		flags = append(flags, "--disable-cluster-state-observability=true") // metrics that nothing reads
	}
	c.start(flags...)
	return c
}

// firstPool returns the pool that a change creates at the start of a replay, or nil.
func firstPool(change replay.Change) *v1.NodePool {
	if pool, ok := change.New.(*v1.NodePool); ok && change.At == 0 {
		return pool
	}
	return nil
}

func metered[T cluster.Object](note func(obj T, deleted bool, now time.Time)) cache.ResourceEventHandler {
	seen := func(obj any, deleted bool) {
		if missed, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = missed.Obj
		}
		note(obj.(T), deleted, time.Now())
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { seen(obj, false) },
		UpdateFunc: func(_, obj any) { seen(obj, false) },
		DeleteFunc: func(obj any) { seen(obj, true) },
	}
}

func (c *contestant) watchClaims() {
	claims := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &v1.NodeClaimList{}
			return list, c.Client.List(ctx, list, &client.ListOptions{Raw: &options})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Client.Watch(ctx, &v1.NodeClaimList{}, &client.ListOptions{Raw: &options})
		},
	}, &v1.NodeClaim{}, 0)
	_, err := claims.AddEventHandler(metered(c.meter.Claim))
	testbed.Must(c.t, err)
	c.background(claims.RunWithContext)
}

// background runs f until the test ends, and waits for it before the control plane stops.
func (c *contestant) background(f func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { f(c.t.Context()) })
	c.t.Cleanup(running.Wait)
}

// play makes each change when it is due. So that the lag is known in quiet minutes too, it also reads the pool every ten seconds.
func (c *contestant) play(plan *replay.Replay, start time.Time) {
	changes := slices.DeleteFunc(slices.Clone(plan.Changes), func(change replay.Change) bool { return firstPool(change) != nil })
	for at := time.Duration(0); at < plan.Total(); at += 10 * time.Second {
		changes = append(changes, replay.Change{At: at})
	}
	slices.SortStableFunc(changes, func(a, b replay.Change) int { return cmp.Compare(a.At, b.At) })
	for _, change := range changes {
		c.lags = append(c.lags, lag{due: start.Add(change.At)})
	}
	c.background(func(ctx context.Context) {
		for i, change := range changes {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(start.Add(change.At))):
			}
			err := c.send(ctx, change)
			c.mu.Lock()
			c.lags[i].answered = time.Now()
			if err != nil && c.err == nil {
				c.err = fmt.Errorf("%s, %v into the replay: %w", c.name, change.At, err)
			}
			c.mu.Unlock()
		}
	})
}

func (c *contestant) send(ctx context.Context, change replay.Change) error {
	own := func(obj cluster.Object) client.Object {
		if pool, ok := obj.(*v1.NodePool); ok {
			return c.ownPool(pool)
		}
		return cluster.Copy(obj)
	}
	switch {
	case change.Old != nil && change.New != nil:
		return c.Client.Patch(ctx, own(change.New), client.MergeFrom(own(change.Old)))
	case change.Old != nil:
		return c.Client.Delete(ctx, own(change.Old), client.PropagationPolicy(metav1.DeletePropagationBackground))
	case change.New == nil:
		return c.Client.Get(ctx, client.ObjectKeyFromObject(c.pool), &v1.NodePool{})
	}
	if name := change.New.GetNamespace(); name != "" && name != metav1.NamespaceDefault {
		if err := client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})); err != nil {
			return err
		}
	}
	err := c.Client.Create(ctx, own(change.New))
	if _, isNamespace := change.New.(*corev1.Namespace); isNamespace && apierrors.IsAlreadyExists(err) {
		return c.Client.Patch(ctx, own(change.New), client.Merge)
	}
	return err
}

// lagBetween returns the longest delay of the requests that were due between two moments, answered or not.
func (c *contestant) lagBetween(from, to time.Time) (most time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lags {
		if !l.due.Before(from) && l.due.Before(to) {
			most = max(most, cmp.Or(l.answered, time.Now()).Sub(l.due))
		}
	}
	return most
}

// trouble returns why the replay cannot go on, if it cannot.
func (c *contestant) trouble() error {
	if !c.process.Running() {
		return fmt.Errorf("%s has ended", c.name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}
