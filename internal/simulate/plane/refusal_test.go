package plane_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

func TestTheAnswersOfTheEvictionAPI(t *testing.T) {
	second, lenient := simtest.PDB("web", 3), simtest.MinAvailable("web", "3")
	second.Name, lenient.Spec.UnhealthyPodEvictionPolicy = "second", new(policyv1.AlwaysAllow)
	healthy := func(*corev1.PodTemplateSpec) {}
	// The pod that is evicted has the trait, and the two others under the budgets are healthy.
	for name, c := range map[string]struct {
		trait   simtest.Trait
		budgets []cluster.Object
		want    int32
	}{
		"two budgets":                     {healthy, []cluster.Object{simtest.PDB("web", 3), second}, 500},
		"pending, under two budgets":      {simtest.NeverStarting(), []cluster.Object{simtest.PDB("web", 0), second}, 0},
		"unready, with enough healthy":    {simtest.Unready(), []cluster.Object{simtest.MinAvailable("web", "2")}, 0},
		"unready, with too few healthy":   {simtest.Unready(), []cluster.Object{simtest.MinAvailable("web", "3")}, 429},
		"unready, and always allowed":     {simtest.Unready(), []cluster.Object{lenient}, 0},
		"healthy, whatever the policy":    {healthy, []cluster.Object{lenient}, 429},
		"a webhook, ahead of the budgets": {simtest.RefusingEviction(403), []cluster.Object{simtest.PDB("web", 0)}, 403},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "a")
			odd := simtest.With(simtest.Deployment("web", 1, 100, 64), c.trait)
			odd.Name = "odd"
			r.apply(append(c.budgets, odd, simtest.Deployment("web", 2, 100, 64))...)
			var got int32
			if status, refused := errors.AsType[*apierrors.StatusError](r.Evict(r.pods("web")[0])); refused {
				got = status.Status().Code
			}
			if got != c.want {
				t.Errorf("status %d, want %d", got, c.want)
			}
		})
	}
}

func TestOnlyAPodThatMayPreemptLosesItsNomination(t *testing.T) {
	r := newRig(t, "a")
	r.apply(simtest.Deployment("web", 1, 9000, 64), simtest.With(simtest.Deployment("batch", 1, 9000, 64), simtest.NeverPreempting()))
	for _, pod := range append(r.pods("web"), r.pods("batch")...) {
		pod = pod.DeepCopy()
		pod.Status.NominatedNodeName = "node-1"
		r.API.Put(pod)
	}
	r.addNode("a")
	if web, batch := r.pods("web")[0].Status.NominatedNodeName, r.pods("batch")[0].Status.NominatedNodeName; web != "" || batch != "node-1" {
		t.Errorf("web is nominated for %q and batch for %q", web, batch)
	}
}

func TestClaimsThatKeepPodsFromEveryNode(t *testing.T) {
	r := newRig(t, "a")
	pv, pvc := simtest.HalfBoundVolume("restored")
	r.apply(pvc, pv, simtest.With(simtest.Deployment("db", 1, 100, 64), simtest.Mounting("restored")),
		simtest.VolumeClaim("single", corev1.ReadWriteOncePod), simtest.With(simtest.Deployment("writer", 2, 100, 64), simtest.Mounting("single")))
	r.expect("db", map[string]int{"": 1})
	r.expect("writer", map[string]int{"node-1": 1, "": 1})
	pv.Spec.ClaimRef = nil
	r.apply(pv)
	r.expect("db", map[string]int{"node-1": 1})
}

func TestTheVolumeOfADeadMachineWaitsUnlessItsNodeIsOutOfService(t *testing.T) {
	for _, tainted := range []bool{false, true} {
		r := newRig(t, "a")
		r.apply(simtest.StatefulSet("db", 1, 100, 64))
		r.addNode("a")
		r.editNode("node-1", func(n *corev1.Node) { n.Finalizers = []string{"example.com/hold"} })
		r.cloud.Kill(r.cloud.Machines()[0].ProviderID)
		r.run(time.Minute)
		r.editNode("node-1", func(n *corev1.Node) {
			if tainted {
				n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute})
			} else {
				n.Finalizers = nil
			}
		})
		r.run(5 * time.Minute)
		if started := plane.Ready(r.pods("db")[0]); started != tainted {
			t.Errorf("tainted: %t; the pod has started after five minutes: %t", tainted, started)
		}
		r.run(2 * time.Minute)
		if !plane.Ready(r.pods("db")[0]) || len(apiserver.List[*storagev1.VolumeAttachment](r.API)) != 1 {
			t.Errorf("tainted: %t; the volume has not moved after seven minutes", tainted)
		}
	}
}
