//go:build linux

package live

import (
	"context"
	"flag"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/joinery-sh/joinery/bench/scenario"
	"github.com/joinery-sh/joinery/bench/table"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/test/testbed"
)

var (
	// Joinery leaves a pod alone for its rest, and Karpenter looks at an unchanged cluster again after five minutes.
	// Joinery may take small savings hours later, and those are not counted.
	quiet   = flag.Duration("quiet", disrupt.Defaults().Rest+time.Minute, "how long a fleet must be unchanged to count as settled")
	longest = flag.Duration("longest", 45*time.Minute, "how long to wait for that")
	abreast = flag.Int("abreast", 12, "how many fleets settle at once, each on a control plane of about 1 GB")
)

// TestSettled prices the fleet once consolidation has had its way, and counts the pods that it evicted.
// Settling is mostly waiting, so several fleets do it at once. Their bursts take turns, and the
// large ones go first, while the machine is least busy.
func TestSettled(t *testing.T) {
	var (
		rows    sync.WaitGroup
		burst   sync.Mutex
		running = make(chan struct{}, *abreast)
	)
	for _, pods := range []int{500, 100} {
		for _, pool := range []scenario.Pool{scenario.Capped, scenario.Broad} {
			turn, pass := context.WithCancel(t.Context())
			rows.Go(func() {
				defer pass() // -run may leave the row out
				t.Run(fmt.Sprintf("%s/%d", pool.Name, pods), func(t *testing.T) {
					var jobs sync.WaitGroup
					start := func(job func()) {
						running <- struct{}{}
						jobs.Go(func() { job(); <-running })
					}
					results := compareWith(t, start, []contender{joinery, karpenter}, func(t *testing.T, who contender, seed uint64) settled {
						return settleBurst(t, &burst, who, pool, plantest.Plain(seed, pods))
					})
					pass()
					jobs.Wait()
					reportSettled(t, results, pool, pods)
				})
			})
			<-turn.Done()
		}
	}
	rows.Wait()
}

func reportSettled(t *testing.T, results results[settled], pool scenario.Pool, pods int) {
	t.Helper()
	cost, ok := results.saving(joinery, func(s settled) float64 { return s.cost })
	if !ok {
		return
	}
	evicted, _ := results.saving(joinery, func(s settled) float64 { return s.evictions })
	row := table.Row{
		Measure:   fmt.Sprintf("Settled fleet for %d plain pods, %s pool", pods, pool.Name),
		Karpenter: fmt.Sprintf("$%.2f, %.0f evictions", cost.theirs, evicted.theirs),
		Joinery:   fmt.Sprintf("$%.2f, %.0f evictions", cost.ours, evicted.ours),
		Result:    cost.String(), Target: "15% less", Missed: cost.mean < 15,
	}
	if pool.Name == scenario.Capped.Name {
		row.Target, row.Missed = "No higher cost, with half the evictions", cost.mean < 0 || evicted.ours > evicted.theirs/2
	}
	table.Add(t, row)
}

type settled struct{ cost, evictions float64 }

// settleBurst holds the turn from the start of a control plane until the pods are bound, and then lets the fleet settle.
func settleBurst(t *testing.T, turn *sync.Mutex, who contender, pool scenario.Pool, pods []*corev1.Pod) settled {
	turn.Lock()
	release := sync.OnceFunc(turn.Unlock)
	defer release()
	r := newRig(t, who, pool.Catalog())
	r.run()
	evictions := r.countEvictions()
	r.deploy(pods)
	first := r.whenBound(len(pods))
	release()
	last, took := r.settle(len(pods))
	t.Logf("$%.2f an hour at first, and $%.2f after %v and %d evictions", first.cost, last.cost, took.Round(time.Second), evictions.Load())
	return settled{last.cost, float64(evictions.Load())}
}

func (r *rig) countEvictions() *atomic.Int64 {
	var n atomic.Int64
	_, err := r.watches.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(obj any) {
		if pod, ok := obj.(*corev1.Pod); ok && metav1.GetControllerOf(pod).Kind != "DaemonSet" {
			n.Add(1)
		}
	}})
	testbed.Must(r.t, err)
	return &n
}

// settle returns the last fleet that had every pod bound and no node in transit, and how long it took to come about.
// Joinery fails if its fleet never settles. Karpenter's is then taken as it last stood.
func (r *rig) settle(pods int) (last fleet, took time.Duration) {
	last = r.fleet()
	start := time.Now()
	changed := start
	for ; time.Since(start) < *longest; time.Sleep(time.Second) {
		switch f := r.fleet(); {
		case !r.process.Running():
			r.t.Fatalf("the controller has ended:\n%s", r.process.Log())
		case f.busy || f.bound < pods:
			changed = time.Now()
		case f.nodes != last.nodes || math.Abs(f.cost-last.cost) > 1e-6:
			last, changed = f, time.Now()
		case time.Since(changed) > *quiet:
			return last, changed.Sub(start)
		}
	}
	if r.t.Logf("the fleet has not settled"); r.who != karpenter {
		r.t.Fail()
	}
	return last, *longest
}
