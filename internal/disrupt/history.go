package disrupt

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

const (
	// A pod that has been moved maxMoves times stays where it is for longRest, unless the load falls.
	// So under steady load the moves stop, even if kube-scheduler keeps undoing them.
	maxMoves = 2
	longRest = 24 * time.Hour
	// slump is the share of all pods that must leave for the load to have changed on every node.
	slump = 0.1
	// comeback is how long after its last pod has left a node a workload's new pod still counts as moved.
	comeback = 5 * time.Second
	// setbackPause keeps a pool from trying again at once after a move has failed.
	setbackPause = 5 * time.Minute
	// Each try at a drifted node buys a replacement, so the pause after one that found no room doubles, up to about an hour.
	crampedPause, crampedDoublings = time.Minute, 6
)

// History is what has been seen to happen. Losing it is safe: a new one is cautious about what came before it.
// Its zero value knows of nothing.
type History struct {
	started           time.Time
	hosts             map[string]*cluster.Host
	podEvents         map[string]time.Time     // by host
	departures        map[string]time.Time     // by host: when a pod last left of its own accord
	moved             map[owner][]exodus       // the slices are never changed
	setbacks          map[string]time.Time     // by pool
	cramped           map[string]int           // by drifted host: how often its pods have lost the room that a move had found
	canaries          map[string]*v1.NodeClaim // by pool: the last replacement that joined for such a move
	undetachable      map[owner]detachFailure  // the owners whose pods have been denied a successor
	sweptAt           time.Time
	tenants, departed int // the movable pods on managed hosts, and those that have left since slumpedAt
	slumpedAt         time.Time
	changes           int // counts pod events
}

// exodus is a time during which pods of one workload were evicted by choice. Since they come back under
// new names, any pod of the workload that was created then counts as moved.
type exodus struct {
	from, to time.Time
	moves    int // how often the most travelled of them has now been moved
}

// owner identifies the controller of a pod.
type owner struct{ namespace, name string }

func ownerOf(p *cluster.Pod) owner {
	if ref := metav1.GetControllerOfNoCopy(p.Pod); ref != nil {
		return owner{p.Namespace, ref.Name}
	}
	return owner{p.Namespace, strings.TrimSuffix(p.GenerateName, "-")} // detached, perhaps
}

// Clone returns a copy to read while the original goes on observing.
func (h *History) Clone() *History {
	return &History{
		started: h.started, changes: h.changes, slumpedAt: h.slumpedAt,
		podEvents: maps.Clone(h.podEvents), departures: maps.Clone(h.departures), moved: maps.Clone(h.moved), setbacks: maps.Clone(h.setbacks),
		cramped: maps.Clone(h.cramped), canaries: maps.Clone(h.canaries), undetachable: maps.Clone(h.undetachable),
	}
}

// Observe notes what has changed since the last snapshot.
func (h *History) Observe(s *cluster.Snapshot) {
	if h.hosts == nil {
		*h = History{
			started: s.Now, hosts: map[string]*cluster.Host{}, podEvents: map[string]time.Time{},
			departures: map[string]time.Time{}, moved: map[owner][]exodus{}, setbacks: map[string]time.Time{},
			cramped: map[string]int{}, canaries: map[string]*v1.NodeClaim{}, undetachable: map[owner]detachFailure{},
		}
	}
	managed := 0
	for _, host := range s.Hosts {
		if host.Claim == nil {
			continue
		}
		managed++
		before := h.hosts[host.Name()]
		if before == host {
			continue
		}
		h.hosts[host.Name()] = host
		if before == nil {
			h.tenants += len(movable(host))
			continue
		}
		if !sameTenants(before.Pods, host.Pods) {
			h.podEvents[host.Name()] = s.Now
			h.changes++
			arrived := len(movable(host)) - len(movable(before))
			if h.tenants += arrived; arrived < 0 && !host.Deleting() {
				h.noteDepartures(host, -arrived, s)
			}
		}
		if host.Claim.DeletionTimestamp != nil && host.Claim.Status.Conditions.IsTrue(v1.ConditionDisruptionReason) {
			for _, p := range movable(before) {
				h.noteEviction(p, host, s.Now)
			}
		}
	}
	if managed != len(h.hosts) || s.Now.Sub(h.sweptAt) > time.Hour {
		h.sweep(s)
	}
}

// noteDepartures records that pods have left a host of their own accord.
func (h *History) noteDepartures(host *cluster.Host, n int, s *cluster.Snapshot) {
	h.departures[host.Name()] = s.Now
	if h.departed += n; float64(h.departed) > slump*float64(h.tenants) {
		h.departed, h.slumpedAt = 0, s.Now
	}
}

// sameTenants reports whether no pod has come, gone or begun to terminate, DaemonSets aside.
func sameTenants(before, after []*cluster.Pod) bool {
	if slices.Equal(before, after) {
		return true
	}
	tenants := func(pods []*cluster.Pod) []*cluster.Pod {
		return slices.DeleteFunc(slices.Clone(pods), (*cluster.Pod).TiedToNode)
	}
	return slices.EqualFunc(tenants(before), tenants(after), func(a, b *cluster.Pod) bool {
		return a.UID == b.UID && a.Name == b.Name && (a.DeletionTimestamp == nil) == (b.DeletionTimestamp == nil)
	})
}

func (h *History) noteEviction(p *cluster.Pod, from *cluster.Host, now time.Time) {
	began := from.Claim.DeletionTimestamp.Time
	if !p.CreationTimestamp.Time.Before(began) {
		return // it would count as its own successor
	}
	moves := 1
	if !h.freshStart(p, from) {
		moves += h.movesOf(p)
	}
	record := slices.Clone(h.moved[ownerOf(p)])
	if i := slices.IndexFunc(record, func(e exodus) bool { return e.moves == moves && e.covers(began) }); i >= 0 {
		record[i].to = now.Add(comeback)
	} else {
		record = append(record, exodus{from: began, to: now.Add(comeback), moves: moves})
	}
	h.moved[ownerOf(p)] = record
}

func (e exodus) covers(t time.Time) bool { return !t.Before(e.from) && !t.After(e.to) }

// movesOf returns how often the pod and its predecessors have been moved lately, erring on the high side.
func (h *History) movesOf(p *cluster.Pod) (moves int) {
	for _, e := range h.moved[ownerOf(p)] {
		if e.covers(p.CreationTimestamp.Time) {
			moves = max(moves, e.moves)
		}
	}
	return moves
}

// freshStart reports whether the load on the pod's host, or on the cluster, has fallen since the pod was put there.
func (h *History) freshStart(p *cluster.Pod, on *cluster.Host) bool {
	return latest(h.departures[on.Name()], h.slumpedAt).After(p.CreationTimestamp.Add(comeback))
}

// restsUntil returns when a pod may next be moved to save money. One from just before the history may have been moved.
func (h *History) restsUntil(p *cluster.Pod, on *cluster.Host, rest time.Duration) time.Time {
	created := p.CreationTimestamp.Time
	switch moves := h.movesOf(p); {
	case moves >= maxMoves && !h.freshStart(p, on):
		return created.Add(max(rest, longRest))
	case moves > 0 || created.Before(h.started.Truncate(time.Second)):
		return created.Add(rest)
	}
	return time.Time{}
}

// Undone notes that a move has been undone, so that the same is not tried again at once.
func (h *History) Undone(p Progress, now time.Time) {
	if p.withoutSuccessor != nil {
		h.undetachable[ownerOf(p.withoutSuccessor)] = detachFailure{p.successorFault, now.Add(successorPause)}
	}
	for _, host := range p.Hosts {
		switch {
		case p.Stage == Failed:
			h.setbacks[host.Pool()] = now.Add(setbackPause)
		case p.cramped:
			if before := h.cramped[host.Name()]; before > 0 {
				h.setbacks[host.Pool()] = now.Add(crampedPause << min(before-1, crampedDoublings))
			}
			h.cramped[host.Name()]++
			for _, joined := range p.Replacements {
				h.canaries[joined.Pool()] = joined.Claim
			}
		}
	}
}

// DetachRefused notes that the API server forbade the change that gives a pod its successor first. Each new try would
// buy a replacement, so there is none for that workload until its template changes or the controller restarts.
func (h *History) DetachRefused(p *corev1.Pod, reply string) {
	h.undetachable[ownerOf(&cluster.Pod{Pod: p})] = detachFailure{why: "Joinery may not change its labels (" + reply + "). " +
		"Fix: set the chart's rbac.startBeforeEvict to true, or allow the change in the admission policy and restart Joinery"}
}

func (h *History) sweep(s *cluster.Snapshot) {
	h.sweptAt = s.Now
	for name, last := range h.hosts {
		if host := s.Host(name); host == nil || host.Claim == nil {
			h.tenants -= len(movable(last))
			delete(h.hosts, name)
			delete(h.podEvents, name)
			delete(h.departures, name)
			delete(h.cramped, name)
		}
	}
	if len(h.cramped) == 0 {
		clear(h.canaries)
	}
	maps.DeleteFunc(h.setbacks, func(_ string, until time.Time) bool { return s.Now.After(until) })
	old := func(e exodus) bool { return s.Now.Sub(e.to) > longRest }
	for workload, record := range h.moved {
		if !slices.ContainsFunc(record, old) {
			continue
		}
		if h.moved[workload] = slices.DeleteFunc(slices.Clone(record), old); len(h.moved[workload]) == 0 {
			delete(h.moved, workload)
		}
	}
}
