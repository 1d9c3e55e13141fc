package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// hostIndex pairs claims with Nodes by provider id. Most changes leave the pairs as they are, and replace only one Host.
type hostIndex struct {
	sorted          []*Host        // snapshots share it, so it is never changed
	byClaim, byNode map[string]int // by name, into sorted
	changed         map[int]bool   // the hosts that have a newer claim, Node or pod
	unpaired        bool           // a claim or a Node has come, gone or got another provider id
}

func (x *hostIndex) claimChanged(old, updated *v1.NodeClaim, present bool) {
	x.unpaired = x.unpaired || old == nil || !present || old.Status.ProviderID != updated.Status.ProviderID
	x.mark(x.byClaim, updated.Name)
}

func (x *hostIndex) nodeChanged(old, updated *corev1.Node, present bool) {
	x.unpaired = x.unpaired || old == nil || !present || old.Spec.ProviderID != updated.Spec.ProviderID
	x.mark(x.byNode, updated.Name)
}

// podChanged takes a version of a pod that has been added or removed. It may be nil.
func (x *hostIndex) podChanged(p *Pod) {
	if p != nil {
		x.mark(x.byNode, p.node())
	}
}

func (x *hostIndex) mark(places map[string]int, name string) {
	if i, known := places[name]; known {
		x.changed[i] = true
	}
}

// listHosts returns the hosts in order. It keeps each Host that has not changed, and the slice if none has.
func (s *State) listHosts() []*Host {
	switch x := &s.hosts; {
	case x.unpaired:
		*x = s.pairHosts()
	case len(x.changed) > 0:
		x.sorted = slices.Clone(x.sorted)
		for i := range x.changed {
			claim, node := x.sorted[i].Claim, x.sorted[i].Node
			if claim != nil {
				claim = s.claims.items[claim.Name]
			}
			if node != nil {
				node = s.nodes.items[node.Name]
			}
			x.sorted[i] = s.hostOf(claim, node, x.sorted[i])
		}
		x.changed = map[int]bool{}
	}
	return s.hosts.sorted
}

// hostOf returns the host of a claim and a Node, which is previous if that is still right. previous may be nil.
func (s *State) hostOf(claim *v1.NodeClaim, node *corev1.Node, previous *Host) *Host {
	var pods []*Pod
	if node != nil {
		pods = s.pods.on(node.Name)
	}
	if previous != nil && previous.Claim == claim && previous.Node == node && sameSlice(previous.Pods, pods) {
		return previous
	}
	return &Host{Claim: claim, Node: node, Pods: pods}
}

func (s *State) pairHosts() hostIndex {
	old := &s.hosts
	hosts := make([]*Host, 0, len(old.sorted)+1)
	add := func(claim *v1.NodeClaim, node *corev1.Node) {
		hosts = append(hosts, s.hostOf(claim, node, old.find(claim, node)))
	}
	unclaimed := make(map[string]*corev1.Node, len(s.nodes.items))
	for _, node := range s.nodes.list() {
		id := MachineID(node.Spec.ProviderID)
		if id == "" || unclaimed[id] != nil {
			add(nil, node)
			continue
		}
		unclaimed[id] = node
	}
	for _, claim := range s.claims.list() {
		id := MachineID(claim.Status.ProviderID)
		add(claim, unclaimed[id])
		delete(unclaimed, id)
	}
	for _, node := range unclaimed {
		add(nil, node)
	}
	slices.SortFunc(hosts, compareHosts)

	x := hostIndex{
		sorted: hosts, changed: map[int]bool{},
		byClaim: make(map[string]int, len(s.claims.items)), byNode: make(map[string]int, len(s.nodes.items)),
	}
	for i, h := range hosts {
		if h.Claim != nil {
			x.byClaim[h.Claim.Name] = i
		}
		if h.Node != nil {
			x.byNode[h.Node.Name] = i
		}
	}
	return x
}

// find returns the host with the claim's name or, without a claim, with the Node's. It is nil if there is none.
func (x *hostIndex) find(claim *v1.NodeClaim, node *corev1.Node) *Host {
	var i int
	var known bool
	if claim != nil {
		i, known = x.byClaim[claim.Name]
	} else {
		i, known = x.byNode[node.Name]
	}
	if !known {
		return nil
	}
	return x.sorted[i]
}

// compareHosts orders by name. A claim comes before an unrelated Node of the same name, so lookups find it.
func compareHosts(a, b *Host) int {
	if c := strings.Compare(a.Name(), b.Name()); c != 0 || a == b {
		return c
	}
	if a.Claim != nil {
		return -1
	}
	return 1
}

// MachineID is the form in which provider ids are compared. Azure's components do not agree on case.
func MachineID(providerID string) string { return strings.ToLower(providerID) }

func sameSlice[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}
