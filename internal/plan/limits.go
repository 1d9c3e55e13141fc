package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// limitCost is what a node of this capacity takes from a pool's limit on one resource.
func limitCost(name corev1.ResourceName, capacity corev1.ResourceList) int64 {
	if name == v1.ResourceNodes {
		return 1
	}
	return cluster.AmountOf(name, capacity[name])
}

// Overdraws reports whether launches that were planned on an earlier snapshot would now take a pool past a limit.
// It charges them as a plan does. Hosts that are leaving do not count, and nor do those that spared accepts.
func Overdraws(s *cluster.Snapshot, launches []Launch, spared func(*cluster.Host) bool) bool {
	var checked []string
	for _, l := range launches {
		pool := l.Pool
		if len(pool.Spec.Limits) == 0 || slices.Contains(checked, pool.Name) {
			continue
		}
		checked = append(checked, pool.Name)
		var staying, added []prospect
		for _, h := range s.Hosts {
			if h.Claim != nil && h.Pool() == pool.Name && !h.Leaving() && (spared == nil || !spared(h)) {
				staying = append(staying, prospectOf(s, h))
			}
		}
		for _, other := range launches {
			if other.Pool.Name == pool.Name {
				added = append(added, prospect{types: append([]*catalog.InstanceType{other.Choice.Type}, other.Alternatives...)})
			}
		}
		for name, limit := range pool.Spec.Limits {
			if more := largestSum(added, name); more > 0 && largestSum(staying, name)+more > cluster.AmountOf(name, limit) {
				return true
			}
		}
	}
	return false
}

// prospect is a node's capacity, or the types that it may turn out to be.
type prospect struct {
	capacity corev1.ResourceList
	types    []*catalog.InstanceType
}

func prospectOf(s *cluster.Snapshot, h *cluster.Host) prospect {
	out := prospect{capacity: h.Capacity()}
	if c := s.Classes[h.Claim.Spec.NodeClassRef].Catalog; c != nil && !h.Launched() {
		choices, _ := newStock(c).outcomes(h.Claim)
		for _, choice := range choices {
			out.types = append(out.types, choice.Type)
		}
	}
	return out
}

func largestSum(prospects []prospect, name corev1.ResourceName) (sum int64) {
	for _, p := range prospects {
		most := limitCost(name, p.capacity)
		for _, t := range p.types {
			most = max(most, limitCost(name, capacityOf(t)))
		}
		sum += most
	}
	return sum
}
