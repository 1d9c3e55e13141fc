package ec2type

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
)

// Image returns the id of the first image that a node with these labels can boot, or "".
func Image(amis []awsv1.AMI, labels map[string]string) string {
	unmet := func(r corev1.NodeSelectorRequirement) bool {
		value, present := labels[r.Key]
		switch r.Operator {
		case corev1.NodeSelectorOpExists:
			return !present
		case corev1.NodeSelectorOpDoesNotExist:
			return present
		case corev1.NodeSelectorOpIn:
			return !present || !slices.Contains(r.Values, value)
		default:
			return true // an image has no other kind of requirement
		}
	}
	for _, ami := range amis {
		if !slices.ContainsFunc(ami.Requirements, unmet) {
			return ami.ID
		}
	}
	return ""
}
