package plan_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestWhichHostsTakePods(t *testing.T) {
	condition := func(kind string) v1.Conditions { return v1.Conditions{{Type: kind, Status: metav1.ConditionTrue}} }
	for name, test := range map[string]struct {
		change func(*v1.NodeClaim, *corev1.Node) []cluster.Object
		takes  bool
	}{
		"running":   {func(c *v1.NodeClaim, n *corev1.Node) []cluster.Object { return []cluster.Object{c, n} }, true},
		"unmanaged": {func(_ *v1.NodeClaim, n *corev1.Node) []cluster.Object { return []cluster.Object{n} }, true},
		"launched":  {func(c *v1.NodeClaim, _ *corev1.Node) []cluster.Object { return []cluster.Object{c} }, true},
		"not launched": {func(c *v1.NodeClaim, _ *corev1.Node) []cluster.Object {
			c.Status = v1.NodeClaimStatus{}
			return []cluster.Object{c}
		}, true},
		"stalled": {func(c *v1.NodeClaim, _ *corev1.Node) []cluster.Object {
			c.Status.Conditions = condition(v1.ConditionStalled)
			return []cluster.Object{c}
		}, false},
		"leaving": {func(c *v1.NodeClaim, n *corev1.Node) []cluster.Object {
			c.Status.Conditions = condition(v1.ConditionDisruptionReason)
			return []cluster.Object{c, n}
		}, false},
		"cordoned": {func(c *v1.NodeClaim, n *corev1.Node) []cluster.Object {
			n.Spec.Unschedulable = true
			return []cluster.Object{c, n}
		}, false},
		"being seated": {func(c *v1.NodeClaim, n *corev1.Node) []cluster.Object {
			n.Spec.Unschedulable, n.Annotations = true, map[string]string{v1.AnnotationSeating: "true"}
			return []cluster.Object{c, n}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			pool := pt.Pool("default")
			c := world(pool, pt.Pods("a", 1, 500, 512))
			c.Add(test.change(managed("n", pool, choice("c1.x2", "zone-a")))...)
			result := plan.Plan(c.Snapshot(), plan.Options{})
			equal(t, "placed, launched", []bool{len(result.Placements) == 1, len(result.Launches) == 1}, []bool{test.takes, !test.takes})
		})
	}
}

func TestAHostKeepsRoomForDaemonSetsToCome(t *testing.T) {
	c := world(pt.Pool("default"), pt.Node("n", choice("c1.x2", "zone-a"), nil), pt.DaemonSet("d", 500, 0), pt.Pods("a", 3, 500, 0))
	equal(t, "pods", podsOn(placed(t, c)), map[string]int{"n": 2})
}

func TestThePodsOfALeavingHostArePlanned(t *testing.T) {
	pool := limited(pt.Pool("default"), "nodes", "1")
	claim, node := managed("old", pool, choice("c1.x8", "zone-a"))
	deleted(claim)
	daemon := pt.Pods("d", 1, 3000, 0, pt.On("old"))
	daemon[0].OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "d"}}
	equal(t, "types", types(placed(t, world(pool, claim, node, daemon, pt.Pods("a", 2, 900, 0, pt.On("old"))))), []string{"c2.x2"})
}

func TestNothingIsBoughtForAPodThatCannotBeEvicted(t *testing.T) {
	pool := pt.Pool("default")
	claim, node := managed("old", pool, choice("c1.x8", "zone-a"))
	deleted(claim)
	protected := func(pod *corev1.Pod) { pod.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"} }
	wall := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "b"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: pt.App("b"), MaxUnavailable: new(intstr.FromInt32(0))},
	}
	c := world(pool, claim, node, wall, pt.Pods("a", 1, 900, 0, pt.On("old"), protected), pt.Pods("b", 1, 900, 0, pt.On("old")))
	equal(t, "the plan", outline(plan.Plan(c.Snapshot(), plan.Options{})), "")

	wall.Spec.MaxUnavailable = new(intstr.FromInt32(1))
	equal(t, "pods once the budget allows one", podsBy(plan.Plan(c.Snapshot(), plan.Options{}), v1.LabelNodePool), map[string]int{"default": 1})
}

func TestNominations(t *testing.T) {
	nominated := func(pod *corev1.Pod) { pod.Status.NominatedNodeName = "n" }
	victim := pt.Pods("victim", 1, 1500, 0, pt.On("n"))
	c := world(pt.Pool("default"), pt.Node("n", choice("c1.x2", "zone-a"), nil), victim, pt.Pods("a", 1, 1500, 0), pt.Pods("z", 1, 1500, 0, nominated))
	equal(t, "pods on a node without room", podsOn(placed(t, c)), map[string]int{})

	victim[0].DeletionTimestamp = &metav1.Time{}
	result := plan.Plan(c.Snapshot(), plan.Options{})
	equal(t, "the pod that stays", result.Placements[0].Pods[0].Name, "z-0")
	equal(t, "the pod that needs a node", result.Launches[0].Pods[0].Name, "a-0")
}

// Nodes come up one by one. Each is seated from the plan of that moment, and no pass may buy more.
func TestATightPackingSurvivesSeating(t *testing.T) {
	for name, workload := range map[string]pt.Workload{"plain": pt.Plain, "spreading": pt.Spreading, "diverse": pt.Diverse} {
		t.Run(name, func(t *testing.T) {
			c := world(pt.Pool("default"), pt.DaemonSet("d", 100, 128), workload(1, 200))
			first := plan.Plan(c.Snapshot(), plan.Options{})
			all := claims(first)
			for i, claim := range all {
				pt.Launch(claim, first.Launches[i].Choice)
				c.Add(claim)
			}
			for i, claim := range slices.Backward(all) {
				node := pt.Joined(claim, first.Launches[i].Choice)
				node.Annotations = map[string]string{v1.AnnotationSeating: "true"}
				c.Add(node)
				result := plan.Plan(c.Snapshot(), plan.Options{})
				if name != "diverse" && len(result.Launches) > 0 || len(result.Launches) > len(all)/5 {
					t.Fatalf("with %d of %d nodes up, %d more are bought", len(all)-i, len(all), len(result.Launches))
				}
				for _, p := range result.Placements {
					for _, pod := range p.Pods {
						if p.Host.Node == node {
							pod.Status.NominatedNodeName = node.Name
						}
					}
				}
				node.Annotations = nil
			}
		})
	}
}

func FuzzPlannedPods(f *testing.F) {
	c := world(pt.Pool("default"), pt.Pods("a", 3, 500, 512))
	claim := claims(plan.Plan(c.Snapshot(), plan.Options{}))[0]
	c.Add(claim)
	hint := claim.Annotations[v1.AnnotationPlannedPods]
	for _, seed := range []string{hint, hint + "," + hint, hint + "99999999999", "", ":,:-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		claim.Annotations[v1.AnnotationPlannedPods] = text
		equal(t, "pods", podsOn(plan.Plan(c.Snapshot(), plan.Options{})), map[string]int{claim.Name: 3})
	})
}
