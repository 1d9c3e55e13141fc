package plan

import "slices"

// Preference describes pods of one kind that have preferences, and wait for hosts that are not open yet.
// kube-scheduler does not wait for a preferred node: it binds them to the first host that opens with room.
type Preference struct {
	Planned []string // the hosts that the plan has put them on
	Fits    []string // the hosts, not open yet either, that have room to spare for one
}

// preferences returns those of a finished run's pending pods.
func (r *run) preferences() []Preference {
	coming := r.p.nodes.open[r.p.nodes.running:]
	planned := map[*podGroup][]string{}
	for _, n := range coming {
		if n.usage == nil {
			continue
		}
		for _, a := range n.usage.assignments {
			if g := a.group; g.rules.prefers && g.podless == nil && g.pods[0].Spec.NodeName == "" {
				planned[g] = append(planned[g], n.host.Name())
			}
		}
	}
	var all []Preference
	for _, g := range r.groups {
		if planned[g] == nil {
			continue
		}
		p := Preference{Planned: slices.Compact(planned[g])}
		for _, n := range coming {
			if r.room(n, g, r.required(g), 1) > 0 {
				p.Fits = append(p.Fits, n.host.Name())
			}
		}
		all = append(all, p)
	}
	return all
}
