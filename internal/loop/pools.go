package loop

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/breaker"
	"github.com/joinery-sh/joinery/internal/node/nodepool"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/removal"
)

// poolState is what the loop knows of a pool beyond its object.
type poolState struct {
	// pool and class are the versions that the history was last brought up to date for.
	pool  *v1.NodePool
	class v1.NodeClass

	history breaker.History
	warning breaker.Warning
	check   preflight
	slowAt  time.Time // when one of its claims was last found late

	// mendedAt is when this process first saw the pool, or when its warning last cleared.
	mendedAt time.Time

	refusal      string // the API server's, of one of the pool's claims
	refusedUntil time.Time
}

// trackPools keeps each pool's history in step with its configuration.
func (l *Loop) trackPools() {
	s := l.Snapshot()
	for _, pool := range s.Pools {
		state := l.pools[pool.Name]
		if state == nil || state.pool.UID != pool.UID {
			state = &poolState{history: breaker.Load(pool), mendedAt: s.Now}
			l.pools[pool.Name] = state
		}
		class := s.Classes[pool.Spec.Template.Spec.NodeClassRef].Object
		configuration := state.history.Configuration
		if state.pool != pool || state.class != class {
			state.pool, state.class = pool, class
			configuration = nodepool.Configuration(pool, class)
		}
		if current := state.history.Current(configuration, pool.Generation, s.Now); len(current.Failures) == len(state.history.Failures) {
			state.history = current // no breaker can have opened or closed
		} else {
			l.setHistory(state, current)
		}
	}
}

// maintainPools writes the pools' status and holds static pools at their size.
func (l *Loop) maintainPools() {
	if !l.classesSettled() || !l.passDue(&l.poolPass, time.Second, time.Minute) {
		return
	}
	s := l.Snapshot()
	hosts := hostsByPool(s)
	for _, pool := range s.Pools {
		state := l.pools[pool.Name]
		if !state.history.Joined && slices.ContainsFunc(hosts[pool.Name], state.proves) {
			state.history.Joined = true
		}
		l.resize(s, pool, hosts[pool.Name])
		updated := nodepool.Updated(s, pool, hosts[pool.Name], nodepool.Health{History: state.history, Warning: state.warning})
		switch {
		case equality.Semantic.DeepEqual(pool, updated):
		case l.free(poolSubject(pool.Name)):
			l.act(poolSubject(pool.Name), []action.Action{action.Update{From: pool, To: updated}}, func(bool) { l.version++ })
		default:
			l.poolPass.version-- // look again soon
		}
	}
}

// proves reports whether a host shows that the pool's present configuration joins.
// A claim that Karpenter made does not say what it was made from, unless by having drifted.
func (p *poolState) proves(h *cluster.Host) bool {
	configuration, recorded := h.Claim.Annotations[v1.AnnotationConfiguration]
	if !recorded {
		return h.Initialized() && p.pool.Generation <= 1 && !h.Claim.Status.Conditions.IsTrue(v1.ConditionDrifted)
	}
	return h.Initialized() && configuration == p.history.Configuration
}

func (l *Loop) resize(s *cluster.Snapshot, pool *v1.NodePool, hosts []*cluster.Host) {
	add, remove := nodepool.Resize(pool, hosts, s.Now)
	for _, h := range remove {
		l.scaleIn(s, h)
	}
	if add == 0 || !l.poolsSettled() {
		return
	}
	launches, err := plan.Static(s, pool, add, l.planOptions(s))
	if err != nil {
		l.record(action.Event{Object: pool, Warning: true, Reason: "FailedScaling", Message: clip(err.Error())})
	}
	for _, launch := range launches {
		l.createClaim(launch.Claim(l.claimName(pool.Name)), launchNote(launch, "static"))
	}
}

// scaleIn deletes a claim that its static pool no longer needs.
func (l *Loop) scaleIn(s *cluster.Snapshot, h *cluster.Host) {
	deletion, obstacle := removal.NewGate(s).Delete(h, removal.ScaledIn)
	if obstacle != nil || h.Claim.UID == "" || !l.free(claimSubject(h.Name())) {
		l.version++ // so that the pool is looked at again
		return
	}
	l.act(claimSubject(h.Name()), []action.Action{deletion}, func(ok bool) {
		if ok {
			l.note(Note{Kind: NoteRemoving, Host: h, Reason: deletion.Reason, Message: "its static pool has more nodes than replicas"})
		}
	})
}

func hostsByPool(s *cluster.Snapshot) map[string][]*cluster.Host {
	hosts := make(map[string][]*cluster.Host, len(s.Pools))
	for _, h := range s.Hosts {
		if pool := h.Pool(); pool != "" {
			hosts[pool] = append(hosts[pool], h)
		}
	}
	return hosts
}
