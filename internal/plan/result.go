package plan

import (
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/supply"
)

// Options tune a plan. The zero value gives the defaults.
type Options struct {
	IgnorePreferences   bool // preferred terms and ScheduleAnyway play no part
	BestEffortMinValues bool // minValues is lowered when it cannot be met
	Devices             bool // pods' resource claims are planned for, and are otherwise refused
	// Catalogs, if set, saves indexing each catalogue again for each plan.
	Catalogs *CatalogCache
	// Holds keep launches away from what is failing.
	Holds []Hold
	// Headroom is, by pool, the room that new pods are expected to take soon. It makes launches larger, and causes none.
	// The what-ifs of a Fleet add none.
	Headroom map[string]Room
}

// Hold is the allowance by which a caller keeps launches away from a pool that is failing.
type Hold = supply.Hold

// Result says where each pod goes. The pods are the pending ones and those of leaving hosts that can be evicted;
// each is in exactly one launch, placement or refusal. Where there are buffers, one of those may have no pods.
type Result struct {
	Launches    []Launch
	Placements  []Placement
	Refusals    []Refusal
	Preferences []Preference // of the placed pods; a Fleet gives none
	Cost        Cost         // of the launches, each at its first choice
	HourlyCost  float64      // the same as Cost.Instance
	LowerBound  float64      // no instances that hold the same pods add less to the bill
}

// Launch is one new node.
type Launch struct {
	Pool   *v1.NodePool
	Choice catalog.Choice
	// Alternatives are other types that fit the same pods, by their weighted cost.
	Alternatives []*catalog.InstanceType
	Pods         []*cluster.Pod
	Podless      []Demand // each with the count that it has room for
	// Zones and CapacityTypes are those in which any of the types may be bought instead.
	Zones, CapacityTypes []string
	// Requests is the sum for the pods and the DaemonSets of the first choice.
	Requests corev1.ResourceList

	requirements constraint.Requirements // the pool's
	labels       map[string]string       // the claim's
	least        corev1.ResourceList     // Requests, with the least that DaemonSets take on any of the types
	seats        string                  // the value of AnnotationPlannedPods
	drivers      string                  // and of AnnotationDRADrivers
	charges      []supply.Charge
	drawn        supply.Drawn
}

// Placement is a set of pods that fit on a host that exists or is on its way.
type Placement struct {
	Host    *cluster.Host
	Pods    []*cluster.Pod
	Podless []Demand // each with the count that it has room for
}

// Refusal is a set of pods that can go nowhere, for one reason.
type Refusal struct {
	Pods    []*cluster.Pod
	Unmet   []Demand // demand without pods, each with the count that found no place
	Cause   cause.ID
	Message string // the failing constraint, with the numbers
	Fix     string // the nearest change that would let them run
	Pool    string // the one that came closest; empty if none could help
	// Diagnosed says that Message quotes a diagnosis of failed nodes, and so has the cause and a better fix already.
	Diagnosed bool
	// ClusterLimit names the one that stands in the way, if that is the cause.
	ClusterLimit string
}
