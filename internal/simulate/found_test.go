package simulate_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/node/seating"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// These are stories that the fault finder first told. They do not depend on its seeds.

func TestAnInstanceThatTheCloudDeniesAtFirstIsStillTerminated(t *testing.T) {
	w := simtest.Start(t, simulate.Config{Boot: 3 * time.Second}, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	w.RunUntil(time.Minute, w.AllRunning)
	w.SetChaos(simulate.Chaos{BadListing: 1})
	simtest.Must(t, w.Delete("deployment/web"))
	simtest.Must(t, w.Delete("nodepool/general"))
	w.Run(2 * time.Minute)
	if left := w.Cloud.Machines(); len(left) > 0 {
		t.Errorf("%s still runs", left[0].ID())
	}
}

func TestALaunchThatTimedOutKeepsTheInstanceThatItMade(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	for len(w.Claims()) == 0 {
		w.Run(100 * time.Millisecond)
	}
	w.Run(100 * time.Millisecond)
	w.Restart(6 * time.Minute) // with the launch in flight
	w.After(6*time.Minute+500*time.Millisecond, func() { simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fake.Unreachable})) })
	w.Run(7 * time.Minute)
	w.Cloud.Fix(fake.Unreachable)
	simtest.Settle(t, w, 5*time.Minute)
	if n := len(w.Cloud.History()); n != 1 {
		t.Errorf("%d instances were launched, want 1", n)
	}
}

func TestALaunchThatCannotBeRepeatedKeepsTheInstanceThatItMade(t *testing.T) {
	for name, spoil := range map[string]func(*testing.T, *simulate.World){
		"nothing is on offer": func(_ *testing.T, w *simulate.World) { w.Cloud.SetCatalog(&catalog.Catalog{}) },
		"the launch is refused": func(t *testing.T, w *simulate.World) {
			simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: cause.ControllerPermissionDenied}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			const nodes = 3
			w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", nodes, 12_000, 512))
			for len(w.Claims()) < nodes {
				w.Run(10 * time.Millisecond)
			}
			w.Run(100 * time.Millisecond)
			w.Restart(time.Minute) // with the launches in flight
			w.Run(50 * time.Second)
			if len(w.Nodes()) != nodes || slices.ContainsFunc(w.Claims(), func(c *v1.NodeClaim) bool { return c.Status.ProviderID != "" }) {
				t.Fatalf("want %d Nodes whose launch is not recorded", nodes)
			}
			spoil(t, w)
			w.Run(10 * time.Minute)
			if launched, running := len(w.Cloud.History()), len(w.Cloud.Machines()); launched != nodes || running != nodes || !w.AllRunning() {
				t.Errorf("%d instances were launched and %d run, want %d; all pods run: %t", launched, running, nodes, w.AllRunning())
			}
		})
	}
}

func TestAStalledWatchIsNotTakenForStalledNodes(t *testing.T) {
	for seed := range uint64(5) {
		w := simtest.Start(t, simulate.Config{Seed: seed},
			simtest.Pool("general"), simtest.DaemonSet("bridge-cni", 50, 64), simtest.Deployment("web", 4, 12_000, 512))
		w.Run(26 * time.Second) // the Nodes have registered, and are about to be Ready
		w.SetChaos(simulate.Chaos{StaleWatch: 1})
		w.Run(3 * time.Minute)
		for _, m := range w.Cloud.History()[:4] {
			if m.Terminating && slices.ContainsFunc(w.Notes(), func(n loop.Note) bool { return n.Reason == "join_failed" }) {
				t.Errorf("seed %d: %s was Ready, and was terminated for not joining", seed, m.NodeName)
			}
		}
	}
}

func TestAClaimThatADeadLeaderSentIsNotLaunched(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	w.RunUntil(time.Minute, w.AllRunning)
	first := w.Claims()[0]
	late := &v1.NodeClaim{Spec: first.Spec}
	late.Name, late.Finalizers, late.Labels = "general-late", first.Finalizers, map[string]string{v1.LabelNodePool: "general"}
	lifecycle.SetAttempt(late, 1)
	simtest.Must(t, w.Apply(late))
	w.Run(time.Minute)
	if claims, instances := len(w.Claims()), len(w.Cloud.History()); claims != 1 || instances != 1 {
		t.Errorf("%d claims and %d instances, want 1 of each", claims, instances)
	}
}

func TestACordonDoesNotOutlastALostClaim(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	for len(w.Nodes()) == 0 || !w.Nodes()[0].Spec.Unschedulable {
		w.Run(100 * time.Millisecond)
	}
	w.LoseClaim(w.Claims()[0].Name)
	simtest.Must(t, w.Delete("nodepool/general"))
	if w.Run(30 * time.Second); w.Nodes()[0].Spec.Unschedulable {
		t.Error("the node is still cordoned")
	}
}

func TestNoPodIsBoundToANodeThatIsOpening(t *testing.T) {
	settings := loop.DefaultSettings()
	settings.Seating = seating.Binding
	for down, want := range map[time.Duration]bool{time.Second: true, time.Minute: false} {
		w := simtest.Start(t, simulate.Config{Settings: &settings}, simtest.Pool("general"), simtest.Deployment("web", 30, 100, 128))
		initialized := func(c *v1.NodeClaim) bool { return c.Status.Conditions.IsTrue(v1.ConditionInitialized) }
		for !slices.ContainsFunc(w.Claims(), initialized) {
			w.Run(time.Millisecond)
		}
		first := w.Claims()[slices.IndexFunc(w.Claims(), initialized)].Name
		w.Restart(down)
		simtest.Settle(t, w, 5*time.Minute)
		if bound := slices.ContainsFunc(w.Notes(), func(n loop.Note) bool { return n.Kind == loop.NoteSeated && n.Host.Name() == first }); bound != want {
			t.Errorf("after %s without a controller, Joinery bound pods: %t", down, bound)
		}
	}
}

func TestPodsThatKeepTheirNominationsDoNotKeepEachOtherWaiting(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 12, 100, 128), simtest.NeverPreempting())
	web.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: simtest.Selector("web"),
	}}
	simtest.Settle(t, simtest.Start(t, simulate.Config{}, simtest.Pool("general"), web), 3*time.Minute)
}

func TestAMoveWhoseSuccessorLandsOnTheOldNodeIsNotRepeated(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 1, 500, 512), simtest.Tolerating(""), simtest.Annotated(v1.AnnotationStartBeforeEvict, "true"))
	web.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{ // which makes the scheduler's choice certain
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: simtest.Selector("web")},
		}},
	}}
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), web)
	simtest.Settle(t, w, 5*time.Minute)
	launched := len(w.Cloud.History())
	w.Cloud.SetImage("image-2")
	w.Run(3 * time.Hour)
	if n := len(w.Cloud.History()) - launched; n != 1 || len(w.Nodes()) != 1 || len(w.Evictions()) > 0 {
		t.Errorf("%d replacements were bought, %d nodes are left and %d pods were evicted, want 1, 1 and 0", n, len(w.Nodes()), len(w.Evictions()))
	}
}

func TestANodeThatRunsPodsBeforeItIsRegisteredIsDrained(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"),
		simtest.With(simtest.Deployment("web", 2, 500, 512), simtest.Tolerating("")), simtest.PDB("web", 0))
	w.RunUntil(time.Minute, func() bool { return len(w.Cloud.Machines()) > 0 })
	w.Restart(2 * time.Minute)
	w.Run(time.Minute)
	simtest.Must(t, w.Delete("nodeclaim/"+w.Claims()[0].Name))
	w.Run(5 * time.Minute)
	if first := w.Cloud.History()[0]; first.Terminating {
		t.Errorf("%s was terminated under its pods", first.NodeName)
	}
}

func TestAPodThatIsSeenLateInADrainIsEvictedLikeAnyOther(t *testing.T) {
	pool := simtest.Pool("general")
	pool.Spec.Template.Spec.TerminationGracePeriod = "3m"
	db := simtest.StatefulSet("db", 1, 500, 512)
	web := simtest.Deployment("web", 1, 500, 512)
	web.Spec.Template.Spec.NodeSelector = map[string]string{"example.com/absent": "true"}
	w := simtest.Start(t, simulate.Config{}, pool, db, web, simtest.PDB("web", 0))
	w.Run(2 * time.Minute)
	claim := w.Claims()[0]
	simtest.Must(t, w.Delete("statefulset/db"))
	simtest.Must(t, w.Delete("nodeclaim/"+claim.Name))
	if !w.RunUntil(time.Minute, func() bool { return w.Claims()[0].Status.Conditions.IsTrue(v1.ConditionDrained) }) {
		t.Fatal("the drain did not end")
	}
	// Its volume is still being detached when a binding that was on its way arrives.
	waiting := w.Pods()[slices.IndexFunc(w.Pods(), func(p *corev1.Pod) bool { return p.Labels["app"] == "web" })]
	simtest.Must(t, simulate.Edit(w, "pod/"+waiting.Name, func(p *corev1.Pod) {
		p.Spec.NodeName, p.Status.Phase, p.Status.StartTime = claim.Status.NodeName, corev1.PodRunning, &p.CreationTimestamp
	}))
	w.Run(5 * time.Minute)
	if !slices.ContainsFunc(w.Evictions(), func(e simulate.Eviction) bool { return e.Pod == waiting.Name }) {
		t.Error("the pod was not told to stop before its node's deadline")
	}
}

func TestAMoveWhoseSuccessorCannotRunIsNotRepeatedThatDay(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 1, 500, 512), simtest.Annotated(v1.AnnotationStartBeforeEvict, "true"))
	web.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelOSStable, LabelSelector: simtest.Selector("web")}},
	}}
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), web)
	simtest.Settle(t, w, 5*time.Minute)
	w.Cloud.SetImage("image-2")
	w.Run(3 * time.Hour)
	if n := len(w.Cloud.History()) - 1; n != 1 || len(w.Evictions()) > 0 {
		t.Errorf("%d replacements were bought and %d pods were evicted, want 1 and 0", n, len(w.Evictions()))
	}
}

func TestReplicasThatShareANodeAndMayNotBeDetachedCostOneReplacement(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 3, 100, 128), simtest.Annotated(v1.AnnotationStartBeforeEvict, "true"))
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), web)
	w.ForbidPodPatches(true)
	simtest.Settle(t, w, 5*time.Minute)
	w.Cloud.SetImage("image-2")
	w.Run(10 * time.Minute)
	undone := slices.DeleteFunc(slices.Clone(w.Notes()), func(n loop.Note) bool { return n.Kind != loop.NoteMoveUndone })
	if n := len(w.Cloud.History()) - 1; n != 1 || len(undone) != 1 {
		t.Errorf("%d replacements were bought and %d moves undone, want one of each", n, len(undone))
	}
}

func TestAPodThatLandsOnADrainingNodeDoesNotWaitForTheOthers(t *testing.T) {
	guard := simtest.With(simtest.Deployment("guard", 1, 500, 512), simtest.Annotated(v1.AnnotationDoNotDisrupt, "true"))
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), guard)
	w.Run(5 * time.Minute)
	draining := w.Nodes()[0].Name
	simtest.Must(t, w.Delete("node/"+draining))
	w.Run(5 * time.Minute)
	simtest.Must(t, w.Apply(simtest.With(simtest.Deployment("late", 1, 500, 512), simtest.Tolerating(v1.TaintDisrupted))))
	w.Run(10 * time.Minute)
	stays := slices.ContainsFunc(w.Pods(), func(p *corev1.Pod) bool { return p.Labels["app"] == "late" && p.Spec.NodeName == draining })
	if stays || !w.AllRunning() {
		t.Errorf("the pod is still on the draining node: %t; all pods run: %t", stays, w.AllRunning())
	}
}

func TestAMachineThatJoinsWhileItCannotBeTerminatedIsDrained(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.With(simtest.Deployment("web", 1, 500, 512), simtest.Tolerating("")))
	w.RunUntil(time.Minute, func() bool { return len(w.Claims()) > 0 && w.Claims()[0].Status.ProviderID != "" })
	w.SetChaos(simulate.Chaos{BadListing: 1}) // the cloud answers once that it has no such instance, and then not at all
	simtest.Must(t, w.Delete("nodeclaim/"+w.Claims()[0].Name))
	if !w.RunUntil(10*time.Second, func() bool {
		return slices.ContainsFunc(w.Claims(), func(c *v1.NodeClaim) bool { return c.Status.Conditions.IsTrue(v1.ConditionInstanceTerminating) })
	}) {
		t.Fatal("the claim's instance is not terminating")
	}
	w.SetChaos(simulate.Chaos{})
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fake.Unreachable}))
	w.Run(5 * time.Minute)
	w.Cloud.Fix(fake.Unreachable)
	simtest.Settle(t, w, 15*time.Minute)
	if len(w.Evictions()) == 0 {
		t.Error("the pod that ran on the machine was not evicted")
	}
}

func TestNothingIsBoughtForAPodWhoseClaimIsHeldOnALeavingNode(t *testing.T) {
	db := simtest.With(simtest.Deployment("db", 2, 500, 512), simtest.Mounting("data"))
	pool := simtest.Pool("general")
	pool.Spec.Template.Spec.TerminationGracePeriod = "1h"
	w := simtest.Start(t, simulate.Config{}, pool, simtest.VolumeClaim("data", corev1.ReadWriteOncePod), db, simtest.MinAvailable("db", "2"))
	w.Run(5 * time.Minute)
	simtest.Must(t, simulate.Edit(w, "nodepool/general", func(p *v1.NodePool) { p.Spec.Template.Metadata.Labels = map[string]string{"release": "2"} }))
	w.Run(20 * time.Minute)
	if n := len(w.Cloud.History()); n != 1 {
		t.Errorf("%d machines were launched, want 1", n)
	}
}
