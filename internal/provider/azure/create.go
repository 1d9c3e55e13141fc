package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	azurev1 "github.com/joinery-sh/joinery/api/azure"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/provider"
)

// allocationTime is how long a machine is watched for a refusal before it counts as launched. Azure refuses
// capacity and quota early, and a node takes longer than this to register. A later refusal shows in List.
const allocationTime = 40 * time.Second // a round figure

// machineName is the same for every repeat of an attempt, which is what makes Create idempotent.
func machineName(claim *v1.NodeClaim, attempt int) string {
	const longest = 34
	suffix := "-" + digest(string(claim.UID) + "/" + strconv.Itoa(attempt))[:7]
	name := strings.ReplaceAll(claim.Name, ".", "-")
	if name == "" || name[0] < 'a' { // it must start with a letter
		name = "n" + name
	}
	return strings.TrimRight(name[:min(len(name), longest-len(suffix))], "-") + suffix
}

func (p *Provider) wait(kind provider.ErrorKind, message string) *provider.Error {
	return &provider.Error{Kind: kind, Code: v1.ReasonProvisioning, RetryAfter: p.opts.Poll, Err: errors.New(message)}
}

// Create orders a machine, and then reports on it each time that it is called. It never waits for AKS.
func (p *Provider) Create(ctx context.Context, req provider.LaunchRequest) (provider.Instance, error) {
	name := machineName(req.Claim, req.Attempt)
	listed, err := p.listMachines(ctx)
	if err != nil {
		return provider.Instance{}, uncertain(err)
	}
	m := listed.byName[name]
	if !m.exists() {
		m, err = p.order(ctx, name, req)
		if err != nil {
			return provider.Instance{}, err
		}
	}
	switch failure := m.failure(); {
	case m.state() == "Deleting":
		return provider.Instance{}, p.wait(provider.InProgress, "AKS is removing the machine "+name)
	case m.empty():
		refusal := p.refusal(cmp.Or(failure, &apiError{code: "VMDeleted", message: "its VM was removed"}), m.order(p.settings()), name)
		if refusal.Kind == provider.Unknown {
			refusal.Kind = provider.Refused
		}
		p.discard(ctx, m)
		return provider.Instance{}, refusal
	case value(m.ResourceID) == "", m.state() == "Creating" && (m.createdAt().IsZero() || p.now().Sub(m.createdAt()) < allocationTime):
		return provider.Instance{}, p.wait(provider.InProgress, "AKS is creating the machine "+name)
	}
	p.quota.settle(name, p.now())
	return p.launched(m), nil
}

// uncertain classifies the failure of a read, which cannot prove that nothing was launched.
func uncertain(err error) *provider.Error {
	classified := classify(err)
	if classified.Kind != provider.Throttled {
		classified.Kind = provider.Unknown
	}
	return classified
}

// refusal accounts for an order that made no VM.
func (p *Provider) refusal(e *apiError, o order, name string) *provider.Error {
	refusal := classify(e)
	refusal.Err = fmt.Errorf("%s (%s, zone %s): %w", o.size, o.capacityType, o.zone, refusal.Err)
	refusal.Shortages = p.embargo(e, o, p.now())
	p.quota.release(name)
	return refusal
}

// order asks AKS for the machine, or returns the one that the listing had yet to show.
func (p *Provider) order(ctx context.Context, name string, req provider.LaunchRequest) (machine, error) {
	class, err := classOf(req.Class)
	if err != nil {
		return machine{}, err
	}
	choice, refusal := p.choose(ctx, name, req)
	if refusal != nil {
		if refusal.Kind == provider.Throttled {
			return machine{}, refusal
		}
		if m, err := p.getMachine(ctx, name); err != nil {
			return machine{}, uncertain(err)
		} else if m.exists() {
			return m, nil
		}
		return machine{}, refusal
	}
	body := p.machineFor(req.Claim, class, choice)
	_, err = p.aks.NewMachinesClient().BeginCreateOrUpdate(ctx, p.id.ResourceGroupName, p.id.Name, p.opts.Pool, name, body,
		&armcontainerservice.MachinesClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
	e, answered := errors.AsType[*apiError](plain(err))
	switch {
	case err == nil: // the next listing follows it; polling each operation would cost a call a machine
		m := machineOf(body)
		m.name, m.ProvisioningState = name, new("Creating")
		p.remember(m)
		return m, nil
	case !answered || classify(e).Kind == provider.Unknown:
		return machine{}, classify(plain(err))
	case e.status == http.StatusPreconditionFailed:
		m, err := p.getMachine(ctx, name)
		if err != nil {
			return machine{}, uncertain(err)
		}
		return m, nil
	case classify(e).Kind == provider.Throttled:
		p.quota.release(name)
		return machine{}, classify(e)
	}
	return machine{}, p.refusal(e, machineOf(body).order(p.settings()), name)
}

// choose returns the best choice that is worth asking for, and charges it to the quotas.
func (p *Provider) choose(ctx context.Context, name string, req provider.LaunchRequest) (catalog.Choice, *provider.Error) {
	if network := p.settings().Network; req.Claim.Labels[azurev1.AKSLabelDataplane] != "" && !network.Cilium() {
		err := fmt.Errorf("the label %s is for Cilium's nodes, and the cluster has %s: remove it from the NodePool, with any startup taint %s",
			azurev1.AKSLabelDataplane, network, azurev1.TaintCilium)
		return catalog.Choice{}, &provider.Error{Kind: provider.Refused, Code: "NetworkMismatch", Cause: cause.CNIConfigMismatch, Err: err}
	}
	switch pool, err := p.ensurePool(ctx); {
	case err != nil:
		return catalog.Choice{}, classify(err)
	case pool.refusal != nil:
		return catalog.Choice{}, pool.refusal
	case !pool.ready:
		return catalog.Choice{}, p.wait(provider.Throttled, "AKS is creating the pool "+p.opts.Pool)
	}

	var all []catalog.Shortage
	for _, c := range req.Choices {
		all = append(all, catalog.Shortage{InstanceType: c.Type.Name, Zone: c.Offering.Zone, CapacityType: c.Offering.CapacityType})
	}
	embargoes := p.embargoes.current(p.now())
	choices := slices.DeleteFunc(slices.Clone(req.Choices), func(c catalog.Choice) bool {
		return slices.ContainsFunc(embargoes, func(s catalog.Shortage) bool { return s.Covers(c.Type, c.Offering) })
	})
	if len(choices) == 0 {
		return catalog.Choice{}, &provider.Error{
			Kind: provider.NoCapacity, Code: "InsufficientCapacity", Shortages: all, Err: errors.New("every size that fits was recently refused by Azure"),
		}
	}
	choice, err := p.quota.reserve(name, choices, p.now())
	if err != nil && p.refreshQuota(ctx, p.opts.Poll) == nil { // nodes may have gone since
		choice, err = p.quota.reserve(name, choices, p.now())
	}
	if err != nil {
		return choice, &provider.Error{Kind: provider.NoCapacity, Code: "QuotaExceeded", Cause: cause.QuotaExceeded, Shortages: all, Err: err}
	}
	return choice, nil
}

// discard deletes the record of a machine that has no VM. List tries again if that fails.
func (p *Provider) discard(ctx context.Context, m machine) {
	if err := p.deleteMachine(ctx, m); err != nil && !errors.Is(err, provider.ErrNotFound) {
		p.opts.Log.WarnContext(ctx, "a machine that has no VM could not be removed yet", "machine", m.name, "error", err)
	}
}
