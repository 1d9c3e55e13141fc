package trend_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/plan/trend"
)

// after returns the trend of a pool after an hour, in each minute of which its pods request so many cores.
func after(longRunning, jobs func(minute int64) int64) trend.Trend {
	pod := func(cores int64, policy corev1.RestartPolicy) *cluster.Pod {
		return &cluster.Pod{Pod: &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: policy}}, Shape: &cluster.Shape{Requests: plantest.Requests(1000*cores, 0)}}
	}
	claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelNodePool: "default"}}}
	var tracker trend.Tracker
	for minute := range int64(61) {
		tracker.Observe(&cluster.Snapshot{
			Now: time.Unix(60*minute, 0), Pools: []*v1.NodePool{plantest.Pool("default")},
			Hosts: []*cluster.Host{{Claim: claim, Pods: []*cluster.Pod{
				pod(longRunning(minute), corev1.RestartPolicyAlways), pod(jobs(minute), corev1.RestartPolicyNever),
			}}},
		})
	}
	return tracker.Trends()["default"]
}

func level(cores int64) func(int64) int64 { return func(int64) int64 { return cores } }

// during is so many cores in the minutes from from up to to, and base at other times.
func during(from, to, cores, base int64) func(int64) int64 {
	return func(minute int64) int64 {
		if minute >= from && minute < to {
			return cores
		}
		return base
	}
}

func TestTrends(t *testing.T) {
	type span struct{ least, most int64 } // in cores
	for name, tc := range map[string]struct {
		longRunning, jobs func(int64) int64
		headroom, reserve span
		falling, changing bool
	}{
		"steady":    {longRunning: level(100), jobs: level(10)},
		"one burst": {longRunning: during(30, 99, 500, 100), jobs: level(0)},
		"one drop":  {longRunning: during(30, 99, 20, 100), jobs: level(0)},
		"a core more every twenty minutes": {
			longRunning: func(m int64) int64 { return 100 + m/20 }, jobs: level(0), headroom: span{1, 3}, reserve: span{1, 3},
		},
		"ten cores more each minute, of which only a few nodes' worth is bought ahead": {
			longRunning: func(m int64) int64 { return 100 + 10*m }, jobs: level(0), headroom: span{20, 100}, reserve: span{10, 100},
		},
		"falling":                  {longRunning: func(m int64) int64 { return 100 - m }, jobs: level(0), falling: true},
		"up and down again":        {longRunning: during(20, 40, 120, 100), jobs: level(0), changing: true},
		"more and more Jobs":       {longRunning: level(100), jobs: func(m int64) int64 { return m }},
		"Jobs have just ended":     {longRunning: level(100), jobs: during(50, 58, 8, 0), reserve: span{8, 24}},
		"Jobs ended some time ago": {longRunning: level(100), jobs: during(10, 20, 8, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			got := after(tc.longRunning, tc.jobs)
			within := func(milli int64, s span) bool { return milli >= 1000*s.least && milli <= 1000*s.most }
			if !within(got.Headroom.MilliCPU, tc.headroom) || !within(got.Reserve.MilliCPU, tc.reserve) || got.Falling != tc.falling || got.Changing != tc.changing {
				t.Errorf("got %+v, want headroom %v, reserve %v, falling %t and changing %t", got, tc.headroom, tc.reserve, tc.falling, tc.changing)
			}
		})
	}
}
