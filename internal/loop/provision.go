package loop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	replanAfterChange = time.Second
	replanAnyway      = 15 * time.Second
	// shieldFor is how long a host stays out of disruption's way after a plan put pods on it.
	shieldFor = 20 * time.Second
	// maxEvents bounds the events of one plan. Pods beyond it get theirs from a later one.
	maxEvents = 200
)

// provisioning is the state of the work of finding nodes for pods.
type provisioning struct {
	batch   batch
	backlog backlog
	pass    pass
	took    time.Duration

	seats    map[string][]*cluster.Pod // by host: the pending pods that the latest plan put there
	shielded map[string]time.Time      // by host
	seating  int                       // tasks of the round of seating that is under way
	// seatBy ends the next round's wait for a lull since retriedAt, when kube-scheduler last refused a waiting pod again.
	seatBy, retriedAt time.Time
	// seatedAt is the end of the latest round, and firstSeatedAt that of the first since the last pass.
	seatedAt, firstSeatedAt time.Time
	boundAt                 time.Time // when a waiting pod was last seen to get a node

	reported map[string]bool // what the latest plan had to say, so that it is said once
	outlook  Outlook
}

// Outlook sums up the latest plan.
type Outlook struct {
	Unschedulable int     // pods that can go nowhere
	WouldLaunch   int     // in a dry run, nodes that are missing
	WouldSpend    float64 // and their price an hour
}

// Outlook sums up the latest plan.
func (l *Loop) Outlook() Outlook { return l.provisioning.outlook }

// awaited reports whether pods are, or very lately were, on their way to a host.
func (l *Loop) awaited(host string) bool { return l.clock().Before(l.provisioning.shielded[host]) }

// planOptions are the user's, with the holds that failures have led to.
func (l *Loop) planOptions(s *cluster.Snapshot) plan.Options {
	options := l.settings.Plan
	options.Holds = l.holds(s)
	return options
}

// provision plans when a batch closes, when something changes while pods wait, and before a node is seated.
func (l *Loop) provision() {
	p, s := &l.provisioning, disrupt.WithoutProvided(l.Snapshot())
	toSeat := l.readyToSeat(s)
	if len(s.Pending) == 0 && !slices.ContainsFunc(s.Hosts, displacesPods) {
		p.batch, p.seats, p.reported, p.outlook = batch{}, nil, nil, Outlook{}
		l.seat(s, toSeat)
		return
	}

	var buy bool
	switch {
	case !l.classesSettled() || !l.poolsSettled():
	case p.batch.pods > 0 && l.settings.BatchIdle == 0 && p.backlog.holds(s.Now, l.settings.BatchMax):
		buy = l.due(p.batch.first.Add(l.settings.BatchMax))
	case p.batch.pods > 0:
		buy = l.due(p.batch.closesAt(l.settings))
	case l.takingSeats(toSeat):
		// The pods that lose their seats are bought for together.
	default:
		// Planning takes at most a fifth of the loop's time.
		buy = l.passDue(&p.pass, max(replanAfterChange, 4*p.took), replanAnyway)
	}
	if !buy && len(toSeat) == 0 {
		return
	}

	result := plan.Plan(s, l.planOptions(s))
	p.took = l.clock().Sub(s.Now)
	p.seats = map[string][]*cluster.Pod{}
	maps.DeleteFunc(p.shielded, func(_ string, until time.Time) bool { return until.Before(s.Now) })
	for _, placement := range result.Placements {
		l.expect(placement.Host.Name(), placement.Pods)
	}
	l.seat(s, toSeat)
	if buy {
		l.buy(s, result)
		p.batch, p.pass = batch{}, pass{at: s.Now, version: l.version}
		l.wakeAt(s.Now.Add(replanAnyway))
	}
}

func displacesPods(h *cluster.Host) bool {
	return h.Leaving() && slices.ContainsFunc(h.Pods, (*cluster.Pod).Movable)
}

// expect records that pods are on their way to a host.
func (l *Loop) expect(host string, pods []*cluster.Pod) {
	p := &l.provisioning
	if p.shielded == nil {
		p.shielded = map[string]time.Time{}
	}
	p.shielded[host] = l.clock().Add(shieldFor)
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			p.seats[host] = append(p.seats[host], pod)
		}
	}
}

func (l *Loop) buy(s *cluster.Snapshot, result plan.Result) {
	p := &l.provisioning
	p.outlook = Outlook{}
	reported := map[string]bool{}
	once := func(n Note) {
		key := string(n.Kind) + n.Message
		if !p.reported[key] && (!reported[key] || n.Kind == NoteWouldLaunch) {
			l.note(n)
		}
		reported[key] = true
	}

	pods := 0
	for _, launch := range result.Launches {
		pods += len(launch.Pods)
	}
	l.note(Note{Kind: NotePlanned, Pods: pods, Price: result.HourlyCost, Took: p.took})
	for _, launch := range result.Launches {
		note := launchNote(launch, "provisioned")
		if l.settings.DryRun {
			note.Kind = NoteWouldLaunch
			once(note)
			p.outlook.WouldLaunch++
			p.outlook.WouldSpend += note.Price
			continue
		}
		claim := launch.Claim(l.claimName(launch.Pool.Name))
		l.createClaim(claim, note)
		l.expect(claim.Name, launch.Pods)
	}
	for _, r := range result.Refusals {
		p.outlook.Unschedulable += len(r.Pods)
		once(Note{Kind: NoteUnschedulable, Pods: len(r.Pods), Cause: r.Cause, Message: r.Pods[0].Workload() + ": " + explain(r)})
	}
	p.reported = reported
	l.tellPods(s, result.Refusals)
}

func launchNote(launch plan.Launch, reason string) Note {
	offering := launch.Choice.Offering
	return Note{
		Pool: launch.Pool.Name, Reason: reason, Pods: len(launch.Pods), Price: offering.Price,
		Message: fmt.Sprintf("%s, %s in %s", launch.Choice.Type.Name, offering.CapacityType, offering.Zone),
	}
}

func explain(r plan.Refusal) string {
	text := strings.TrimSuffix(r.Message, ".") + "."
	if r.Fix != "" && !strings.Contains(text, " Fix: ") { // a diagnosis brings its own
		text += " Fix: " + r.Fix
	}
	if r.Cause != "" && !strings.Contains(text, string(r.Cause)) {
		text = string(r.Cause) + ": " + text
	}
	return clip(text)
}

// tellPods puts on each waiting pod why it waits, or for what.
func (l *Loop) tellPods(s *cluster.Snapshot, refusals []plan.Refusal) {
	sent := 0
	tell := func(pods []*cluster.Pod, e action.Event) {
		for _, pod := range pods {
			if e.Object = pod.Pod; sent < maxEvents && l.record(e) {
				sent++
			}
		}
	}
	for _, r := range refusals {
		tell(r.Pods, action.Event{Warning: true, Reason: "FailedScheduling", Message: explain(r)})
	}
	seats := l.provisioning.seats
	for _, name := range slices.Sorted(maps.Keys(seats)) {
		h := s.Host(name)
		switch {
		case h == nil || h.Claim != nil && !h.Initialized() && diagnosisOf(h) == "":
			tell(seats[name], action.Event{Reason: "Nominated", Message: "Waiting for nodeclaim/" + name})
		case !h.Initialized():
			tell(seats[name], action.Event{Warning: true, Reason: "NodeNotJoining", Message: clip("nodeclaim/" + name + ": " + diagnosisOf(h))})
		}
	}
}
