package loop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	planSubject = "plan"
	// restAfterWork times the length of a plan or a search passes before the next, so each takes at most a fifth of a core.
	restAfterWork     = 4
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

	refusals refusals

	seats     map[string][]*cluster.Pod // by each host that the latest plan used: the pending pods that it put there
	nominated map[types.UID]string      // by pod: the node that this process nominated it to
	shielded  map[string]time.Time      // by host
	seating   int                       // tasks of the round of seating that is under way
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

// awaited reports whether pods are, or very recently were, on their way to a host.
func (l *Loop) awaited(host string) bool {
	_, planned := l.provisioning.seats[host]
	return planned || l.clock().Before(l.provisioning.shielded[host])
}

// planOptions are the user's, with the holds that failures have led to.
func (l *Loop) planOptions(s *cluster.Snapshot) plan.Options {
	options := l.settings.Plan
	options.Holds = l.holds(s)
	return options
}

// forPlanning returns the snapshot without what needs no new node.
func (l *Loop) forPlanning(s *cluster.Snapshot) *cluster.Snapshot {
	return disrupt.WithoutProvided(join.WithoutNewTaints(s, l.newFor()))
}

// provision plans when a batch closes, when something changes while pods wait, and before a node is seated.
func (l *Loop) provision() {
	p, s := &l.provisioning, l.Snapshot()
	settled := l.classesSettled() && l.poolsSettled()
	if settled {
		l.recheckRefused(s)
	}
	if !l.free(planSubject) {
		return
	}
	toSeat := l.readyToSeat(s)
	if len(s.Pending) == 0 && !slices.ContainsFunc(disrupt.WithoutProvided(s).Hosts, displacesPods) {
		p.batch, p.seats, p.reported, p.outlook, p.refusals.pods = batch{}, nil, nil, Outlook{}, nil
		l.seat(s, toSeat)
		return
	}

	var buy bool
	switch {
	case !settled:
	case p.batch.pods > 0 && l.settings.BatchIdle == 0 && p.backlog.holds(s.Now, l.settings.BatchMax):
		buy = l.due(p.batch.first.Add(l.settings.BatchMax))
	case p.batch.pods > 0:
		buy = l.due(p.batch.closesAt(l.settings))
	case l.takingSeats(toSeat):
		// The pods that lose their seats are bought for together.
	default:
		buy = l.passDue(&p.pass, max(replanAfterChange, (1+restAfterWork)*p.took), replanAnyway)
	}
	if buy {
		p.batch, p.pass = batch{}, pass{at: s.Now, version: l.version}
	}
	if buy || len(toSeat) > 0 {
		l.plan(s, toSeat, buy)
	}
}

// plan runs the planner off the loop. Then it seats the hosts' pods and, if asked to, buys what is missing.
func (l *Loop) plan(s *cluster.Snapshot, toSeat []*cluster.Host, buy bool) {
	p, options := &l.provisioning, l.planOptions(s)
	asOf := l.moment(s, options.Holds)
	input := p.refusals.without(l.forPlanning(s), func(*explained) bool { return true })
	l.start(planSubject, "plan", func(context.Context) func() error {
		var result plan.Result
		var refused []*explained
		began := l.clock()
		err := contain(func() {
			result = plan.Plan(input, options)
			refused = explainAll(result.Refusals, asOf)
		})
		took := l.clock().Sub(began)
		return func() error {
			if err != nil {
				return err
			}
			now := l.Snapshot()
			p.took, p.seats = took, map[string][]*cluster.Pod{}
			maps.DeleteFunc(p.shielded, func(_ string, until time.Time) bool { return until.Before(now.Now) })
			for _, placement := range result.Placements {
				l.expect(placement.Host.Name(), placement.Pods)
			}
			l.seat(now, toSeat)
			switch {
			case !buy:
			case l.mayLaunch(now, result.Launches, options.Holds):
				l.buy(now, result, refused)
				l.withdrawNominations(s, result)
			default:
				p.pass = pass{} // plan again at once
			}
			return nil
		}
	})
}

// mayLaunch reports whether launches that were planned under the holds are still allowed.
func (l *Loop) mayLaunch(s *cluster.Snapshot, launches []plan.Launch, holds []plan.Hold) bool {
	current := l.holds(s)
	for _, launch := range launches {
		pool := s.Pool(launch.Pool.Name)
		if pool == nil || pool.UID != launch.Pool.UID || pool.Generation != launch.Pool.Generation || pool.DeletionTimestamp != nil {
			return false
		}
		if slices.ContainsFunc(current, func(h plan.Hold) bool { return h.Pool == pool.Name && !slices.Contains(holds, h) }) {
			return false
		}
	}
	return !plan.Overdraws(s, launches, nil)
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
	pending := slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool { return pod.Spec.NodeName != "" })
	p.seats[host] = append(p.seats[host], pending...)
}

func (l *Loop) buy(s *cluster.Snapshot, result plan.Result, refused []*explained) {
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
	all := append(p.refusals.keep(s.Pending), refused...)
	p.refusals.add(refused)
	for _, r := range all {
		p.outlook.Unschedulable += len(r.Pods)
		once(Note{Kind: NoteUnschedulable, Pods: len(r.Pods), Cause: r.Cause, Message: r.Pods[0].Workload() + ": " + r.text})
	}
	p.reported = reported
	l.tellPods(s, all)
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
func (l *Loop) tellPods(s *cluster.Snapshot, refusals []*explained) {
	sent := 0
	tell := func(pods []*cluster.Pod, e action.Event) {
		for _, pod := range pods {
			if e.Object = pod.Pod; sent < maxEvents && l.record(e) {
				sent++
			}
		}
	}
	for _, r := range refusals {
		tell(r.Pods, action.Event{Warning: true, Reason: "FailedScheduling", Message: r.text})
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
