package plan_test

import (
	"slices"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestTheCheapestTypeThatFits(t *testing.T) {
	always := corev1.ContainerRestartPolicyAlways
	initContainer := func(milli int64, policy *corev1.ContainerRestartPolicy) pt.Option {
		return func(pod *corev1.Pod) {
			c := corev1.Container{Resources: corev1.ResourceRequirements{Requests: pt.Requests(milli, 0)}, RestartPolicy: policy}
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
		}
	}
	podLevel := func(pod *corev1.Pod) {
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: pt.Requests(5000, 512)}
	}
	overhead := func(pod *corev1.Pod) { pod.Spec.Overhead = pt.Requests(1000, 0) }
	for name, test := range map[string]struct {
		cluster *pt.Cluster
		want    string
	}{
		"CPU":                     {world(pt.Pods("a", 1, 3000, 512)), "c2.x4"},
		"memory":                  {world(pt.Pods("a", 1, 500, 12<<10)), "r1.x2"},
		"the pod count":           {world(pt.Pods("a", 19, 1, 1, pt.Near(0, hostname, pt.App("a")))), "c2.x4"},
		"an init container":       {world(pt.Pods("a", 1, 1000, 512, initContainer(1800, nil))), "c2.x2"},
		"a sidecar":               {world(pt.Pods("a", 1, 1000, 512, initContainer(1800, &always))), "c2.x4"},
		"pod-level requests":      {world(pt.Pods("a", 1, 1000, 512, podLevel)), "c2.x8"},
		"overhead":                {world(pt.Pods("a", 1, 1000, 512, overhead)), "c2.x4"},
		"an extended resource":    {world(pt.Pods("a", 1, 100, 512, pt.Requesting(pt.GPU, 2))), "g1.x8"},
		"a DaemonSet":             {world(pt.Pods("a", 1, 1800, 512), pt.DaemonSet("d", 200, 0)), "c2.x4"},
		"a DaemonSet of one type": {world(pt.Pods("a", 1, 1800, 512), pt.DaemonSet("d", 200, 0, pt.Selecting(pt.LabelFamily, "c2"))), "c1.x2"},
		"a DaemonSet's port": {world(pt.Pods("a", 1, 100, 512, pt.Listening("", 80)),
			pt.DaemonSet("d", 1, 0, pt.Listening("", 80), pt.Selecting(corev1.LabelArchStable, "amd64"))), "a1.x2"},
		"an old label name": {world(pt.Pods("a", 1, 100, 512, pt.Selecting("beta.kubernetes.io/arch", "arm64"))), "a1.x2"},
	} {
		t.Run(name, func(t *testing.T) {
			test.cluster.Add(pt.Pool("default"))
			equal(t, "types", types(plan.Plan(test.cluster.Snapshot(), plan.Options{})), []string{test.want})
		})
	}
}

func TestADaemonSetIsSizedByItsNewestPod(t *testing.T) {
	injected := pt.Pods("d", 1, 1000, 0, pt.On("full"))
	injected[0].OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "d", Controller: new(true)}}
	c := world(pt.Pool("default"), pt.Node("full", choice("c1.x2", "zone-a"), nil), pt.DaemonSet("d", 10, 0), injected, pt.Pods("a", 1, 1500, 0))
	equal(t, "types", types(placed(t, c)), []string{"c2.x4"})
}

func TestPools(t *testing.T) {
	cheap, costly := pt.In(pt.LabelFamily, "c2"), pt.In(pt.LabelFamily, "r2")
	apart := pt.Pods("a", 4, 1500, 512, pt.Apart(0, hostname, pt.App("a")))
	for name, test := range map[string]struct {
		cluster *pt.Cluster
		want    map[string]int
	}{
		"weight ranks above price": {
			world(pt.Pool("cheap", cheap), weighted(pt.Pool("costly", costly), 10), apart), map[string]int{"costly": 4}},
		"equal weights go by price": {
			world(pt.Pool("cheap", cheap), pt.Pool("costly", costly), apart), map[string]int{"cheap": 4}},
		"a full pool overflows": {
			world(pt.Pool("cheap", cheap), limited(weighted(pt.Pool("costly", costly), 10), "cpu", "6"), apart), map[string]int{"cheap": 1, "costly": 3}},
		"a taint keeps pods off": {
			world(tainted(pt.Pool("cheap", cheap), corev1.TaintEffectNoSchedule), pt.Pool("costly", costly), apart), map[string]int{"costly": 4}},
		"PreferNoSchedule is a last resort": {
			world(tainted(pt.Pool("cheap", cheap), corev1.TaintEffectPreferNoSchedule), limited(pt.Pool("costly", costly), "nodes", "1"), apart),
			map[string]int{"cheap": 3, "costly": 1}},
		"an invalid pool stops no other": {
			world(pt.Pool("cheap", cheap, pt.In(hostname, "x")), pt.Pool("costly", costly), apart), map[string]int{"costly": 4}},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "pods by pool", podsBy(placed(t, test.cluster), v1.LabelNodePool), test.want)
		})
	}
}

func TestLimitsRankAbovePrice(t *testing.T) {
	// Each pod is cheapest on 4 cores of its own, but with r2 two cores hold it.
	c := world(limited(pt.Pool("default", pt.In(typeName, "c1.x4", "r2.x2")), "cpu", "6"), pt.Pods("a", 3, 1500, 7<<10, pt.Listening("", 80)))
	for _, t := range c.Catalog.InstanceTypes {
		if t.Name == "r2.x2" {
			t.Offerings[0].Price, t.Offerings = 1, t.Offerings[:1]
		}
	}
	equal(t, "types", types(placed(t, c)), []string{"r2.x2", "r2.x2", "r2.x2"})

	c = world(limited(pt.Pool("default"), "nodes", "1"), pt.Pods("a", 6, 3000, 512))
	equal(t, "types", types(placed(t, c)), []string{"c2.x32"})
}

func TestLimitsCountLaunchesInFlight(t *testing.T) {
	c := world(limited(pt.Pool("default"), "cpu", "8"), pt.Pods("a", 1, 1500, 512))
	first := claims(placed(t, c))[0] // 2 cores, with alternatives of up to 4
	c.Add(first)
	c.AddPods(pt.Pods("b", 1, 6000, 512)...)
	equal(t, "refused", refused(plan.Plan(c.Snapshot(), plan.Options{})), 1)

	c.Objects[0] = limited(pt.Pool("default"), "cpu", "10")
	pt.Launch(first, choice("c2.x2", "zone-a"))
	equal(t, "types", types(placed(t, c)), []string{"c2.x8"})
}

func TestASpreadStaysEvenAtALimit(t *testing.T) {
	c := world(limited(pt.Pool("default"), "cpu", "24"), pt.Pods("a", 60, 900, 512, pt.Spread(zone, pt.App("a"))))
	equal(t, "pods by zone", podsBy(checked(t, c, plan.Options{}), zone), map[string]int{"zone-a": 8, "zone-b": 8, "zone-c": 8})
}

func TestHolds(t *testing.T) {
	c := world(pt.Pool("default"), pt.Pods("a", 6, 1500, 512, pt.Listening("", 80)))
	result := checked(t, c, plan.Options{Holds: []plan.Hold{{Pool: "default", Launches: 1, Cause: "node-role-not-mapped", Message: "held"}}})
	equal(t, "launches", len(result.Launches), 1)
	equal(t, "refusal", []string{string(result.Refusals[0].Cause), result.Refusals[0].Message}, []string{"node-role-not-mapped", "held"})

	result = checked(t, c, plan.Options{Holds: []plan.Hold{{Pool: "default", Key: zone, Value: "zone-a", Launches: 1}}})
	inHeldZone := slices.DeleteFunc(slices.Clone(result.Launches), func(l plan.Launch) bool { return !slices.Contains(l.Zones, "zone-a") })
	equal(t, "launches, and those that may go to the held zone", []int{len(result.Launches), len(inHeldZone)}, []int{6, 1})
}

func TestOpenLabelsTakeThePodsValues(t *testing.T) {
	pool := pt.Pool("default", v1.Requirement{Key: "team", Operator: corev1.NodeSelectorOpExists})
	c := world(pool, pt.Pods("a", 2, 100, 0, pt.Selecting("team", "red")), pt.Pods("b", 3, 100, 0, pt.Selecting("team", "blue")))
	equal(t, "pods by team", podsBy(placed(t, c), "team"), map[string]int{"red": 2, "blue": 3})
}

func TestASpreadOverAnOpenLabelSetsARatio(t *testing.T) {
	c := world(
		pt.Pool("spot", pt.In(v1.LabelCapacityType, v1.CapacitySpot), pt.In("share", "1", "2", "3")),
		pt.Pool("on-demand", pt.In("share", "4")),
		pt.Pods("a", 8, 500, 512, pt.Spread("share", pt.App("a"))))
	equal(t, "pods", podsBy(placed(t, c), v1.LabelCapacityType), map[string]int{v1.CapacitySpot: 6, v1.CapacityOnDemand: 2})
}

func TestZones(t *testing.T) {
	self := pt.App("a")
	full := func(name, zone string) *corev1.Node { return pt.Node(name, choice("c1.x2", zone), nil) }
	for name, test := range map[string]struct {
		objects []any
		want    map[string]int
	}{
		"a spread": {
			[]any{pt.Pods("a", 6, 500, 0, pt.Spread(zone, self))}, map[string]int{"zone-a": 2, "zone-b": 2, "zone-c": 2}},
		"a spread counts running pods": {
			[]any{full("n", "zone-a"), pt.Pods("old", 2, 950, 0, pt.On("n"), labelled("app", "a")), pt.Pods("a", 4, 500, 0, pt.Spread(zone, self))},
			map[string]int{"zone-b": 2, "zone-c": 2}},
		"matchLabelKeys leaves out the old revision": {
			[]any{full("n", "zone-a"), pt.Pods("old", 2, 950, 0, pt.On("n"), labelled("app", "a")),
				pt.Pods("a", 3, 500, 0, labelled("rev", "2"), pt.Spread(zone, self, func(c *corev1.TopologySpreadConstraint) { c.MatchLabelKeys = []string{"rev"} }))},
			map[string]int{"zone-a": 1, "zone-b": 1, "zone-c": 1}},
		"a spread honours node affinity": {
			[]any{full("n", "zone-a"), pt.Pods("a", 4, 500, 0, pt.Spread(zone, self), pt.Requiring(0, pt.In(zone, "zone-b", "zone-c")))},
			map[string]int{"zone-b": 2, "zone-c": 2}},
		"anti-affinity fills every zone in one pass": {
			[]any{pt.Pods("a", 3, 500, 0, pt.Apart(0, zone, self))}, map[string]int{"zone-a": 1, "zone-b": 1, "zone-c": 1}},
		"a running pod's anti-affinity binds newcomers": {
			[]any{full("n", "zone-a"), pt.Pods("old", 1, 0, 0, pt.On("n"), pt.Apart(0, zone, self)),
				pt.Pods("a", 1, 500, 0, pt.Requiring(0, pt.In(zone, "zone-a", "zone-c")))},
			map[string]int{"zone-c": 1}},
		"affinity follows a pending pod": {
			[]any{pt.Pods("db", 1, 100, 0, pt.Selecting(zone, "zone-c")), pt.Pods("a", 2, 3000, 0, pt.Near(0, zone, pt.App("db")))},
			map[string]int{"zone-c": 3}},
		"required terms are tried in order": {
			[]any{pt.Pods("a", 1, 500, 0, pt.Requiring(0, pt.In(zone, "zone-x")), pt.Requiring(0, pt.In(zone, "zone-c")), pt.Requiring(0, pt.In(zone, "zone-a")))},
			map[string]int{"zone-c": 1}},
		"the heaviest preference that can be met wins": {
			[]any{pt.Pods("a", 1, 500, 0, pt.Requiring(1, pt.In(zone, "zone-a")), pt.Requiring(9, pt.In(zone, "zone-x")), pt.Requiring(5, pt.In(zone, "zone-c")))},
			map[string]int{"zone-c": 1}},
		"pod preferences go before node preferences": {
			[]any{pt.Pods("a", 3, 500, 0, pt.Apart(9, zone, self), pt.Requiring(1, pt.In(zone, "zone-b")))}, map[string]int{"zone-b": 3}},
		"ScheduleAnyway spreads": {
			[]any{pt.Pods("a", 3, 500, 0, pt.Spread(zone, self, anyway))}, map[string]int{"zone-a": 1, "zone-b": 1, "zone-c": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "pods by zone", podsBy(placed(t, world(append(test.objects, pt.Pool("default"))...)), zone), test.want)
		})
	}
}

func labelled(key, value string) pt.Option { return func(pod *corev1.Pod) { pod.Labels[key] = value } }

func TestPreferencesCanBeIgnored(t *testing.T) {
	c := world(pt.Pool("default"), pt.Pods("a", 3, 100, 0, pt.Apart(1, hostname, pt.App("a"))))
	equal(t, "launches", len(placed(t, c).Launches), 3)
	equal(t, "launches without preferences", len(checked(t, c, plan.Options{IgnorePreferences: true}).Launches), 1)

	c.Add(pt.Node("n", choice("c1.x2", "zone-a"), nil))
	equal(t, "pods on a running node, where kube-scheduler will put them", podsOn(placed(t, c)), map[string]int{"n": 3})
}

func TestAZoneThatCanHaveNoNodeBlocksNoSpread(t *testing.T) {
	c := world(tainted(pt.Pool("other"), corev1.TaintEffectNoSchedule), pt.Pool("default", pt.In(zone, "zone-a", "zone-b")),
		pt.Pods("a", 4, 500, 0, pt.Spread(zone, pt.App("a"))))
	equal(t, "pods by zone", podsBy(placed(t, c), zone), map[string]int{"zone-a": 2, "zone-b": 2})
}

func TestFollowersGetRoomBesideThePodsThatTheyFollow(t *testing.T) {
	c := world(pt.Pool("default", pt.In(typeName, "c1.x8")),
		pt.Pods("cache", 8, 900, 0), pt.Pods("web", 8, 2900, 0, pt.Near(0, hostname, pt.App("cache"))))
	equal(t, "launches", len(placed(t, c).Launches), 4)

	c = world(pt.Pool("default"), pt.DaemonSet("agent", 100, 0, pt.Selecting(pt.LabelFamily, "r1")), pt.Pods("a", 1, 100, 0, pt.Near(0, hostname, pt.App("agent"))))
	equal(t, "the type beside a DaemonSet", types(placed(t, c)), []string{"r1.x2"})
}

func TestPodsThatGoTogetherDoNotGrowANodeIntoADearType(t *testing.T) {
	c := world(pt.Pool("default"))
	c.Catalog.InstanceTypes = append(c.Catalog.InstanceTypes, pt.Type("huge", 128, 512, 12))
	for _, app := range []string{"a", "b", "c", "d"} {
		c.AddPods(pt.Pods(app, 5, 3000, 0, pt.Near(0, hostname, pt.App(app)))...)
	}
	equal(t, "types", types(placed(t, c)), []string{"c2.x32", "c2.x32"})
}

func TestAffinityAcrossNamespaces(t *testing.T) {
	across := func(pod *corev1.Pod) {
		term := &pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "data"}}
	}
	c := world(pt.Pool("default"),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "data", Labels: map[string]string{"tier": "data"}}},
		pt.Pods("db", 1, 100, 0, pt.Selecting(zone, "zone-a")),
		pt.Pods("db", 1, 100, 0, pt.Selecting(zone, "zone-b"), func(pod *corev1.Pod) { pod.Namespace = "data" }),
		pt.Pods("a", 2, 100, 0, pt.Near(0, zone, pt.App("db")), across))
	equal(t, "pods by zone", podsBy(placed(t, c), zone), map[string]int{"zone-a": 1, "zone-b": 3})
}

func TestARuleCanSelectOnePodOfAStatefulSet(t *testing.T) {
	db := pt.Pods("db", 2, 100, 0, pt.Apart(0, hostname, pt.App("db")))
	for i, pod := range db {
		pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(i)
	}
	second := &metav1.LabelSelector{MatchLabels: map[string]string{appsv1.PodIndexLabel: "1"}}
	placed(t, world(pt.Pool("default"), db, pt.Pods("backup", 1, 100, 0, pt.Near(0, hostname, second))))
}

func TestHostPorts(t *testing.T) {
	c := world(pt.Pool("default"), pt.Pods("a", 1, 1, 0, pt.Listening("10.0.0.1", 80)), pt.Pods("b", 1, 1, 0, pt.Listening("10.0.0.2", 80)))
	equal(t, "launches for two addresses", len(placed(t, c).Launches), 1)
	c.AddPods(pt.Pods("c", 1, 1, 0, pt.Listening("", 80))...)
	equal(t, "launches with a wildcard", len(placed(t, c).Launches), 2)
}

func TestVolumes(t *testing.T) {
	c := world(pt.Pool("default", pt.In(typeName, "c1.x2"))) // which attaches 3
	for _, pod := range pt.Pods("a", 4, 1, 0) {
		claim, volume := pt.Volume(pod.Name, "zone-b")
		pt.Mounting(claim.Name)(pod)
		c.Add(pod, claim, volume)
	}
	result := placed(t, c)
	equal(t, "launches", len(result.Launches), 2)
	equal(t, "zones", result.Launches[0].Zones, []string{"zone-b"})

	class := &storagev1.StorageClass{
		ObjectMeta:        metav1.ObjectMeta{Name: "gp3", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowedTopologies: []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{
			{Key: "topology.ebs.csi.aws.com/zone", Values: []string{"zone-b", "zone-c"}},
		}}},
	}
	unbound := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "new", UID: "1"}}
	result = placed(t, world(pt.Pool("default"), class, unbound, pt.Pods("a", 1, 1, 0, pt.Mounting("new"))))
	equal(t, "zones of an unbound claim", result.Launches[0].Zones, []string{"zone-b", "zone-c"})
}
