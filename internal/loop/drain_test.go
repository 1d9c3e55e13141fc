package loop_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// running returns a world in which the objects' pods have been running for a while.
func running(t *testing.T, objects ...cluster.Object) *simulate.World {
	t.Helper()
	w := simtest.Start(t, simulate.Config{}, objects...)
	if w.Run(5 * time.Minute); !w.AllRunning() {
		t.Fatal("pods still wait")
	}
	return w
}

func drift(t *testing.T, w *simulate.World) {
	t.Helper()
	simtest.Must(t, simulate.Edit(w, "nodepool/general", func(p *v1.NodePool) {
		p.Spec.Template.Metadata.Labels = map[string]string{"generation": "2"}
	}))
}

func driftedNodes(w *simulate.World) int {
	return len(slices.DeleteFunc(slices.Clone(w.Nodes()), func(n *corev1.Node) bool { return n.Labels["generation"] == "2" }))
}

func TestPodsThatTolerateTheDrainKeepTheirBudget(t *testing.T) {
	for name, c := range map[string]struct {
		traits   []simtest.Trait
		finishes bool
	}{
		"the disrupted taint":          {[]simtest.Trait{simtest.Tolerating(v1.TaintDisrupted)}, true},
		"everything, one on each node": {[]simtest.Trait{simtest.Tolerating(""), simtest.Apart()}, true},
		"everything, all on one node":  {[]simtest.Trait{simtest.Tolerating("")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			const replicas = 4
			w := running(t, simtest.Pool("general"), simtest.With(simtest.Deployment("web", replicas, 200, 256), c.traits...), simtest.PDB("web", 1))
			drift(t, w)
			fewest := replicas
			w.RunUntil(time.Hour, func() bool {
				up, _ := w.PodCounts()
				fewest = min(fewest, up)
				return false
			})
			if fewest < replicas-1 || (driftedNodes(w) == 0) != c.finishes {
				t.Errorf("%d of %d pods ran at the worst, and %d nodes are still drifted", fewest, replicas, driftedNodes(w))
			}
			if !c.finishes && (!hasEvent(w, "node/", "tolerate every taint") || len(w.Cloud.History()) != 1) {
				t.Errorf("want the reason on the node and no replacement; %d machines were launched", len(w.Cloud.History()))
			}
		})
	}
}

func TestPodsThatComeBackAreNotEvictedWithoutEnd(t *testing.T) {
	const replicas = 3
	w := running(t, simtest.Pool("general"), simtest.With(simtest.Deployment("web", replicas, 200, 256), simtest.Tolerating("")))
	old := w.Claims()[0].Name
	simtest.Must(t, w.Delete("nodeclaim/"+old))
	w.Run(10 * time.Minute)
	if _, err := w.Find("nodeclaim/" + old); err == nil || !w.AllRunning() || len(w.Evictions()) > 2*replicas {
		t.Errorf("the claim is gone: %t; all pods run: %t; %d evictions", err != nil, w.AllRunning(), len(w.Evictions()))
	}
}

func TestARefusedEvictionHoldsUpNoOtherPod(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusInternalServerError, http.StatusGatewayTimeout} {
		guarded := simtest.With(simtest.Deployment("broker", 1, 900, 512), simtest.RefusingEviction(status))
		w := running(t, simtest.Pool("general"), guarded, simtest.Deployment("web", 3, 100, 128))
		simtest.Must(t, w.Delete("nodeclaim/"+w.Claims()[0].Name))
		if w.Run(5 * time.Second); len(w.Evictions()) != 3 || !hasEvent(w, "pod/", "denied the request") {
			t.Errorf("status %d: %d of the 3 other pods were evicted; events: %v", status, len(w.Evictions()), w.Events())
		}
	}
}

func TestNoSpareIsKeptForAPodThatCannotMove(t *testing.T) {
	web := func(traits ...simtest.Trait) cluster.Object {
		return simtest.With(simtest.Deployment("web", 1, 500, 512), traits...)
	}
	second := simtest.PDB("web", 1)
	second.Name = "second"
	for name, c := range map[string]struct {
		objects []cluster.Object
		spares  int // only a refusal that no object shows may cost one, for a while
	}{
		"minAvailable equals the replicas": {[]cluster.Object{web(), simtest.MinAvailable("web", "1")}, 0},
		"a percentage rounds up to them":   {[]cluster.Object{web(), simtest.MinAvailable("web", "50%")}, 0},
		"two budgets":                      {[]cluster.Object{web(), simtest.PDB("web", 1), second}, 0},
		"a webhook":                        {[]cluster.Object{web(simtest.RefusingEviction(http.StatusForbidden))}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			pool := simtest.Pool("general")
			pool.Spec.Template.Spec.ExpireAfter = "1h"
			w := running(t, append(c.objects, pool)...)
			w.Run(4 * time.Hour)
			if launched, paid := len(w.Cloud.History()), len(w.Cloud.Machines()); launched != 1+c.spares || paid != 1 {
				t.Errorf("%d machines were launched and %d are paid for, want %d and 1", launched, paid, 1+c.spares)
			}
		})
	}
}

func TestDriftBuysForAProtectedPodOnlyJustBeforeItsDeadline(t *testing.T) {
	pool := simtest.Pool("general")
	pool.Spec.Template.Spec.TerminationGracePeriod = "2h"
	w := running(t, pool, simtest.With(simtest.Deployment("train", 1, 500, 512), simtest.Annotated(v1.AnnotationDoNotDisrupt, "true")))
	drift(t, w)
	if w.Run(110 * time.Minute); len(w.Cloud.History()) != 1 {
		t.Fatalf("%d machines were launched while the pod could not move", len(w.Cloud.History()))
	}
	w.Run(20 * time.Minute)
	if waits := w.Waits(); len(w.Cloud.History()) != 2 || len(waits) != 2 || waits[1] > 10*time.Second {
		t.Errorf("%d machines were launched, and the pods waited %v; want the second to find its node ready", len(w.Cloud.History()), waits)
	}
}

func TestAMoveIsUndoneWhenItsPodMayNotBeDetached(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 1, 500, 512), simtest.Annotated(v1.AnnotationStartBeforeEvict, "true"))
	w := running(t, simtest.Pool("general"), web, simtest.MinAvailable("web", "1"))
	w.ForbidPodPatches(true)
	drift(t, w)
	w.Run(6 * time.Hour)
	undone := notes(w, loop.NoteMoveUndone)
	if len(undone) != 1 || !strings.Contains(undone[0].Message, "rbac.startBeforeEvict") {
		t.Errorf("want the move undone once, naming the setting; got %v", undone)
	}
	if nodes := w.Nodes(); len(nodes) != 1 || len(nodes[0].Spec.Taints) > 0 || len(w.Evictions()) > 0 {
		t.Errorf("%d nodes, the first with the taints %v, after %d evictions", len(nodes), nodes[0].Spec.Taints, len(w.Evictions()))
	}
}

func TestAMoveIsUndoneWithinTenMinutesIfItsReplacementIsSilent(t *testing.T) {
	w := running(t, simtest.Pool("general"), simtest.Deployment("web", 1, 500, 512))
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fake.SilentBoot}))
	drift(t, w)
	if w.Run(10*time.Minute + 30*time.Second); len(notes(w, loop.NoteMoveUndone)) != 1 || len(w.Nodes()[0].Spec.Taints) > 0 {
		t.Errorf("the old node has the taints %v", w.Nodes()[0].Spec.Taints)
	}
}

func TestPodsOfLittleWorthStillKeepTheirNode(t *testing.T) {
	for _, trait := range []simtest.Trait{simtest.Priority(-1_000_000_000), simtest.Annotated(corev1.PodDeletionCost, "-2147483647")} {
		w := running(t, simtest.Pool("general"), simtest.With(simtest.Deployment("web", 4, 200, 256), trait))
		if w.Run(time.Hour); len(w.Evictions()) > 0 || len(w.Cloud.History()) != 1 {
			t.Errorf("%d evictions and %d launches under steady demand", len(w.Evictions()), len(w.Cloud.History()))
		}
	}
}
