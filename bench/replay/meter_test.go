package replay_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/bench/replay"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/simulate"
)

func minute(n int) time.Time { return simulate.Epoch.Add(time.Duration(n) * time.Minute) }

func TestMeterCountsNodesWithinTheWindow(t *testing.T) {
	small, large := plantest.Type("small", 2, 8, 0.6), plantest.Type("large", 8, 32, 3)
	small.Speed, large.Speed = 1, 2 // each runs for 80 vCPU-minutes of the window
	m := replay.NewMeter(&catalog.Catalog{InstanceTypes: []*catalog.InstanceType{small, large}})
	node := func(uid types.UID, it *catalog.InstanceType, launched, deleted int) {
		claim := &v1.NodeClaim{}
		claim.UID, claim.Labels = uid, catalog.Choice{Type: it, Offering: it.Offerings[0]}.Labels()
		m.Claim(claim, false, minute(launched-1))
		claim.Status.ProviderID = string(uid)
		m.Claim(claim, false, minute(launched))
		m.Claim(claim, true, minute(deleted))
	}
	node("before", large, 1, 9)
	node("throughout", small, 1, 90)
	node("within", large, 20, 30)
	node("after", large, 60, 70)
	node("unknown", plantest.Type("other", 2, 8, 1), 20, 30)

	want := replay.Figures{Cost: 0.4 + 0.5, Speed: 1.5, Launches: 1, Nodes: 1, HourlyCost: 0.6, Unpriced: 1}
	if diff := cmp.Diff(want, m.Between(minute(10), minute(50)), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
}

func TestMeterCountsPodsWithinTheWindow(t *testing.T) {
	m := replay.NewMeter(&catalog.Catalog{})
	type event func(*corev1.Pod)
	created := func(*corev1.Pod) {}
	started := func(p *corev1.Pod) { p.Status.Phase = corev1.PodRunning }
	succeeded := func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }
	deleted := func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
	disrupted := func(reason string) event {
		return func(p *corev1.Pod) {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason}}
		}
	}
	evicted, preempted := disrupted("EvictionByEvictionAPI"), disrupted(corev1.PodReasonPreemptionByScheduler)
	daemon := func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Controller: new(true)}}
	}
	for uid, events := range map[types.UID]map[int]event{
		"evicted in the warm-up": {1: created, 2: started, 5: evicted},
		"evicted":                {1: created, 2: started, 20: evicted, 21: deleted},
		"preempted":              {1: created, 2: started, 14: preempted},
		"scaled down":            {11: created, 13: started, 23: deleted, 24: evicted},
		"job":                    {12: created, 13: started, 33: succeeded, 34: evicted},
		"evicted while waiting":  {30: created, 33: evicted},
		"never started":          {8: created},
		"daemon":                 {11: daemon, 12: started, 20: evicted},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}}
		for n := range 60 {
			if happen := events[n]; happen != nil {
				happen(pod)
				m.Pod(pod, false, minute(n))
			}
		}
	}
	want := replay.Figures{
		Evictions: 1, Displaced: 1, MostWaiting: 3, MeanRunning: (10 + 4 + 10 + 20) / 40.0,
		Waits: []time.Duration{time.Minute, 2 * time.Minute, 3 * time.Minute, 42 * time.Minute},
	}
	if diff := cmp.Diff(want, m.Between(minute(10), minute(50)), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
}
