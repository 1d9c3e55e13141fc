package fake

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/provider"
)

// Faults that are not named after the cause that a diagnosis should find.
const (
	Unreachable cause.ID = "cloud-unreachable" // no call is answered
	Throttling  cause.ID = "cloud-throttling"  // every call is refused for its rate
	SilentBoot  cause.ID = "silent-boot"       // machines never register and leave no evidence
	SlowBoot    cause.ID = "slow-boot"         // machines are healthy, but take SlowBootTime longer
	SlowAgent   cause.ID = "slow-agent"        // startup taints stay for SlowAgentTime after Ready

	AgentTaint          cause.ID = "agent-taint"            // each new Node gets AgentTaintKey, with the effect NoSchedule
	AgentTaintNoExecute cause.ID = "agent-taint-no-execute" // likewise, with NoExecute

	SpotPricesUnknown cause.ID = "spot-prices-unknown" // the catalogue has no spot prices, but they are still charged
)

// AgentTaintKey is the key of the taint that a faulty agent puts on a Node, and never removes.
const AgentTaintKey = "agent.example.com/unhealthy"

// SlowAgentTime is about what an agent needs to pull a large image.
const SlowAgentTime = 70 * time.Second

// SlowBootTime is about what Windows or a bare-metal machine adds to a boot.
const SlowBootTime = 8 * time.Minute

// Fault is something wrong with the cloud, or with the machines that it launches while the fault lasts.
type Fault struct {
	Cause cause.ID `json:"cause"`

	// These narrow the fault. An empty one matches anything.
	Pool         string `json:"pool,omitempty"`
	Zone         string `json:"zone,omitempty"`
	InstanceType string `json:"instanceType,omitempty"`
	CapacityType string `json:"capacityType,omitempty"`
	Image        string `json:"image,omitempty"`

	// Misleading machines show the cause's evidence, and then join all the same, a few minutes late.
	Misleading bool `json:"misleading,omitempty"`
}

// misleadingDelay is long enough for the false evidence to be believed.
const misleadingDelay = 3 * time.Minute

// refusals are the faults that stop a launch, in EC2's words.
var refusals = map[cause.ID]struct {
	kind          provider.ErrorKind
	code, message string
}{
	cause.InsufficientCapacity: {provider.NoCapacity, "InsufficientInstanceCapacity",
		"We currently do not have sufficient {type} capacity in the Availability Zone you requested ({zone})"},
	cause.QuotaExceeded: {provider.NoCapacity, "VcpuLimitExceeded",
		"You have requested more vCPU capacity than your current vCPU limit allows for the instance bucket that {type} belongs to"},
	cause.SubnetIPExhausted: {provider.NoCapacity, "InsufficientFreeAddressesInSubnet",
		"There are not enough free addresses in subnet 'subnet-{zone}' to satisfy the requested number of instances"},
	cause.ControllerPermissionDenied: {provider.Refused, "UnauthorizedOperation",
		"You are not authorized to perform this operation: no identity-based policy allows the ec2:CreateFleet action"},
}

// Causes lists what a Fault can name.
func Causes() []cause.ID {
	ids := []cause.ID{Unreachable, Throttling, SpotPricesUnknown}
	ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(refusals)), maps.Keys(defects))
	slices.Sort(ids)
	return ids
}

// Validate reports a fault that the cloud cannot play.
func (f Fault) Validate() error {
	if slices.Contains(Causes(), f.Cause) {
		return nil
	}
	var names []string
	for _, id := range Causes() {
		names = append(names, string(id))
	}
	return fmt.Errorf("%q is not a fault that can be injected; these are: %s", f.Cause, strings.Join(names, ", "))
}

func (f Fault) covers(m *Machine) bool {
	matches := func(want, got string) bool { return want == "" || want == got }
	return matches(f.Pool, m.NodePool) && matches(f.Image, m.ImageID) &&
		matches(f.Zone, m.Labels[corev1.LabelTopologyZone]) &&
		matches(f.InstanceType, m.Labels[corev1.LabelInstanceTypeStable]) &&
		matches(f.CapacityType, m.Labels[v1.LabelCapacityType])
}

// Inject starts a fault. Machines that are already running are not affected.
func (c *Cloud) Inject(f Fault) error {
	if err := f.Validate(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, f)
	return nil
}

// Fix ends the faults with this cause, or all faults if it is empty. A machine that was only kept out
// by its surroundings then joins; one that booted with the fault stays broken.
func (c *Cloud) Fix(id cause.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = slices.DeleteFunc(c.faults, func(f Fault) bool { return id == "" || f.Cause == id })
	for _, m := range c.live() {
		if defects[m.Defect].heals && m.RegistersAt.IsZero() && (id == "" || m.Defect == id) {
			m.RegistersAt = c.opts.Now().Add(c.opts.Register)
			m.ReadyAt = m.RegistersAt.Add(c.opts.Ready)
			c.changed(m)
		}
	}
}

// Answers reports whether calls get through.
func (c *Cloud) Answers() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answering() == nil
}

// answering returns the error that every call meets, if there is one.
func (c *Cloud) answering() error {
	for _, f := range c.faults {
		switch f.Cause {
		case Unreachable:
			return errors.New("dial tcp: connect to the cloud's API: i/o timeout")
		case Throttling:
			return ErrThrottled
		}
	}
	return nil
}

// ErrThrottled is the cloud's request for patience.
var ErrThrottled error = &provider.Error{
	Kind: provider.Throttled, Code: "RequestLimitExceeded", Err: errors.New("RequestLimitExceeded: Request limit exceeded"),
}

// refusal returns why a machine cannot be launched, or nil.
func (c *Cloud) refusal(m *Machine) *provider.Error {
	for _, f := range c.faults {
		if r, ok := refusals[f.Cause]; ok && f.covers(m) {
			return &provider.Error{Kind: r.kind, Code: r.code, Cause: f.Cause, Err: errors.New(r.code + ": " + m.fill(r.message))}
		}
	}
	return nil
}

// afflict gives a new machine the first defect that covers it.
func (c *Cloud) afflict(m *Machine) {
	for _, f := range c.faults {
		d, ok := defects[f.Cause]
		if !ok || !f.covers(m) {
			continue
		}
		m.Defect, m.SymptomAt = f.Cause, m.RegistersAt
		switch {
		case f.Cause == SlowBoot:
			m.RegistersAt, m.ReadyAt = m.RegistersAt.Add(SlowBootTime), m.ReadyAt.Add(SlowBootTime)
		case f.Misleading && d.stops == beforeReady:
			m.ReadyAt = m.ReadyAt.Add(misleadingDelay)
		case f.Misleading:
			m.RegistersAt, m.ReadyAt = m.RegistersAt.Add(misleadingDelay), m.ReadyAt.Add(misleadingDelay)
		case d.stops == beforeRegistering:
			m.RegistersAt, m.ReadyAt = time.Time{}, time.Time{}
		case d.stops == beforeReady:
			m.ReadyAt = time.Time{}
		}
		return
	}
}

// Kill terminates a machine behind the autoscaler's back, with no notice.
func (c *Cloud) Kill(providerID string) {
	c.with(providerID, func(m *Machine, now time.Time) { c.stop(m, now, now) })
}

// Hang stops a machine's kubelet for good. The instance keeps running.
func (c *Cloud) Hang(providerID string) {
	c.with(providerID, func(m *Machine, now time.Time) { c.stop(m, now, time.Time{}) })
}

func (c *Cloud) with(providerID string, change func(m *Machine, now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m, now := c.machines[providerID], c.opts.Now(); m != nil && !m.Gone(now) {
		change(m, now)
	}
}
