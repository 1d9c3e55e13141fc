package fake

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/times"
)

// Scheme starts the provider id of each machine.
const Scheme = "fake:///"

// annotationMachine, on a Node, holds what Recorded needs and the Node does not say.
const annotationMachine = "fake." + v1.Domain + "/machine"

// Machine is an instance with all that its kubelet needs to know. Its maps and slices are never changed.
type Machine struct {
	provider.Instance
	Price, DiskPrice float64 // dollars an hour
	Speed            float64 // of a vCPU; zero if unknown

	NodeName              string
	NodeLabels            map[string]string // from the claim
	Taints, StartupTaints []corev1.Taint
	Capacity, Allocatable corev1.ResourceList
	VolumeLimits          map[string]int
	Devices               []catalog.DeviceGroup

	// Defect is the fault that the machine was launched with, and SymptomAt is when it first shows.
	Defect    cause.ID
	SymptomAt time.Time

	// The zero time means never.
	RegistersAt time.Time
	ReadyAt     time.Time // given a CNI, if it needs one
	StopsAt     time.Time // when the kubelet does
	GoneAt      time.Time
	// LaunchedInto is the reservation that it was launched into, even after that has ended.
	LaunchedInto string `json:",omitempty"`
	// ReservedUntil is when its reservation ends, if it then goes on running. Price is paid only from then.
	ReservedUntil time.Time
}

// ID is the instance's id, without the scheme and the zone.
func (m *Machine) ID() string { return path.Base(m.ProviderID) }

// Owned reports whether the autoscaler launched the machine.
func (m *Machine) Owned() bool { return m.ClaimName != "" }

// Gone reports whether the machine has been terminated by now.
func (m *Machine) Gone(now time.Time) bool { return reached(m.GoneAt, now) }

// Joined reports whether the kubelet is talking to the API server.
func (m *Machine) Joined(now time.Time) bool {
	return reached(m.RegistersAt, now) && !reached(m.StopsAt, now)
}

// NextChange returns the next moment after now at which the machine changes by itself, or zero.
func (m *Machine) NextChange(now time.Time) (next time.Time) {
	for _, t := range []time.Time{m.RegistersAt, m.ReadyAt, m.agentsReadyAt(), m.PublishesAt(), m.StopsAt, m.GoneAt} {
		if t.After(now) {
			next = times.Earliest(next, t)
		}
	}
	return next
}

// Cost is what the machine has cost by now.
func (m *Machine) Cost(now time.Time) float64 {
	paid := m.Age(now)
	if m.ReservedUntil.After(m.LaunchedAt) {
		paid = max(0, paid-m.ReservedUntil.Sub(m.LaunchedAt))
	}
	return m.Price * paid.Hours()
}

// Age is how long the machine has been paid for by now.
func (m *Machine) Age(now time.Time) time.Duration {
	return times.Earliest(m.GoneAt, now).Sub(m.LaunchedAt)
}

func reached(t, now time.Time) bool { return !t.IsZero() && !t.After(now) }

func (m *Machine) instance() provider.Instance {
	instance := m.Instance
	instance.Labels = maps.Clone(m.Labels)
	return instance
}

// Node is what the kubelet registers.
func (m *Machine) Node(now time.Time) *corev1.Node {
	labels := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	maps.Copy(labels, m.Labels)
	maps.Copy(labels, m.NodeLabels)
	maps.Copy(labels, defects[m.Defect].labels)
	labels[corev1.LabelHostname] = m.NodeName
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.NodeName, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: m.ProviderID},
		Status: corev1.NodeStatus{
			Capacity: m.Capacity, Allocatable: m.Allocatable,
			Conditions: []corev1.NodeCondition{m.Readiness(false, now)},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: m.NodeName}},
			NodeInfo: corev1.NodeSystemInfo{
				Architecture: labels[corev1.LabelArchStable], OperatingSystem: labels[corev1.LabelOSStable], OSImage: m.ImageID,
			},
		},
	}
	if m.Owned() {
		node.Spec.Taints = slices.Concat([]corev1.Taint{v1.UnregisteredTaint()}, m.Taints, m.StartupTaints, defects[m.Defect].taints)
	}
	return node
}

// Readiness is what the running kubelet reports, with or without a working network.
func (m *Machine) Readiness(ready bool, now time.Time) corev1.NodeCondition {
	at := metav1.NewTime(now.Truncate(time.Second))
	c := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status",
		LastHeartbeatTime: at, LastTransitionTime: at,
	}
	if !ready {
		c.Status, c.Reason = corev1.ConditionFalse, "KubeletNotReady"
		c.Message = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
			"message:Network plugin returns error: cni plugin not initialized"
		if now.Before(m.ReadyAt) && !m.NeedsCNI() && defects[m.Defect].stops != beforeReady {
			c.Message = "container runtime status check may not have completed yet"
		}
	}
	return c
}

// IsCNI reports whether a DaemonSet of this name sets up the pod network.
func IsCNI(daemonSet string) bool {
	known := []string{"aws-node", "azure-cns", "calico-node", "cilium", "kindnet", "kube-flannel", "kube-flannel-ds"}
	return slices.Contains(known, daemonSet) || strings.HasSuffix(daemonSet, "-cni")
}

// NeedsCNI reports whether the machine has no network until a CNI DaemonSet's pod runs on it.
func (m *Machine) NeedsCNI() bool { return m.Defect == cause.CNINotInstalled }

// agentsReadyAt is the earliest that a startup taint can be removed. The zero time means at once.
func (m *Machine) agentsReadyAt() time.Time {
	if m.Defect == SlowAgent {
		return m.ReadyAt.Add(SlowAgentTime)
	}
	return time.Time{}
}

// Clears reports whether a running pod is the agent that removes one of the machine's startup taints by now:
// any DaemonSet's pod that tolerates it.
func (m *Machine) Clears(pod *corev1.Pod, taint corev1.Taint, now time.Time) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "DaemonSet" || m.Defect == cause.StartupTaintStuck || now.Before(m.agentsReadyAt()) {
		return false
	}
	return slices.ContainsFunc(m.StartupTaints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) &&
		Tolerates(pod.Spec.Tolerations, taint)
}

// Tolerates reports whether one of the tolerations covers the taint.
func Tolerates(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), tolerations, &taint, true) // true: with Lt and Gt
}

// RunFor returns how long a pod runs before it succeeds, if it ever does.
func RunFor(pod *corev1.Pod) (time.Duration, bool) {
	value, ok := pod.Annotations[v1.AnnotationRunFor]
	if !ok {
		return 0, false
	}
	span, err := time.ParseDuration(value)
	return span, err == nil
}

// Record writes the machine on its Node, for Recorded.
func (m *Machine) Record(node *corev1.Node) error {
	brief := *m
	brief.Labels, brief.NodeLabels, brief.Capacity, brief.Allocatable = nil, nil, nil, nil
	text, err := json.Marshal(brief)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, annotationMachine, string(text))
	return err
}

// Recorded returns the machine that registered a Node, so that a cloud can outlive its process.
func Recorded(node *corev1.Node) (m Machine, ok bool) {
	if json.Unmarshal([]byte(node.Annotations[annotationMachine]), &m) != nil || m.ProviderID != node.Spec.ProviderID {
		return Machine{}, false
	}
	m.Labels = maps.Clone(node.Labels)
	for _, key := range []string{v1.LabelRegistered, v1.LabelInitialized, corev1.LabelHostname} {
		delete(m.Labels, key)
	}
	m.Capacity, m.Allocatable = node.Status.Capacity, node.Status.Allocatable
	return m, true
}
