package disrupt_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/disrupt/search"
)

var (
	noon     = time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC) // a Wednesday
	dayAgo   = metav1.NewTime(noon.Add(-24 * time.Hour))
	classRef = v1.NodeClassReference{Group: "example.com", Kind: "Class", Name: "default"}
)

// world is a cluster for tests, with one pool, "default", which has no limit on disruption.
type world struct {
	tb      testing.TB
	state   cluster.State
	catalog *catalog.Catalog
	in      disrupt.Input
	now     time.Time
	serial  int
}

func newWorld(tb testing.TB) *world {
	w := &world{tb: tb, now: noon, in: disrupt.Input{Settings: disrupt.Defaults()}}
	w.sell(testCatalog())
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "pool", Generation: 1, Annotations: map[string]string{}}}
	pool.Spec.Template.Spec = v1.NodeSpec{
		NodeClassRef: classRef, ExpireAfter: "720h", Requirements: []v1.Requirement{in(v1.LabelCapacityType, v1.CapacityOnDemand)},
	}
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
	pool.Annotations[v1.AnnotationNodePoolHash], pool.Annotations[v1.AnnotationNodePoolHashVersion] = disrupt.Hash(pool), disrupt.HashVersion
	w.state.Apply(pool)
	return w
}

func in(key string, values ...string) v1.Requirement {
	return v1.Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// testCatalog has the families c, m and r, with 2, 4 and 8 GiB to a core, in sizes from c.2 to r.64.
// m costs $0.05 a core, and spot is half price.
func testCatalog() *catalog.Catalog {
	c := &catalog.Catalog{}
	for i, family := range []string{"c", "m", "r"} {
		for cores := 2; cores <= 64; cores *= 2 {
			gib := cores * 2 << i
			price := 0.034*float64(cores) + 0.004*float64(gib)
			room := resources(fmt.Sprint(cores), fmt.Sprint(gib, "Gi"))
			room[corev1.ResourcePods] = resource.MustParse("110")
			c.InstanceTypes = append(c.InstanceTypes, &catalog.InstanceType{
				Name: fmt.Sprint(family, ".", cores), Family: family, Generation: 6, Capacity: room, Allocatable: room,
				Offerings: []catalog.Offering{
					{Zone: "a", CapacityType: v1.CapacityOnDemand, Price: price},
					{Zone: "a", CapacityType: v1.CapacitySpot, Price: price / 2},
				},
			})
		}
	}
	return c
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func (w *world) sell(c *catalog.Catalog) {
	w.catalog = c
	w.state.SetClass(classRef, cluster.Class{Catalog: c})
}

func (w *world) snapshot() *cluster.Snapshot { return w.state.Snapshot(w.now) }

func (w *world) input() disrupt.Input {
	in := w.in
	in.Snapshot = w.snapshot()
	return in
}

func (w *world) view() *disrupt.View            { return disrupt.NewView(w.input()) }
func (w *world) pool() *v1.NodePool             { return w.snapshot().Pool("default") }
func (w *world) host(name string) *cluster.Host { return w.snapshot().Host(name) }

func (w *world) propose() search.Proposal { return search.Run(afterLongWait(w.input()), nil) }

// afterLongWait returns the input as if every node had been surplus for so long that any move worth making is due.
func afterLongWait(in disrupt.Input) disrupt.Input {
	history := &disrupt.History{}
	if in.History != nil {
		history = in.History.Clone()
	}
	all := disrupt.Surplus{}
	for _, h := range in.Snapshot.Hosts {
		all[h.Name()] = 1000
	}
	history.NoteSurplus(all, nil, in.Snapshot.Now.Add(-48*time.Hour))
	in.History = history
	return in
}

func edit[T cluster.Object](w *world, obj T, change func(T)) {
	edited := cluster.Copy(obj)
	change(edited)
	w.state.Apply(edited)
}

func (w *world) editPool(change func(*v1.NodePool)) {
	edit(w, w.pool(), func(p *v1.NodePool) {
		change(p)
		p.Generation++
	})
}

func (w *world) annotatePool(key, value string) {
	edit(w, w.pool(), func(p *v1.NodePool) { p.Annotations[key] = value })
}

func (w *world) budgets(budgets ...v1.Budget) {
	w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.Budgets = budgets })
}

func (w *world) editClaim(name string, change func(*v1.NodeClaim)) {
	edit(w, w.host(name).Claim, change)
}
func (w *world) editNode(name string, change func(*corev1.Node)) { edit(w, w.host(name).Node, change) }

func (w *world) editPods(host string, change func(*corev1.Pod)) {
	for _, p := range w.host(host).Pods {
		edit(w, p.Pod, change)
	}
}

func (w *world) setCondition(name, kind, reason, message string) {
	w.editClaim(name, func(c *v1.NodeClaim) {
		c.Status.Conditions.Set(metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}, w.now)
	})
}

// node adds a node of the default pool that has been Ready for a day. Its type may end in "/spot".
func (w *world) node(name, instanceType string) {
	pool := w.state.Current(&v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default"}}).(*v1.NodePool)
	claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: dayAgo}}
	claim.Labels = map[string]string{v1.LabelNodePool: "default"}
	claim.Spec.NodeSpec = pool.Spec.Template.Spec
	disrupt.Stamp(claim, pool)
	w.boot(claim, instanceType, dayAgo.Time)
}

func (w *world) boot(claim *v1.NodeClaim, instanceType string, at time.Time) {
	instanceType, spot := strings.CutSuffix(instanceType, "/spot")
	t := w.catalog.InstanceTypes[slices.IndexFunc(w.catalog.InstanceTypes, func(t *catalog.InstanceType) bool { return t.Name == instanceType })]
	offering := t.Offerings[slices.IndexFunc(t.Offerings, func(o catalog.Offering) bool { return spot == (o.CapacityType == v1.CapacitySpot) })]
	maps.Copy(claim.Labels, catalog.Choice{Type: t, Offering: offering}.Labels())
	claim.UID, claim.Status.ProviderID = types.UID(claim.Name), "test://"+claim.Name
	claim.Status.Conditions.Set(metav1.Condition{Type: v1.ConditionInitialized, Status: metav1.ConditionTrue}, at)

	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Name, Labels: maps.Clone(claim.Labels), Annotations: map[string]string{}}}
	node.Labels[v1.LabelRegistered], node.Labels[v1.LabelInitialized], node.Labels[corev1.LabelHostname] = "true", "true", node.Name
	node.Spec.ProviderID = claim.Status.ProviderID
	node.Status = corev1.NodeStatus{
		Capacity: t.Capacity, Allocatable: t.Allocatable,
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}
	w.state.Apply(claim)
	w.state.Apply(node)
}

// join turns a claim that a move has created into a Ready node of its planned type.
func (w *world) join(name string) {
	claim := w.host(name).Claim.DeepCopy()
	planned, _, _ := strings.Cut(claim.Annotations[v1.AnnotationPlannedOffering], "/")
	w.boot(claim, planned, w.now)
}

// pods adds Ready pods of a Deployment to a node, each with 4 GiB to a core.
func (w *world) pods(node, deployment string, n int, cores float64) {
	for range n {
		w.state.Apply(w.newPod(node, deployment, resources(fmt.Sprint(cores), fmt.Sprint(4*cores, "Gi"))))
	}
}

func (w *world) newPod(node, deployment string, requests corev1.ResourceList) *corev1.Pod {
	w.serial++
	name := fmt.Sprintf("%s-abc-%d", deployment, w.serial)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, GenerateName: deployment + "-abc-", UID: types.UID(name), CreationTimestamp: dayAgo,
			Labels: map[string]string{"app": deployment, appsv1.DefaultDeploymentUniqueLabelKey: "abc"}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: deployment + "-abc", UID: types.UID(deployment), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, StartTime: &dayAgo, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}

func (w *world) pdb(name, deployment string, allowed int32) *policyv1.PodDisruptionBudget {
	pdb := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	pdb.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": deployment}}
	pdb.Status = policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, CurrentHealthy: 1 + allowed, DesiredHealthy: 1}
	w.state.Apply(pdb)
	return pdb
}

// do carries out actions, and returns their events as "REASON: message".
func (w *world) do(actions []action.Action) (events []string) {
	for _, a := range actions {
		switch a := a.(type) {
		case action.Update:
			if w.state.Current(a.From) != a.From {
				w.tb.Fatalf("the update of %s would conflict", a.From.GetName())
			}
			w.state.Apply(a.To)
		case action.Delete:
			edit(w, w.state.Current(a.Object), func(obj cluster.Object) { obj.SetDeletionTimestamp(new(metav1.NewTime(w.now))) })
		case action.Event:
			events = append(events, a.Reason+": "+a.Message)
		default:
			w.tb.Fatalf("unexpected action %T", a)
		}
	}
	return events
}

// reconcile reconciles every claim and then the pool, as a pass of the loop does.
func (w *world) reconcile() (events []string) {
	view := w.view()
	for _, h := range w.snapshot().Hosts {
		events = append(events, w.do(view.ReconcileClaim(h, disrupt.ClassDrift{Known: true}).Actions)...)
	}
	return append(events, w.do(view.ReconcilePool("default"))...)
}

// start begins a move, and returns the names of its replacements.
func (w *world) start(m disrupt.Move) (names []string) {
	marks, claims := w.view().Start(m, func(string) string {
		w.serial++
		return fmt.Sprint("new-", w.serial)
	})
	w.do(marks)
	for _, claim := range claims {
		disrupt.Stamp(claim, w.pool())
		claim.UID, claim.CreationTimestamp = types.UID(claim.Name), metav1.NewTime(w.now)
		w.state.Apply(claim)
		names = append(names, claim.Name)
	}
	return names
}

// advance takes the steps of the one move that is under way, a few seconds apart, until it ends or waits.
func (w *world) advance() disrupt.Progress {
	w.tb.Helper()
	for {
		w.now = w.now.Add(3 * time.Second)
		view := w.view()
		steps := view.Advance()
		if len(steps) != 1 {
			w.tb.Fatalf("%d moves are under way, want 1", len(steps))
		}
		step := steps[0]
		if step.Stage == disrupt.Prepared {
			if why := search.CheckRoom(w.input(), steps)[0].NoRoom; why != "" {
				step = view.Cancel(step, why)
			} else {
				step = view.Drain(step)
			}
		}
		w.do(step.Actions)
		if step.Stage != disrupt.Waiting || len(step.Actions) == 0 {
			return step
		}
	}
}

// brief writes moves as "a+b>m.4+m.2".
func brief(moves []disrupt.Move) string {
	var parts []string
	for _, m := range moves {
		var launched []string
		for _, l := range m.Launches {
			launched = append(launched, l.Choice.Type.Name)
		}
		parts = append(parts, strings.Join(slices.Sorted(slices.Values(disrupt.HostNames(m.Hosts))), "+")+">"+strings.Join(launched, "+"))
	}
	return strings.Join(parts, " ")
}

// wantSearch checks what a search proposes, and returns its first move.
func (w *world) wantSearch(want string) disrupt.Move {
	w.tb.Helper()
	p := w.propose()
	if got := brief(p.Moves); got != want {
		w.tb.Fatalf("the search proposes %q, want %q; rejected: %v", got, want, p.Rejections)
	}
	if len(p.Moves) == 0 {
		return disrupt.Move{}
	}
	return p.Moves[0]
}

// why returns all that Explain has against a host.
func (w *world) why(name string) string {
	e := search.Explain(w.input(), w.host(name))
	text := e.Leaving + e.NoMove
	for _, b := range e.Blockers {
		text += "; " + b.Message
	}
	return text
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q does not say %q", got, want)
		}
	}
}
