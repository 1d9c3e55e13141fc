//go:build unix

package planning

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/bench/scenario"
	"github.com/joinery-sh/joinery/bench/table"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
)

var seeds = flag.Uint64("seeds", 3, "how many large workloads of each kind to plan; of small ones, twice as many")

type workload struct {
	name string
	pods plantest.Workload
}

var (
	plain    = workload{"plain", plantest.Plain}
	spread   = workload{"spread", plantest.Spreading}
	diverse  = workload{"diverse", plantest.Diverse}
	distinct = workload{"distinct", plantest.Distinct}
)

type outcome struct {
	cpu         time.Duration
	allocated   uint64
	cost, bound float64
}

// measure takes the CPU time of the whole process, garbage collection included, which other work on the machine disturbs least.
func measure(work func()) outcome {
	read := func() outcome {
		var memory runtime.MemStats
		var usage syscall.Rusage
		runtime.ReadMemStats(&memory)
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
		return outcome{cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), allocated: memory.TotalAlloc}
	}
	runtime.GC()
	before := read()
	work()
	after := read()
	return outcome{cpu: after.cpu - before.cpu, allocated: after.allocated - before.allocated}
}

// withJoinery plans from the Pod objects: loading them into the state and grouping them is part of the time.
func withJoinery(t *testing.T, offers *catalog.Catalog, pods []*corev1.Pod) outcome {
	t.Helper()
	c := &plantest.Cluster{Catalog: offers}
	c.Add(plantest.Pool("default"))
	for _, ds := range plantest.DaemonSets() {
		c.Add(ds)
	}
	c.AddPods(pods...)
	var result plan.Result
	out := measure(func() { result = plan.Plan(c.Snapshot(), plan.Options{}) })
	if len(result.Refusals) > 0 {
		t.Fatalf("Joinery refused pods: %s", result.Refusals[0].Message)
	}
	out.cost, out.bound = result.HourlyCost, result.LowerBound
	return out
}

// usage is the mean time and memory of some plans.
type usage struct{ ms, megabytes float64 }

func (u *usage) add(o outcome) {
	u.ms += o.cpu.Seconds() * 1000 / float64(*seeds)
	u.megabytes += float64(o.allocated) / 1e6 / float64(*seeds)
}

func (u usage) String() string { return fmt.Sprintf("%.0f ms, %.0f MB", u.ms, u.megabytes) }

func TestSpeed(t *testing.T) {
	offers := scenario.Broad.Catalog()
	for _, w := range []workload{plain, spread, diverse} {
		t.Run(w.name, func(t *testing.T) {
			var (
				ours, theirs usage
				times        []float64
				costsMore    bool
			)
			for seed := range *seeds {
				a, b := withJoinery(t, offers, w.pods(seed, 10_000)), withKarpenter(t, offers, w.pods(seed, 10_000))
				ours.add(a)
				theirs.add(b)
				times, costsMore = append(times, float64(b.cpu)/float64(a.cpu)), costsMore || a.cost > b.cost*(1+speedAllowance/100)
			}
			table.Add(t, table.Row{
				Measure: "Planning 10,000 " + w.name + " pods", Karpenter: theirs.String(), Joinery: ours.String(),
				Result: fmt.Sprintf("%.0f times faster (%.0f to %.0f)", mean(times), slices.Min(times), slices.Max(times)),
				Target: "30 times faster, at most 1% more expensive", Missed: slices.Min(times) < 30 || costsMore,
			})
		})
	}
}

// TestScaling takes the quickest of three plans at each size, since a plan of a few milliseconds is easily disturbed.
func TestScaling(t *testing.T) {
	offers := scenario.Broad.Catalog()
	quickest := func(t *testing.T, pods []*corev1.Pod) outcome {
		return slices.MinFunc([]outcome{withJoinery(t, offers, pods), withJoinery(t, offers, pods), withJoinery(t, offers, pods)},
			func(a, b outcome) int { return cmp.Compare(a.cpu, b.cpu) })
	}
	for _, w := range []workload{plain, spread, diverse, distinct} {
		t.Run(w.name, func(t *testing.T) {
			var small, large usage
			for seed := range *seeds {
				small.add(quickest(t, w.pods(seed, 10_000)))
				large.add(quickest(t, w.pods(seed, 100_000)))
			}
			slower, larger := large.ms/small.ms, large.megabytes/small.megabytes
			table.Add(t, table.Row{
				Measure: "100,000 " + w.name + " pods against 10,000", Joinery: fmt.Sprintf("%.0f ms against %.0f ms", large.ms, small.ms),
				Result: fmt.Sprintf("%.1f times the time, %.1f times the memory", slower, larger),
				Target: "12 times at most", Missed: slower > 12 || larger > 12,
			})
		})
	}
}

// speedAllowance is the percentage by which a plan may cost more than Karpenter's, since it pays for faster cores.
const speedAllowance = 1.0

func TestCost(t *testing.T) {
	type row struct {
		pool  scenario.Pool
		load  workload
		sizes []int
	}
	few := []int{20, 1000}
	rows := []row{
		{scenario.Broad, plain, []int{1, 20, 100, 500, 1000}},
		{scenario.Broad, spread, []int{20, 100, 500, 1000}},
		{scenario.Broad, diverse, few},
		{scenario.Broad, distinct, few},
		{scenario.OneGeneration, plain, few},
		{scenario.Capped, plain, few},
		{scenario.OneFamily, plain, few},
		{scenario.OneType, plain, few},
	}
	trace, err := scenario.Trace()
	if err != nil {
		t.Fatal(err)
	}
	if trace != nil {
		rows = append(rows, row{scenario.Broad, workload{"trace", trace}, few})
	}
	var bars []bar
	for _, r := range rows {
		offers := r.pool.Catalog()
		for _, pods := range r.sizes {
			t.Run(fmt.Sprintf("%s/%s/%d", r.pool.Name, r.load.name, pods), func(t *testing.T) {
				var ours, theirs, savings []float64
				for seed := range 2 * *seeds {
					a, b := withJoinery(t, offers, r.load.pods(seed, pods)), withKarpenter(t, offers, r.load.pods(seed, pods))
					ours, theirs, savings = append(ours, a.cost/a.bound), append(theirs, b.cost/a.bound), append(savings, 100-100*a.cost/b.cost)
				}
				if pods == 1000 {
					bars = append(bars, bar{fmt.Sprintf("1,000 %s pods, %s pool", r.load.name, r.pool.Name), mean(ours), mean(theirs)})
				}
				line := table.Row{
					Measure:   fmt.Sprintf("Planned cost of %d %s pods, %s pool", pods, r.load.name, r.pool.Name),
					Karpenter: fmt.Sprintf("%.3f", mean(theirs)), Joinery: fmt.Sprintf("%.3f (worst %.3f)", mean(ours), slices.Max(ours)),
					Result: fmt.Sprintf("%.1f%% less (%.1f to %.1f)", mean(savings), slices.Min(savings), slices.Max(savings)),
					Target: "At most 1% more expensive", Missed: slices.Min(savings) < -speedAllowance,
				}
				if bounded := r.load.name == plain.name || r.load.name == spread.name; bounded && pods >= 500 {
					line.Target, line.Missed = line.Target+", and 1.03 at most", line.Missed || slices.Max(ours) > 1.03
				}
				table.Add(t, line)
			})
		}
	}
	if err := os.WriteFile(table.Path(t, "cost.svg"), chart(bars), 0o644); err != nil {
		t.Fatal(err)
	}
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}
