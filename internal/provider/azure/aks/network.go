package aks

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/joinery-sh/joinery/api/azure"
)

// Network is how a cluster gives pods their addresses. Mode and Policy are empty where there is none.
type Network struct {
	Plugin    string // azure, kubenet or none
	Mode      string // overlay
	Dataplane string // azure or cilium
	Policy    string // azure, calico or cilium
}

// NewNetwork accepts the values in any of the spellings of ARM, az and Karpenter's settings.
func NewNetwork(plugin, mode, dataplane, policy string) Network {
	return Network{strings.ToLower(plugin), orNothing(mode), cmp.Or(orNothing(dataplane), "azure"), orNothing(policy)}
}

func orNothing(value string) string {
	value = strings.ToLower(value)
	if value == "none" || value == "null" {
		return ""
	}
	return value
}

// Cilium reports whether AKS runs Cilium on the nodes.
func (n Network) Cilium() bool { return n.Plugin == "azure" && n.Dataplane == "cilium" }

// Overlay reports whether AKS gives pods addresses from outside the virtual network.
func (n Network) Overlay() bool { return n.Plugin == "azure" && n.Mode == "overlay" }

// NodeSubnet reports whether each node reserves an address of its subnet for every pod that it may run.
func (n Network) NodeSubnet() bool { return n.Plugin == "azure" && n.Mode == "" }

// DefaultMaxPods is the limit of a node whose class sets none.
func (n Network) DefaultMaxPods() int32 {
	if n.NodeSubnet() {
		return 30
	}
	return 250
}

// Labels returns the labels by which the network's DaemonSets find their nodes.
func (n Network) Labels() map[string]string {
	labels := map[string]string{}
	if n.Overlay() {
		labels[azure.AKSLabelOverlay], labels[azure.AKSLabelPodNetwork] = "true", "overlay"
	}
	if n.Cilium() {
		labels[azure.AKSLabelDataplane] = "cilium"
	}
	return labels
}

func (n Network) String() string {
	return fmt.Sprintf("plugin %s, mode %s, dataplane %s, policy %s", n.Plugin, cmp.Or(n.Mode, "none"), n.Dataplane, cmp.Or(n.Policy, "none"))
}

// The variables from which self-hosted Karpenter takes a cluster's network.
const (
	EnvPlugin    = "NETWORK_PLUGIN"
	EnvMode      = "NETWORK_PLUGIN_MODE"
	EnvDataplane = "NETWORK_DATAPLANE"
	EnvPolicy    = "NETWORK_POLICY"
)

// A Disagreement is a variable whose value is not the cluster's.
type Disagreement struct {
	Variable   string
	Have, Want string
	Defaulted  bool // the variable is unset, and Have is Karpenter's default
}

// Disagreements compares Karpenter's variables with the network. lookup is like os.LookupEnv.
func (n Network) Disagreements(lookup func(string) (string, bool)) []Disagreement {
	var found []Disagreement
	for _, v := range []struct {
		name, fallback, want string
		plain                func(string) string
	}{
		{EnvPlugin, "azure", n.Plugin, strings.ToLower},
		{EnvMode, "overlay", n.Mode, orNothing},
		{EnvDataplane, "cilium", n.Dataplane, func(value string) string { return cmp.Or(orNothing(value), "azure") }},
		{EnvPolicy, "", n.Policy, orNothing},
	} {
		have, set := lookup(v.name)
		if !set {
			have = v.fallback
		}
		if v.plain(have) != v.want {
			found = append(found, Disagreement{Variable: v.name, Have: have, Want: v.want, Defaulted: !set})
		}
	}
	return found
}
