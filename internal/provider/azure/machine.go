package azure

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	azurev1 "github.com/joinery-sh/joinery/api/azure"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/azure/aks"
)

const tagClaimUID = v1.Domain + "_nodeclaim-uid"

// A machine is AKS's record of one node. The zero value stands for none.
type machine struct {
	armcontainerservice.MachineProperties
	id, name, zone string
}

func machineOf(m armcontainerservice.Machine) machine {
	out := machine{MachineProperties: value(m.Properties), id: value(m.ID), name: value(m.Name)}
	if len(m.Zones) > 0 {
		out.zone = value(m.Zones[0])
	}
	return out
}

func (m machine) exists() bool          { return m.name != "" }
func (m machine) state() string         { return value(m.ProvisioningState) }
func (m machine) image() string         { return value(m.NodeImageVersion) }
func (m machine) tag(key string) string { return value(m.Tags[key]) }
func (m machine) createdAt() time.Time  { return value(value(m.Status).CreationTimestamp) }
func (m machine) version() string       { return value(value(m.Kubernetes).CurrentOrchestratorVersion) }

func (m machine) toBeRecreated() bool {
	return value(value(m.Status).DriftAction) == armcontainerservice.DriftActionRecreate
}

// failure returns why the machine failed, or nil.
func (m machine) failure() *apiError {
	failed := m.state() == "Failed" || m.state() == "Canceled"
	switch detail := value(m.Status).ProvisioningError; {
	case detail != nil && (failed || m.state() == "Deleting"):
		return fromDetail(detail)
	case failed:
		return &apiError{code: "ProvisioningFailed", message: "AKS gives no reason"}
	}
	return nil
}

// empty reports whether the record has outlived its VM, as after a spot eviction, or never had one.
func (m machine) empty() bool {
	if value(value(m.Status).VMState) == armcontainerservice.VMStateDeleted && m.state() != "Creating" {
		return true
	}
	failure := m.failure()
	// A lock or a policy can also fail a change to a machine that runs, which has a version by then.
	return failure != nil && (value(m.ResourceID) == "" || classify(failure).Kind == provider.NoCapacity ||
		classify(failure).Kind == provider.Refused && m.version() == "")
}

func (m machine) order(s aks.Settings) order {
	o := order{value(value(m.Hardware).VMSize), s.Zone(m.zone), v1.CapacityOnDemand}
	if value(m.Priority) == armcontainerservice.ScaleSetPrioritySpot {
		o.capacityType = v1.CapacitySpot
	}
	return o
}

func (o order) labels() map[string]string {
	return map[string]string{corev1.LabelInstanceTypeStable: o.size, corev1.LabelTopologyZone: o.zone, v1.LabelCapacityType: o.capacityType}
}

const providerScheme = "azure://"

// providerID writes a VM's id as its Node has it, with the resource group in lower case.
func providerID(vm string) string {
	const group = 4 // in /subscriptions/S/resourceGroups/G
	parts := strings.Split(vm, "/")
	if len(parts) <= group {
		return ""
	}
	parts[group] = strings.ToLower(parts[group])
	return providerScheme + strings.Join(parts, "/")
}

func (p *Provider) owns(tags map[string]*string) bool {
	return strings.EqualFold(value(tags[azurev1.TagCluster]), p.id.Name) && value(tags[azurev1.TagNodePool])+value(tags[azurev1.TagClaim]) != ""
}

func (p *Provider) instance(m machine) provider.Instance {
	instance := provider.Instance{
		ProviderID: providerID(value(m.ResourceID)),
		ClaimName:  m.tag(azurev1.TagClaim), ClaimUID: types.UID(m.tag(tagClaimUID)), NodePool: m.tag(azurev1.TagNodePool),
		Labels: m.order(p.settings()).labels(), ImageID: m.image(), Subnet: value(value(m.Network).VnetSubnetID),
		LaunchedAt: m.createdAt(), Terminating: m.state() == "Deleting",
	}
	if failure := m.failure(); failure != nil {
		instance.Failure = failure.Error()
	}
	return instance
}

// launched is instance with what a claim records at its launch.
func (p *Provider) launched(m machine) provider.Instance {
	instance := p.instance(m)
	instance.Annotations = map[string]string{azurev1.AnnotationMachineID: m.id}
	if origin := m.tag(tagOrigin); origin != "" {
		instance.Annotations[annotationOrigin] = origin
	}
	if mode := value(m.Mode); mode != "" {
		instance.Labels[azurev1.AKSLabelMode] = strings.ToLower(string(mode))
	}
	if identity := p.cluster.Last().kubeletIdentity; identity != "" {
		instance.Labels[azurev1.AKSLabelKubeletIdentity] = identity
	}
	return instance
}

// A machineList is the pool's machines. It is never changed once shared.
type machineList struct {
	byName map[string]machine
	names  map[string]string // by provider id in lower case
	pages  int
}

func (l machineList) byProviderID(id string) machine { return l.byName[l.names[strings.ToLower(id)]] }

func (l machineList) add(m machine) {
	l.byName[m.name] = m
	if id := providerID(value(m.ResourceID)); id != "" {
		l.names[strings.ToLower(id)] = m.name
	}
}

// listMachines serves every question about machines from one listing, since AKS allows a call a second.
func (p *Provider) listMachines(ctx context.Context) (machineList, error) {
	maxAge := p.opts.Poll * time.Duration(max(1, p.machines.Last().pages))
	return p.machines.Get(p.now, maxAge, func() (machineList, error) {
		all := machineList{byName: map[string]machine{}, names: map[string]string{}}
		pager := p.aks.NewMachinesClient().NewListPager(p.id.ResourceGroupName, p.id.Name, p.opts.Pool, nil)
		err := eachPage(ctx, pager, func(page armcontainerservice.MachinesClientListResponse) {
			all.pages++
			for _, m := range values(page.Value) {
				all.add(machineOf(m))
			}
		})
		if err != nil && (all.pages > 0 || !hasStatus(err, http.StatusNotFound)) { // the pool is not there yet
			return machineList{}, fmt.Errorf("list the machines: %w", err)
		}
		return all, nil
	})
}

// remember puts into the listing what a call about one machine returned.
func (p *Provider) remember(m machine) {
	p.machines.Update(func(old machineList) machineList {
		next := machineList{byName: map[string]machine{}, names: map[string]string{}, pages: old.pages}
		maps.Copy(next.byName, old.byName)
		maps.Copy(next.names, old.names)
		next.add(m)
		return next
	})
}

// getMachine asks by name, past the listing. It returns the zero machine if there is none.
func (p *Provider) getMachine(ctx context.Context, name string) (machine, error) {
	resp, err := p.aks.NewMachinesClient().Get(ctx, p.id.ResourceGroupName, p.id.Name, p.opts.Pool, name, nil)
	err = plain(err)
	if hasStatus(err, http.StatusNotFound) {
		return machine{}, nil
	} else if err != nil {
		return machine{}, fmt.Errorf("read the machine %s: %w", name, err)
	}
	m := machineOf(resp.Machine)
	p.remember(m)
	return m, nil
}

// deleteMachine starts the deletion, unless it is under way.
func (p *Provider) deleteMachine(ctx context.Context, m machine) error {
	if m.state() == "Deleting" || p.opts.DryRun {
		return nil
	}
	names := armcontainerservice.AgentPoolDeleteMachinesParameter{MachineNames: []*string{&m.name}}
	_, err := p.aks.NewAgentPoolsClient().BeginDeleteMachines(ctx, p.id.ResourceGroupName, p.id.Name, p.opts.Pool, names, nil)
	err = plain(err)
	switch {
	case hasStatus(err, http.StatusNotFound), hasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "Cannot find any valid machines"):
		return provider.ErrNotFound
	case err != nil:
		return fmt.Errorf("delete the machine %s: %w", m.name, classify(err))
	}
	m.ProvisioningState = new("Deleting")
	p.remember(m)
	return nil
}
