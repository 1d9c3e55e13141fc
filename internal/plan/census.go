package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/constraint"
	"github.com/joinery-sh/joinery/internal/plan/pack"
)

// population knows every shape of pod in the cluster, and which rules count it.
type population struct {
	namespaces map[string]*corev1.Namespace
	kins       []*kin
	byShape    map[*cluster.Shape]*kin
	// byPod is set if some rule selects on a label that shapes leave out. Such pods are then told apart.
	byPod    map[*cluster.Pod]*kin
	byLabel  map[label][]*kin
	censuses map[string]*census
}

type label struct{ key, value string }

// kin is all the pods of one shape.
type kin struct {
	shape  *cluster.Shape
	sample *cluster.Pod // nil for a DaemonSet's template
	size   pack.Size
	nodes  []int32   // one entry for each pod that is on a node and staying
	in     []*census // those that count it
	daemon *daemon
	// largerSibling is zero unless other pods of the same template request more.
	largerSibling resizable
	// portRules keep its host ports to itself.
	portRules []rule
}

// census is a set of pods that a rule counts: those that a selector matches,
// those that have one anti-affinity term, or those that use one host port.
type census struct {
	what    string // for people
	members []*kin
	// repellers are the rules by which other pods' anti-affinity binds the members.
	repellers []rule
	onNode    map[int32]int32
}

func newPopulation(s *cluster.Snapshot, subjects []*cluster.Pod) population {
	pop := population{namespaces: s.Namespaces, byShape: map[*cluster.Shape]*kin{}, censuses: map[string]*census{}}
	seen := map[*cluster.Rules]bool{}
	look := func(pods []*cluster.Pod) {
		for _, pod := range pods {
			rules := pod.Shape.Rules
			if rules.Affinity == nil && len(rules.Spread) == 0 || seen[rules] {
				continue
			}
			if seen[rules] = true; selectsByIdentity(rules) {
				pop.byPod = map[*cluster.Pod]*kin{}
			}
		}
	}
	look(subjects)
	for _, h := range s.Hosts {
		look(h.Pods)
	}
	return pop
}

func selectsByIdentity(rules *cluster.Rules) bool {
	found := false
	look := func(selector *metav1.LabelSelector, keys ...string) {
		found = found || slices.ContainsFunc(keys, cluster.IdentityLabel)
		if selector == nil {
			return
		}
		for key := range selector.MatchLabels {
			found = found || cluster.IdentityLabel(key)
		}
		for _, e := range selector.MatchExpressions {
			found = found || cluster.IdentityLabel(e.Key)
		}
	}
	for _, c := range rules.Spread {
		look(c.LabelSelector, c.MatchLabelKeys...)
	}
	for _, t := range podTerms(rules.Affinity).all() {
		look(t.LabelSelector, slices.Concat(t.MatchLabelKeys, t.MismatchLabelKeys)...)
	}
	return found
}

func (pop *population) kinOf(pod *cluster.Pod) *kin {
	if pop.byPod != nil && len(pod.Labels) != len(pod.Shape.Labels) {
		if pop.byPod[pod] == nil {
			own := &cluster.Shape{
				ID: pod.Shape.ID, Namespace: pod.Namespace, Labels: pod.Labels,
				Requests: pod.Shape.Requests, Amounts: pod.Shape.Amounts, Rules: pod.Shape.Rules,
			}
			pop.byPod[pod] = pop.add(own, pod)
		}
		return pop.byPod[pod]
	}
	if k := pop.byShape[pod.Shape]; k != nil {
		return k
	}
	return pop.add(pod.Shape, pod)
}

func (pop *population) add(shape *cluster.Shape, sample *cluster.Pod) *kin {
	k := &kin{shape: shape, sample: sample}
	pop.kins, pop.byShape[shape] = append(pop.kins, k), k
	return k
}

// declare enrols each shape by its host ports and its required anti-affinity, which bind other pods too.
// It is called once every shape is known.
func (p *planner) declare() {
	for _, k := range p.kins {
		for _, port := range k.shape.Rules.HostPorts {
			p.declarePort(k, port)
		}
		for _, term := range podTerms(k.shape.Rules.Affinity).avoid {
			shunned := p.selected(p.selectorOf(k.shape, term))
			carriers, fresh := p.census("pods that avoid " + shunned.what + " by " + term.TopologyKey)
			carriers.enrol(k)
			if fresh {
				shunned.repellers = append(shunned.repellers, rule{kind: avoid, census: carriers, key: term.TopologyKey})
			}
		}
	}
}

// declarePort makes two pods clash if they use a port on the same address, or either uses it on every address.
func (p *planner) declarePort(k *kin, port cluster.HostPort) {
	name := fmt.Sprintf("pods with host port %d/%s", port.Port, port.Protocol)
	users, _ := p.census(name)
	everywhere, _ := p.census(name + " on every address")
	users.enrol(k)
	clashes := []*census{users}
	if port.IP == "" {
		everywhere.enrol(k)
	} else {
		here, _ := p.census(name + " on " + port.IP)
		here.enrol(k)
		clashes = []*census{everywhere, here}
	}
	for _, c := range clashes {
		k.portRules = append(k.portRules, rule{kind: avoid, census: c, key: corev1.LabelHostname})
	}
}

func (pop *population) census(what string) (c *census, fresh bool) {
	if c = pop.censuses[what]; c != nil {
		return c, false
	}
	c = &census{what: what}
	pop.censuses[what] = c
	return c, true
}

func (c *census) enrol(k *kin) {
	if !c.has(k) {
		c.members, k.in = append(c.members, k), append(k.in, c)
	}
}

func (c *census) has(k *kin) bool { return slices.Contains(k.in, c) }

// counts returns how many members each node has.
func (c *census) counts() map[int32]int32 {
	if c.onNode == nil {
		c.onNode = map[int32]int32{}
		for _, k := range c.members {
			for _, n := range k.nodes {
				c.onNode[n]++
			}
		}
	}
	return c.onNode
}

// settle records one more pod on a node.
func (k *kin) settle(n *node) {
	k.nodes = append(k.nodes, n.index)
	for _, c := range k.in {
		if c.onNode != nil {
			c.onNode[n.index]++
		}
	}
}

// unsettle takes back the last settle.
func (k *kin) unsettle() {
	last := len(k.nodes) - 1
	for _, c := range k.in {
		if c.onNode == nil {
			continue
		}
		if c.onNode[k.nodes[last]]--; c.onNode[k.nodes[last]] == 0 {
			delete(c.onNode, k.nodes[last])
		}
	}
	k.nodes = k.nodes[:last]
}

// podSelector picks pods by label and namespace.
type podSelector struct {
	nothing    bool
	labels     constraint.Requirements
	namespaces []string
	// byLabels, if set, adds the namespaces that have these labels.
	byLabels *constraint.Requirements
}

func (pop *population) selectorOf(owner *cluster.Shape, term corev1.PodAffinityTerm) podSelector {
	if term.LabelSelector == nil {
		return podSelector{nothing: true}
	}
	sel := podSelector{labels: labelRequirements(term.LabelSelector), namespaces: term.Namespaces}
	own := func(op corev1.NodeSelectorOperator, keys []string) {
		for _, key := range keys {
			if value, ok := owner.Labels[key]; ok {
				sel.labels = sel.labels.And(constraint.NewRequirement(key, op, value))
			}
		}
	}
	own(corev1.NodeSelectorOpIn, term.MatchLabelKeys)
	own(corev1.NodeSelectorOpNotIn, term.MismatchLabelKeys)
	if term.NamespaceSelector != nil {
		sel.byLabels = new(labelRequirements(term.NamespaceSelector))
	} else if len(sel.namespaces) == 0 {
		sel.namespaces = []string{owner.Namespace}
	}
	return sel
}

func labelRequirements(selector *metav1.LabelSelector) constraint.Requirements {
	rs := constraint.FromLabels(selector.MatchLabels)
	for _, e := range selector.MatchExpressions {
		rs = rs.And(constraint.NewRequirement(e.Key, corev1.NodeSelectorOperator(e.Operator), e.Values...))
	}
	return rs
}

func (sel podSelector) String() string {
	if sel.nothing {
		return "no pods"
	}
	text := "all pods"
	if len(sel.labels) > 0 {
		text = "pods with " + sel.labels.String()
	}
	places := slices.Clone(sel.namespaces)
	if sel.byLabels != nil && len(*sel.byLabels) == 0 {
		places = []string{"any namespace"}
	} else if sel.byLabels != nil {
		places = append(places, "namespaces with "+sel.byLabels.String())
	}
	return text + " in " + strings.Join(places, " or ")
}

func (pop *population) matches(sel podSelector, shape *cluster.Shape) bool {
	if sel.nothing || !sel.labels.Matches(shape.Labels) {
		return false
	}
	return slices.Contains(sel.namespaces, shape.Namespace) || sel.byLabels != nil && sel.byLabels.Allows(func(key string) (string, bool) {
		if key == corev1.LabelMetadataName {
			return shape.Namespace, true
		}
		if ns := pop.namespaces[shape.Namespace]; ns != nil {
			value, ok := ns.Labels[key]
			return value, ok
		}
		return "", false
	})
}

// selected returns the census of the pods that match every one of the selectors.
func (pop *population) selected(selectors ...podSelector) *census {
	names := make([]string, len(selectors))
	for i, sel := range selectors {
		names[i] = sel.String()
	}
	c, fresh := pop.census(strings.Join(slices.Compact(names), " that are also "))
	if !fresh {
		return c
	}
	for _, k := range pop.candidates(selectors[0]) {
		if !slices.ContainsFunc(selectors, func(sel podSelector) bool { return !pop.matches(sel, k.shape) }) {
			c.members, k.in = append(c.members, k), append(k.in, c)
		}
	}
	return c
}

// candidates returns the shapes that have the selector's rarest label.
func (pop *population) candidates(sel podSelector) []*kin {
	if sel.nothing {
		return nil
	}
	if pop.byLabel == nil {
		pop.byLabel = map[label][]*kin{}
		for _, k := range pop.kins {
			for key, value := range k.shape.Labels {
				pop.byLabel[label{key, value}] = append(pop.byLabel[label{key, value}], k)
			}
		}
	}
	fewest := pop.kins
	for _, r := range sel.labels {
		values, listed := r.Values()
		if !listed || r.Allows("", false) {
			continue
		}
		var found []*kin
		for i, value := range values {
			if kins := pop.byLabel[label{r.Key, value}]; i == 0 {
				found = slices.Clip(kins)
			} else {
				found = append(found, kins...)
			}
		}
		if len(found) < len(fewest) {
			fewest = found
		}
	}
	return fewest
}
