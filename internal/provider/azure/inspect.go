package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/doctor/akspool"
	"github.com/joinery-sh/joinery/internal/provider"
)

// Versions of the APIs that are read without a client of the SDK's.
const (
	networkVersion  = "2025-03-01"
	computeVersion  = "2024-07-01"
	locksVersion    = "2020-05-01"
	activityVersion = "2015-04-01"
)

// A Reading is one answer of Azure's, or why there is none.
type Reading struct {
	provider.Document
	Err error
}

func reading(command []string, answer any, err error) Reading {
	r := Reading{Document: provider.Document{Source: akspool.Command(append([]string{"az"}, command...)...)}, Err: err}
	if err == nil {
		r.Text, r.Err = json.MarshalIndent(answer, "", "  ")
	}
	return r
}

// The records below keep only what diagnosis reads. The rest is large, and can hold keys and callers' names.

type computeRecord struct {
	ID         string            `json:"id"`
	Name       string            `json:"name"`
	Location   string            `json:"location"`
	Tags       map[string]string `json:"tags,omitempty"`
	SKU        json.RawMessage   `json:"sku,omitempty"`
	Properties struct {
		ProvisioningState string          `json:"provisioningState"`
		HardwareProfile   json.RawMessage `json:"hardwareProfile,omitempty"`
	} `json:"properties"`
}

type named struct {
	Value string `json:"value"`
}

type activityRecord struct {
	EventTimestamp string `json:"eventTimestamp"`
	CorrelationID  string `json:"correlationId"`
	ResourceID     string `json:"resourceId"`
	OperationName  named  `json:"operationName"`
	Status         named  `json:"status"`
	Properties     struct {
		StatusMessage string `json:"statusMessage,omitempty"`
	} `json:"properties"`
}

type clusterRecord struct {
	Location   string
	Properties struct {
		NodeResourceGroup string
		AgentPoolProfiles []struct{ VnetSubnetID string }
	}
}

func (c *Client) showCluster(ctx context.Context) (Reading, clusterRecord) {
	var raw map[string]json.RawMessage
	var record clusterRecord
	err := c.get(ctx, c.url(c.id.String(), query(stableVersion)), &raw)
	if err == nil {
		var properties map[string]json.RawMessage
		err = cmp.Or(json.Unmarshal(raw["properties"], &properties), json.Unmarshal(raw["properties"], &record.Properties),
			json.Unmarshal(raw["location"], &record.Location))
		for _, private := range []string{"linuxProfile", "windowsProfile", "httpProxyConfig", "aadProfile", "securityProfile", "addonProfiles"} {
			delete(properties, private)
		}
		raw["properties"], _ = json.Marshal(properties) // it was JSON a moment ago
	}
	return reading([]string{"aks", "show", "-g", c.id.ResourceGroupName, "-n", c.id.Name}, raw, err), record
}

// ReadPools gathers every view of the cluster's pools, with the quotas, subnets, locks and failed operations.
// It fails only if the cluster itself cannot be read.
func (c *Client) ReadPools(ctx context.Context) ([]Reading, error) {
	shown, cluster := c.showCluster(ctx)
	if shown.Err != nil {
		return nil, fmt.Errorf("read the AKS cluster %s: %w", c.id.Name, shown.Err)
	}
	subscription, nodeGroup := "/subscriptions/"+c.id.SubscriptionID, cluster.Properties.NodeResourceGroup
	nodes := subscription + "/resourceGroups/" + nodeGroup + "/providers/"
	reads := []func() Reading{
		func() Reading {
			pools, err := list[json.RawMessage](ctx, c, c.id.String()+"/agentPools", query(stableVersion))
			return reading([]string{"aks", "nodepool", "list", "-g", c.id.ResourceGroupName, "--cluster-name", c.id.Name}, pools, err)
		},
		func() Reading {
			vms, err := list[computeRecord](ctx, c, nodes+"Microsoft.Compute/virtualMachines", query(computeVersion))
			return reading([]string{"vm", "list", "-g", nodeGroup}, vms, err)
		},
		func() Reading {
			sets, err := list[computeRecord](ctx, c, nodes+"Microsoft.Compute/virtualMachineScaleSets", query(computeVersion))
			return reading([]string{"vmss", "list", "-g", nodeGroup}, sets, err)
		},
		func() Reading { return c.readUsage(ctx, cluster.Location) },
		func() Reading { return c.readSubnets(ctx, cluster) },
		func() Reading { return c.readLocks(ctx, nodeGroup) },
		func() Reading { return c.readActivity(ctx, nodeGroup) },
	}
	readings := make([]Reading, len(reads))
	var group sync.WaitGroup
	for i, read := range reads {
		group.Go(func() { readings[i] = read() })
	}
	group.Wait()
	return append([]Reading{shown}, readings...), ctx.Err()
}

func (c *Client) readUsage(ctx context.Context, region string) Reading {
	path := "/subscriptions/" + c.id.SubscriptionID + "/providers/Microsoft.Compute/locations/" + region + "/usages"
	usages, err := list[json.RawMessage](ctx, c, path, query(computeVersion))
	return reading([]string{"vm", "list-usage", "-l", region}, usages, err)
}

// readSubnets reads how full the subnets of the cluster's virtual network are.
func (c *Client) readSubnets(ctx context.Context, cluster clusterRecord) Reading {
	var network string
	for _, pool := range cluster.Properties.AgentPoolProfiles {
		if i := strings.Index(strings.ToLower(pool.VnetSubnetID), "/subnets/"); i >= 0 {
			network = pool.VnetSubnetID[:i]
		}
	}
	var usages []json.RawMessage
	var err error
	if network == "" { // AKS made it
		path := "/subscriptions/" + c.id.SubscriptionID + "/resourceGroups/" + cluster.Properties.NodeResourceGroup + "/providers/Microsoft.Network/virtualNetworks"
		var networks []struct{ ID string }
		networks, err = list[struct{ ID string }](ctx, c, path, query(networkVersion))
		if len(networks) > 0 {
			network = networks[0].ID
		}
	}
	if network != "" {
		usages, err = list[json.RawMessage](ctx, c, network+"/usages", query(networkVersion))
	}
	return reading([]string{"rest", "--method", "get", "--url", network + "/usages?api-version=" + networkVersion}, usages, err)
}

func (c *Client) readLocks(ctx context.Context, nodeGroup string) Reading {
	all := []json.RawMessage{}
	for _, group := range []string{c.id.ResourceGroupName, nodeGroup} {
		path := "/subscriptions/" + c.id.SubscriptionID + "/resourceGroups/" + group + "/providers/Microsoft.Authorization/locks"
		locks, err := list[json.RawMessage](ctx, c, path, query(locksVersion))
		if err != nil {
			return reading([]string{"lock", "list"}, nil, err)
		}
		all = append(all, locks...)
	}
	return reading([]string{"lock", "list"}, all, nil)
}

// readActivity returns the last week's failures on the cluster and its nodes that nothing has put right since.
func (c *Client) readActivity(ctx context.Context, nodeGroup string) Reading {
	const week, most = 7 * 24 * time.Hour, 20
	command := []string{"monitor", "activity-log", "list", "--status", "Failed", "--offset", "7d"}
	var entries []activityRecord
	for _, group := range []string{c.id.ResourceGroupName, nodeGroup} {
		values := query(activityVersion)
		values.Set("$filter", fmt.Sprintf("eventTimestamp ge '%s' and resourceGroupName eq '%s'", c.now().Add(-week).UTC().Format(time.RFC3339), group))
		values.Set("$select", "eventTimestamp,correlationId,resourceId,operationName,status,properties")
		found, err := list[activityRecord](ctx, c, "/subscriptions/"+c.id.SubscriptionID+"/providers/Microsoft.Insights/eventtypes/management/values", values)
		if err != nil {
			return reading(command, nil, err)
		}
		entries = append(entries, slices.DeleteFunc(found, func(e activityRecord) bool {
			return group != nodeGroup && !strings.HasPrefix(strings.ToLower(e.ResourceID)+"/", strings.ToLower(c.id.String())+"/")
		})...)
	}
	slices.SortStableFunc(entries, func(a, b activityRecord) int { return strings.Compare(b.EventTimestamp, a.EventTimestamp) })
	failures, fixed := []activityRecord{}, map[string]bool{}
	for _, e := range entries {
		key := strings.ToLower(e.OperationName.Value + " " + e.ResourceID)
		fixed[key] = fixed[key] || e.Status.Value == "Succeeded"
		if e.Status.Value == "Failed" && !fixed[key] && len(failures) < most {
			failures = append(failures, e)
		}
	}
	return reading(command, failures, nil)
}

// InspectClass returns the cluster's record, whose network and access settings every node takes.
func (p *Provider) InspectClass(ctx context.Context, _ v1.NodeClass) ([]provider.Document, error) {
	shown, _ := p.showCluster(ctx)
	if shown.Err != nil {
		return nil, shown.Err
	}
	return []provider.Document{shown.Document}, nil
}

// InspectInstance returns a machine's state. If its setup failed, that has the script's exit code and last output.
func (p *Provider) InspectInstance(ctx context.Context, id string) ([]provider.Document, error) {
	m, isMachine, err := p.lookUp(ctx, id)
	if err != nil || !isMachine {
		return nil, err
	}
	command := []string{"aks", "machine", "show", "-g", p.id.ResourceGroupName, "--cluster-name", p.id.Name,
		"--nodepool-name", p.opts.Pool, "--machine-name", m.name}
	r := reading(command, map[string]any{"name": m.name, "provisioningState": m.state(), "status": m.Status}, nil)
	return []provider.Document{r.Document}, r.Err
}
