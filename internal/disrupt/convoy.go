package disrupt

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

// legPatience is how long a convoy waits without progress, as for a PDB, before it goes on to the next leg.
const legPatience = 30 * time.Second

// Convoy paces a move's evictions so that kube-scheduler arrives at the planner's packing. Left alone it would
// spread the pods over all the replacements alike, and strand some. So the replacements are opened one at a time,
// and only the pods planned for the open one are evicted. A pod that lands elsewhere only leaves more room.
//
// It changes nothing but the order and the timing of a drain, so it is kept in memory only.
type Convoy struct {
	legs     []Leg
	current  int
	released bool // the current leg's pods may be evicted
	legOf    map[types.UID]int

	began      time.Time
	landed     int
	progressAt time.Time
}

// Leg is some pods that are evicted together.
type Leg struct {
	To   string // a replacement; empty for the pods that go to the nodes that were there before
	Pods []*cluster.Pod
}

func newConvoy(legs []Leg) *Convoy {
	c := &Convoy{legs: legs, legOf: map[types.UID]int{}}
	for i, leg := range legs {
		for _, p := range leg.Pods {
			c.legOf[p.UID] = i
		}
	}
	return c
}

// Holds reports whether it is too early to evict the pod.
func (c *Convoy) Holds(p *cluster.Pod) bool {
	i, listed := c.legOf[p.UID]
	return listed && (i > c.current || i == c.current && !c.released)
}

// Closed returns the replacements whose turn has not come.
func (c *Convoy) Closed() []string {
	var names []string
	for _, leg := range c.legs[min(c.current+1, len(c.legs)):] {
		names = append(names, leg.To)
	}
	return names
}

// Advance releases a leg once the taints are as it needs them, and ends it once its pods' successors are bound.
// It reports false when the last leg has been released, and the convoy has nothing more to do.
func (c *Convoy) Advance(s *cluster.Snapshot) bool {
	if c.began.IsZero() {
		c.began, c.progressAt = s.Now.Truncate(time.Second), s.Now
	}
	if c.released {
		landed, expected := c.successors(s)
		if landed > c.landed {
			c.landed, c.progressAt = landed, s.Now
		}
		if landed >= expected || s.Now.Sub(c.progressAt) > legPatience {
			c.current, c.released, c.progressAt = c.current+1, false, s.Now
		}
		return true
	}
	shut := func(name string) bool {
		h := s.Host(name)
		return h != nil && h.Node != nil && cluster.HasTaint(h.Node.Spec.Taints, v1.NextToGoTaint())
	}
	ready := !shut(c.legs[c.current].To) && !slices.ContainsFunc(c.Closed(), func(name string) bool { return !shut(name) })
	if ready || s.Now.Sub(c.progressAt) > legPatience {
		c.released, c.progressAt = true, s.Now
	}
	return !c.released || c.current < len(c.legs)-1
}

// successors counts the pods that the legs so far should have brought back, and those that kube-scheduler has dealt with.
func (c *Convoy) successors(s *cluster.Snapshot) (landed, expected int) {
	owed := map[owner]int{}
	for _, leg := range c.legs[:c.current+1] {
		for _, p := range leg.Pods {
			if metav1.GetControllerOfNoCopy(p.Pod) != nil && lifecycle.EvictedFirst(p) && !detached(p) {
				owed[ownerOf(p)]++
				expected++
			}
		}
	}
	count := func(pods []*cluster.Pod) {
		for _, p := range pods {
			if !p.CreationTimestamp.Time.Before(c.began) && owed[ownerOf(p)] > 0 {
				owed[ownerOf(p)]--
				landed++
			}
		}
	}
	count(s.Pending)
	for _, h := range s.Hosts {
		count(h.Pods)
	}
	return landed, expected
}

// Reserved reports whether the host is a replacement whose move has yet to drain. Other pods are steered away from it.
func (v *View) Reserved(h *cluster.Host) bool {
	return h.Claim != nil && h.Initialized() && slices.ContainsFunc(v.replaced(h), func(old *cluster.Host) bool { return !old.Deleting() })
}
