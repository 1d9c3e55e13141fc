package plane

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// Annotations that say how a simulated pod behaves.
const (
	// AnnotationRefuseEviction makes a webhook refuse the pod's eviction, with this HTTP status.
	AnnotationRefuseEviction = "fake." + v1.Domain + "/refuse-eviction"
	// AnnotationStuck is StuckPending or StuckUnready.
	AnnotationStuck = "fake." + v1.Domain + "/stuck"
	// AnnotationStopTime is how long the pod takes to stop, if its grace period allows.
	AnnotationStopTime = "fake." + v1.Domain + "/stop-time"
)

// The values of AnnotationStuck.
const (
	StuckPending = "pending" // it gets a node and never starts, as if its image could not be pulled
	StuckUnready = "unready" // it runs and is not Ready, as in a crash loop
)

// CheckAnnotations returns the first of a pod's annotations that cannot be played and what is wrong with it, or "".
func CheckAnnotations(annotations map[string]string) (key, fault string) {
	if value, set := annotations[AnnotationRefuseEviction]; set {
		if code, err := strconv.Atoi(value); err != nil || code < http.StatusBadRequest || code > 599 {
			return AnnotationRefuseEviction, fmt.Sprintf("is %q; it must be an HTTP status from 400 to 599", value)
		}
	}
	if value, set := annotations[AnnotationStuck]; set && value != StuckPending && value != StuckUnready {
		return AnnotationStuck, fmt.Sprintf("is %q; it must be %s or %s", value, StuckPending, StuckUnready)
	}
	if value, set := annotations[AnnotationStopTime]; set {
		if span, err := time.ParseDuration(value); err != nil || span < 0 {
			return AnnotationStopTime, fmt.Sprintf("is %q; it must be a time such as 45s", value)
		}
	}
	return "", ""
}

// admitEviction is the answer of the cluster's eviction webhook.
func admitEviction(pod *corev1.Pod) error {
	code, err := strconv.ParseInt(pod.Annotations[AnnotationRefuseEviction], 10, 32)
	if err != nil {
		return nil //nolint:nilerr // the webhook does not guard this pod
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: int32(code),
		Message: fmt.Sprintf(`admission webhook "eviction.example.com" denied the request: pod %s cannot be moved now`, pod.Name),
	}}
}

// stopTime is how long a pod takes to stop once it is told to.
func stopTime(pod *corev1.Pod) time.Duration {
	if value, set := pod.Annotations[AnnotationStopTime]; set {
		if span, err := time.ParseDuration(value); err == nil {
			return span
		}
	}
	return podStop
}
