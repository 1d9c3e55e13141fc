//go:build linux

package live

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/joinery-sh/joinery/bench/scenario"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/test/testbed"
)

var (
	quiet   = flag.Duration("quiet", 90*time.Second, "how long a fleet must be unchanged to count as settled")
	longest = flag.Duration("longest", 20*time.Minute, "how long to wait for that")
)

// compare runs each contender on each seed, and returns what they measure.
func compare[T any](t *testing.T, contenders []contender, run func(t *testing.T, who contender, seed uint64) T) map[contender][]T {
	t.Helper()
	results := map[contender][]T{}
	for seed := range *seeds {
		for _, who := range contenders {
			t.Run(fmt.Sprintf("%d/%s", seed, who), func(t *testing.T) { results[who] = append(results[who], run(t, who, seed)) })
		}
	}
	return results
}

// saving is the mean of Joinery's savings in percent. It reports false unless both contenders ran on the same seeds.
func saving[T any](results map[contender][]T, value func(T) float64) (percent float64, ok bool) {
	ours, theirs := results[joinery], results[karpenter]
	if len(ours) == 0 || len(ours) != len(theirs) {
		return 0, false
	}
	for i := range ours {
		percent += 100 * (1 - value(ours[i])/value(theirs[i])) / float64(len(ours))
	}
	return percent, true
}

// TestBurst prices the fleet at the moment when kube-scheduler has bound the last of 500 pods.
func TestBurst(t *testing.T) {
	const pods = 500
	trace, err := scenario.Trace()
	testbed.Must(t, err)
	all := []contender{karpenter, joinery, "bind", "off"}
	for _, test := range []struct {
		name       string
		workload   plantest.Workload
		pool       scenario.Pool
		contenders []contender
		target     float64
	}{
		{"plain", plantest.Plain, scenario.Broad, all, 20},
		{"spread", plantest.Spreading, scenario.Broad, all, 12},
		{"trace", trace, scenario.Broad, all, 20},
		{"generation-7", plantest.Plain, scenario.OneGeneration, all[:2], 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.workload == nil {
				t.Skip("the trace needs $SHARED")
			}
			results := compare(t, test.contenders, func(t *testing.T, who contender, seed uint64) fleet {
				r := newRig(t, who, test.pool.Catalog())
				r.run()
				start := time.Now()
				r.deploy(test.workload(seed, pods))
				f := r.whenBound(pods)
				t.Logf("$%.2f an hour on %d nodes, bound after %v", f.cost, f.nodes, time.Since(start).Round(time.Second))
				return f
			})
			if percent, ok := saving(results, func(f fleet) float64 { return f.cost }); ok {
				if t.Logf("saving %.1f%%", percent); percent < test.target {
					t.Errorf("the target is %.0f%%", test.target)
				}
			}
		})
	}
}

// TestSettled prices the fleet once consolidation has had its way, and counts the pods that it evicted.
func TestSettled(t *testing.T) {
	type outcome struct{ cost, evictions float64 }
	for _, test := range []struct {
		pool   scenario.Pool
		target float64
	}{{scenario.Broad, 15}, {scenario.Capped, 0}} {
		for _, pods := range []int{100, 500} {
			t.Run(fmt.Sprintf("%s/%d", test.pool.Name, pods), func(t *testing.T) {
				results := compare(t, []contender{karpenter, joinery}, func(t *testing.T, who contender, seed uint64) outcome {
					r := newRig(t, who, test.pool.Catalog())
					r.run()
					evictions := r.countEvictions()
					r.deploy(plantest.Plain(seed, pods))
					first := r.whenBound(pods)
					last, settled := r.settle(pods)
					t.Logf("$%.2f an hour at first and $%.2f at last, after %d evictions; settled: %t", first.cost, last.cost, evictions.Load(), settled)
					return outcome{last.cost, float64(evictions.Load())}
				})
				percent, ok := saving(results, func(o outcome) float64 { return o.cost })
				if !ok {
					return
				}
				var ours, theirs float64
				for i, o := range results[joinery] {
					ours, theirs = ours+o.evictions, theirs+results[karpenter][i].evictions
				}
				t.Logf("saving %.1f%%, with %.0f evictions against %.0f", percent, ours, theirs)
				if percent < test.target || test.target == 0 && ours > theirs/2 {
					t.Errorf("the target is %.0f%%, and on a capped pool half the evictions", test.target)
				}
			})
		}
	}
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

// settle returns the last fleet that had every pod bound and no node in transit, and whether it then stayed so.
func (r *rig) settle(pods int) (last fleet, settled bool) {
	last = r.fleet()
	changed := time.Now()
	for deadline := time.Now().Add(*longest); time.Now().Before(deadline); time.Sleep(time.Second) {
		switch f := r.fleet(); {
		case f.busy || f.bound < pods:
			changed = time.Now()
		case f.nodes != last.nodes || f.cost < last.cost-1e-6 || f.cost > last.cost+1e-6:
			last, changed = f, time.Now()
		case time.Since(changed) > *quiet:
			return last, true
		}
	}
	return last, false
}
