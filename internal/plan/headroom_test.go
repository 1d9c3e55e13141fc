package plan_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func launchedTypes(result plan.Result) string {
	var names []string
	for _, l := range result.Launches {
		names = append(names, l.Choice.Type.Name)
	}
	return strings.Join(names, " ")
}

// sizes sells 2, 8 and 32 cores with 4 GiB each, at one price a core.
func sizes() *catalog.Catalog {
	return &catalog.Catalog{InstanceTypes: []*catalog.InstanceType{pt.Type("small", 2, 8, 0.1), pt.Type("medium", 8, 32, 0.4), pt.Type("large", 32, 128, 1.6)}}
}

func TestHeadroom(t *testing.T) {
	eightCores := map[string]plan.Room{"default": {MilliCPU: 8000, Memory: 16 << 30}}
	for name, tc := range map[string]struct {
		headroom map[string]plan.Room
		limit    int64 // in cores
		pods     []*corev1.Pod
		want     string
	}{
		"a steady pool buys what the pod needs":  {pods: pt.Pods("web", 1, 1500, 1024), want: "small"},
		"a growing pool buys ahead":              {headroom: eightCores, pods: pt.Pods("web", 1, 1500, 1024), want: "medium"},
		"but not for another pool's growth":      {headroom: map[string]plan.Room{"other": eightCores["default"]}, pods: pt.Pods("web", 1, 1500, 1024), want: "small"},
		"nor past a limit":                       {headroom: eightCores, limit: 7, pods: pt.Pods("web", 1, 1500, 1024), want: "small"},
		"nor for pods that cannot share a node":  {headroom: eightCores, pods: pt.Pods("web", 2, 1500, 1024, pt.Listening("", 80)), want: "small small"},
		"and nothing is bought while none waits": {headroom: eightCores},
	} {
		t.Run(name, func(t *testing.T) {
			pool := pt.Pool("default")
			if tc.limit > 0 {
				pool.Spec.Limits = pt.Requests(1000*tc.limit, 1<<20)
			}
			c := world(pool, pt.DaemonSet("agent", 400, 128), tc.pods)
			c.Catalog = sizes()
			equal(t, "the launches", launchedTypes(checked(t, c, plan.Options{Headroom: tc.headroom})), tc.want)
		})
	}
}
