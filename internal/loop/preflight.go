package loop

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/diagnose"
	"github.com/joinery-sh/joinery/internal/doctor/evidence"
	"github.com/joinery-sh/joinery/internal/node/breaker"
	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	// The cloud's settings cannot be watched, so they are read again this often, and oftener while something is wrong.
	checkEvery        = 5 * time.Minute
	checkTroubleEvery = 20 * time.Second
	// checkWait is how long the first launch of a configuration waits for its check.
	checkWait = 3 * time.Second
)

// preflight is the check of a pool's configuration.
type preflight struct {
	of        basis
	startedAt time.Time
	awaited   bool // it is the first of a configuration, and has not finished
	settings  surroundings
	overruled cause.ID // found, but a node has joined since
}

// basis is what a check depends on that can be watched.
type basis struct {
	configuration string
	classReady    bool
	daemonSets    int // how many
	generations   int64
}

// surroundings are the settings outside a pool and its class that decide whether its nodes can join.
type surroundings struct {
	documents []provider.Document
	awsAuth   cluster.Object // nil if absent or unreadable
}

func (s surroundings) addTo(set *evidence.Set) {
	addDocuments(set, s.documents)
	if s.awsAuth != nil {
		set.Add(s.awsAuth)
	}
}

func addDocuments(set *evidence.Set, documents []provider.Document) {
	for _, d := range documents {
		_ = set.ReadOutput(d.Source, d.Source, bytes.NewReader(d.Text)) // the set lists what it cannot read
	}
}

// checkPools runs the configuration rules on each pool when it, its class or the DaemonSets change.
func (l *Loop) checkPools() {
	s := l.Snapshot()
	var generations int64
	for _, ds := range s.DaemonSets {
		generations += ds.Generation
	}
	for _, pool := range s.Pools {
		state := l.pools[pool.Name]
		class, exists := s.Classes[pool.Spec.Template.Spec.NodeClassRef]
		of := basis{state.history.Configuration, exists && class.NotReady == "", len(s.DaemonSets), generations}
		every := checkEvery
		if state.warning.Cause != "" && !state.history.Joined || len(state.history.Open()) > 0 || state.slowAt.After(state.check.startedAt) {
			every = checkTroubleEvery
		}
		switch {
		case of.configuration != state.check.of.configuration:
			state.warning, state.check = breaker.Warning{}, preflight{of: basis{configuration: of.configuration}}
			every = 0
		case of != state.check.of:
			every = time.Second
		}
		key := "check " + poolSubject(pool.Name)
		if of.classReady && l.free(key) && l.due(state.check.startedAt.Add(every)) {
			state.check.awaited = state.check.startedAt.IsZero() && !state.history.Joined
			state.check.of, state.check.startedAt = of, s.Now
			l.checkPool(key, s, state, class.Object)
		}
	}
}

func (l *Loop) checkPool(key string, s *cluster.Snapshot, state *poolState, class v1.NodeClass) {
	pool, configuration := state.pool, state.history.Configuration
	l.start(key, "check", func(ctx context.Context) func() error {
		var (
			settings surroundings
			finding  *diagnose.Finding
			err      error
		)
		panicked := contain(func() {
			settings, err = l.readSurroundings(ctx, class)
			set := configurationFacts(pool, class, s.DaemonSets, settings)
			finding = firstObstacle(diagnose.Run(set.Facts(), diagnose.Options{Now: s.Now}))
		})
		return func() error {
			if state.history.Configuration == configuration {
				state.check.awaited, state.check.settings = false, settings
				l.warn(state, finding)
			}
			return cmp.Or(panicked, err)
		}
	})
}

// readSurroundings runs off the loop. With an error it still returns what it could read.
func (l *Loop) readSurroundings(ctx context.Context, class v1.NodeClass) (settings surroundings, err error) {
	if inspector, ok := l.cloud.(provider.Inspector); ok {
		settings.documents, err = inspector.InspectClass(ctx, class)
	}
	like := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "aws-auth"}}
	if awsAuth, err := l.kube.Get(ctx, like); err == nil {
		settings.awsAuth = awsAuth
	}
	return settings, err
}

// configurationFacts gathers what a pool's nodes are made from. pool and class may be nil.
func configurationFacts(pool *v1.NodePool, class v1.NodeClass, daemonSets []*appsv1.DaemonSet, settings surroundings) *evidence.Set {
	set := diagnose.NewSet()
	if pool != nil {
		// Its status repeats earlier diagnoses, which are no evidence for the next.
		set.Add(&v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: pool.Name, Labels: pool.Labels}, Spec: pool.Spec})
	}
	if class != nil {
		set.Add(class)
	}
	for _, ds := range daemonSets {
		set.Add(ds)
	}
	set.Listed("DaemonSet")
	settings.addTo(set)
	return set
}

// firstObstacle returns the first finding that would keep a node from joining or from running pods, or nil.
func firstObstacle(r diagnose.Result) *diagnose.Finding {
	for i, f := range r.Findings {
		if keepsFromJoining(f.Cause) || f.Cause.Stage() == cause.Pods {
			return &r.Findings[i]
		}
	}
	return nil
}

func keepsFromJoining(id cause.ID) bool {
	switch id.Stage() {
	case cause.Launch, cause.Boot, cause.Register, cause.Network, cause.Initialize:
		return true
	default:
		return slices.Contains([]cause.ID{
			cause.UserDataInvalid, cause.ImageMismatch, cause.MachineConfigInvalid, cause.UnexpandedVariable,
			cause.SpotRoleMissing, cause.ControllerPermissionDenied,
		}, id)
	}
}

func (l *Loop) warn(state *poolState, finding *diagnose.Finding) {
	var warning breaker.Warning
	if finding == nil {
		state.check.overruled = ""
	} else if finding.Cause != state.check.overruled {
		warning = breaker.Warning{Cause: finding.Cause, Message: describe(finding)}
	}
	if warning == state.warning {
		return
	}
	if warning.Cause != "" && warning.Cause != state.warning.Cause {
		l.note(Note{Kind: NoteDiagnosed, Pool: state.pool.Name, Cause: warning.Cause, Message: warning.Message})
		l.record(action.Event{Object: state.pool, Warning: true, Reason: warning.Cause.Reason(), Message: warning.Message})
	}
	if finding == nil {
		state.mendedAt = l.clock()
	}
	state.warning = warning
	l.version++
}

// overrule withdraws a warning that a node has just proved wrong. A join says nothing about what pods will meet.
func (p *poolState) overrule() {
	if p.warning.Cause != "" && p.warning.Cause.Stage() != cause.Pods {
		p.check.overruled, p.warning = p.warning.Cause, breaker.Warning{}
	}
}

// poolsSettled reports whether every new configuration has been checked, or waited for long enough.
func (l *Loop) poolsSettled() bool {
	settled := true
	for _, state := range l.pools {
		if state.check.awaited && !l.due(state.check.startedAt.Add(checkWait)) {
			settled = false
		}
	}
	return settled
}

// describe puts a finding into one message: the cause, what is wrong, and the fix.
func describe(f *diagnose.Finding) string {
	text := string(f.Cause) + ": " + strings.TrimSuffix(f.Summary, ".") + ". Fix: " + strings.TrimRight(f.Fix.Summary, ".:") + "."
	if len(f.Fix.Commands) > 0 {
		if longer := text + " Run: " + strings.Join(f.Fix.Commands, "; "); clip(longer) == longer {
			return longer
		}
	}
	return clip(text)
}
