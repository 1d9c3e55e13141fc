package loop_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/node/seating"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

func notes(w *simulate.World, kind loop.NoteKind) []loop.Note {
	return slices.DeleteFunc(slices.Clone(w.Notes()), func(n loop.Note) bool { return n.Kind != kind })
}

// hasEvent reports whether an object whose KIND/NAME starts with prefix got an event that contains text.
func hasEvent(w *simulate.World, prefix, text string) bool {
	return slices.ContainsFunc(w.Events(), func(e simulate.Event) bool {
		return strings.HasPrefix(strings.ToLower(e.Object), prefix) && strings.Contains(e.Reason+" "+e.Message, text)
	})
}

func with(change func(*loop.Settings)) *loop.Settings {
	settings := loop.DefaultSettings()
	change(&settings)
	return &settings
}

func TestALonePodIsClaimedForAtOnce(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 0, 500, 512))
	w.Run(time.Minute)
	simtest.Must(t, w.Scale("deployment/web", 1))
	w.Run(250 * time.Millisecond)
	if n := len(w.Claims()); n != 1 {
		t.Fatalf("%d claims after 250 ms, want 1", n)
	}
}

func TestABurstIsPackedTogether(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 0, 500, 512))
	w.Run(time.Minute)
	for n := 1; n <= 28; n++ {
		simtest.Must(t, w.Scale("deployment/web", n))
		w.Run(time.Duration(n) * 20 * time.Millisecond) // ever slower, and past the window of a lone pod
	}
	simtest.Settle(t, w, 5*time.Minute)
	claimed := notes(w, loop.NoteClaimed)
	if span := claimed[len(claimed)-1].At.Sub(claimed[0].At); span > 100*time.Millisecond {
		t.Errorf("%d claims were made over %s, want one batch", len(claimed), span)
	}
}

func TestAnExplicitBatchWindowHolds(t *testing.T) {
	settings := with(func(s *loop.Settings) { s.BatchIdle = 3 * time.Second })
	w := simtest.Start(t, simulate.Config{Settings: settings}, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	if w.Run(2500 * time.Millisecond); len(w.Claims()) != 0 {
		t.Fatal("claimed before the window closed")
	}
	if w.Run(2 * time.Second); len(w.Claims()) != 1 {
		t.Fatal("no claim after the window closed")
	}
}

func TestEachWayOfSeatingRunsThePodsAndOpensTheNodes(t *testing.T) {
	for _, mode := range []seating.Mode{seating.Nominating, seating.Binding, seating.Off} {
		t.Run(string(mode), func(t *testing.T) {
			w := simtest.Start(t, simulate.Config{Settings: with(func(s *loop.Settings) { s.Seating = mode })},
				simtest.Pool("general"), simtest.Deployment("compute", 30, 1900, 1024), simtest.Deployment("cache", 30, 300, 6000))
			if !w.RunUntil(3*time.Minute, w.AllRunning) {
				t.Fatal("pods still wait")
			}
			w.Run(time.Second)
			for _, node := range w.Nodes() {
				if node.Spec.Unschedulable {
					t.Errorf("%s is still cordoned", node.Name)
				}
			}
			claimed, seated := notes(w, loop.NoteClaimed), notes(w, loop.NoteSeated)
			if (len(seated) == 0) != (mode == seating.Off) {
				t.Errorf("%d nodes were seated", len(seated))
			}
			if late := claimed[len(claimed)-1].At.Sub(claimed[0].At); mode != seating.Off && late > time.Second {
				t.Errorf("a node was bought %s after the plan, for pods that lost their seats", late)
			}
		})
	}
}

func TestSoldOutOfferingsAreAvoidedAndTriedAgainLater(t *testing.T) {
	pool := simtest.Pool("general", simtest.In(corev1.LabelInstanceTypeStable, "c4"))
	w := simtest.Start(t, simulate.Config{}, pool, simtest.Deployment("web", 1, 3000, 512))
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: cause.InsufficientCapacity}))
	w.Run(2 * time.Minute)
	if n := len(notes(w, loop.NoteClaimed)); n != 1 || len(w.Claims()) != 0 {
		t.Errorf("%d claims were made and %d remain, want 1 and 0", n, len(w.Claims()))
	}
	if !hasEvent(w, "pod/", string(cause.InsufficientCapacity)) {
		t.Errorf("the pod was not told why it waits: %v", w.Events())
	}
	w.Cloud.Fix(cause.InsufficientCapacity)
	if !w.RunUntil(3*time.Minute, w.AllRunning) {
		t.Error("the pod still waits")
	}
}

func TestALaunchFallsBackToAnotherType(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 1, 3000, 512))
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: cause.InsufficientCapacity, InstanceType: "c4"}))
	if !w.RunUntil(time.Minute, w.AllRunning) {
		t.Fatal("the pod still waits")
	}
	if got := w.Claims()[0].Labels[corev1.LabelInstanceTypeStable]; got != "m4" {
		t.Errorf("launched %s, want the next cheapest, m4", got)
	}
}

func TestAnOverestimateIsLearnedAndDoesNotLoop(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 1, 1000, 7600))
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: cause.MemoryOverestimated}))
	w.Run(time.Hour)
	if n := len(notes(w, loop.NoteClaimed)); !w.AllRunning() || n < 2 || n > 3 {
		t.Errorf("running = %t after %d claims, want true after a miss for each type that only just fits", w.AllRunning(), n)
	}
}

func TestAStaticPoolKeepsItsReplicas(t *testing.T) {
	pool := simtest.Pool("static")
	pool.Spec.Replicas = new(int64(3))
	pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: resource.MustParse("4")}
	w := simtest.Start(t, simulate.Config{}, pool)
	expect := func(want int) {
		t.Helper()
		w.Run(5 * time.Minute)
		if got, status := len(w.Cloud.Machines()), *w.Pools()[0].Status.Nodes; got != want || status != int64(want) {
			t.Fatalf("%d machines and status.nodes %d, want %d", got, status, want)
		}
	}
	expect(3)
	simtest.Must(t, w.Delete("nodeclaim/"+w.Claims()[0].Name))
	expect(3)
	simtest.Must(t, w.Scale("nodepool/static", 9))
	expect(4)

	simtest.Must(t, w.Apply(simtest.Deployment("web", 1, 500, 512)))
	w.Run(time.Minute)
	simtest.Must(t, w.Scale("nodepool/static", 1))
	expect(1)
	if n := len(w.Evictions()); n != 0 {
		t.Errorf("%d pods were evicted although empty nodes could go", n)
	}
}

func TestAnInterruptedNodeIsReplacedAtOnce(t *testing.T) {
	w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.Deployment("web", 2, 500, 512), simtest.PDB("web", 1))
	simtest.Settle(t, w, 5*time.Minute)
	w.Cloud.Interrupt(w.Claims()[0].Status.ProviderID)
	if w.Run(12 * time.Second); len(w.Claims()) < 2 {
		t.Fatal("no replacement while the node drains")
	}
	simtest.Settle(t, w, 5*time.Minute)
	if n := len(notes(w, loop.NoteClaimed)); n != 2 {
		t.Errorf("%d claims, want the first and one replacement", n)
	}
}

func TestADryRunReportsAndWritesNothing(t *testing.T) {
	w := simtest.Start(t, simulate.Config{Settings: with(func(s *loop.Settings) { s.DryRun = true })},
		simtest.Pool("general"), simtest.Deployment("web", 2, 500, 512), simtest.Deployment("huge", 1, 500_000, 512))
	w.Run(10 * time.Minute)
	if w.Writes() != 0 || len(w.Events()) != 0 {
		t.Errorf("%d writes and %d events", w.Writes(), len(w.Events()))
	}
	if would, refused := notes(w, loop.NoteWouldLaunch), notes(w, loop.NoteUnschedulable); len(would) != 1 || len(refused) != 1 {
		t.Errorf("reported %v and %v, want one launch and one refusal, each once", would, refused)
	}
}

func TestAnInvalidPoolSaysSoAndStopsNoOther(t *testing.T) {
	bad := simtest.Pool("bad")
	bad.Spec.Weight = new(int32(50))
	taint := corev1.Taint{Key: "twice", Effect: corev1.TaintEffectPreferNoSchedule}
	bad.Spec.Template.Spec.Taints, bad.Spec.Template.Spec.StartupTaints = []corev1.Taint{taint}, []corev1.Taint{taint}
	w := simtest.Start(t, simulate.Config{}, bad, simtest.Pool("good"), simtest.Deployment("web", 1, 500, 512))
	if !w.RunUntil(time.Minute, w.AllRunning) || w.Claims()[0].Labels[v1.LabelNodePool] != "good" {
		t.Error("the pod does not run on the good pool")
	}
	conditions := w.Pools()[0].Status.Conditions
	if conditions.IsTrue(v1.ConditionReady) || !strings.Contains(conditions.Get(v1.ConditionValidationSucceeded).Message, "twice") {
		t.Errorf("conditions of the bad pool: %v", conditions)
	}
}
