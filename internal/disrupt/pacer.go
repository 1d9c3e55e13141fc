package disrupt

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
)

// batchTimeout is how long a pacer waits without progress, as behind a PDB, before it goes on to the next batch. It is
// a round figure.
const batchTimeout = 30 * time.Second

// DrainPacer orders a move's evictions so that kube-scheduler arrives at the planner's packing. Without it,
// kube-scheduler would spread the pods evenly over the replacements, and leave some without room. So the replacements
// are opened one at a time, and only the pods planned for the open one are evicted. A pod that is bound elsewhere only
// leaves more room.
//
// It changes only the order and the timing of a drain, so it is kept in memory.
type DrainPacer struct {
	batches  []Batch
	current  int
	released bool // the current batch's pods may be evicted
	batchOf  map[types.UID]int

	began      time.Time
	recreated  int
	progressAt time.Time
}

// Batch is some pods that are evicted together.
type Batch struct {
	To   string // a replacement; empty for the pods that go to the nodes that were there before
	Pods []*cluster.Pod
}

// NewDrainPacer returns a pacer that releases the batches in order. There must be at least one.
func NewDrainPacer(batches []Batch) *DrainPacer {
	d := &DrainPacer{batches: batches, batchOf: map[types.UID]int{}}
	for i, batch := range batches {
		for _, p := range batch.Pods {
			d.batchOf[p.UID] = i
		}
	}
	return d
}

// Holds reports whether it is too early to evict the pod.
func (d *DrainPacer) Holds(p *cluster.Pod) bool {
	i, listed := d.batchOf[p.UID]
	return listed && (i > d.current || i == d.current && !d.released)
}

// Closed returns the replacements whose turn has not come.
func (d *DrainPacer) Closed() []string {
	var names []string
	for _, batch := range d.batches[min(d.current+1, len(d.batches)):] {
		names = append(names, batch.To)
	}
	return names
}

// Advance releases a batch once only its own replacement is open, and ends the batch once kube-scheduler has dealt
// with its pods' successors. It reports false when the last batch has been released, and the pacer is no longer
// needed.
func (d *DrainPacer) Advance(s *cluster.Snapshot) bool {
	if d.began.IsZero() {
		d.began, d.progressAt = s.Now.Truncate(time.Second), s.Now
	}
	if d.released {
		recreated, expected := d.countRecreated(s)
		if recreated > d.recreated {
			d.recreated, d.progressAt = recreated, s.Now
		}
		if recreated >= expected || s.Now.Sub(d.progressAt) > batchTimeout {
			d.current, d.released, d.progressAt = d.current+1, false, s.Now
		}
		return true
	}
	ready := !NextToGo(s.Host(d.batches[d.current].To)) && !slices.ContainsFunc(d.Closed(), func(name string) bool { return !NextToGo(s.Host(name)) })
	if ready || s.Now.Sub(d.progressAt) > batchTimeout {
		d.released, d.progressAt = true, s.Now
	}
	return !d.released || d.current < len(d.batches)-1
}

// countRecreated counts the pods that the batches so far should have brought back, and those that kube-scheduler has dealt with.
func (d *DrainPacer) countRecreated(s *cluster.Snapshot) (recreated, expected int) {
	missing := map[owner]int{}
	for _, batch := range d.batches[:d.current+1] {
		for _, p := range batch.Pods {
			if metav1.GetControllerOfNoCopy(p.Pod) != nil && lifecycle.EvictedFirst(p) && !detached(p) {
				missing[ownerOf(p)]++
				expected++
			}
		}
	}
	count := func(pods []*cluster.Pod) {
		for _, p := range pods {
			if !p.CreationTimestamp.Time.Before(d.began) && missing[ownerOf(p)] > 0 {
				missing[ownerOf(p)]--
				recreated++
			}
		}
	}
	count(s.Pending)
	for _, h := range s.Hosts {
		count(h.Pods)
	}
	return recreated, expected
}
