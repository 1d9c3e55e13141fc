package cluster

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Shape is everything about a pod that decides where it can run, apart from its volumes.
// Pods that are alike share one.
type Shape struct {
	// ID is a digest of the rest. It is the same in every process, and for a pod's replacement.
	ID        uint64
	Namespace string
	// Labels leave out those that number the pods of one workload: see IdentityLabel.
	Labels map[string]string
	// Requests is what one such pod takes from a node, apart from its place in the pod count.
	Requests corev1.ResourceList
	// Amounts are the requests above zero as integers, by name.
	Amounts []Amount
	Rules   *Rules
	// DaemonSet is the name of the one that owns the pod, if any.
	DaemonSet string
	// Share is zero unless the pod asks for a share on demand.
	Share ShareRule
	// tiedToNode is set for a DaemonSet's pods and for mirror pods.
	tiedToNode bool

	key   string
	users int
}

// Amount is a request in millicores for CPU, and in whole units for any other resource.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// MaxAmount stands for itself and any larger amount, so that sums cannot overflow.
const MaxAmount = 1 << 50

// AmountOf converts a quantity to the unit of an Amount, up to MaxAmount.
func AmountOf(name corev1.ResourceName, q resource.Quantity) int64 {
	switch size := q.AsApproximateFloat64(); {
	case name == corev1.ResourceCPU && size < MaxAmount/1000:
		return q.MilliValue()
	case name != corev1.ResourceCPU && size < MaxAmount:
		return q.Value()
	}
	return MaxAmount
}

// Rules are a pod's constraints on its node and its neighbours. Shapes with equal rules share them.
type Rules struct {
	NodeSelector map[string]string
	Affinity     *corev1.Affinity
	Tolerations  []corev1.Toleration
	Spread       []corev1.TopologySpreadConstraint
	HostPorts    []HostPort
	// Claims name the pod's ResourceClaims, or the templates that they are made from.
	Claims []corev1.PodResourceClaim

	key    string
	serial uint64
	users  int
}

// HasPreference reports whether there is a preferred affinity term, or a spread that may be broken.
func (r *Rules) HasPreference() bool {
	if slices.ContainsFunc(r.Spread, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.ScheduleAnyway }) {
		return true
	}
	a := r.Affinity
	return a != nil && (a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		a.PodAffinity != nil && len(a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		a.PodAntiAffinity != nil && len(a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0)
}

// HostPort is a port that a pod takes on its node. An empty IP stands for every address.
type HostPort struct {
	IP       string
	Protocol corev1.Protocol
	Port     int32
}

// IdentityLabel reports whether the label tells one pod of a StatefulSet or Job from the next.
func IdentityLabel(key string) bool {
	return key == appsv1.StatefulSetPodNameLabel || key == appsv1.PodIndexLabel ||
		key == "batch.kubernetes.io/job-completion-index"
}

// NewPods gives shapes to pods that are in no State.
func NewPods(pods ...*corev1.Pod) []*Pod {
	var table shapes
	backing := make([]Pod, len(pods))
	out := make([]*Pod, len(pods))
	for i, pod := range pods {
		backing[i] = Pod{Pod: pod, Shape: table.acquire(pod)}
		out[i] = &backing[i]
	}
	return out
}

// shapes hands out one Shape for each kind of pod. Its zero value is ready for use.
// Looking up a known shape encodes the pod into buffers that are reused.
type shapes struct {
	byKey   map[string]*Shape
	rules   map[string]*Rules
	serials uint64

	key     []byte
	names   []string
	amounts []Amount
	ports   []HostPort
}

// acquire returns the pod's shape, which is kept until it has been released as often.
func (t *shapes) acquire(pod *corev1.Pod) *Shape {
	if t.byKey == nil {
		t.byKey, t.rules = map[string]*Shape{}, map[string]*Rules{}
	}
	rules := t.rulesOf(pod)
	t.sumRequests(pod)

	t.key = binary.LittleEndian.AppendUint64(t.key[:0], rules.serial)
	t.text(pod.Namespace)
	t.pairs(pod.Labels, IdentityLabel)
	for _, a := range t.amounts {
		t.text(string(a.Name))
		t.number(a.Value)
	}
	daemonSet, tied := "", false
	for i := range pod.OwnerReferences {
		switch owner := &pod.OwnerReferences[i]; owner.Kind {
		case "DaemonSet":
			daemonSet, tied = owner.Name, true
			t.text("", daemonSet)
		case "Node":
			tied = true
			t.text("", "", owner.Kind)
		}
	}
	share := shareRuleOf(pod)
	if share.Percent > 0 {
		t.text("", "", "", share.Owner)
		t.number(share.Percent)
	}
	shape := t.byKey[string(t.key)]
	if shape == nil {
		shape = t.newShape(pod, rules)
		shape.DaemonSet, shape.tiedToNode, shape.Share = daemonSet, tied, share
		t.byKey[shape.key] = shape
		rules.users++
	}
	shape.users++
	return shape
}

func (t *shapes) release(shape *Shape) {
	shape.users--
	if shape.users > 0 {
		return
	}
	delete(t.byKey, shape.key)
	shape.Rules.users--
	if shape.Rules.users == 0 {
		delete(t.rules, shape.Rules.key)
	}
}

func (t *shapes) newShape(pod *corev1.Pod, rules *Rules) *Shape {
	shape := &Shape{
		Namespace: pod.Namespace,
		Labels:    pod.Labels,
		Amounts:   slices.Clone(t.amounts),
		Rules:     rules,
		key:       string(t.key),
	}
	// IDs are stored on claims, so they leave out the key's first 8 bytes: the rules' serial number in this process.
	hash := fnv.New64a()
	hash.Write([]byte(rules.key))
	hash.Write(t.key[8:])
	shape.ID = hash.Sum64()
	if plainRequests(pod) {
		shape.Requests = pod.Spec.Containers[0].Resources.Requests
	} else {
		shape.Requests = podRequests(pod)
	}
	for key := range pod.Labels {
		if IdentityLabel(key) {
			shape.Labels = maps.Clone(pod.Labels)
			maps.DeleteFunc(shape.Labels, func(key, _ string) bool { return IdentityLabel(key) })
			break
		}
	}
	return shape
}

// plainRequests reports whether the pod's requests are just those of its only container.
func plainRequests(pod *corev1.Pod) bool {
	return len(pod.Spec.InitContainers) == 0 && len(pod.Spec.Overhead) == 0 && pod.Spec.Resources == nil &&
		len(pod.Spec.Containers) == 1 && len(pod.Status.ContainerStatuses) == 0
}

func podRequests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true,
	})
}

func (t *shapes) sumRequests(pod *corev1.Pod) {
	t.amounts = t.amounts[:0]
	if plainRequests(pod) {
		t.addRequests(pod.Spec.Containers[0].Resources.Requests)
	} else {
		t.addRequests(podRequests(pod))
	}
	slices.SortFunc(t.amounts, func(a, b Amount) int { return strings.Compare(string(a.Name), string(b.Name)) })
}

func (t *shapes) addRequests(requests corev1.ResourceList) {
	for name, q := range requests {
		if value := AmountOf(name, q); value > 0 {
			t.amounts = append(t.amounts, Amount{name, value})
		}
	}
}

func (t *shapes) rulesOf(pod *corev1.Pod) *Rules {
	spec := &pod.Spec
	t.findPorts(spec)
	t.key = t.key[:0]
	t.pairs(spec.NodeSelector, nil)
	t.number(int64(len(spec.ResourceClaims)))
	for i := range spec.ResourceClaims {
		t.message(&spec.ResourceClaims[i])
	}
	t.number(int64(len(spec.Tolerations)))
	for i := range spec.Tolerations {
		o := &spec.Tolerations[i]
		t.text(o.Key, string(o.Operator), o.Value, string(o.Effect))
	}
	t.number(int64(len(t.ports)))
	for _, p := range t.ports {
		t.text(p.IP, string(p.Protocol))
		t.number(int64(p.Port))
	}
	t.number(int64(len(spec.TopologySpreadConstraints)))
	for i := range spec.TopologySpreadConstraints {
		t.message(&spec.TopologySpreadConstraints[i])
	}
	affinity := affinityOf(pod)
	if affinity != nil {
		t.message(affinity)
	}
	rules := t.rules[string(t.key)]
	if rules == nil {
		t.serials++
		rules = &Rules{
			NodeSelector: spec.NodeSelector,
			Affinity:     affinity,
			Tolerations:  spec.Tolerations,
			Spread:       spec.TopologySpreadConstraints,
			HostPorts:    slices.Clone(t.ports),
			Claims:       spec.ResourceClaims,
			key:          string(t.key),
			serial:       t.serials,
		}
		t.rules[rules.key] = rules
	}
	return rules
}

// affinityOf leaves out the node affinity of a DaemonSet's bound pod. That names its node, which would give each such pod
// a shape of its own, and the pod is never placed again.
func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	a := pod.Spec.Affinity
	switch {
	case a == nil || pod.Spec.NodeName == "" || !(&Pod{Pod: pod}).OwnedBy("DaemonSet"):
		return a
	case a.PodAffinity == nil && a.PodAntiAffinity == nil:
		return nil
	}
	return &corev1.Affinity{PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity}
}

// findPorts lists the host ports of the containers that run for the pod's whole life.
func (t *shapes) findPorts(spec *corev1.PodSpec) {
	t.ports = t.ports[:0]
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			port := HostPort{IP: p.HostIP, Protocol: p.Protocol, Port: p.HostPort}
			if port.Port == 0 && spec.HostNetwork {
				port.Port = p.ContainerPort // as the API server would default it
			}
			if port.Protocol == "" {
				port.Protocol = corev1.ProtocolTCP
			}
			if port.IP == "0.0.0.0" {
				port.IP = ""
			}
			if port.Port > 0 {
				t.ports = append(t.ports, port)
			}
		}
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
}

func (t *shapes) number(n int64) { t.key = binary.AppendVarint(t.key, n) }

func (t *shapes) text(texts ...string) {
	for _, s := range texts {
		t.number(int64(len(s)))
		t.key = append(t.key, s...)
	}
}

func (t *shapes) pairs(m map[string]string, skip func(key string) bool) {
	t.names = t.names[:0]
	for key := range m {
		if skip == nil || !skip(key) {
			t.names = append(t.names, key)
		}
	}
	slices.Sort(t.names)
	t.number(int64(len(t.names)))
	for _, key := range t.names {
		t.text(key, m[key])
	}
}

// protoMessage is an API type with its generated encoder, which sorts maps.
type protoMessage interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

func (t *shapes) message(m protoMessage) {
	size := m.Size()
	t.number(int64(size))
	start := len(t.key)
	t.key = slices.Grow(t.key, size)[:start+size]
	_, _ = m.MarshalToSizedBuffer(t.key[start:]) // these types hold nothing that can fail to encode
}
