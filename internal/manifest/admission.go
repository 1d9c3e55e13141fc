package manifest

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/cluster"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

// admission changes a new pod as an API server does, where that affects its scheduling.
type admission struct {
	limitRanges    map[string][]*corev1.LimitRange // by namespace
	runtimeClasses map[string]*nodev1.RuntimeClass
}

func newAdmission(objects []cluster.Object) admission {
	a := admission{map[string][]*corev1.LimitRange{}, map[string]*nodev1.RuntimeClass{}}
	for _, obj := range objects {
		switch o := obj.(type) {
		case *corev1.LimitRange:
			a.limitRanges[o.Namespace] = append(a.limitRanges[o.Namespace], o)
		case *nodev1.RuntimeClass:
			a.runtimeClasses[o.Name] = o
		}
	}
	return a
}

// admit changes the template in place. The faults are why its pods would be refused, with fields below its spec.
func (a admission) admit(namespace string, template *corev1.PodTemplateSpec) (faults []fault) {
	spec := &template.Spec
	for name, c := range containers(spec) {
		c.Resources.Requests = withDefaults(c.Resources.Requests, c.Resources.Limits)
		for _, limitRange := range a.limitRanges[namespace] {
			for _, reason := range applyLimitRange(limitRange, &c.Resources) {
				faults = append(faults, fault{field: name + ".resources", reason: reason})
			}
		}
		for i := range c.Ports {
			if port := &c.Ports[i]; spec.HostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
		}
	}
	defaultPodRequests(spec)
	tolerateExtendedResources(spec)
	if spec.RuntimeClassName != nil {
		applyRuntimeClass(a.runtimeClasses[*spec.RuntimeClassName], spec)
	}
	if spec.Affinity != nil {
		for _, term := range podAffinityTerms(spec.Affinity) {
			mergeLabelKeys(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, template.Labels)
			mergeLabelKeys(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, template.Labels)
		}
	}
	return faults
}

// withDefaults returns a new list in which the first of the lists to name a resource decides it.
func withDefaults(lists ...corev1.ResourceList) corev1.ResourceList {
	var merged corev1.ResourceList
	for _, list := range slices.Backward(lists) {
		if merged == nil && len(list) > 0 {
			merged = corev1.ResourceList{}
		}
		maps.Copy(merged, list)
	}
	return merged
}

func applyLimitRange(limitRange *corev1.LimitRange, r *corev1.ResourceRequirements) (refusals []string) {
	refuse := func(format string, args ...any) {
		refusals = append(refusals, fmt.Sprintf("LimitRange/%s refuses the pods: ", limitRange.Name)+fmt.Sprintf(format, args...))
	}
	for _, rule := range limitRange.Spec.Limits {
		if rule.Type != corev1.LimitTypeContainer {
			continue
		}
		r.Limits = withDefaults(r.Limits, rule.Default, rule.Max)
		r.Requests = withDefaults(r.Requests, rule.DefaultRequest, rule.Default, rule.Max, rule.Min)
		for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
			request, least := r.Requests[name], rule.Min[name]
			limit, limited := r.Limits[name]
			most, capped := rule.Max[name]
			switch {
			case request.Cmp(least) < 0:
				refuse("the %s request, %s, is below its minimum of %s", name, &request, &least)
			case capped && limit.Cmp(most) > 0:
				refuse("the %s limit, %s, is above its maximum of %s", name, &limit, &most)
			case limited && request.Cmp(limit) > 0:
				refuse("the %s request, %s, is above the default limit of %s", name, &request, &limit)
			}
		}
	}
	return refusals
}

// defaultPodRequests lets a pod-level limit stand for the request where no container makes one.
func defaultPodRequests(spec *corev1.PodSpec) {
	if spec.Resources == nil {
		return
	}
	limits := maps.Clone(spec.Resources.Limits)
	for _, c := range containers(spec) {
		for name := range c.Resources.Requests {
			delete(limits, name)
		}
	}
	spec.Resources.Requests = withDefaults(spec.Resources.Requests, limits)
}

// tolerateExtendedResources does what the ExtendedResourceToleration plugin does on EKS and AKS.
func tolerateExtendedResources(spec *corev1.PodSpec) {
	for _, c := range containers(spec) {
		for _, name := range slices.Sorted(maps.Keys(c.Resources.Requests)) {
			t := corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
			extended := strings.Contains(t.Key, "/") && !strings.Contains(t.Key, corev1.ResourceDefaultNamespacePrefix)
			if extended && !slices.Contains(spec.Tolerations, t) {
				spec.Tolerations = append(spec.Tolerations, t)
			}
		}
	}
}

func applyRuntimeClass(class *nodev1.RuntimeClass, spec *corev1.PodSpec) {
	if class == nil {
		return
	}
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling != nil {
		selector := map[string]string{}
		maps.Copy(selector, class.Scheduling.NodeSelector)
		maps.Copy(selector, spec.NodeSelector)
		spec.NodeSelector, spec.Tolerations = selector, append(spec.Tolerations, class.Scheduling.Tolerations...)
	}
}

func mergeLabelKeys(selector *metav1.LabelSelector, keys []string, op metav1.LabelSelectorOperator, labels map[string]string) {
	for _, key := range keys {
		if value, ok := labels[key]; ok && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: op, Values: []string{value}})
		}
	}
}

// containers yields each container of any kind with its field.
func containers(spec *corev1.PodSpec) iter.Seq2[string, *corev1.Container] {
	return func(yield func(string, *corev1.Container) bool) {
		for i := range spec.InitContainers {
			if !yield(item("initContainers", i), &spec.InitContainers[i]) {
				return
			}
		}
		for i := range spec.Containers {
			if !yield(item("containers", i), &spec.Containers[i]) {
				return
			}
		}
	}
}

// podAffinityTerms returns each term about other pods by its field.
func podAffinityTerms(affinity *corev1.Affinity) map[string]*corev1.PodAffinityTerm {
	terms := map[string]*corev1.PodAffinityTerm{}
	for name, rules := range map[string]*corev1.PodAffinity{
		"podAffinity":     affinity.PodAffinity,
		"podAntiAffinity": (*corev1.PodAffinity)(affinity.PodAntiAffinity),
	} {
		if rules == nil {
			continue
		}
		for i := range rules.RequiredDuringSchedulingIgnoredDuringExecution {
			terms[item(join(name, required), i)] = &rules.RequiredDuringSchedulingIgnoredDuringExecution[i]
		}
		for i := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms[join(item(join(name, preferred), i), "podAffinityTerm")] = &rules.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm
		}
	}
	return terms
}
