// Package disrupt decides which nodes to remove or replace, and how: when they are empty, dearer than
// they need be, drifted, expired or broken.
//
// A voluntary disruption is a Move. [View.Empty] and [View.Search] propose moves, [View.Start] writes one
// onto its objects, and [View.Advance] carries on from whatever the objects say, so a crash loses nothing.
package disrupt

import (
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/removal"
)

// Settings are what users can tune.
type Settings struct {
	// MinSaving is the least share of its nodes' price, in percent, that a consolidation must save.
	MinSaving float64
	// EvictionPrice is what a consolidation must save for each pod that it evicts, in dollars a month.
	EvictionPrice float64
	// Settle is how long a node's pods must have been unchanged before it is consolidated, whatever its pool says.
	Settle time.Duration
	// Rest is how long a pod that was moved, or that is on a new node, is left alone by consolidation.
	Rest time.Duration

	SpotToSpot bool // spot nodes may be replaced by cheaper spot nodes
	Repair     bool // unhealthy nodes are replaced
}

// Defaults returns the default settings.
func Defaults() Settings {
	return Settings{MinSaving: 5, EvictionPrice: 0.25, Settle: 15 * time.Second, Rest: 10 * time.Minute}
}

// Input is all that decisions depend on. Only Snapshot is required.
type Input struct {
	Snapshot *cluster.Snapshot
	Settings Settings
	Plan     plan.Options
	Repairs  []RepairRule
	History  *History
	// Awaited names the hosts that pending pods are waiting for.
	Awaited map[string]bool
	// ClassDrift is the provider's verdict on a claim that has no instance. It must be safe for concurrent use.
	ClassDrift func(*v1.NodeClaim) string
	// Skip names the hosts that a search leaves out.
	Skip map[string]bool
}

// View answers questions about one snapshot. It is not safe for concurrent use.
type View struct {
	in    Input
	s     *cluster.Snapshot
	pools map[string]*pool
	// preview supposes that every wait is over, and that pools have opted in to the consolidation of adopted nodes.
	preview bool

	gate *removal.Gate

	// These are filled in on first use.
	replicas  map[replicaSet][]placedPod
	daemons   map[string][]*cluster.Pod // by node
	outbreaks map[string]string
}

// pool is a NodePool with its hosts, and what has been worked out about them.
type pool struct {
	*v1.NodePool
	hosts []*cluster.Host

	size        int // hosts in service that still have their machine
	unavailable int // those of them that are leaving or not Ready
	lost        int // those of them that are being deleted, or are not Ready and part of no move

	hash    string
	limits  map[v1.DisruptionReason]limit
	rollout *rollout
}

func (p *pool) static() bool { return p.Spec.Replicas != nil }

// optedIn reports whether an annotation of the pool is "true".
func (p *pool) optedIn(annotation string) bool { return p.Annotations[annotation] == "true" }

// NewView returns a view of the input's snapshot. Its cost follows the number of nodes.
func NewView(in Input) *View {
	if in.History == nil {
		in.History = &History{}
	}
	v := &View{in: in, s: in.Snapshot, outbreaks: map[string]string{}, pools: make(map[string]*pool, len(in.Snapshot.Pools))}
	v.gate = removal.NewGate(v.s)
	v.gate.Waives = v.successorMeets
	for _, p := range v.s.Pools {
		v.pools[p.Name] = &pool{NodePool: p, limits: map[v1.DisruptionReason]limit{}}
	}
	for _, h := range v.s.Hosts {
		p := v.pools[h.Pool()]
		if p == nil {
			continue
		}
		p.hosts = append(p.hosts, h)
		if inService(h) && !h.Claim.Status.Conditions.IsTrue(v1.ConditionInstanceTerminating) {
			p.size++
			if mayBeLeaving(h) || !h.Ready() {
				p.unavailable++
			}
			if h.Deleting() || !h.Ready() && !h.Leaving() {
				p.lost++
			}
		}
	}
	return v
}

// inService reports whether the host's start is over: it is initialized, or it has run pods and will not initialize.
func inService(h *cluster.Host) bool {
	return h.Initialized() || h.Registered() && h.Stalled() && h.Served()
}

// poolOf returns the host's pool, or nil.
func (v *View) poolOf(h *cluster.Host) *pool { return v.pools[h.Pool()] }

// movable returns the pods that need a place elsewhere if the hosts go.
func movable(hosts ...*cluster.Host) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, h := range hosts {
		for _, p := range h.Pods {
			if p.Movable() {
				pods = append(pods, p)
			}
		}
	}
	return pods
}

func podName(p *cluster.Pod) string { return p.Namespace + "/" + p.Name }

func hostNames(hosts []*cluster.Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name()
	}
	return names
}

// since returns when a condition of the host's claim last changed, or the zero time.
func since(h *cluster.Host, condition string) time.Time {
	if c := h.Claim.Status.Conditions.Get(condition); c != nil {
		return c.LastTransitionTime.Time
	}
	return time.Time{}
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func clock(t time.Time) string { return t.Format("2006-01-02 15:04:05 MST") }
