package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/doctor/evidence"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
)

func poolRequirements(p evidence.NodePool) constraint.Requirements {
	return constraint.New(p.Spec.Template.Spec.Requirements...)
}

func requestsOf(spec corev1.PodSpec) corev1.ResourceList {
	return resourcehelper.PodRequests(&corev1.Pod{Spec: spec}, resourcehelper.PodResourcesOptions{})
}

// suits reports whether a node of the pool could have the labels that the pod requires.
func suits(p evidence.NodePool, spec corev1.PodSpec) bool {
	offered := poolRequirements(p).And(constraint.FromLabels(p.Spec.Template.Metadata.Labels)...).
		And(constraint.NewRequirement(v1.LabelNodePool, corev1.NodeSelectorOpIn, p.Name))
	return slices.ContainsFunc(constraint.ForPod(spec.NodeSelector, spec.Affinity), func(term constraint.Requirements) bool {
		return !slices.ContainsFunc(term, func(want constraint.Requirement) bool {
			if have, ok := offered.Get(want.Key); ok {
				return !have.And(want).Satisfiable()
			}
			return !setAtLaunch(want.Key) && !want.Allows("", false)
		})
	})
}

var stockCatalog = sync.OnceValue(func() *catalog.Catalog { return ec2list.Catalog(nil, nil) })

// typesMeeting returns the instance types that meet the requirements on a type's own labels: from
// the built-in list for EC2, and from the nodes in the evidence, which know better.
func (q *inquiry) typesMeeting(requirements constraint.Requirements) []*catalog.InstanceType {
	var types []*catalog.InstanceType
	seen := map[string]bool{"": true}
	for _, n := range q.Nodes {
		name := n.Labels[corev1.LabelInstanceTypeStable]
		if r, ok := requirements.Get(corev1.LabelInstanceTypeStable); ok && !seen[name] && r.Allows(name, true) && len(n.Status.Allocatable) > 0 {
			seen[name], types = true, append(types, &catalog.InstanceType{Name: name, Allocatable: n.Status.Allocatable})
		}
	}
	if q.on(cause.Azure) || strings.Contains(requirements.String(), "azure") {
		return append(types, where(azureSizes(requirements), func(t *catalog.InstanceType) bool { return !seen[t.Name] })...)
	}
	own := where(requirements, func(r constraint.Requirement) bool {
		return strings.HasPrefix(r.Key, "karpenter.k8s.aws/instance-") || r.Key == corev1.LabelArchStable || r.Key == corev1.LabelInstanceTypeStable
	})
	for _, t := range stockCatalog().InstanceTypes {
		label := func(key string) (string, bool) {
			if key == corev1.LabelInstanceTypeStable {
				return t.Name, true
			}
			value, ok := t.Labels[key]
			return value, ok
		}
		if !seen[t.Name] && constraint.Requirements(own).Allows(label) {
			types = append(types, t)
		}
	}
	return types
}

var azureSize = regexp.MustCompile(`^Standard_([BDEF])(\d+)([a-z]*)`)

// azureSizes estimates, from their names, the general-purpose sizes that the requirements list or
// bound. It returns nothing if they allow any other.
func azureSizes(requirements constraint.Requirements) []*catalog.InstanceType {
	var names []string
	for _, key := range []string{"karpenter.azure.com/sku-name", corev1.LabelInstanceTypeStable} {
		if r, ok := requirements.Get(key); ok {
			values, _ := r.Values()
			names = append(names, values...)
		}
	}
	if cpus, ok := requirements.Get("karpenter.azure.com/sku-cpu"); ok && names == nil && !cpus.Allows("128", true) {
		family, limited := requirements.Get("karpenter.azure.com/sku-family")
		for _, letter := range []string{"D", "E", "F"} {
			for _, n := range []string{"2", "4", "8", "16", "32", "48", "64", "96"} {
				if cpus.Allows(n, true) && (!limited || family.Allows(letter, true)) {
					names = append(names, "Standard_"+letter+n)
				}
			}
		}
	}
	var types []*catalog.InstanceType
	for _, name := range names {
		parts := azureSize.FindStringSubmatch(name)
		if parts == nil {
			return nil
		}
		cpus, _ := strconv.ParseInt(parts[2], 10, 16)
		gibEach := map[string]int64{"B": 4, "D": 4, "E": 8, "F": 2}[parts[1]]
		if strings.Contains(parts[3], "l") {
			gibEach = 2
		}
		types = append(types, &catalog.InstanceType{Name: name, Allocatable: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(cpus*990-80, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(cpus*gibEach<<30*3/4, resource.BinarySI),
			corev1.ResourcePods:   *resource.NewQuantity(250, resource.DecimalSI),
		}})
	}
	return types
}

// anyHolds reports whether one of the types has room for the requests.
func (q *inquiry) anyHolds(types []*catalog.InstanceType, requests corev1.ResourceList) bool {
	return slices.ContainsFunc(types, func(t *catalog.InstanceType) bool {
		for name, amount := range requests {
			have := t.Allocatable[name]
			for _, c := range q.Classes {
				if name == corev1.ResourcePods && c.Spec.Kubelet.MaxPods != nil {
					have.Set(int64(*c.Spec.Kubelet.MaxPods))
				}
			}
			if name != corev1.ResourceEphemeralStorage && amount.Cmp(have) > 0 {
				return false
			}
		}
		return true
	})
}

// A demand is a pod that needs a node, or a workload that stands for one.
type demand struct {
	pod     evidence.Pod // for a workload, made from its template
	subject string
	spec    []string // the path to the pod's spec in its document
	waiting bool     // it was seen to wait, rather than only written down
}

// maxDemands bounds the planner's work. Pods of one workload count once.
const maxDemands = 200

func (q *inquiry) demands(settled map[string]bool) []demand {
	var all []demand
	seen := map[string]bool{}
	for _, p := range q.Pods {
		written := p.Form == evidence.Manifest && p.Spec.NodeName == "" && p.State() == ""
		daemon := slices.ContainsFunc(p.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "DaemonSet" })
		family := p.Namespace + "/" + cmp.Or(p.GenerateName, p.Name)
		if (written || p.Unscheduled()) && p.Form > evidence.Row && len(p.Spec.Containers) > 0 && !daemon && !isController(p) && !settled[p.Name] && !seen[family] &&
			len(p.Spec.SchedulingGates) == 0 && !q.young(p.CreationTimestamp.Time, podGrace) && !q.nominated(p.Name) {
			seen[family], all = true, append(all, demand{p, p.Subject(), []string{"spec"}, !written})
		}
	}
	for _, w := range q.Workloads {
		waiting := slices.ContainsFunc(q.observe(podsPending).Subjects, func(s string) bool { return strings.HasPrefix(lastSegment(s), w.Name+"-") })
		if len(w.Spec.Template.Spec.Containers) > 0 && !containsAny(w.Name, "karpenter", "joinery") && len(settled) == 0 && !q.live &&
			(w.Form == evidence.Manifest && len(q.Nodes) == 0 || waiting && len(seen) == 0) {
			pod := &corev1.Pod{ObjectMeta: w.ObjectMeta, Spec: w.Spec.Template.Spec}
			all = append(all, demand{evidence.Pod{Origin: w.Origin, Pod: pod}, w.Subject(), []string{"spec", "template", "spec"}, waiting})
		}
	}
	return all[:min(len(all), maxDemands)]
}

// planRefusals asks why the pools in the evidence would launch nothing for its waiting pods.
func (q *inquiry) planRefusals(settled map[string]bool) []Finding {
	pools := where(q.NodePools, func(p evidence.NodePool) bool { return p.Form > evidence.Row })
	// A paste that shows a launch is about what came after.
	if len(q.NodePools) == 0 || !q.live && (q.has(notLaunched) || q.has(notRegistered) || q.has(poolNotReady) || q.has(notInitialized)) {
		return nil
	}
	demands := q.demands(settled)
	var findings []Finding
	if len(demands) == 0 && len(settled) == 0 && q.has(podsPending) && !q.live &&
		!slices.ContainsFunc(q.NodePools, func(p evidence.NodePool) bool { return !q.atLimit(p, nil) }) {
		f := q.limitReached(q.NodePools[0].Name)
		return []Finding{f.about(q.observe(podsPending).Subjects...)}
	}
	if len(pools) < len(q.NodePools) {
		return nil
	}
	var rest []demand
	for _, d := range demands {
		if f, ok := q.refuseByPools(d, pools); ok {
			f.Subjects, f.Predicted = append([]string{d.subject}, f.Subjects...), !d.waiting
			findings = append(findings, f)
		} else {
			rest = append(rest, d)
		}
	}
	if len(rest) > 0 && q.onEKS() {
		findings = append(findings, q.refuseByPlanner(rest, pools)...)
	}
	return findings
}

// refuseByPools gives the reasons that need no instance types, and that the planner leaves to
// facts which files lack: what the pools use now, and the domains that other autoscalers count.
func (q *inquiry) refuseByPools(d demand, pools []evidence.NodePool) (Finding, bool) {
	spec := d.pod.Spec
	labelled := where(pools, func(p evidence.NodePool) bool { return suits(p, spec) })
	usable := where(labelled, func(p evidence.NodePool) bool {
		_, refused := constraint.Untolerated(p.Spec.Template.Spec.Taints, spec.Tolerations)
		return !refused
	})
	switch {
	case len(labelled) == 0:
		// A pod that no pool is meant for may be meant for nodes that no pool makes.
		return found("", "No pool offers what the pod requires: "+constraint.ForPod(spec.NodeSelector, spec.Affinity).String(), Fix{},
			d.pod.At(append(d.spec, "nodeSelector")...), pools[0].At("spec", "template", "spec", "requirements")).
			because(cause.NoInstanceTypeFits).warningIf(d.waiting && q.has(nodeNotReady)), true
	case len(usable) == 0:
		t, _ := constraint.Untolerated(labelled[0].Spec.Template.Spec.Taints, spec.Tolerations)
		f := q.untolerated(evidence.Pod{}, labelled[0].Name, t)
		f.Fix.Edits = d.pod.Doc().Append(fmt.Sprintf("{key: %q, operator: Exists}", t.Key), append(d.spec, "tolerations")...)
		f.Evidence = []evidence.Ref{labelled[0].Quote(t.Key, "spec", "template", "spec", "taints"), d.pod.At(append(d.spec, "tolerations")...)}
		return f, true
	}
	if able := where(usable, func(p evidence.NodePool) bool { return q.mayHold(p, spec) }); len(able) > 0 {
		usable = able
	}
	if !slices.ContainsFunc(usable, func(p evidence.NodePool) bool { return !q.atLimit(p, requestsOf(spec)) }) {
		return q.limitReached(usable[0].Name), true
	}
	offered := q.zonesOffered(usable)
	if zones := zonesAmong(q.volumesOf(d.pod)); len(zones) == 1 && offered != nil && !slices.Contains(offered, zones[0].zone) {
		zone := zones[0].zone
		return found("", fmt.Sprintf("A volume ties the pod to %s, but its pools launch only in %s", zone, strings.Join(offered, ", ")),
			fix(fmt.Sprintf("Let a pool launch in %s, with a subnet there, or restore the volume in a zone that the pool has.", zone)),
			zones[0].ref, usable[0].Quote("zone", "spec", "template", "spec", "requirements")).because(cause.VolumeZoneUnavailable), true
	}
	pinned := strings.Contains(constraint.ForPod(spec.NodeSelector, spec.Affinity).String(), "/zone")
	for _, spread := range spec.TopologySpreadConstraints {
		all := q.zonesOffered(pools)
		wider := all == nil || len(all) > len(offered) || spread.MinDomains != nil && int(*spread.MinDomains) > len(offered)
		if spread.TopologyKey == corev1.LabelTopologyZone && spread.WhenUnsatisfiable == corev1.DoNotSchedule && offered != nil && !pinned && wider {
			return found(usable[0].Subject(), "The pod spreads over more zones than its pools launch in: "+strings.Join(offered, ", "), Fix{},
				d.pod.At(append(d.spec, "topologySpreadConstraints")...), usable[0].Quote("zone", "spec", "template", "spec", "requirements")).
				because(cause.TopologyDomainUnreachable).warningIf(!d.waiting), true
		}
	}
	return Finding{}, false
}

// atLimit reports whether the pool's limits leave no room for the requests, or for the smallest node that would hold them.
func (q *inquiry) atLimit(p evidence.NodePool, requests corev1.ResourceList) bool {
	if overLimit(p, requests) != "" {
		return true
	}
	types := where(q.typesMeeting(poolRequirements(p)), func(t *catalog.InstanceType) bool { return q.anyHolds([]*catalog.InstanceType{t}, requests) })
	return len(types) > 0 && len(p.Status.Resources) > 0 && !slices.ContainsFunc(types, func(t *catalog.InstanceType) bool {
		return overLimit(p, t.Allocatable) == "" // a little less than its capacity, so that one which just fits does
	})
}

// mayHold reports whether the pool has a type with room for the pod, or has types that are not known.
func (q *inquiry) mayHold(p evidence.NodePool, spec corev1.PodSpec) bool {
	types := q.typesMeeting(poolRequirements(p))
	return len(types) == 0 || q.anyHolds(types, requestsOf(spec))
}

// asSeen returns a class's catalogue with the memory that the claims and nodes of its pools really have.
func (q *inquiry) asSeen(listed *catalog.Catalog, class v1.NodeClassReference) *catalog.Catalog {
	pools := map[string]bool{}
	for _, p := range q.NodePools {
		pools[p.Name] = pools[p.Name] || p.Spec.Template.Spec.NodeClassRef == class
	}
	seen := map[string]resource.Quantity{}
	note := func(labels map[string]string, allocatable corev1.ResourceList) {
		if memory, ok := allocatable[corev1.ResourceMemory]; ok && pools[labels[v1.LabelNodePool]] {
			seen[labels[corev1.LabelInstanceTypeStable]] = memory
		}
	}
	for _, c := range q.NodeClaims {
		note(c.Labels, c.Status.Allocatable)
	}
	for _, n := range q.Nodes {
		note(n.Labels, n.Status.Allocatable)
	}
	corrected := *listed
	corrected.InstanceTypes = slices.Clone(listed.InstanceTypes)
	for i, t := range listed.InstanceTypes {
		if memory, ok := seen[t.Name]; ok {
			actual := *t
			actual.Allocatable = t.Allocatable.DeepCopy()
			actual.Allocatable[corev1.ResourceMemory], corrected.InstanceTypes[i] = memory, &actual
		}
	}
	return &corrected
}

// zonesOffered returns the zones that the pools launch in, or nil if one of them may use any.
func (q *inquiry) zonesOffered(pools []evidence.NodePool) []string {
	var offered []string
	for _, p := range pools {
		class, _ := q.classOf(p)
		var zones []string
		for _, s := range class.Status.Subnets {
			zones = append(zones, s.Zone)
		}
		if r, ok := poolRequirements(p).Get(corev1.LabelTopologyZone); ok && len(zones) > 0 {
			zones = where(zones, func(zone string) bool { return r.Allows(zone, true) })
		} else if values, listed := r.Values(); ok && listed {
			zones = values
		}
		if len(distinct(zones)) == 0 {
			return nil
		}
		offered = append(offered, zones...)
	}
	slices.Sort(offered)
	return distinct(offered)
}

// refuseByPlanner plans each pod on an empty cluster, with the built-in list of EC2's types.
func (q *inquiry) refuseByPlanner(demands []demand, pools []evidence.NodePool) []Finding {
	var state cluster.State
	for _, p := range pools {
		if slices.ContainsFunc(q.namedTypes(p), func(name string) bool { _, known := ec2Type(name); return !known }) {
			return nil // newer than the list
		}
		pool := p.DeepCopy()
		pool.Status, pool.Spec.Limits, pool.Spec.Replicas = v1.NodePoolStatus{}, nil, nil
		pool.Spec.Template.Spec.Requirements = where(pool.Spec.Template.Spec.Requirements, func(r v1.Requirement) bool { return !aboutPlace(r.Key) })
		if plan.Validate(pool) != nil {
			return nil
		}
		state.Apply(pool)
		types := stockCatalog()
		if class, ok := q.classOf(p); ok {
			var full awsv1.EC2NodeClass
			class.Doc().Get("spec").Decode(&full.Spec)
			types = ec2list.Catalog(&full, nil)
		}
		ref := pool.Spec.Template.Spec.NodeClassRef
		state.SetClass(ref, cluster.Class{Catalog: q.asSeen(types, ref)})
	}
	for _, d := range q.DaemonSets {
		state.Apply(d.DaemonSet)
	}
	byName := map[string]demand{}
	for i, d := range demands {
		// Neighbours, volumes and zones depend on what runs now, and have been dealt with.
		spec := d.pod.Spec.DeepCopy()
		spec.TopologySpreadConstraints, spec.Volumes = nil, nil
		maps.DeleteFunc(spec.NodeSelector, func(key, _ string) bool { return aboutPlace(key) })
		if spec.Affinity != nil {
			spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
		}
		if required := constraint.ForPod(nil, spec.Affinity).String(); aboutPlace(required) {
			spec.Affinity = nil
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("pod-", i)}, Spec: *spec}
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}}
		byName[pod.Name] = d
		state.Apply(pod)
	}
	var findings []Finding
	for _, refusal := range plan.Plan(state.Snapshot(q.now), plan.Options{IgnorePreferences: true}).Refusals {
		for _, pod := range refusal.Pods {
			d := byName[pod.Name]
			f := found(d.subject, refusal.Message, fix(refusal.Fix), d.pod.Quote("requests", d.spec...), pools[0].At("spec", "template", "spec", "requirements"))
			f.Cause, f.Predicted = refusal.Cause, !d.waiting
			findings = append(findings, f)
		}
	}
	return findings
}

// aboutPlace reports whether a label is one that the built-in list cannot answer for.
func aboutPlace(key string) bool {
	return containsAny(key, "/zone", "/region", "capacity-type", "capacity-reservation")
}
