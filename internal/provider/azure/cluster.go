package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/azure/aks"
)

// clusterFacts is what nodes depend on of the cluster's record.
type clusterFacts struct {
	region, nodeGroup, version string
	network                    aks.Network
	subnet                     string // of its system pool; empty if AKS made the network
	kubeletIdentity            string // a client id
	// unsupported says why Joinery cannot make nodes here, or is nil.
	unsupported error
}

func (c *Client) readCluster(ctx context.Context) (clusterFacts, error) {
	var cluster armcontainerservice.ManagedCluster
	if err := c.get(ctx, c.url(c.id.String(), query(stableVersion)), &cluster); err != nil {
		return clusterFacts{}, fmt.Errorf("read the AKS cluster %s: %w", c.id.Name, err)
	}
	p := value(cluster.Properties)
	n := value(p.NetworkProfile)
	facts := clusterFacts{
		region: strings.ToLower(value(cluster.Location)), nodeGroup: value(p.NodeResourceGroup),
		version: cmp.Or(value(p.CurrentKubernetesVersion), value(p.KubernetesVersion)),
		network: aks.NewNetwork(string(value(n.NetworkPlugin)), string(value(n.NetworkPluginMode)),
			string(value(n.NetworkDataplane)), string(value(n.NetworkPolicy))),
		kubeletIdentity: value(value(p.IdentityProfile["kubeletidentity"]).ClientID),
	}
	for _, pool := range values(p.AgentPoolProfiles) {
		if value(pool.Mode) == armcontainerservice.AgentPoolModeSystem {
			facts.subnet = cmp.Or(facts.subnet, value(pool.VnetSubnetID))
		}
	}
	if reasons := unsupported(p, facts.network); len(reasons) > 0 {
		facts.unsupported = fmt.Errorf("the AKS cluster %s is not supported: %s", c.id.Name, strings.Join(reasons, "; "))
	}
	return facts, nil
}

func unsupported(p armcontainerservice.ManagedClusterProperties, network aks.Network) []string {
	principal := value(value(p.ServicePrincipalProfile).ClientID)
	var reasons []string
	for _, check := range []struct {
		holds  bool
		reason string
	}{
		{
			value(value(p.NodeProvisioningProfile).Mode) == armcontainerservice.NodeProvisioningModeAuto,
			"AKS's own node auto-provisioning is on, and would act on the same NodePools (az aks update --node-provisioning-mode Manual turns it off)",
		},
		{network.Plugin != "azure" && network.Plugin != "none", "its network plugin is " + network.Plugin + ", and must be azure or none"},
		{network.Policy == "calico", "its network policy is calico, and must be azure, cilium or none"},
		{slices.Contains(values(value(p.NetworkProfile).IPFamilies), armcontainerservice.IPFamilyIPv6), "it has IPv6"},
		{
			slices.ContainsFunc(values(p.AgentPoolProfiles), func(pool armcontainerservice.ManagedClusterAgentPoolProfile) bool {
				return value(pool.PodSubnetID) != ""
			}),
			"its pods take their addresses from a pod subnet",
		},
		{principal != "" && principal != "msi", "it has a service principal, and needs a managed identity (az aks update --enable-managed-identity)"},
		{value(value(p.PowerState).Code) == armcontainerservice.CodeStopped, "it is stopped (az aks start)"},
	} {
		if check.holds {
			reasons = append(reasons, check.reason)
		}
	}
	return reasons
}

// checkEnvironment says where the variables of self-hosted Karpenter differ from the cluster.
func (p *Provider) checkEnvironment(network aks.Network) {
	if p.opts.LookupEnv == nil {
		return
	}
	for _, d := range network.Disagreements(p.opts.LookupEnv) {
		if !d.Defaulted {
			p.opts.Log.Warn("a variable disagrees with the cluster, and is ignored: nodes follow the cluster",
				"variable", d.Variable, "value", d.Have, "cluster", d.Want)
		}
	}
}

// A poolState is how far the pool that holds the machines has got.
type poolState struct {
	ready bool
	// refusal is why it cannot be had.
	refusal *provider.Error
}

// ensurePool makes the pool that holds the machines, once. AKS allows one attempt a minute.
func (p *Provider) ensurePool(ctx context.Context) (poolState, error) {
	maxAge := p.opts.Poll
	if last := p.pool.Last(); last.ready || last.refusal != nil {
		maxAge = time.Minute
	}
	return p.pool.Get(p.now, maxAge, func() (poolState, error) {
		state, err := p.syncPool(ctx)
		if err != nil && classify(err).Kind == provider.Refused {
			return poolState{refusal: classify(err)}, nil
		}
		return state, err
	})
}

func (p *Provider) syncPool(ctx context.Context) (poolState, error) {
	pools, machines := p.aks.NewAgentPoolsClient(), armcontainerservice.AgentPoolModeMachines
	pool, err := pools.Get(ctx, p.id.ResourceGroupName, p.id.Name, p.opts.Pool, nil)
	properties := value(pool.Properties)
	switch state := value(properties.ProvisioningState); {
	case err != nil && (!hasStatus(plain(err), http.StatusNotFound) || classify(plain(err)).Code == "InvalidResourceType"):
		return poolState{}, plain(err)
	case err == nil && value(properties.Mode) != machines:
		reason := errors.New("the pool " + p.opts.Pool + " exists and is not of the mode Machines: choose another name with --aks-machines-pool-name")
		return poolState{refusal: &provider.Error{Kind: provider.Refused, Code: "PoolNameTaken", Err: reason}}, nil
	case err == nil && state != "Failed", p.opts.DryRun:
		return poolState{ready: state != "Creating" && state != "Deleting"}, nil
	case err == nil && p.now().Before(p.poolPutAt.Add(10*time.Minute)):
		return poolState{ready: true}, nil // its machines will say what is wrong
	}
	p.poolPutAt = p.now()
	body := armcontainerservice.AgentPool{Properties: &armcontainerservice.ManagedClusterAgentPoolProfileProperties{Mode: &machines}}
	_, err = pools.BeginCreateOrUpdate(ctx, p.id.ResourceGroupName, p.id.Name, p.opts.Pool, body, nil)
	return poolState{}, plain(err)
}
