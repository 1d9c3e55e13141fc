package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	// consistencyLag is how long a new instance may be missing from EC2's answers.
	consistencyLag = 5 * time.Minute // a round figure
	// attemptLife is how long an attempt that nobody comes back for is remembered.
	attemptLife = time.Hour
)

// attempt is a claim's launch that has had no definite answer yet.
type attempt struct {
	number  int
	touched time.Time
	turn    time.Time // its place in the queue for EC2's rate limit; zero if it has none
	// sent is a request whose outcome is unknown. It is repeated as it was, so that EC2 repeats its answer.
	sent *launch
}

// Create launches an instance with one CreateFleet call, whose client token is the claim's UID and the attempt.
func (p *Provider) Create(ctx context.Context, req provider.LaunchRequest) (provider.Instance, error) {
	class, err := asClass(req.Class)
	if err != nil {
		return provider.Instance{}, &provider.Error{Kind: provider.Refused, Err: err}
	}
	if instance, ok := p.justLaunched(req.Claim.UID); ok {
		return instance, nil
	}
	l, wait := p.takeTurn(req)
	if wait > 0 {
		return provider.Instance{}, &provider.Error{Kind: provider.Throttled, Code: "WaitingForRateLimit", RetryAfter: wait,
			Err: errors.New("waiting for EC2's rate limit")}
	}
	if l == nil {
		l, err = p.prepare(ctx, class, req)
		if err != nil {
			return provider.Instance{}, err
		}
	}
	reply, err := p.ec2API.CreateFleet(ctx, l.fleet, once)
	if codeOf(err) == codeTemplateMissing { // the token is still unused
		p.forgetTemplates(l.templates)
		if err := p.ensureTemplates(ctx, l.templates); err != nil {
			return provider.Instance{}, unsent(err)
		}
		reply, err = p.ec2API.CreateFleet(ctx, l.fleet, once)
	}
	if err != nil {
		return p.afterFailure(ctx, req, l, err)
	}
	return p.afterReply(req, l, reply)
}

// takeTurn returns how long the attempt must still wait, and the request that it has already sent, if any.
// Turns are given out in order, and waiting for one costs no goroutine and no launch time.
func (p *Provider) takeTurn(req provider.LaunchRequest) (sent *launch, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	a := p.attempts[req.Claim.UID]
	if a == nil || a.number != req.Attempt {
		maps.DeleteFunc(p.attempts, func(_ types.UID, a *attempt) bool { return now.Sub(a.touched) > attemptLife })
		a = &attempt{number: req.Attempt}
		p.attempts[req.Claim.UID] = a
	}
	a.touched = now
	if a.turn.IsZero() {
		a.turn = now.Add(p.fleetRate.ReserveN(now, 1).DelayFrom(now))
	}
	wait = a.turn.Sub(now)
	if wait <= 0 {
		a.turn = time.Time{}
	}
	return a.sent, wait
}

func (p *Provider) prepare(ctx context.Context, class *awsv1.EC2NodeClass, req provider.LaunchRequest) (*launch, error) {
	state := p.stateOf(class.Name)
	p.mu.Lock()
	b := state.boot
	p.mu.Unlock()
	if b == nil {
		return nil, &provider.Error{Kind: provider.Refused, Code: "NodeClassNotReady", Err: fmt.Errorf("EC2NodeClass %s is not ready", class.Name)}
	}
	l, err := p.planLaunch(class, b, req)
	if err != nil {
		return nil, err
	}
	if err := p.ensureTemplates(ctx, l.templates); err != nil {
		return nil, unsent(err)
	}
	return l, nil
}

// unsent classifies a failure that came before CreateFleet, and so made no instance whatever it was.
func unsent(err error) error {
	e := classify(err)
	if e.Kind == provider.Unknown {
		e.Kind = provider.Refused
	}
	return e
}

// afterFailure handles a CreateFleet call that ended in an error. If it, or an earlier call
// with the same token, may have made an instance, that instance carries the claim's tag.
func (p *Provider) afterFailure(ctx context.Context, req provider.LaunchRequest, l *launch, err error) (provider.Instance, error) {
	failure := classify(err)
	mismatch := failure.Code == "IdempotentParameterMismatch"
	if !mismatch && failure.Kind != provider.Unknown {
		if failure.Kind == provider.Refused {
			failure.Shortages = p.noteShortages(l, []ec2types.CreateFleetError{{ErrorCode: &failure.Code}})
			if len(failure.Shortages) > 0 {
				failure.Kind = provider.NoCapacity
			}
		}
		return provider.Instance{}, failure
	}
	p.mu.Lock()
	if a := p.attempts[req.Claim.UID]; a != nil && a.number == req.Attempt {
		a.sent = l
		if mismatch {
			a.sent = nil
		}
	}
	p.mu.Unlock()
	// An instance that has already died counts too: it is the answer to this attempt.
	if found, err := p.findByClaim(ctx, req.Claim); err == nil && len(found) > 0 {
		return p.adopt(found[0]), nil
	}
	failure.Kind = provider.Unknown
	return provider.Instance{}, failure
}

// afterReply reads a fleet's answer, which can hold errors beside an instance or instead of one.
func (p *Provider) afterReply(req provider.LaunchRequest, l *launch, reply *ec2.CreateFleetOutput) (provider.Instance, error) {
	shortages := p.noteShortages(l, reply.Errors)
	p.mu.Lock()
	delete(p.attempts, req.Claim.UID)
	p.mu.Unlock()
	for _, made := range reply.Instances {
		if len(made.InstanceIds) > 0 {
			instance := l.instance(req.Claim, made, p.now())
			p.remember(l, instance)
			instance.Shortages = shortages
			return instance, nil
		}
	}
	failure := fleetFailure(reply.Errors)
	failure.Shortages = shortages
	if failure.Code == codeTemplateMissing {
		p.forgetTemplates(l.templates)
	}
	return provider.Instance{}, failure
}

// instance is made from the reply alone, since EC2 may not describe the instance for some time.
func (l *launch) instance(claim *v1.NodeClaim, made ec2types.CreateFleetInstance, now time.Time) provider.Instance {
	override := value(value(made.LaunchTemplateAndOverrides).Overrides)
	instanceType := string(cmp.Or(made.InstanceType, override.InstanceType))
	zone, image := value(override.AvailabilityZone), value(override.ImageId)
	for _, config := range l.fleet.LaunchTemplateConfigs {
		for _, asked := range config.Overrides {
			if string(asked.InstanceType) == instanceType && (*asked.SubnetId == value(override.SubnetId) || *asked.AvailabilityZone == zone) {
				zone, image, override.SubnetId = *asked.AvailabilityZone, *asked.ImageId, asked.SubnetId
			}
		}
	}
	return provider.Instance{
		ProviderID: providerID(zone, made.InstanceIds[0]),
		ClaimName:  claim.Name, ClaimUID: claim.UID, NodePool: claim.Labels[v1.LabelNodePool],
		Labels: map[string]string{
			corev1.LabelInstanceTypeStable: instanceType, corev1.LabelTopologyZone: zone,
			v1.LabelCapacityType: l.capacityType, awsv1.LabelTenancy: l.tenancy,
		},
		Annotations: claimAnnotations(l.class),
		ImageID:     image, Subnet: value(override.SubnetId), SecurityGroups: groupIDs(l.class), LaunchedAt: now,
	}
}

// remember notes a launch, and the addresses that its pods will take from the subnet.
func (p *Provider) remember(l *launch, instance provider.Instance) {
	state := p.stateOf(l.class.Name)
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.launched, func(_ string, i provider.Instance) bool { return p.now().Sub(i.LaunchedAt) > consistencyLag })
	p.launched[instanceID(instance.ProviderID)] = instance
	if c, ok := l.pools[capacityPool{instance.Labels[corev1.LabelInstanceTypeStable], instance.Subnet}]; ok && state.freeIPs != nil {
		state.freeIPs[instance.Subnet] -= int(c.Type.Capacity.Pods().Value())
	}
}

func (p *Provider) justLaunched(claim types.UID) (provider.Instance, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, instance := range p.launched {
		if instance.ClaimUID == claim && p.now().Sub(instance.LaunchedAt) <= consistencyLag {
			return instance, true
		}
	}
	return provider.Instance{}, false
}

func isShortage(id cause.ID) bool {
	return slices.Contains([]cause.ID{
		cause.InsufficientCapacity, cause.QuotaExceeded, cause.SubnetIPExhausted, cause.SubnetPrefixesFragmented, cause.SpotRoleMissing,
	}, id)
}

// noteShortages returns what a fleet's errors say is not to be had, and marks the subnets that are full.
// An error that names no override is about all of them.
func (p *Provider) noteShortages(l *launch, failures []ec2types.CreateFleetError) []catalog.Shortage {
	found := map[catalog.Shortage]bool{}
	var fullZones []string
	for _, failure := range failures {
		id := causeOf(value(failure.ErrorCode), "")
		override := value(value(failure.LaunchTemplateAndOverrides).Overrides)
		for pool, c := range l.pools {
			named := (override.InstanceType == "" || string(override.InstanceType) == pool.instanceType) &&
				cmp.Or(value(override.SubnetId), pool.subnet) == pool.subnet && cmp.Or(value(override.AvailabilityZone), c.Offering.Zone) == c.Offering.Zone
			switch {
			case !named || !isShortage(id):
			case id == cause.SpotRoleMissing:
				found[catalog.Shortage{CapacityType: v1.CapacitySpot}] = true
			case id == cause.SubnetIPExhausted, id == cause.SubnetPrefixesFragmented:
				p.mu.Lock()
				p.fullSubnets[pool.subnet] = p.now().Add(fullFor)
				p.mu.Unlock()
				fullZones = append(fullZones, c.Offering.Zone)
			default:
				found[catalog.Shortage{InstanceType: pool.instanceType, Zone: c.Offering.Zone, CapacityType: l.capacityType}] = true
			}
		}
	}
	open := p.bestSubnets(l.class)
	for _, zone := range fullZones {
		if open[zone].ID == "" {
			found[catalog.Shortage{Zone: zone, NodeClass: l.class.Name}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b catalog.Shortage) int {
		return cmp.Or(cmp.Compare(a.InstanceType, b.InstanceType), cmp.Compare(a.Zone, b.Zone))
	})
}

// fleetFailure sums up the errors of a fleet that made no instance. A shortage among them means that the next
// attempt will differ. The token is spent either way, so even throttling inside the reply calls for a new attempt.
func fleetFailure(failures []ec2types.CreateFleetError) *provider.Error {
	e := &provider.Error{Kind: provider.Refused}
	var codes, sentences []string
	for _, failure := range failures {
		code, message := value(failure.ErrorCode), value(failure.ErrorMessage)
		if slices.Contains(codes, code) {
			continue
		}
		codes, sentences = append(codes, code), append(sentences, describeFailure(code, message))
		switch id := causeOf(code, message); {
		case isShortage(id) && e.Kind != provider.NoCapacity:
			e.Kind, e.Code, e.Cause, e.RetryAfter = provider.NoCapacity, code, id, 0
		case e.Code != "":
		case isProfileLag(message), isThrottleCode(code), code == codeTemplateMissing:
			e.Code, e.RetryAfter = code, 2*time.Second
		default:
			e.Code, e.Cause = code, id
		}
	}
	e.Err = errors.New(cmp.Or(strings.Join(sentences, "; "), "the fleet launched no instance and gave no reason"))
	return e
}
