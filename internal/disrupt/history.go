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

// All of these were chosen by hand.
const (
	// A pod that has been moved maxMoves times stays where it is for longRest, unless the load falls.
	// So under steady load the moves stop, even if kube-scheduler keeps undoing them.
	maxMoves = 2
	longRest = 24 * time.Hour
	// loadDropShare is the share of all pods that must leave for the load to count as fallen on every node.
	loadDropShare = 0.1
	// recreateDelay is how long after an eviction a new pod of the same workload still counts as the moved pod.
	recreateDelay = 5 * time.Second
	// failurePause keeps a pool from trying again at once after a move has failed.
	failurePause = 5 * time.Minute
	// Each try at a drifted node buys a replacement, so the pause after one that lost its room doubles, up to about an hour.
	lostRoomPause, lostRoomDoublings = time.Minute, 6
)

// History is what the controller remembers between snapshots. It is safe to lose: a new one supposes that every young
// pod may have been moved. The zero value is empty and ready to use.
type History struct {
	started            time.Time
	hosts              map[string]*cluster.Host
	podEvents          map[string]time.Time       // by host
	departures         map[string]time.Time       // by host: when a pod last left without a drain
	moved              map[owner][]evictionWindow // clones share the slices, so they are never changed
	pausedUntil        map[string]time.Time       // by pool: when the pause after a failed move ends
	lostRoom           map[string]int             // by host: how often its pods have lost the room that a move had found
	canaries           map[string]*v1.NodeClaim   // by pool: the last replacement that joined for such a move
	undetachable       map[owner]detachFailure    // the owners whose pods could not get a successor first
	prunedAt           time.Time
	podCount, departed int // the movable pods on managed hosts, and those that have left since loadDroppedAt
	loadDroppedAt      time.Time
	podChanges         int // counts pod events
}

// evictionWindow is a period in which moves evicted pods of one workload. Pods come back under new names, so any pod
// of the workload that was created in the window counts as moved.
type evictionWindow struct {
	from, to time.Time
	moves    int // the most times that one of those pods has now been moved
}

// owner identifies the controller of a pod.
type owner struct{ namespace, name string }

func ownerOf(p *cluster.Pod) owner {
	if ref := metav1.GetControllerOfNoCopy(p.Pod); ref != nil {
		return owner{p.Namespace, ref.Name}
	}
	return owner{p.Namespace, strings.TrimSuffix(p.GenerateName, "-")} // a detached pod has no owner reference
}

// Clone returns a copy to read while the original goes on observing.
func (h *History) Clone() *History {
	return &History{
		started: h.started, podChanges: h.podChanges, loadDroppedAt: h.loadDroppedAt,
		podEvents: maps.Clone(h.podEvents), departures: maps.Clone(h.departures), moved: maps.Clone(h.moved), pausedUntil: maps.Clone(h.pausedUntil),
		lostRoom: maps.Clone(h.lostRoom), canaries: maps.Clone(h.canaries), undetachable: maps.Clone(h.undetachable),
	}
}

// Observe notes what has changed since the last snapshot.
func (h *History) Observe(s *cluster.Snapshot) {
	if h.hosts == nil {
		*h = History{
			started: s.Now, hosts: map[string]*cluster.Host{}, podEvents: map[string]time.Time{},
			departures: map[string]time.Time{}, moved: map[owner][]evictionWindow{}, pausedUntil: map[string]time.Time{},
			lostRoom: map[string]int{}, canaries: map[string]*v1.NodeClaim{}, undetachable: map[owner]detachFailure{},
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
			h.podCount += len(movable(host))
			continue
		}
		if !sameWorkloadPods(before.Pods, host.Pods) {
			h.podEvents[host.Name()] = s.Now
			h.podChanges++
			arrived := len(movable(host)) - len(movable(before))
			h.podCount += arrived
			if arrived < 0 && !host.Deleting() {
				h.noteDepartures(host, -arrived, s)
			}
		}
		if host.Claim.DeletionTimestamp != nil && host.Claim.Status.Conditions.IsTrue(v1.ConditionDisruptionReason) {
			for _, p := range movable(before) {
				h.noteEviction(p, host, s.Now)
			}
		}
	}
	if managed != len(h.hosts) || s.Now.Sub(h.prunedAt) > time.Hour {
		h.prune(s)
	}
}

// noteDepartures records that pods have left a host that is not being drained.
func (h *History) noteDepartures(host *cluster.Host, n int, s *cluster.Snapshot) {
	h.departures[host.Name()] = s.Now
	h.departed += n
	if float64(h.departed) > loadDropShare*float64(h.podCount) {
		h.departed, h.loadDroppedAt = 0, s.Now
	}
}

// sameWorkloadPods reports whether no pod has come, gone or begun to terminate, DaemonSets aside.
func sameWorkloadPods(before, after []*cluster.Pod) bool {
	if slices.Equal(before, after) {
		return true
	}
	workloadPods := func(pods []*cluster.Pod) []*cluster.Pod {
		return slices.DeleteFunc(slices.Clone(pods), (*cluster.Pod).TiedToNode)
	}
	return slices.EqualFunc(workloadPods(before), workloadPods(after), func(a, b *cluster.Pod) bool {
		return a.UID == b.UID && a.Name == b.Name && (a.DeletionTimestamp == nil) == (b.DeletionTimestamp == nil)
	})
}

func (h *History) noteEviction(p *cluster.Pod, from *cluster.Host, now time.Time) {
	began := from.Claim.DeletionTimestamp.Time
	if !p.CreationTimestamp.Time.Before(began) {
		return // it would count as its own successor
	}
	moves := 1
	if !h.loadFellSince(p, from) {
		moves += h.movesOf(p)
	}
	windows := slices.Clone(h.moved[ownerOf(p)])
	if i := slices.IndexFunc(windows, func(e evictionWindow) bool { return e.moves == moves && e.covers(began) }); i >= 0 {
		windows[i].to = now.Add(recreateDelay)
	} else {
		windows = append(windows, evictionWindow{from: began, to: now.Add(recreateDelay), moves: moves})
	}
	h.moved[ownerOf(p)] = windows
}

func (e evictionWindow) covers(t time.Time) bool { return !t.Before(e.from) && !t.After(e.to) }

// movesOf returns how often the pod and its predecessors have been moved recently. It may count too many, never too few.
func (h *History) movesOf(p *cluster.Pod) (moves int) {
	for _, e := range h.moved[ownerOf(p)] {
		if e.covers(p.CreationTimestamp.Time) {
			moves = max(moves, e.moves)
		}
	}
	return moves
}

// loadFellSince reports whether the load on the pod's host, or on the cluster, has fallen since the pod was put there.
func (h *History) loadFellSince(p *cluster.Pod, on *cluster.Host) bool {
	return latest(h.departures[on.Name()], h.loadDroppedAt).After(p.CreationTimestamp.Add(recreateDelay))
}

// restsUntil returns when a pod may next be moved to save money. A pod that is older than the history may have been
// moved unseen, so it rests too.
func (h *History) restsUntil(p *cluster.Pod, on *cluster.Host, rest time.Duration) time.Time {
	created := p.CreationTimestamp.Time
	switch moves := h.movesOf(p); {
	case moves >= maxMoves && !h.loadFellSince(p, on):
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
			h.pausedUntil[host.Pool()] = now.Add(failurePause)
			if p.lostRoom {
				h.lostRoom[host.Name()]++
			}
		case p.lostRoom:
			if before := h.lostRoom[host.Name()]; before > 0 {
				h.pausedUntil[host.Pool()] = now.Add(lostRoomPause << min(before-1, lostRoomDoublings))
			}
			h.lostRoom[host.Name()]++
			for _, joined := range p.Replacements {
				h.canaries[joined.Pool()] = joined.Claim
			}
		}
	}
}

// DetachRefused notes that the API server forbade the change that gives a pod its successor first. Each new try would
// buy a replacement, so there is none for that workload until its template changes or the controller restarts.
func (h *History) DetachRefused(p *corev1.Pod, reply string) {
	h.undetachable[ownerOf(&cluster.Pod{Pod: p})] = detachFailure{why: "Joinery may not change the pod's labels (" + reply + "). " +
		"Fix: set the chart's rbac.startBeforeEvict to true, or allow the change in the admission policy and restart Joinery"}
}

func (h *History) prune(s *cluster.Snapshot) {
	h.prunedAt = s.Now
	for name, last := range h.hosts {
		if host := s.Host(name); host == nil || host.Claim == nil {
			h.podCount -= len(movable(last))
			delete(h.hosts, name)
			delete(h.podEvents, name)
			delete(h.departures, name)
			delete(h.lostRoom, name)
		}
	}
	if len(h.lostRoom) == 0 {
		clear(h.canaries)
	}
	maps.DeleteFunc(h.pausedUntil, func(_ string, until time.Time) bool { return s.Now.After(until) })
	old := func(e evictionWindow) bool { return s.Now.Sub(e.to) > longRest }
	for workload, windows := range h.moved {
		if !slices.ContainsFunc(windows, old) {
			continue
		}
		h.moved[workload] = slices.DeleteFunc(slices.Clone(windows), old)
		if len(h.moved[workload]) == 0 {
			delete(h.moved, workload)
		}
	}
}
