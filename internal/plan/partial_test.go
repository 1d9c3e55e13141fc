package plan_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestPartialExplains(t *testing.T) {
	nearlyFull := limited(pt.Pool("full"), "cpu", "10")
	nearlyFull.Status.Resources = pt.Requests(8000, 0)
	var (
		open      = plan.PartialPool{NodePool: pt.Pool("open")}
		blue      = plan.PartialPool{NodePool: tainted(pt.Pool("blue", pt.In("team", "blue")), corev1.TaintEffectNoSchedule)}
		inA       = plan.PartialPool{NodePool: pt.Pool("a"), Zones: []string{"zone-a"}}
		taintedB  = plan.PartialPool{NodePool: blue.NodePool, Zones: []string{"zone-b"}}
		unknown   = plan.PartialPool{NodePool: nearlyFull}
		onlyLarge = plan.PartialPool{NodePool: nearlyFull, Types: []*catalog.InstanceType{pt.Type("large", 4, 16, 1)}}
	)
	for name, c := range map[string]struct {
		pools      []plan.PartialPool
		options    []pt.Option
		volumeZone string
		want       cause.ID
		pool       int
	}{
		"a label that a cloud sets": {pools: []plan.PartialPool{open}, options: []pt.Option{pt.Selecting(zone, "zone-a")}},
		"a label that nothing sets": {
			pools: []plan.PartialPool{open, blue}, options: []pt.Option{pt.Selecting("team", "red")}, want: cause.NoInstanceTypeFits,
		},
		"only a tainted pool matches": {
			pools: []plan.PartialPool{open, blue}, options: []pt.Option{pt.Selecting("team", "blue")}, want: cause.TaintNotTolerated, pool: 1,
		},
		"a small node might still fit":   {pools: []plan.PartialPool{unknown}},
		"every type passes the limit":    {pools: []plan.PartialPool{blue, onlyLarge}, want: cause.PoolLimitReached, pool: 1},
		"a volume in another zone":       {pools: []plan.PartialPool{inA}, volumeZone: "zone-b", want: cause.VolumeZoneUnavailable},
		"a pool whose zones are unknown": {pools: []plan.PartialPool{inA, open}, volumeZone: "zone-b"},
		"a spread over too many zones": {
			pools: []plan.PartialPool{inA, taintedB}, options: []pt.Option{pt.Spread(zone, pt.App("a"))}, want: cause.TopologyDomainUnreachable,
		},
	} {
		known := plan.Partial{Pools: c.pools, SetAtLaunch: func(key string) bool { return key == zone }}
		got, refused := known.Explain(&pt.Pods("a", 1, 500, 0, c.options...)[0].Spec, c.volumeZone)
		if refused != (c.want != "") || got.Cause != c.want || got.Pool != c.pool {
			t.Errorf("%s: got %q from pool %d, want %q from pool %d", name, got.Cause, got.Pool, c.want, c.pool)
		}
	}
}
