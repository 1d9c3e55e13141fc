package loop

import (
	"slices"
	"time"
	_ "time/tzdata" // budgets name time zones, and the image has no database of them

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	disruptAfterChange = 500 * time.Millisecond
	disruptAnyway      = 15 * time.Second
	// retendAnyway bounds how late a drift that only time or the cloud brings about is noticed.
	retendAnyway = time.Minute
)

// disruption is the state of the work of removing and replacing nodes.
type disruption struct {
	pass    pass
	wake    time.Time // when a pass is needed although nothing has changed
	history disrupt.History
	tended  map[string]tended // by host
	// writing names the hosts whose move is being written. Until that is done their objects tell half the story.
	writing map[string]bool
	convoys []convoy

	searching
	preview previewing
}

// tended is what a claim's care was last decided on. Nothing is due until one of these changes, or until wake.
type tended struct {
	host     *cluster.Host
	pool     *v1.NodePool
	class    v1.NodeClass
	instance *provider.Instance
	wake     time.Time
}

// disrupt looks after every claim, carries on the moves that are under way, and starts new ones.
func (l *Loop) disrupt() {
	d := &l.disruption
	if !d.wake.IsZero() && l.due(d.wake) {
		d.pass.version = l.version - 1
	}
	if !l.classesSettled() || !l.passDue(&d.pass, disruptAfterChange, disruptAnyway) {
		return
	}
	d.wake = time.Time{}
	s := l.Snapshot()
	d.history.Observe(s)
	view := disrupt.NewView(l.disruptionInput(s))

	l.advanceMoves(view, s)
	switch {
	case len(d.writing) > 0:
	case d.found != nil:
		l.startFound(view, s)
	default:
		moves, wake := view.Empty()
		l.disruptAt(wake)
		if l.startMoves(view, moves); len(moves) == 0 {
			l.search(s)
		}
	}
	l.tend(view, s)
}

func (l *Loop) disruptionInput(s *cluster.Snapshot) disrupt.Input {
	in := disrupt.Input{
		Snapshot: s, Settings: l.settings.Disruption, Plan: l.planOptions(s),
		History: &l.disruption.history, Awaited: map[string]bool{},
	}
	in.ClassDrift = func(claim *v1.NodeClaim) string {
		if class := s.Classes[claim.Spec.NodeClassRef]; class.NotReady == "" {
			return l.cloud.Drifted(claim, class.Object, nil)
		}
		return ""
	}
	for name := range l.provisioning.shielded {
		if l.awaited(name) {
			in.Awaited[name] = true
		}
	}
	for _, policy := range l.cloud.RepairPolicies() {
		in.Repairs = append(in.Repairs, disrupt.RepairRule(policy))
	}
	return in
}

// disruptAt brings the next pass forward to t. The zero time asks for none.
func (l *Loop) disruptAt(t time.Time) {
	d := &l.disruption
	if !t.IsZero() && (d.wake.IsZero() || t.Before(d.wake)) {
		d.wake = t
	}
	l.wakeAt(t)
}

// tend keeps the stamps and conditions of claims and pools true, and deletes the claims that are expired or broken.
func (l *Loop) tend(view *disrupt.View, s *cluster.Snapshot) {
	d := &l.disruption
	before := d.tended
	d.tended = make(map[string]tended, len(before))
	for _, h := range s.Hosts {
		if h.Claim == nil || h.Claim.UID == "" || h.Deleting() {
			continue
		}
		class := s.Classes[h.Claim.Spec.NodeClassRef]
		last := before[h.Name()]
		now := tended{host: h, pool: s.Pool(h.Pool()), class: class.Object, instance: l.listed(h.Claim), wake: last.wake}
		switch {
		case now == last && s.Now.Before(last.wake):
		case d.writing[h.Name()] || !l.free(claimSubject(h.Name())):
			l.disruptAt(s.Now.Add(time.Second))
			continue
		default:
			now.wake = l.care(s, h, view.Tend(h, l.classDrift(h, class)))
		}
		d.tended[h.Name()] = now
		l.disruptAt(now.wake)
	}
	for _, pool := range s.Pools {
		if l.free(poolSubject(pool.Name)) {
			l.perform(poolSubject(pool.Name), view.TendPool(pool.Name), nil)
		}
	}
}

// care carries out what a claim needs, and returns when to look at it again.
func (l *Loop) care(s *cluster.Snapshot, h *cluster.Host, care disrupt.Care) time.Time {
	now, reportFailure := s.Now, l.countIfUnused(s, h, care.Forced)
	wrote := l.perform(claimSubject(h.Name()), care.Actions, func(ok bool) {
		if ok && care.Forced != "" {
			reportFailure()
			l.note(Note{Kind: NoteRemoving, Host: h, Reason: string(care.Forced), Message: care.Why})
		}
	})
	switch anyway := now.Truncate(retendAnyway).Add(retendAnyway); {
	case wrote:
		return now.Add(time.Second) // in case it fails
	case care.Wake.IsZero() || care.Wake.After(anyway):
		return anyway
	}
	return care.Wake
}

// classDrift asks the provider about a claim, once its class has been resolved.
func (l *Loop) classDrift(h *cluster.Host, class cluster.Class) disrupt.ClassDrift {
	if !h.Launched() || class.Catalog == nil || class.NotReady != "" {
		return disrupt.ClassDrift{}
	}
	instance := l.listed(h.Claim)
	return disrupt.ClassDrift{Reason: l.cloud.Drifted(h.Claim, class.Object, instance), Known: instance != nil}
}

// perform is act for actions that may be none, or only events. It reports whether it started a task.
func (l *Loop) perform(key string, actions []action.Action, done func(ok bool)) bool {
	writes := slices.ContainsFunc(actions, func(a action.Action) bool {
		_, event := a.(action.Event)
		return !event
	})
	if writes {
		l.act(key, actions, done)
		return true
	}
	for _, a := range actions {
		if e, ok := a.(action.Event); ok {
			l.record(e)
		}
	}
	return false
}
