package disruption_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// These tests run the whole loop. The simulator checks limits, budgets, PDBs and each move's saving at every write.

func notes(w *simulate.World, kind loop.NoteKind, since time.Time) []loop.Note {
	return slices.DeleteFunc(slices.Clone(w.Notes()), func(n loop.Note) bool { return n.Kind != kind || n.At.Before(since) })
}

func TestWeek(t *testing.T) { week(t, 1) }

func TestSoakWeeks(t *testing.T) {
	if os.Getenv("JOINERY_SOAK") == "" {
		t.Skip("run by make soak")
	}
	for seed := uint64(2); seed <= 20; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			week(t, seed)
		})
	}
}

// week changes the load every eight hours, with a new image and a restart on some days, and then holds it steady.
func week(t *testing.T, seed uint64) {
	const apps, period = 6, 8 * time.Hour
	random := rand.New(rand.NewPCG(seed, 0))
	pool := simtest.Pool("general")
	pool.Spec.Limits = simtest.Resources(96_000, 1<<20)
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "30%"}, {Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: "2h"}}
	guarded := simtest.Deployment("guarded", 1, 500, 512)
	guarded.Spec.Template.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "24h"} // it lapses soon after a change of load
	objects := []cluster.Object{pool, guarded, simtest.DaemonSet("cni", 100, 128), simtest.StatefulSet("db", 2, 1000, 4096), simtest.PDB("db", 1)}
	for i := range apps {
		cpu := 250 << random.IntN(4)
		d := simtest.Deployment(fmt.Sprint("app", i), 1, cpu, cpu<<random.IntN(4))
		if i == 0 {
			d.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: simtest.Selector(d.Name)},
			}
		}
		objects = append(objects, d)
		if i%2 == 0 {
			objects = append(objects, simtest.PDB(d.Name, 1))
		}
	}
	w := simtest.Start(t, simulate.Config{Seed: seed}, objects...)

	for turn := 0; w.Elapsed() < 7*24*time.Hour; turn++ {
		for i := range apps {
			simtest.Must(t, w.Scale(fmt.Sprint("deployment/app", i), 1+random.IntN(9)))
		}
		switch turn % 7 {
		case 3:
			w.Cloud.SetImage(fmt.Sprint("image-", turn))
		case 5:
			w.After(time.Duration(70+random.IntN(60))*time.Second, func() { w.Restart(20 * time.Second) })
		}
		w.Run(period - 2*time.Hour)
		quietFrom, cost := w.Now(), w.HourlyCost()
		w.Run(2 * time.Hour)
		simtest.Settle(t, w, time.Hour)
		// Small savings become due only now, so there may be moves. But they must leave the fleet cheaper.
		if late := notes(w, loop.NoteDisrupting, quietFrom); len(late) > 1 && w.HourlyCost() >= cost || !w.AllRunning() {
			t.Fatalf("%s after the load changed there are %d moves, from $%.4f to $%.4f an hour, and all pods run: %t",
				period-2*time.Hour, len(late), cost, w.HourlyCost(), w.AllRunning())
		}
	}
	holdSteady(t, w)
	moves := notes(w, loop.NoteDisrupting, time.Time{})
	t.Logf("%d moves, %d undone, %d evictions", len(moves), len(notes(w, loop.NoteMoveUndone, time.Time{})), len(w.Evictions()))
	if !slices.ContainsFunc(moves, func(n loop.Note) bool { return n.Move.Reason == v1.ReasonUnderutilized && len(n.Move.Launches) > 0 }) {
		t.Error("no node was ever replaced to save money, so the week shows little")
	}
}

// holdSteady requires that the moves stop. A small saving waits for up to a day, and taking it can reveal another,
// so a few days may each have some, if they leave the fleet cheaper. After a day without, there are no more.
func holdSteady(t *testing.T, w *simulate.World) {
	t.Helper()
	const longerThanAWait, busyDays = 26 * time.Hour, 3
	day := func() (moves []loop.Note, saved float64) {
		from, cost := w.Now(), w.HourlyCost()
		w.Run(longerThanAWait)
		simtest.Settle(t, w, time.Hour)
		return notes(w, loop.NoteDisrupting, from), cost - w.HourlyCost()
	}
	for busy := 1; ; busy++ {
		moves, saved := day()
		if len(moves) == 0 {
			break
		}
		if busy > busyDays || saved < 1e-6 {
			t.Fatalf("day %d of steady load saves $%.4f an hour, and has the move: %s", busy, saved, moves[0].Message)
		}
	}
	if moves, _ := day(); len(moves) > 0 {
		t.Errorf("the moves begin again under steady load: %s", moves[0].Message)
	}
}

// fleet returns a world at rest with ten nodes, each with room to spare.
func fleet(t *testing.T, more ...cluster.Object) *simulate.World {
	pool := simtest.Pool("general", simtest.In(corev1.LabelInstanceTypeStable, "m4", "m8"))
	pool.Spec.Disruption.Budgets, pool.Spec.Limits = []v1.Budget{{Nodes: "50%"}}, nil
	web := simtest.Deployment("web", 10, 3000, 1024)
	web.Spec.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	w := simtest.Start(t, simulate.Config{Seed: 1}, append(more, pool, web)...)
	w.Run(time.Hour)
	if len(w.Nodes()) != 10 || !w.AllRunning() {
		t.Fatalf("%d nodes, and all pods run: %t", len(w.Nodes()), w.AllRunning())
	}
	return w
}

func TestRolloutOfABrokenImage(t *testing.T) {
	for _, fault := range []cause.ID{cause.SwapEnabled, fake.SilentBoot} {
		t.Run(string(fault), func(t *testing.T) {
			w := fleet(t)
			simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fault, Image: "broken"}))
			w.Cloud.SetImage("broken")
			w.Run(time.Hour)
			w.Restart(time.Minute)
			w.Run(11 * time.Hour)
			if launched, evicted := len(w.Cloud.History())-10, len(w.Evictions()); launched != 1 || evicted != 0 {
				t.Fatalf("%d extra nodes and %d evictions, want 1 and 0", launched, evicted)
			}
			stop := w.Pools()[0].Annotations[v1.AnnotationRolloutStopped]
			if stop == "" || fault == cause.SwapEnabled && !strings.Contains(stop, "swap") {
				t.Errorf("the pool's record of the stop is %q", stop)
			}

			w.Cloud.SetImage("fixed")
			w.Run(time.Hour)
			if i := slices.IndexFunc(w.Claims(), func(c *v1.NodeClaim) bool { return c.Status.ImageID != "fixed" }); i >= 0 {
				t.Errorf("an hour after a good image, %s is still on the old one", w.Claims()[i].Name)
			}
			if evicted := len(w.Evictions()); evicted != 10 || slices.Max(w.Waits()[10:]) > 15*time.Second {
				t.Errorf("%d evictions, and a pod waited %s; want each pod to move once, to a node that was ready", evicted, slices.Max(w.Waits()[10:]))
			}
		})
	}
}

func TestCrashInMidMove(t *testing.T) {
	for after := time.Duration(0); after < 2*time.Minute; after += 13 * time.Second {
		w := fleet(t)
		simtest.Must(t, simulate.Edit(w, "nodepool/general", func(p *v1.NodePool) { p.Spec.Template.Metadata.Labels = map[string]string{"release": "2"} }))
		w.Run(after)
		w.Restart(5 * time.Second)
		w.Run(20 * time.Minute)
		stale := slices.ContainsFunc(w.Nodes(), func(n *corev1.Node) bool { return n.Labels["release"] != "2" || len(n.Spec.Taints) > 0 })
		if stale || len(w.Nodes()) != 10 || len(w.Evictions()) != 10 {
			t.Errorf("after a crash at %s: %d nodes, %d evictions; some node is old or tainted: %t", after, len(w.Nodes()), len(w.Evictions()), stale)
		}
	}
}

func TestNewDaemonSetThatDoesNotFit(t *testing.T) {
	w := fleet(t)
	agent := simtest.DaemonSet("agent", 1500, 256)
	agent.Spec.Template.Spec.PriorityClassName = ""
	simtest.Must(t, w.Apply(agent))
	w.Run(time.Hour)
	if waiting := slices.ContainsFunc(w.Pods(), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" }); waiting || len(w.Cloud.History()) != 20 {
		t.Errorf("%d machines in all, want 20; some pod waits: %t", len(w.Cloud.History()), waiting)
	}
}

func TestRepairReplacesAHungNode(t *testing.T) {
	settings := loop.DefaultSettings()
	settings.Disruption.Repair = true
	w := simtest.Start(t, simulate.Config{Settings: &settings}, simtest.Pool("general"), simtest.StatefulSet("db", 1, 1000, 1024))
	w.Run(time.Hour)
	hung := w.Claims()[0]
	w.Cloud.Hang(hung.Status.ProviderID)
	w.Run(45 * time.Minute)
	if claims := w.Claims(); len(claims) != 1 || claims[0].Name == hung.Name || !w.AllRunning() {
		t.Errorf("%d claims, and all pods run: %t", len(claims), w.AllRunning())
	}
}

// Each pod has a node of its own. The default budget is one of ten nodes, and two of twelve, which three hung nodes exceed.
func TestHungNodesGoOnceEmptyIfTheBudgetCoversThem(t *testing.T) {
	for hung, want := range map[int]int{1: 2, 3: 12} {
		w := simtest.Start(t, simulate.Config{}, simtest.Pool("general"), simtest.With(simtest.Deployment("web", 9, 500, 512), simtest.Apart()))
		w.Run(time.Hour)
		for _, claim := range w.Claims()[:hung] {
			w.Cloud.Hang(claim.Status.ProviderID)
		}
		w.Run(time.Hour)
		simtest.Must(t, w.Scale("deployment/web", 2))
		w.Run(2 * time.Hour)
		if got := len(w.Claims()); got != want || !w.AllRunning() {
			t.Errorf("with %d hung, %d nodes are left, not %d; all pods run: %t", hung, got, want, w.AllRunning())
		}
	}
}

func TestDryRunReportsMovesAndWritesNothing(t *testing.T) {
	settings := loop.DefaultSettings()
	w := simtest.Start(t, simulate.Config{Settings: &settings}, simtest.Pool("general"), simtest.Deployment("web", 4, 3000, 4096))
	w.Run(time.Hour)
	settings.DryRun = true
	w.Restart(time.Second)
	writes := w.Writes()
	simtest.Must(t, simulate.Edit(w, "deployment/web", func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) }))
	w.Run(time.Hour)
	if len(notes(w, loop.NoteWouldDisrupt, time.Time{})) == 0 || w.Writes() != writes {
		t.Errorf("%d moves reported and %d writes, want some and none", len(notes(w, loop.NoteWouldDisrupt, time.Time{})), w.Writes()-writes)
	}
}
