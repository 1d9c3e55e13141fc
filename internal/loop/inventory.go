package loop

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/inventory"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/provider"
)

const listEvery = time.Minute

// stock is the latest listing of the cloud.
type stock struct {
	listedAt  time.Time
	instances map[string]*provider.Instance // by cluster.MachineID
	orphaned  map[string]time.Time          // since when a machine has had neither a claim nor a Ready Node
}

// listed returns a claim's instance as last listed, or nil.
func (l *Loop) listed(claim *v1.NodeClaim) *provider.Instance {
	return l.stock.instances[cluster.MachineID(claim.Status.ProviderID)]
}

func (l *Loop) reconcileInventory() {
	const key = "instances"
	if !l.free(key) || !l.due(l.stock.listedAt.Add(listEvery)) {
		return
	}
	l.stock.listedAt = l.clock()
	l.start(key, "list", func(ctx context.Context) func() error {
		instances, err := l.cloud.List(ctx)
		return func() error {
			if err == nil {
				l.takeStock(instances)
			}
			return err
		}
	})
}

func (l *Loop) takeStock(instances []provider.Instance) {
	l.stock.instances = make(map[string]*provider.Instance, len(instances))
	machines := make([]inventory.Machine, len(instances))
	for i := range instances {
		instance := &instances[i]
		l.stock.instances[cluster.MachineID(instance.ProviderID)] = instance
		machines[i] = inventory.Machine{ProviderID: instance.ProviderID, ClaimName: instance.ClaimName, NodePool: instance.NodePool}
	}
	s := l.Snapshot()
	found := inventory.Compare(s, machines)

	for _, h := range found.Unlisted {
		if !h.Ready() && l.free(claimSubject(h.Name())) {
			l.lookUp(h)
		}
	}
	for _, h := range found.Leftovers {
		l.clearLeftover(h)
	}
	orphaned := map[string]time.Time{}
	for _, stray := range found.Strays {
		id := cluster.MachineID(stray.Machine.ProviderID)
		switch instance := l.stock.instances[id]; {
		case instance.Terminating:
		case stray.Host != nil && stray.Host.Ready():
			l.adopt(s, stray)
		case !instance.Foreign:
			orphaned[id] = cmp.Or(l.stock.orphaned[id], s.Now)
			if s.Now.Sub(orphaned[id]) >= inventory.OrphanGrace {
				l.removeOrphan(stray)
			}
		}
	}
	l.stock.orphaned = orphaned
}

// adopt gives a running node its claim back. The old name is reused where it is free, so that
// a claim that exists but has not been seen makes the creation fail.
func (l *Loop) adopt(s *cluster.Snapshot, stray inventory.Stray) {
	node := stray.Host.Node
	pool := s.Pool(cmp.Or(stray.Machine.NodePool, node.Labels[v1.LabelNodePool]))
	if pool == nil || pool.DeletionTimestamp != nil {
		message := "This node has no NodeClaim, and no NodePool to take it back. Joinery leaves it running: " +
			"restore its pool, or drain it and terminate " + stray.Machine.ProviderID
		if l.record(action.Event{Object: node, Warning: true, Reason: "NodeClaimMissing", Message: message}) {
			l.note(Note{Kind: NoteMismatch, Host: stray.Host, Reason: "unclaimed_node", Message: message})
		}
		return
	}
	name := stray.Machine.ClaimName
	if name == "" || l.state.Current(&v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}) != nil {
		name = l.claimName(pool.Name)
	}
	if l.free(claimSubject(name)) {
		l.storeClaim(inventory.Adoption(name, pool, node), Note{Kind: NoteAdopted, Message: "node " + node.Name + " was running without a claim"})
	}
}

// removeOrphan terminates a machine once the API server itself has confirmed that nothing needs it.
func (l *Loop) removeOrphan(stray inventory.Stray) {
	id := stray.Machine.ProviderID
	key := "instance/" + id
	if !l.free(key) {
		return
	}
	l.start(key, "collect", func(ctx context.Context) func() error {
		needed, err := l.needed(ctx, stray)
		if err == nil && !needed {
			err = l.cloud.Delete(ctx, id)
		}
		return func() error {
			if errors.Is(err, provider.ErrNotFound) {
				return nil
			}
			if err == nil && !needed {
				l.note(Note{Kind: NoteMismatch, Pool: stray.Machine.NodePool, Reason: "orphan_terminated", Message: id + " had no claim and no Ready node"})
			}
			return err
		}
	})
}

// needed reads a stray's claim and Node past the cache. It runs off the loop.
func (l *Loop) needed(ctx context.Context, stray inventory.Stray) (bool, error) {
	if name := stray.Machine.ClaimName; name != "" {
		obj, err := l.kube.Get(ctx, &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}})
		if err != nil && !apierrors.IsNotFound(err) {
			return false, err
		}
		if claim, ok := obj.(*v1.NodeClaim); ok && err == nil {
			recorded := cluster.MachineID(claim.Status.ProviderID)
			if recorded == "" || recorded == cluster.MachineID(stray.Machine.ProviderID) {
				return true, nil
			}
		}
	}
	if stray.Host == nil {
		return false, nil
	}
	obj, err := l.kube.Get(ctx, stray.Host.Node)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	node, ok := obj.(*corev1.Node)
	return ok && err == nil && (&cluster.Host{Node: node}).Ready(), err
}

// clearLeftover removes a Node whose claim and machine are both gone.
func (l *Loop) clearLeftover(h *cluster.Host) {
	node := h.Node
	if h.Ready() || !l.free(nodeSubject(node.Name)) || !l.labelledOurs(node) {
		return
	}
	l.start(nodeSubject(node.Name), "clear", func(ctx context.Context) func() error {
		_, err := l.cloud.Get(ctx, node.Spec.ProviderID)
		if !errors.Is(err, provider.ErrNotFound) {
			return func() error { return err }
		}
		result := carryOut(ctx, l.kube, []action.Action{lifecycle.Unfinalize(node, v1.Finalizer), action.Delete{Object: node}})
		return func() error {
			if l.absorb(result); result.err == nil {
				l.note(Note{Kind: NoteMismatch, Host: h, Reason: "node_removed", Message: "node " + node.Name + " had no claim and no instance"})
			}
			return result.err
		}
	})
}

// labelledOurs reports whether a Node was made from a class of the running provider.
func (l *Loop) labelledOurs(node *corev1.Node) bool {
	return l.classKind == nil || node.Labels[l.classKind.Reference().Label()] != ""
}
