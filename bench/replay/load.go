package replay

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

// Load returns the cores that the workloads request at each whole minute, if no pod ever waits. DaemonSets are left out.
func (d *Day) Load() []float64 {
	load := make([]float64, d.Length/time.Minute)
	add := func(obj cluster.Object, from, to time.Duration) {
		if replicas(obj) == 0 {
			return
		}
		requests := resourcehelper.PodRequests(&corev1.Pod{Spec: plane.TemplateOf(obj).Spec}, resourcehelper.PodResourcesOptions{})
		for m := int((from + time.Minute - 1) / time.Minute); time.Duration(m)*time.Minute < to && m < len(load); m++ {
			load[m] += float64(replicas(obj)) * requests.Cpu().AsApproximateFloat64()
		}
	}
	for _, h := range d.histories {
		for i, v := range h {
			until := d.Length
			if i+1 < len(h) {
				until = h[i+1].at
			}
			span, ends := runFor(v.object)
			if !ends {
				span = d.Length
			}
			if c, ok := v.object.(*batchv1.CronJob); ok {
				for _, at := range firings(c, simulate.Epoch.Add(v.at), until-v.at) {
					add(&batchv1.Job{Spec: c.Spec.JobTemplate.Spec}, v.at+at, v.at+at+span)
				}
			} else {
				add(v.object, v.at, min(until, h[0].at+span))
			}
		}
	}
	return load
}

// Steepest returns where the windows start in which the load rises fastest and falls fastest, by the slope of the
// least-squares line. Neither starts before earliest. It reports false unless one rises and one falls.
func Steepest(load []float64, earliest, length time.Duration) (rise, fall time.Duration, ok bool) {
	minutes := int(length / time.Minute)
	var most, least float64
	for start := int((earliest + time.Minute - 1) / time.Minute); start+minutes <= len(load); start++ {
		var slope float64 // but for a factor that every window shares
		for i := range minutes / 2 {
			slope += float64(minutes-1-2*i) * (load[start+minutes-1-i] - load[start+i])
		}
		if slope > most {
			most, rise = slope, time.Duration(start)*time.Minute
		}
		if slope < least {
			least, fall = slope, time.Duration(start)*time.Minute
		}
	}
	return rise, fall, most > 0 && least < 0
}
