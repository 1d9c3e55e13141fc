package plantest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
)

// Labels and a taint that the random pools set.
const (
	labelTeam = "example.com/team"
	labelRack = "example.com/rack"
	taintKey  = "example.com/dedicated"
)

// Random returns a small cluster that mixes every kind of constraint: pools, DaemonSets, volumes,
// a few unmanaged nodes with pods on them, and pending pods. An API server would accept each object.
func Random(seed uint64) *Cluster {
	g := &generator{Rand: seeded(seed), Cluster: &Cluster{Catalog: Catalog()}}
	g.roughenCatalog()
	for i := range 1 + g.IntN(3) {
		g.Add(g.pool("pool-" + strconv.Itoa(i)))
	}
	for i := range g.IntN(4) {
		g.addDaemonSet("daemon-" + strconv.Itoa(i))
	}
	for i := range 2 + g.IntN(5) {
		g.apps = append(g.apps, "app-"+strconv.Itoa(i))
	}
	for i := range g.IntN(4) {
		g.addNode("node-" + strconv.Itoa(i))
	}
	for _, app := range g.apps {
		g.addWorkload(app)
	}
	g.shareVolumes()
	g.varyCosts()
	return g.Cluster
}

type generator struct {
	*rand.Rand
	*Cluster
	apps []string
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) some(values ...string) []string {
	g.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values[:1+g.IntN(len(values)-1)]
}

// roughenCatalog makes offerings uneven, as real ones are.
func (g *generator) roughenCatalog() {
	gaps := g.oneIn(2)
	for _, t := range g.Catalog.InstanceTypes {
		t.Offerings = slices.DeleteFunc(t.Offerings, func(catalog.Offering) bool { return gaps && g.oneIn(8) })
		for i := range t.Offerings {
			o := &t.Offerings[i]
			if o.Unavailable = gaps && g.oneIn(8); o.CapacityType == v1.CapacitySpot {
				o.Price *= 0.8 + 0.4*g.Float64()
			}
		}
	}
	if g.oneIn(6) {
		g.Catalog.Quotas = []catalog.Quota{{Name: "all", Limit: 20 + g.Int64N(60), Used: 10}, {Name: "c2", Family: "c2", Limit: 8}}
	}
}

// varyCosts gives half of the clusters speeds, disks and costs for each node, so that their order is not that of the prices.
func (g *generator) varyCosts() {
	if g.oneIn(2) {
		return
	}
	disk := 0.02 * g.Float64()
	for _, t := range g.Catalog.InstanceTypes {
		t.Speed, t.DiskPrice = pick(g.Rand, 0, 0.5, 1, 2.4), disk
	}
	for _, obj := range g.Objects {
		if pool, ok := obj.(*v1.NodePool); ok {
			pool.Annotations = map[string]string{
				v1.AnnotationCPUSpeed: pick(g.Rand, v1.CPUSpeedPrefer, v1.CPUSpeedIgnore, v1.CPUSpeedWorkPerDollar),
				v1.AnnotationNodeCost: pick(g.Rand, "0/month", "30/month"),
			}
		}
	}
}

func (g *generator) requirement() v1.Requirement {
	switch g.IntN(7) {
	case 0:
		return In(corev1.LabelTopologyZone, g.some(Zones()...)...)
	case 1:
		return v1.Requirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpNotIn, Values: Zones()[g.IntN(3):][:1]}
	case 2:
		return In(LabelFamily, g.some("c1", "c2", "m1", "m2", "r1", "a1", "t1", "g1")...)
	case 3:
		return v1.Requirement{Key: LabelCPU, Operator: corev1.NodeSelectorOpGt, Values: []string{pick(g.Rand, "2", "4")}}
	case 4:
		return v1.Requirement{Key: LabelCPU, Operator: corev1.NodeSelectorOpLt, Values: []string{pick(g.Rand, "8", "16")}}
	case 5:
		return In(v1.LabelCapacityType, pick(g.Rand, v1.CapacitySpot, v1.CapacityOnDemand))
	}
	return In(corev1.LabelArchStable, pick(g.Rand, "amd64", "amd64", "arm64"))
}

func (g *generator) pool(name string) *v1.NodePool {
	var requirements []v1.Requirement
	for range g.IntN(3) {
		r := g.requirement()
		if r.Key == LabelCPU && g.oneIn(2) {
			r.Operator += "e" // Gte or Lte
		}
		requirements = append(requirements, r)
	}
	if g.oneIn(3) {
		requirements = append(requirements, In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand))
	}
	if g.oneIn(5) {
		key := pick(g.Rand, LabelFamily, corev1.LabelInstanceTypeStable)
		requirements = append(requirements, v1.Requirement{Key: key, Operator: corev1.NodeSelectorOpExists, MinValues: new(2 + g.IntN(3))})
	}
	if g.oneIn(3) {
		requirements = append(requirements, In(labelRack, "r1", "r2"))
	}
	labels := map[string]string{}
	switch g.IntN(4) {
	case 0:
		labels[labelTeam] = pick(g.Rand, "red", "blue")
	case 1:
		requirements = append(requirements, v1.Requirement{Key: labelTeam, Operator: corev1.NodeSelectorOpExists})
	}
	pool := Pool(name, requirements...)
	pool.Spec.Template.Metadata.Labels = labels
	pool.Spec.Template.Spec.Taints = g.taints()
	if g.oneIn(3) {
		pool.Spec.Weight = new(1 + g.Int32N(3))
	}
	switch g.IntN(8) {
	case 0:
		pool.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: units(4 + g.Int64N(40))}
	case 1:
		pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: units(1 + g.Int64N(5))}
	}
	return pool
}

func (g *generator) taints() []corev1.Taint {
	if !g.oneIn(5) {
		return nil
	}
	effect := pick(g.Rand, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule)
	return []corev1.Taint{{Key: taintKey, Effect: effect}}
}

func (g *generator) addDaemonSet(name string) {
	var options []Option
	if g.oneIn(2) {
		options = append(options, Tolerating(""))
	}
	if g.oneIn(3) {
		options = append(options, Requiring(0, g.requirement()))
	}
	if name == "daemon-0" && g.oneIn(4) {
		options = append(options, Listening("", 8081))
	}
	g.Add(DaemonSet(name, pick[int64](g.Rand, 50, 100, 300), pick[int64](g.Rand, 64, 256), options...))
}

func (g *generator) addNode(name string) {
	t := Type("m1.x8", 8, 32, 0)
	t.Labels[LabelFamily] = "m1"
	labels := map[string]string{}
	if g.oneIn(2) {
		labels[labelRack] = pick(g.Rand, "r1", "r3")
	}
	node := Node(name, catalog.Choice{Type: t, Offering: pick(g.Rand, t.Offerings...)}, labels)
	node.Spec.Taints, node.Spec.Unschedulable = g.taints(), g.oneIn(8)
	if node.Spec.Unschedulable {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	g.Add(node, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: Driver, NodeID: name, Allocatable: &storagev1.VolumeNodeResources{Count: new(1 + g.Int32N(3))}},
		}},
	})
	for i := range g.IntN(4) {
		options := []Option{On(name), Tolerating("")}
		if g.oneIn(6) {
			options = append(options, Apart(0, g.topologyKey(), App(pick(g.Rand, g.apps...))))
		}
		if i == 0 && g.oneIn(4) {
			options = append(options, Listening("", 8080))
		}
		pod := Pods(name+"-pod"+strconv.Itoa(i), 1, pick[int64](g.Rand, 500, 2000), 1024, options...)[0]
		pod.Labels = map[string]string{"app": pick(g.Rand, g.apps...)}
		g.Add(pod)
	}
}

func (g *generator) topologyKey() string {
	return pick(g.Rand, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelHostname,
		corev1.LabelTopologyZone, corev1.LabelTopologyZone, corev1.LabelTopologyZone, v1.LabelCapacityType, labelRack)
}

func (g *generator) selector(app string) *metav1.LabelSelector {
	switch g.IntN(6) {
	case 0:
		return App(pick(g.Rand, g.apps...))
	case 1:
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{app, pick(g.Rand, g.apps...)}},
		}}
	}
	return App(app)
}

func (g *generator) addWorkload(app string) {
	options := slices.Concat(g.nodeOptions(), g.neighbourOptions(app), g.resourceOptions())
	volumes := 0
	if g.oneIn(5) {
		volumes = 1 + g.IntN(2)
	}
	milli, mib := pick[int64](g.Rand, 100, 250, 500, 1000, 3000), pick[int64](g.Rand, 128, 512, 2048, 6144)
	versions := 1 + g.IntN(2)
	for i, pod := range Pods(app, 1+g.IntN(8), milli, mib, options...) {
		pod.Labels = maps.Clone(pod.Labels)
		pod.Labels["version"] = strconv.Itoa(i % versions)
		zone := pick(g.Rand, Zones()...)
		for v := range volumes {
			claim, volume := Volume(pod.Name+"-"+strconv.Itoa(v), zone)
			Mounting(claim.Name)(pod)
			g.Add(claim, volume)
		}
		g.Add(pod)
	}
}

// shareVolumes has the pods of some workloads mount claims together, whether they are pending or running.
func (g *generator) shareVolumes() {
	for i := 0; g.oneIn(3); i++ {
		claim, volume := Volume("shared-"+strconv.Itoa(i), pick(g.Rand, Zones()...))
		exclusive, inUse := g.oneIn(6), false
		if exclusive {
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
		} else {
			volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0] = term(In(corev1.LabelTopologyZone, Zones()...))
		}
		apps := g.some(slices.Clone(g.apps)...)
		for _, obj := range g.Objects {
			pod, ok := obj.(*corev1.Pod)
			if !ok || !slices.Contains(apps, pod.Labels["app"]) || exclusive && inUse && pod.Spec.NodeName != "" {
				continue
			}
			Mounting(claim.Name)(pod)
			inUse = inUse || pod.Spec.NodeName != ""
		}
		g.Add(claim, volume)
	}
}

func (g *generator) nodeOptions() []Option {
	var options []Option
	if g.oneIn(2) {
		options = append(options, Tolerating(taintKey))
	}
	if g.oneIn(10) {
		options = append(options, Selecting(labelTeam, pick(g.Rand, "red", "blue")))
	}
	if g.oneIn(4) {
		for range 1 + g.IntN(2) {
			options = append(options, Requiring(0, g.requirement()))
		}
	} else if g.oneIn(12) {
		op := pick(g.Rand, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)
		options = append(options, Requiring(0, v1.Requirement{Key: labelRack, Operator: op}))
	}
	for g.oneIn(5) {
		options = append(options, Requiring(1+g.Int32N(100), g.requirement()))
	}
	return options
}

func (g *generator) neighbourOptions(app string) []Option {
	var options []Option
	weight := func() int32 { return pick[int32](g.Rand, 0, 0, 50) }
	if g.oneIn(4) {
		options = append(options, Apart(weight(), g.topologyKey(), g.selector(app)))
	}
	if g.oneIn(6) {
		options = append(options, Near(weight(), g.topologyKey(), pick(g.Rand, g.selector(app), App(pick(g.Rand, g.apps...)))))
	}
	var keys []string
	for g.oneIn(3) {
		if key := g.topologyKey(); !slices.Contains(keys, key) {
			keys, options = append(keys, key), append(options, Spread(key, g.selector(app), g.varySpread))
		}
	}
	return options
}

func (g *generator) varySpread(c *corev1.TopologySpreadConstraint) {
	c.MaxSkew = pick[int32](g.Rand, 1, 1, 2)
	if g.oneIn(4) {
		c.WhenUnsatisfiable = corev1.ScheduleAnyway
	} else if g.oneIn(5) {
		c.MinDomains = new(2 + g.Int32N(3))
	}
	if g.oneIn(5) {
		c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore)
	}
	if g.oneIn(5) {
		c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
	}
	if g.oneIn(5) {
		c.MatchLabelKeys = []string{"version"}
	}
}

func (g *generator) resourceOptions() []Option {
	var options []Option
	if g.oneIn(8) {
		options = append(options, Listening(pick(g.Rand, "", "10.0.0.1", "10.0.0.2"), pick[int32](g.Rand, 8080, 8080, 8081)))
	}
	if g.oneIn(12) {
		options = append(options, Requesting(GPU, 1))
	}
	switch g.IntN(10) {
	case 0:
		options = append(options, func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{container("init", 2000, 64)} })
	case 1:
		options = append(options, func(pod *corev1.Pod) {
			pod.Spec.InitContainers = []corev1.Container{container("sidecar", 200, 256), container("init", 400, 64)}
			pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		})
	case 2:
		options = append(options, func(pod *corev1.Pod) {
			pod.Spec.Resources = &corev1.ResourceRequirements{Requests: Requests(3500, 7000)}
		})
	}
	return options
}
