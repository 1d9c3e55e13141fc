package loop

import (
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/times"
)

// core is what every part of the loop shares: the edges, the state of the cluster, the tasks and the timer.
type core struct {
	settings  Settings
	kube      Kube
	cloud     provider.Provider
	runner    Runner
	clock     func() time.Time
	report    func(Note)
	classKind v1.NodeClass // empty; nil if the provider has no such kind

	state     cluster.State
	watch     *observer
	unsettled unsettledHosts
	// version counts changes to the state and to what is known beside it.
	version uint64
	started bool // the first step has been taken
	wake    times.Alarm

	subjects map[string]*subject
	events   eventLog
}

func (co *core) snapshot() *cluster.Snapshot { return co.state.Snapshot(co.clock()) }

// changed records that something which a pass may depend on has changed.
func (co *core) changed() { co.version++ }

// alarm returns the loop's timer, set to the present.
func (co *core) alarm() *times.Alarm {
	co.wake.Now = co.clock()
	return &co.wake
}

// due reports whether t has come. If not, the loop is woken then.
func (co *core) due(t time.Time) bool { return co.alarm().Due(t) }

// wakeAt asks for a step no later than t. The zero time asks for none.
func (co *core) wakeAt(t time.Time) { co.wake.Next = times.Earliest(co.wake.Next, t) }

// pass paces work that looks at the whole cluster. Its zero value is due at once.
type pass struct {
	at      time.Time
	version uint64
	// repeat asks for another pass soon, as if something had changed.
	repeat bool
}

// passDue reports whether a pass should run now: the shortest pause after the last if something has changed,
// and otherwise the longest.
func (co *core) passDue(p *pass, shortest, longest time.Duration) bool {
	pause := longest
	if p.repeat || p.version != co.version {
		pause = shortest
	}
	if !co.due(p.at.Add(pause)) {
		return false
	}
	*p = pass{at: co.clock(), version: co.version}
	co.wakeAt(p.at.Add(longest))
	return true
}
