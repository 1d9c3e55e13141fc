//go:build e2e

package join_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/provider/fake/remote"
	"github.com/joinery-sh/joinery/test/testbed"
)

// cloud is the fake cloud with a real kubelet in each machine. A machine's console is its kubelet's log.
type cloud struct {
	*fake.Cloud
	url     string
	network *testbed.Network

	mu       sync.Mutex
	faults   map[string]testbed.Fault    // by pool
	machines map[string]*testbed.Machine // running, by provider id
	pools    map[string]string           // by provider id, for every machine ever booted
}

func startCloud(t *testing.T, network *testbed.Network) *cloud {
	t.Helper()
	small := &catalog.InstanceType{
		Name:   "small",
		Labels: map[string]string{corev1.LabelOSStable: "linux"},
		Allocatable: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("1Gi"), corev1.ResourcePods: resource.MustParse("20"),
		},
		Offerings: []catalog.Offering{{Zone: "a", CapacityType: v1.CapacityOnDemand, Price: 0.1}, {Zone: "b", CapacityType: v1.CapacityOnDemand, Price: 0.1}},
	}
	c := &cloud{
		Cloud:   fake.New(fake.Options{Catalog: &catalog.Catalog{InstanceTypes: []*catalog.InstanceType{small}}}),
		network: network, faults: map[string]testbed.Fault{}, machines: map[string]*testbed.Machine{}, pools: map[string]string{},
	}
	calls := remote.Handler(c.Cloud)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/inspect-instance" {
			c.serveConsole(w, r)
			return
		}
		calls.ServeHTTP(w, r)
		if err := c.sync(); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// sync boots the machines that have been launched, and powers off those that have been terminated.
func (c *cloud) sync() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	gone := maps.Clone(c.machines)
	for _, m := range c.Machines() {
		delete(gone, m.ProviderID)
		if c.pools[m.ProviderID] != "" {
			continue
		}
		spec := testbed.MachineSpec{
			Name: m.NodeName, ProviderID: m.ProviderID, Labels: map[string]string{v1.LabelNodePool: m.NodePool},
			Taints: slices.Concat(m.Taints, m.StartupTaints, []corev1.Taint{v1.UnregisteredTaint()}),
		}
		if fault, ok := c.faults[m.NodePool]; ok {
			spec.Faults = []testbed.Fault{fault}
		}
		machine, err := c.network.Launch(spec)
		if err != nil {
			return err
		}
		c.machines[m.ProviderID], c.pools[m.ProviderID] = machine, m.NodePool
	}
	for id, machine := range gone {
		delete(c.machines, id)
		if err := machine.PowerOff(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cloud) serveConsole(w http.ResponseWriter, r *http.Request) {
	var call struct{ ProviderID string }
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	machine := c.machines[call.ProviderID]
	c.mu.Unlock()
	var reply struct{ Documents []provider.Document }
	if machine != nil {
		reply.Documents = []provider.Document{{Source: "console output of " + machine.Name, Text: []byte(machine.KubeletLog()), Console: true}}
	}
	if err := json.NewEncoder(w).Encode(reply); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// afflict gives a fault to the machines that a pool launches from now on.
func (c *cloud) afflict(pool string, fault testbed.Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults[pool] = fault
}

// fix ends a pool's fault, on its running machines too.
func (c *cloud) fix(t *testing.T, pool string) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, machine := range c.machines {
		if c.pools[id] == pool {
			machine.Fix(t, c.faults[pool])
		}
	}
	delete(c.faults, pool)
}

// count returns how many of a pool's machines run, and how many ever did.
func (c *cloud) count(pool string) (running, booted int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, owner := range c.pools {
		if owner != pool {
			continue
		}
		if booted++; c.machines[id] != nil {
			running++
		}
	}
	return running, booted
}
