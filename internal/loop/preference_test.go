package loop_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/node/seating"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

func preferApart(key string) simtest.Trait {
	return func(t *corev1.PodTemplateSpec) {
		term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: simtest.Selector(t.Labels["app"])}
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 50, PodAffinityTerm: term}},
		}}
	}
}

func preferSpread(key string) simtest.Trait {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: simtest.Selector(t.Labels["app"]),
		}}
	}
}

func onDemandPool() *v1.NodePool {
	return simtest.Pool("general", simtest.In(v1.LabelCapacityType, v1.CapacityOnDemand))
}

// podsByDomain counts the pods for each value of a label of their nodes.
func podsByDomain(w *simulate.World, key string) map[string]int {
	counts := map[string]int{}
	for _, node := range w.Nodes() {
		for _, pod := range w.Pods() {
			if pod.Spec.NodeName == node.Name {
				counts[node.Labels[key]]++
			}
		}
	}
	return counts
}

func TestNodesBoughtForAPreferenceGetTheirPodsAndStay(t *testing.T) {
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	for name, c := range map[string]struct {
		trait       func(string) simtest.Trait
		key         string
		pods, nodes int
		settings    func(*loop.Settings)
	}{
		"apart by node":       {trait: preferApart, key: host, pods: 12, nodes: 12},
		"apart by zone":       {trait: preferApart, key: zone, pods: 3, nodes: 3},
		"spread by node":      {trait: preferSpread, key: host, pods: 12, nodes: 12},
		"spread by zone":      {trait: preferSpread, key: zone, pods: 12, nodes: 3},
		"bound":               {preferApart, host, 12, 12, func(s *loop.Settings) { s.Seating = seating.Binding }},
		"preferences ignored": {preferApart, host, 12, 1, func(s *loop.Settings) { s.Plan.IgnorePreferences = true }},
	} {
		t.Run(name, func(t *testing.T) {
			settings := loop.DefaultSettings()
			if c.settings != nil {
				c.settings(&settings)
			}
			web := simtest.With(simtest.Deployment("web", c.pods, 100, 128), c.trait(c.key))
			w := simtest.Start(t, simulate.Config{Settings: &settings}, onDemandPool(), web)
			w.Run(30 * time.Minute)
			if bought, left := len(notes(w, loop.NoteClaimed)), len(w.Nodes()); bought != c.nodes || left != c.nodes {
				t.Errorf("%d nodes were bought and %d are left, want %d", bought, left, c.nodes)
			}
			for domain, pods := range podsByDomain(w, c.key) {
				if pods != c.pods/c.nodes {
					t.Errorf("%s has %d pods, want %d", domain, pods, c.pods/c.nodes)
				}
			}
			if !w.AllRunning() || len(w.Evictions()) > 0 {
				t.Errorf("all running: %t, evictions: %d", w.AllRunning(), len(w.Evictions()))
			}
		})
	}
}

func TestPodsDoNotWaitLongForAPreferredNode(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 6, 100, 128), preferSpread(corev1.LabelTopologyZone))
	w := simtest.Start(t, simulate.Config{}, onDemandPool(), web)
	simtest.Must(t, w.Cloud.Inject(fake.Fault{Cause: fake.SlowBoot, Zone: simtest.Zones[0]}))
	initialized := func(c *v1.NodeClaim) bool { return c.Status.Conditions.IsTrue(v1.ConditionInitialized) }
	if !w.RunUntil(time.Minute, func() bool { return slices.ContainsFunc(w.Claims(), initialized) }) {
		t.Fatal("no node was initialized")
	}
	w.Run(24 * time.Second)
	if !slices.ContainsFunc(w.Claims(), func(c *v1.NodeClaim) bool { return !initialized(c) }) {
		t.Fatal("no node is late")
	}
	if slices.ContainsFunc(w.Pods(), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" }) {
		t.Error("pods still wait, 24 s after the first node could take them")
	}
}

func TestAPreferenceBuysNothingForAnEvictedPodThatFitsARunningNode(t *testing.T) {
	web := simtest.With(simtest.Deployment("web", 3, 100, 128), preferApart(corev1.LabelHostname))
	w := simtest.Start(t, simulate.Config{}, onDemandPool(), web)
	w.Run(5 * time.Minute)
	simtest.Must(t, w.Delete("nodeclaim/"+w.Claims()[0].Name))
	w.Run(5 * time.Minute)
	if bought := len(notes(w, loop.NoteClaimed)); bought != 3 || !w.AllRunning() {
		t.Errorf("%d nodes were bought, want the first 3; all running: %t", bought, w.AllRunning())
	}
}
