package loop

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/postmortem"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/provider"
)

// Config is everything outside a loop.
type Config struct {
	Settings Settings
	Kube     Kube
	Provider provider.Provider
	Runner   Runner
	Clock    func() time.Time // tasks call it too
	Seed     uint64           // for the names of claims; it should differ from one start to the next
	Report   func(Note)
}

// Loop holds one process's view of a cluster. Its methods, and what its tasks return, are called from one goroutine.
// Give it every object that exists before the first Step.
type Loop struct {
	settings Settings
	kube     Kube
	cloud    provider.Provider
	runner   Runner
	clock    func() time.Time
	random   *rand.Rand
	report   func(Note)

	state     cluster.State
	classKind v1.NodeClass // empty; nil if the provider has no such kind
	// version counts changes to the state and to what is known beside it.
	version uint64
	next    time.Time

	subjects map[string]*subject
	events   eventLog
	expected map[string]time.Time    // claims that the watch has not shown, and when to read them
	departed map[types.UID]time.Time // objects known to be gone before the watch has said so

	classes   map[v1.NodeClassReference]*classState
	shortages map[catalog.Shortage]time.Time
	pools     map[string]*poolState
	claims    map[types.UID]*claimState

	provisioning provisioning
	disruption   disruption
	stock        stock
	poolPass     pass
	exams        int                 // under way
	records      []postmortem.Record // not stored yet
	noticesAt    time.Time
}

// New returns a loop that knows nothing yet.
func New(c Config) *Loop {
	return &Loop{
		settings:  c.Settings,
		kube:      c.Kube,
		cloud:     c.Provider,
		runner:    c.Runner,
		clock:     c.Clock,
		random:    rand.New(rand.NewPCG(c.Seed, 0)),
		report:    c.Report,
		classKind: c.Provider.NewClass(),
		subjects:  map[string]*subject{},
		expected:  map[string]time.Time{},
		departed:  map[types.UID]time.Time{},
		classes:   map[v1.NodeClassReference]*classState{},
		shortages: map[catalog.Shortage]time.Time{},
		pools:     map[string]*poolState{},
		claims:    map[types.UID]*claimState{},

		provisioning: provisioning{nominated: map[types.UID]string{}},
	}
}

// Step starts whatever is due, and returns when it next needs to be called if nothing changes before then.
// Call it after any object is observed and after any task finishes.
func (l *Loop) Step() (next time.Time) {
	l.next = l.clock().Add(time.Minute)
	l.resolveClasses()
	l.trackPools()
	l.checkPools()
	l.provision()
	if l.settings.DryRun {
		l.previewDisruption()
		return l.next
	}
	l.confirmClaims()
	l.advanceClaims()
	l.watchJoins()
	l.maintainPools()
	l.reconcileInventory()
	l.receiveNotices()
	l.disrupt()
	return l.next
}

// Snapshot returns the cluster as the loop sees it, actions in flight included.
func (l *Loop) Snapshot() *cluster.Snapshot { return l.state.Snapshot(l.clock()) }

// Stop lifts every cordon of ours, so that no node stays closed while no controller runs.
// Call it once no task is running.
func (l *Loop) Stop(ctx context.Context) error {
	if l.settings.DryRun {
		return nil
	}
	var errs []error
	for _, h := range l.Snapshot().Hosts {
		// A registration that was cut short may have cordoned a node without our hearing of it.
		if h.Seating() || h.Claim != nil && h.Node != nil && !h.Registered() {
			errs = append(errs, l.open(ctx, h.Node))
		}
	}
	return errors.Join(append(errs, l.stopSteering(ctx))...)
}

func (l *Loop) open(ctx context.Context, like *corev1.Node) (err error) {
	const tries = 5
	for range tries {
		var obj cluster.Object
		if obj, err = l.kube.Get(ctx, like); err != nil {
			break
		}
		node, ok := obj.(*corev1.Node)
		if !ok || node.Annotations[v1.AnnotationSeating] == "" {
			return nil
		}
		if err = carryOut(ctx, l.kube, []action.Action{lifecycle.Open(node)}).err; !apierrors.IsConflict(err) {
			break
		}
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// due reports whether t has come. If not, the loop is woken then.
func (l *Loop) due(t time.Time) bool {
	if !l.clock().Before(t) {
		return true
	}
	l.wakeAt(t)
	return false
}

// wakeAt asks for a step no later than t. The zero time asks for none.
func (l *Loop) wakeAt(t time.Time) {
	if !t.IsZero() && t.Before(l.next) {
		l.next = t
	}
}

// pass paces work that looks at the whole cluster.
type pass struct {
	at      time.Time
	version uint64
}

// passDue reports whether a pass should run now: soon after a change but no oftener than least, and at least every most.
func (l *Loop) passDue(p *pass, least, most time.Duration) bool {
	pause := most
	if p.version != l.version {
		pause = least
	}
	if !l.due(p.at.Add(pause)) {
		return false
	}
	*p = pass{at: l.clock(), version: l.version}
	l.wakeAt(p.at.Add(most))
	return true
}
