package scenario

import (
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate/outcome"
)

// nodeCost is a value of a pool's AnnotationNodeCost, which holds until the pool's next one.
type nodeCost struct {
	from   time.Time
	hourly float64
}

// watchNodeCosts records each change to what a pool says that a node costs. The nodes of a deleted pool keep its last value.
func (r *recorder) watchNodeCosts() {
	r.nodeCosts = map[string][]nodeCost{}
	r.Watch(func(_, updated cluster.Object) {
		pool, ok := updated.(*v1.NodePool)
		if !ok {
			return
		}
		hourly, _ := v1.ParseNodeCost(pool.Annotations[v1.AnnotationNodeCost]) // nothing, if it is unset or malformed
		if costs := r.nodeCosts[pool.Name]; len(costs) == 0 || costs[len(costs)-1].hourly != hourly {
			r.nodeCosts[pool.Name] = append(costs, nodeCost{r.Now(), hourly})
		}
	})
}

// addExtras sums up what the machines have cost besides their instances, and how fast they were.
func (r *recorder) addExtras(s *outcome.Summary) {
	var cpuHours, work float64
	for _, m := range r.Cloud.History() {
		hours := m.Age(r.Now()).Hours()
		s.DiskCost += m.DiskPrice * hours
		previous := 0.0
		for _, c := range r.nodeCosts[m.NodePool] {
			s.PerNodeCost += (c.hourly - previous) * (hours - max(m.Age(c.from).Hours(), 0))
			previous = c.hourly
		}
		if m.Speed > 0 {
			own := m.Allocatable.Cpu().AsApproximateFloat64() * hours
			cpuHours, work = cpuHours+own, work+own*m.Speed
		}
	}
	if cpuHours > 0 {
		s.CPUSpeed = work / cpuHours
	}
}
