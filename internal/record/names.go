package record

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/nodegroup"
)

// names replaces each word of the users' own with another, in the order in which they are met. A nil one replaces nothing.
// It goes word by word, since Kubernetes joins names: the claim data-db-0 belongs to the StatefulSet db.
type names map[string]string

var (
	word       = regexp.MustCompile(`[A-Za-z0-9]+`)
	ordinal    = regexp.MustCompile(`^[0-9]{1,4}$`)
	amount     = regexp.MustCompile(`^[0-9]{1,11}$`) // an AWS account's id has twelve digits
	publicKeys = regexp.MustCompile(`(^|\.)(kubernetes\.io|k8s\.io|k8s\.aws|karpenter\.sh|azure\.com|amazonaws\.com|nvidia\.com|joinery\.sh)/`)
)

// whole replaces a text with one word.
func (n names) whole(text string) string {
	if n == nil || text == "" {
		return text
	}
	if n[text] == "" {
		n[text] = "x" + strconv.FormatInt(int64(len(n)), 36)
	}
	return n[text]
}

func (n names) text(text string) string {
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if ordinal.MatchString(w) {
			return w
		}
		return n.whole(w)
	})
}

func (n names) key(key string) string {
	if publicKeys.MatchString(key) && !strings.HasPrefix(key, "node-role.") || isAddedByController(key) {
		return key
	}
	return n.text(key)
}

// value keeps what describes a machine, since the catalogue has it too, and amounts, since Gt and Lt compare them.
func (n names) value(key, value string) string {
	switch {
	case key == corev1.LabelHostname || key == metav1.ObjectNameField:
		return n.whole(value) // it may hold an address
	case key == v1.LabelNodePool || key == corev1.LabelMetadataName || strings.HasSuffix(key, "nodeclass"): // an object's name
	case nodegroup.SetAtLaunch(key) || amount.MatchString(value):
		return value
	}
	return n.text(value)
}

// requirement changes a key and its values in place.
func (n names) requirement(key *string, values []string) {
	for i := range values {
		values[i] = n.value(*key, values[i])
	}
	if *key != metav1.ObjectNameField {
		*key = n.key(*key)
	}
}

func (n names) labels(labels map[string]string) map[string]string {
	out := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		out[n.key(key)] = n.value(key, labels[key])
	}
	return out
}

func (n names) selector(s *metav1.LabelSelector) {
	if s == nil {
		return
	}
	s.MatchLabels = n.labels(s.MatchLabels)
	for i := range s.MatchExpressions {
		n.requirement(&s.MatchExpressions[i].Key, s.MatchExpressions[i].Values)
	}
}

func (n names) taints(taints []corev1.Taint) {
	for i, t := range taints {
		taints[i].Key, taints[i].Value = n.key(t.Key), n.text(t.Value)
	}
}

// reference is for a name in the form NAMESPACE/KIND/NAME.
func (n names) reference(name string) string {
	parts := strings.SplitN(name, "/", 3)
	if parts[1] == "Node" {
		return "/Node/" + n.whole(parts[2])
	}
	return n.text(parts[0]) + "/" + parts[1] + "/" + n.text(parts[2])
}

func (n names) node(node Node) Node {
	pods := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(node.Pods)) {
		pods[n.reference(name)] = node.Pods[name]
	}
	node.Name, node.Pool, node.Labels, node.Pods = n.whole(node.Name), n.text(node.Pool), n.labels(node.Labels), pods
	return node
}

// object changes an object in place.
func (n names) object(obj cluster.Object) {
	if n == nil {
		return
	}
	parts := strings.SplitN(n.reference(nameOf(obj)), "/", 3)
	obj.SetNamespace(parts[0])
	obj.SetName(parts[2])
	if meta, spec := podsOf(obj); spec != nil {
		meta.Labels = n.labels(meta.Labels)
		n.podSpec(spec)
	} else {
		obj.SetLabels(n.labels(obj.GetLabels()))
	}
	switch o := obj.(type) {
	case *appsv1.StatefulSet:
		for i := range o.Spec.VolumeClaimTemplates {
			o.Spec.VolumeClaimTemplates[i].Name = n.text(o.Spec.VolumeClaimTemplates[i].Name)
		}
	case *policyv1.PodDisruptionBudget:
		n.selector(o.Spec.Selector)
	case *corev1.Node:
		n.taints(o.Spec.Taints)
	case *corev1.PersistentVolumeClaim:
		o.Spec.VolumeName = n.text(o.Spec.VolumeName)
	case *corev1.PersistentVolume:
		if o.Spec.CSI != nil {
			o.Spec.CSI.VolumeHandle = o.Name
		}
	case *v1.NodePool:
		t := &o.Spec.Template
		t.Metadata.Labels, t.Spec.NodeClassRef.Name = n.labels(t.Metadata.Labels), n.text(t.Spec.NodeClassRef.Name)
		n.taints(t.Spec.Taints)
		for i := range t.Spec.Requirements {
			n.requirement(&t.Spec.Requirements[i].Key, t.Spec.Requirements[i].Values)
		}
	}
}

func (n names) podSpec(spec *corev1.PodSpec) {
	spec.NodeSelector = n.labels(spec.NodeSelector)
	for i, t := range spec.Tolerations {
		spec.Tolerations[i].Key, spec.Tolerations[i].Value = n.key(t.Key), n.text(t.Value)
	}
	for i := range spec.Volumes {
		v := &spec.Volumes[i]
		if v.Name = n.text(v.Name); v.PersistentVolumeClaim != nil {
			v.PersistentVolumeClaim.ClaimName = n.text(v.PersistentVolumeClaim.ClaimName)
		}
	}
	for _, rule := range podRules(spec) {
		*rule.topologyKey = n.key(*rule.topologyKey)
		n.selector(rule.selector)
		n.selector(rule.namespaceSelector)
		for i, namespace := range rule.namespaces {
			rule.namespaces[i] = n.text(namespace)
		}
		for _, keys := range [][]string{rule.ownKeys, rule.otherKeys} {
			for i, key := range keys {
				keys[i] = n.key(key)
			}
		}
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return
	}
	var terms []corev1.NodeSelectorTerm
	if required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = slices.Clone(required.NodeSelectorTerms)
	}
	for _, preferred := range spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	for _, term := range terms {
		for _, list := range [][]corev1.NodeSelectorRequirement{term.MatchExpressions, term.MatchFields} {
			for i := range list {
				n.requirement(&list[i].Key, list[i].Values)
			}
		}
	}
}
