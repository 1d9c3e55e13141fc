package simtest

import (
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

// Trait changes the pods of a workload.
type Trait func(*corev1.PodTemplateSpec)

// With gives a workload's pods the traits, and returns the workload.
func With[T cluster.Object](workload T, traits ...Trait) T {
	for _, trait := range traits {
		trait(plane.TemplateOf(workload))
	}
	return workload
}

// Annotated pods have an annotation.
func Annotated(key, value string) Trait {
	return func(t *corev1.PodTemplateSpec) { metav1.SetMetaDataAnnotation(&t.ObjectMeta, key, value) }
}

// Tolerating pods tolerate the taints with this key, or all taints if it is empty.
func Tolerating(key string) Trait {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Tolerations = append(t.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// Priority sets the pods' priority.
func Priority(value int32) Trait {
	return func(t *corev1.PodTemplateSpec) { t.Spec.Priority = &value }
}

// NeverPreempting pods keep a nomination that does not fit, since the scheduler does not clear it.
func NeverPreempting() Trait {
	return func(t *corev1.PodTemplateSpec) { t.Spec.PreemptionPolicy = new(corev1.PreemptNever) }
}

// RefusingEviction pods are guarded by a webhook, which answers each eviction with the HTTP status.
func RefusingEviction(status int) Trait {
	return Annotated(plane.AnnotationRefuseEviction, strconv.Itoa(status))
}

// Unready pods run and are never Ready.
func Unready() Trait { return Annotated(plane.AnnotationStuck, plane.StuckUnready) }

// NeverStarting pods stay Pending on their node.
func NeverStarting() Trait { return Annotated(plane.AnnotationStuck, plane.StuckPending) }

// Grace gives pods a grace period, all of which they use.
func Grace(period time.Duration) Trait {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.TerminationGracePeriodSeconds = new(int64(period.Seconds()))
		Annotated(plane.AnnotationStopTime, period.String())(t)
	}
}

// Apart pods each need a node of their own.
func Apart() Trait {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: Selector(t.Labels["app"])}},
		}}
	}
}

// Mounting pods all mount one claim.
func Mounting(claim string) Trait {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{
			Name: claim, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
		})
	}
}

// CronJob returns one in the default namespace, whose pods run together for a while.
func CronJob(name, schedule string, pods int, runFor time.Duration, milliCPU, mebibytes int) *batchv1.CronJob {
	job := batchv1.JobSpec{Parallelism: new(int32(pods)), Template: Template(name, milliCPU, mebibytes)}
	c := &batchv1.CronJob{ObjectMeta: meta(name), Spec: batchv1.CronJobSpec{Schedule: schedule, JobTemplate: batchv1.JobTemplateSpec{Spec: job}}}
	return With(c, Annotated(v1.AnnotationRunFor, runFor.String()))
}

// MinAvailable returns a budget for the workload with this name. least is a number or a percentage.
func MinAvailable(name, least string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: meta(name), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: Selector(name), MinAvailable: new(intstr.Parse(least)),
	}}
}

// VolumeDriver serves the volumes of the simulator's default storage class.
const VolumeDriver = "ebs.csi.aws.com"

// VolumeClaim returns a claim in the default namespace, whose volume is made for its first pod.
func VolumeClaim(name string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: meta(name), Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}},
	}
}

// Volume returns a volume that any node can reach, and a claim that names it. Both have the name.
func Volume(name string, mode corev1.PersistentVolumeAccessMode) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	pvc, pv := VolumeClaim(name, mode), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pvc.Spec.VolumeName = name
	pv.Spec.AccessModes, pv.Spec.CSI = pvc.Spec.AccessModes, &corev1.CSIPersistentVolumeSource{Driver: VolumeDriver, VolumeHandle: name}
	return pv, pvc
}

// HalfBoundVolume is Volume, but the volume still belongs to an earlier claim. Clearing its claimRef binds the two.
func HalfBoundVolume(name string) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	pv, pvc := Volume(name, corev1.ReadWriteOnce)
	pv.Spec.ClaimRef, pv.Status.Phase = &corev1.ObjectReference{Namespace: pvc.Namespace, Name: "earlier"}, corev1.VolumeReleased
	return pv, pvc
}

// CatalogWithVolumeLimit is Catalog, with types that can each attach so many volumes.
func CatalogWithVolumeLimit(volumes int) *catalog.Catalog {
	c := Catalog()
	for _, t := range c.InstanceTypes {
		t.VolumeLimits = map[string]int{VolumeDriver: volumes}
	}
	return c
}
