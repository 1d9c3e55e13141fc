//go:build linux

package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/joinery-sh/joinery/bench/scenario"
	"github.com/joinery-sh/joinery/bench/table"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/test/testbed"
)

// TestBurst prices the fleet at the moment when kube-scheduler has bound the last of 500 pods.
func TestBurst(t *testing.T) {
	const pods = 500
	type burst struct {
		cost float64
		took time.Duration
	}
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
		{"plain", plantest.Plain, scenario.OneGeneration, all[:2], 0},
	} {
		t.Run(test.pool.Name+"/"+test.name, func(t *testing.T) {
			if test.workload == nil {
				t.Skip("the trace needs $SHARED")
			}
			results := compare(t, test.contenders, func(t *testing.T, who contender, seed uint64) burst {
				r := newRig(t, who, test.pool.Catalog())
				r.run()
				start := time.Now()
				r.deploy(test.workload(seed, pods))
				f := r.whenBound(pods)
				took := time.Since(start)
				t.Logf("$%.2f an hour on %d nodes, bound after %v", f.cost, f.nodes, took.Round(time.Second))
				return burst{f.cost, took}
			})
			for _, who := range test.contenders[1:] {
				s, ok := results.saving(who, func(b burst) float64 { return b.cost })
				if !ok {
					continue
				}
				wait, _ := results.saving(who, func(b burst) float64 { return b.took.Seconds() })
				row := table.Row{
					Measure:   fmt.Sprintf("Burst of %d %s pods, %s pool, seating `%s`", pods, test.name, test.pool.Name, who),
					Karpenter: fmt.Sprintf("$%.2f in %.0f s", s.theirs, wait.theirs), Joinery: fmt.Sprintf("$%.2f in %.0f s", s.ours, wait.ours), Result: s.String(),
				}
				if who == joinery && test.target > 0 {
					row.Target, row.Missed = fmt.Sprintf("%.0f%% less", test.target), s.mean < test.target
				}
				table.Add(t, row)
			}
		})
	}
}
