package simulate_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

const day = 24 * time.Hour

// BenchmarkADay runs a day like the mixed one of scripts/days on EC2's catalogue: 60 services that are resized every
// five minutes, 30 deploys, three CronJobs and 300 jobs that must not be disrupted.
func BenchmarkADay(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as the command does
	offers := ec2list.Catalog(nil, nil)
	pool := simtest.Pool("general", simtest.In("karpenter.k8s.aws/instance-family", "c6a", "m6a", "r6a", "c6i", "m6i", "r6i"))
	for b.Loop() {
		w := simtest.Start(b, simulate.Config{Catalog: offers, Boot: 45 * time.Second}, pool,
			simtest.DaemonSet("bridge-cni", 50, 0), simtest.DaemonSet("proxy", 100, 0), simtest.DaemonSet("logs", 100, 256), simtest.DaemonSet("metrics", 30, 64))
		random := rand.New(rand.NewPCG(1, 1))
		for i := range 60 {
			addService(b, w, random, i)
		}
		addJobs(b, w, random)
		w.Run(day)
		b.ReportMetric(float64(len(w.Waits())), "pods/op")
		b.ReportMetric(float64(len(w.Cloud.History())), "launches/op")
		b.ReportMetric(float64(len(w.Evictions())), "evictions/op")
	}
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// addService adds a Deployment whose replicas follow the time of day. Every third is spread over zones, and every second
// has a PDB and is deployed once.
func addService(b *testing.B, w *simulate.World, random *rand.Rand, i int) {
	name, milliCPU := fmt.Sprint("service-", i), oneOf(random, 100, 250, 250, 500, 500, 1000, 1000, 2000)
	base, swing := min(60, 2+math.Exp(1.5+0.9*random.NormFloat64())), oneOf(random, 0, 0.3, 0.5, 0.6)
	d := simtest.Deployment(name, 0, milliCPU, milliCPU*oneOf(random, 1, 2, 2, 4, 4, 8))
	if i%3 == 0 {
		d.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, LabelSelector: simtest.Selector(name),
			WhenUnsatisfiable: oneOf(random, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		}}
	}
	simtest.Must(b, w.Apply(d))
	if i%2 == 0 {
		simtest.Must(b, w.Apply(simtest.PDB(name, int(base/4)+1)))
		w.After(9*time.Hour+time.Duration(random.IntN(9*60))*time.Minute, func() {
			simtest.Must(b, simulate.Edit(w, "deployment/"+name, func(d *appsv1.Deployment) { simtest.With(d, simtest.Annotated("release", "2")) }))
		})
	}
	peak, noise, current := 14+2*random.NormFloat64(), 0.0, 0.0
	for at := time.Duration(0); at < day; at += 5 * time.Minute {
		noise = 0.9*noise + 0.06*swing*random.NormFloat64()
		want := max(2, base*(1+swing*math.Cos((at.Hours()-peak)*math.Pi/12)+noise))
		if math.Abs(want-current) > 0.1*current { // a HorizontalPodAutoscaler's tolerance
			current = math.Ceil(want)
			replicas := int(current)
			w.After(at, func() { simtest.Must(b, w.Scale("deployment/"+name, replicas)) })
		}
	}
}

func addJobs(b *testing.B, w *simulate.World, random *rand.Rand) {
	for _, every := range []int{5, 15, 30} {
		simtest.Must(b, w.Apply(simtest.CronJob(fmt.Sprint("cron-", every), fmt.Sprintf("*/%d * * * *", every), 1, 2*time.Minute, 500, 1024)))
	}
	for i := range 300 {
		name, milliCPU := fmt.Sprint("job-", i), oneOf(random, 1000, 2000, 4000)
		job := &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
			Spec:       batchv1.JobSpec{Parallelism: new(oneOf[int32](random, 1, 1, 2, 6)), Template: simtest.Template(name, milliCPU, 2*milliCPU)},
		}
		job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		minutes := min(60, 2+int(math.Exp(2+0.8*random.NormFloat64())))
		simtest.With(job, simtest.Annotated(v1.AnnotationRunFor, fmt.Sprint(minutes, "m")), simtest.Annotated(v1.AnnotationDoNotDisrupt, "true"))
		w.After(time.Duration((13.5+3*random.NormFloat64())*float64(time.Hour)), func() { simtest.Must(b, w.Apply(job)) })
	}
}
