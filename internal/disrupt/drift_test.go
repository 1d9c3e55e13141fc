package disrupt_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/removal"
)

func (w *world) driftOf(name string) string {
	if c := w.host(name).Claim.Status.Conditions.Get(v1.ConditionDrifted); c != nil {
		return c.Reason
	}
	return ""
}

// relabel edits the pool's template, and lets the claims be marked.
func (w *world) relabel(value string) {
	w.editPool(func(p *v1.NodePool) { p.Spec.Template.Metadata.Labels = map[string]string{"release": value} })
	w.reconcile()
}

// daemon adds a DaemonSet's pod that cannot be scheduled on its node, a.
func (w *world) daemon(cpu string, created time.Time) {
	pod := w.newPod("", "agent", resources(cpu, "1Gi"))
	pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name, pod.CreationTimestamp = "DaemonSet", "agent", metav1.NewTime(created)
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}},
		}},
	}}}
	pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}}
	w.state.Apply(pod)
}

// A change of this value replaces every node of every user, unless hashVersion is raised with it.
func TestHashIsStable(t *testing.T) {
	pool := newWorld(t).pool().DeepCopy()
	pool.Spec.Template.Metadata = v1.TemplateMetadata{Labels: map[string]string{"a": "1"}, Annotations: map[string]string{"b": "2"}}
	pool.Spec.Template.Spec.Taints = []corev1.Taint{{Key: "x", Effect: "NoSchedule"}, {Key: "y", Effect: "NoExecute"}}
	pool.Spec.Template.Spec.StartupTaints = []corev1.Taint{{Key: "z", Value: "1", Effect: "NoSchedule"}}
	pool.Spec.Template.Spec.TerminationGracePeriod = "1h"
	const want = "cfa3a6363133b35e"
	if got := disrupt.Hash(pool); got != want || disrupt.HashVersion != "joinery-1" {
		t.Errorf("got %s of version %s, want %s", got, disrupt.HashVersion, want)
	}
	spec := &pool.Spec.Template.Spec
	spec.Taints[0], spec.Taints[1], spec.TerminationGracePeriod = spec.Taints[1], spec.Taints[0], "60m"
	spec.Requirements, pool.Spec.Weight, pool.Spec.Disruption = nil, new(int32(5)), v1.Disruption{}
	if got := disrupt.Hash(pool); got != want {
		t.Errorf("order, spelling or a field outside the template changed the hash to %s", got)
	}
}

func TestDrift(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		want   string
	}{
		"nothing":                {func(*world) {}, ""},
		"a label":                {func(w *world) { w.relabel("2") }, "NodePoolDrifted"},
		"narrower requirements":  {func(w *world) { w.only("r.4") }, "RequirementsDrifted"},
		"requirements still met": {func(w *world) { w.only("r.4", "m.4") }, ""},
		"the type is withdrawn":  {func(w *world) { w.sell(&catalog.Catalog{InstanceTypes: w.catalog.InstanceTypes[:1]}) }, "InstanceTypeNotFound"},
		"the type is sold out":   {func(w *world) { w.sell(w.catalog.Without([]catalog.Shortage{{Family: "m"}})) }, ""},
		"an empty catalogue":     {func(w *world) { w.sell(&catalog.Catalog{}) }, ""},
		"graceful expiry": {func(w *world) {
			w.annotatePool(v1.AnnotationGracefulExpiry, "true")
			w.now = noon.Add(720 * time.Hour)
		}, "Expired"},
		"a DaemonSet without room":         {func(w *world) { w.daemon("2", noon.Add(-time.Hour)) }, removal.DriftDaemonSet},
		"a DaemonSet that may yet preempt": {func(w *world) { w.daemon("2", noon) }, ""},
		"a DaemonSet as old as the node":   {func(w *world) { w.daemon("2", dayAgo.Time) }, ""},
		"a DaemonSet with room":            {func(w *world) { w.daemon("1", noon.Add(-time.Hour)) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.node("a", "m.4")
			w.pods("a", "web", 3, 1)
			tc.change(w)
			w.reconcile()
			if got := w.driftOf("a"); got != tc.want || w.host("a").Deleting() {
				t.Errorf("got drift %q, want %q; deleted: %t", got, tc.want, w.host("a").Deleting())
			}
		})
	}
}

func TestClassDriftStandsUntilTheProviderKnowsBetter(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.4")
	for _, step := range []struct {
		class disrupt.ClassDrift
		want  string
	}{{disrupt.ClassDrift{Reason: "AMIDrift", Known: true}, "AMIDrift"}, {disrupt.ClassDrift{}, "AMIDrift"}, {disrupt.ClassDrift{Known: true}, ""}} {
		w.do(w.view().ReconcileClaim(w.host("a"), step.class).Actions)
		if got := w.driftOf("a"); got != step.want {
			t.Errorf("after %+v the drift is %q, want %q", step.class, got, step.want)
		}
	}
}

// drifting returns a world of four half-empty nodes that have just drifted.
func drifting(t *testing.T) *world {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.node(name, "m.8")
		w.pods(name, name, 1, 4)
	}
	w.relabel("2")
	return w
}

func TestRolloutFollowsItsCanary(t *testing.T) {
	w := drifting(t)
	canary := w.start(w.wantSearch("a>m.4"))[0]
	w.wantSearch("")
	wantText(t, w.why("b"), "waits for its canary")
	w.join(canary)
	w.wantSearch("b>m.4 c>m.4 d>m.4")
}

// addPool adds a pool that is preferred, and offers one instance type.
func (w *world) addPool(name, instanceType string) {
	pool := w.pool().DeepCopy()
	pool.Name, pool.UID, pool.Spec.Weight = name, types.UID(name), new(int32(10))
	pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements, in(corev1.LabelInstanceTypeStable, instanceType))
	w.state.Apply(pool)
}

// Cut down to one launch, such a move would never have room, and would buy a node at every try.
func TestAMoveToAnotherPoolNeedsNoCanary(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.4")
	w.pods("a", "web", 4, 1)
	w.relabel("2")
	w.addPool("small", "m.2")
	w.wantSearch("a>m.2+m.2")
}

func TestACanaryThatWasTooSmallIsNotTriedAloneAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		want   string
	}{
		"with nothing changed":     {func(*world) {}, "a>m.2+m.2"},
		"unless the pool changes":  {func(w *world) { w.relabel("3") }, "a>m.2"},
		"unless the image changes": {func(w *world) { w.in.ClassDrift = func(*v1.NodeClaim) string { return "AMIDrift" } }, "a>m.2"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.node("a", "m.4")
			w.pods("a", "web", 4, 1)
			w.only("m.2")
			w.relabel("2")
			w.in.History = &disrupt.History{}
			w.in.History.Observe(w.state.Snapshot(dayAgo.Time))
			canary := w.start(w.wantSearch("a>m.2"))[0]
			w.join(canary)
			step := w.advance()
			if step.Stage != disrupt.Cancelled {
				t.Fatalf("the move is at stage %d: %s", step.Stage, step.Why)
			}
			w.in.History.Undone(step, w.now)
			w.state.Delete(w.host(canary).Node) // as empty
			w.state.Delete(w.host(canary).Claim)

			tc.change(w)
			w.wantSearch(tc.want)
		})
	}
}

func TestAMoveDoesNotSpendALimitThatWasNeverFreed(t *testing.T) {
	for name, capacity := range map[string]bool{"by capacity": true, "by allocatable, in a catalogue without capacity": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.editPool(func(p *v1.NodePool) { p.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("8")} })
			for _, name := range []string{"a", "b"} {
				w.node(name, "m.4")
				w.pods(name, name, 1, 4)
			}
			for _, kind := range w.catalog.InstanceTypes {
				if !capacity {
					kind.Capacity = nil
				}
			}
			w.relabel("2")
			move := w.wantSearch("a>m.4")
			if !plan.Overdraws(w.snapshot(), move.Launches, nil) {
				t.Error("a third node fits the limit while the two others stay")
			}
			replacement := w.start(move)[0]
			if !plan.Overdraws(w.snapshot(), move.Launches, nil) {
				t.Error("a second replacement fits the limit beside one that is not launched yet")
			}
			w.state.Delete(w.host(replacement).Claim)
			if plan.Overdraws(w.snapshot(), move.Launches, nil) {
				t.Error("the replacement does not fit the limit once its node is leaving")
			}
		})
	}
}

func TestRolloutStopsAtABrokenCanary(t *testing.T) {
	for name, resume := range map[string]func(*world){
		"an edit":       func(w *world) { w.relabel("3") },
		"a day":         func(w *world) { w.now = w.now.Add(disrupt.RolloutStopDuration) },
		"being told to": func(w *world) { w.annotatePool(v1.AnnotationRolloutStopped, "") },
	} {
		t.Run("until "+name, func(t *testing.T) {
			w := drifting(t)
			canary := w.start(w.wantSearch("a>m.4"))[0]
			w.editClaim(canary, func(c *v1.NodeClaim) {
				c.Status.ProviderID, c.Labels[v1.LabelCapacityType] = "test://canary", v1.CapacityOnDemand
			})
			w.setCondition(canary, v1.ConditionDiagnosed, "WrongCA", "The kubelet does not trust the API server.")
			w.setCondition(canary, v1.ConditionStalled, "", "")
			w.wantStage(t, disrupt.Waiting, "") // until the pool has the record
			wantText(t, strings.Join(w.reconcile(), "\n"), "RolloutStopped: The rollout is stopped, because its canary "+canary, "does not trust")
			w.wantStage(t, disrupt.Failed, "does not trust")
			w.wantUnmarked(t, "a")

			w.state.Delete(w.host(canary).Claim)
			w.now = w.now.Add(time.Hour)
			w.reconcile()
			w.wantSearch("")
			wantText(t, w.why("b"), "does not trust")

			resume(w)
			w.wantSearch("a>m.4")
		})
	}
}

func TestDriftOverridesPodProtectionsOnlyWithAGracePeriod(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.4")
	w.pods("a", "web", 1, 4)
	w.pdb("web", "web", 0)
	w.relabel("2")
	w.wantSearch("")
	wantText(t, strings.Join(w.reconcile(), "\n"), "DisruptionBlocked: PodDisruptionBudget shop/web")
	w.editClaim("a", func(c *v1.NodeClaim) { c.Spec.TerminationGracePeriod = "1h" })
	w.wantSearch("a>m.4")
}

func TestNoRoomForAReplacement(t *testing.T) {
	for name, tc := range map[string]struct {
		squeeze func(*world)
		says    string
	}{
		"quota": {func(w *world) { w.catalog.Quotas = []catalog.Quota{{Name: "regional vCPUs", Limit: 34, Used: 32}} }, "34"},
		"a static pool's limit": {func(w *world) {
			w.editPool(func(p *v1.NodePool) {
				p.Spec.Replicas, p.Spec.Limits = new(int64(4)), corev1.ResourceList{v1.ResourceNodes: resource.MustParse("4")}
			})
		}, "has 4 nodes, and limits.nodes is 4"},
	} {
		t.Run(name, func(t *testing.T) {
			w := drifting(t)
			w.budgets(v1.Budget{Nodes: "4"}, v1.Budget{Nodes: "0", Reasons: []v1.DisruptionReason{v1.ReasonUnderutilized}})
			tc.squeeze(w)
			w.wantSearch("")
			wantText(t, w.why("a"), tc.says, v1.AnnotationReplaceInPlace)

			w.annotatePool(v1.AnnotationReplaceInPlace, "true")
			w.start(w.wantSearch("a>"))
			w.wantStage(t, disrupt.Draining, "")
			w.wantSearch("") // one at a time
		})
	}
}

func TestStaticPoolReplacesBeforeItRemoves(t *testing.T) {
	w := newWorld(t)
	w.editPool(func(p *v1.NodePool) { p.Spec.Replicas = new(int64(2)) })
	w.only("m.8")
	w.node("a", "m.8")
	w.node("b", "m.8")
	w.relabel("2")
	canary := w.start(w.wantSearch("a>m.8"))[0]
	w.wantSearch("")
	w.join(canary)
	w.wantStage(t, disrupt.Draining, "")
	w.wantSearch("b>m.8")
}

func TestTakeover(t *testing.T) {
	w := newWorld(t)
	karpenters := func(meta *metav1.ObjectMeta, hash, version string) {
		meta.Annotations[v1.AnnotationNodePoolHash], meta.Annotations[v1.AnnotationNodePoolHashVersion] = hash, version
	}
	for name, stamp := range map[string][2]string{"current": {"111", "v3"}, "stale": {"222", "v3"}, "older": {"333", "v2"}, "flagged": {"333", "v2"}} {
		w.node(name, "m.4")
		w.editClaim(name, func(c *v1.NodeClaim) { karpenters(&c.ObjectMeta, stamp[0], stamp[1]) })
	}
	w.setCondition("flagged", v1.ConditionDrifted, "NodePoolDrifted", "")
	edit(w, w.pool(), func(p *v1.NodePool) { karpenters(&p.ObjectMeta, "111", "v3") })

	foreseen := disrupt.PreviewTakeover(w.input())
	wantText(t, fmt.Sprint(foreseen.Replaced, foreseen.NeedOptIn), "[{nodeclaim/flagged the node has drifted", "{nodeclaim/stale", "consolidate-adopted=true")
	if len(foreseen.Replaced) != 2 {
		t.Errorf("foreseen to be replaced: %v", foreseen.Replaced)
	}

	w.reconcile()
	if _, version := disrupt.StampOf(w.pool()); version != "v3" {
		t.Error("the pool was stamped in the same pass as its claims, so a crash could lose what they are judged by")
	}
	w.reconcile()
	w.reconcile()
	for name, want := range map[string]string{"current": "", "older": "", "stale": "NodePoolDrifted", "flagged": "NodePoolDrifted"} {
		if _, version := disrupt.StampOf(w.host(name).Claim); w.driftOf(name) != want || version != disrupt.HashVersion {
			t.Errorf("%s has drift %q and version %s, want %q and %s", name, w.driftOf(name), version, want, disrupt.HashVersion)
		}
	}
	if hash, version := disrupt.StampOf(w.pool()); hash != disrupt.Hash(w.pool()) || version != disrupt.HashVersion {
		t.Errorf("the pool has hash %s of version %s", hash, version)
	}

	if moves, _ := w.view().Empty(); len(moves) > 0 {
		t.Errorf("adopted nodes are consolidated before their pool opts in: %s", brief(moves))
	}
	w.annotatePool(v1.AnnotationConsolidateAdopted, "true")
	if moves, _ := w.view().Empty(); len(moves) != 4 {
		t.Errorf("after opting in, got %q", brief(moves))
	}
}

func TestADaemonSetReplacesAnAdoptedNodeOnlyAfterTheOptIn(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.4")
	w.pods("a", "web", 3, 1)
	w.editClaim("a", func(c *v1.NodeClaim) { c.Annotations[v1.AnnotationNodePoolHashVersion] = "v3" })
	w.editPool(func(p *v1.NodePool) { p.Spec.Disruption.ConsolidateAfter = v1.Never })
	w.daemon("2", noon.Add(-time.Hour))
	if got := disrupt.PreviewTakeover(w.input()); len(got.Replaced) != 0 || len(got.NeedOptIn) != 1 || len(got.AfterOptIn) != 1 {
		t.Errorf("before the opt-in, the takeover is foreseen as %+v", got)
	}
	w.reconcile()
	if w.driftOf("a") != "" {
		t.Errorf("drifted as %s", w.driftOf("a"))
	}
	w.annotatePool(v1.AnnotationConsolidateAdopted, "true")
	if got := disrupt.PreviewTakeover(w.input()); len(got.Replaced) != 1 {
		t.Errorf("after the opt-in, the takeover is foreseen as %+v", got)
	}
	w.reconcile()
	if len(w.propose().Moves) != 1 {
		t.Errorf("the node stays: %s", w.why("a"))
	}
}

func TestADaemonSetOverridesNoProtection(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.4")
	w.pods("a", "web", 3, 1)
	w.editClaim("a", func(c *v1.NodeClaim) { c.Spec.TerminationGracePeriod = "1h" })
	w.editPods("a", func(p *corev1.Pod) { p.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
	w.daemon("2", noon.Add(-time.Hour))
	w.reconcile()
	if w.driftOf("a") != removal.DriftDaemonSet {
		t.Fatalf("drifted as %q", w.driftOf("a"))
	}
	w.wantSearch("")
}

func TestAReattachedPodNamesItsReplicaSetAgain(t *testing.T) {
	w := newWorld(t)
	w.node("a", "m.4")
	w.pods("a", "web", 1, 1)
	w.editPods("a", func(p *corev1.Pod) { p.Annotations[v1.AnnotationStartBeforeEvict] = "true" })
	w.do(w.view().Detach([]*cluster.Host{w.host("a")}))
	w.editPods("a", func(p *corev1.Pod) { p.OwnerReferences = nil }) // as its ReplicaSet does
	w.do(disrupt.Reattach(w.host("a")))
	if ref := metav1.GetControllerOf(w.host("a").Pods[0]); ref == nil || ref.Name != "web-abc" || ref.UID != "web" {
		t.Errorf("its controller is %v, so it would outlive a deleted Deployment", ref)
	}
}
