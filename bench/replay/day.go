package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/joinery-sh/joinery/api/aws"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
	"github.com/joinery-sh/joinery/internal/simulate/scenario"
)

// defaultBoot is the simulator's, for a scenario without a bootTime.
const defaultBoot = 30 * time.Second

// Day is a scenario of any length, as the history of each of its objects.
type Day struct {
	Length, Boot time.Duration
	// Catalog has the offerings that some pool allows: of the scenario's own, or else of the built-in EC2 list.
	Catalog *catalog.Catalog

	histories []history
}

// history is the versions of one object, from its creation. It ends with a nil object if that is deleted.
type history []version

type version struct {
	at     time.Duration
	object cluster.Object
}

// at returns the object as it is at a moment, or nil.
func (h history) at(moment time.Duration) (obj cluster.Object) {
	for _, v := range h {
		if v.at <= moment {
			obj = v.object
		}
	}
	return obj
}

// NewDay fails on a scenario that is not valid, or that needs what only the simulator can do.
// Node classes are left out, since neither fake cloud reads them. A DaemonSet without a priority class gets that of
// a real node's agents, or a busy kube-scheduler would give its room to other pods.
func NewDay(set *manifest.Set) (*Day, error) {
	script := scenario.Prepare(set)
	var errs []error
	for _, p := range script.Problems {
		if !p.Warning {
			errs = append(errs, p)
		}
	}
	d := &Day{Length: script.Length(), Boot: cmp.Or(script.BootTime.Duration, defaultBoot)}
	var class *awsv1.EC2NodeClass
	current := map[string]int{} // into histories
	record := func(at time.Duration, obj cluster.Object, deleted bool) {
		name := Name(obj)
		if why := simulatorOnly(obj); why != "" {
			errs = append(errs, fmt.Errorf("%s: only the simulator can play %s", name, why))
		}
		if _, isClass := obj.(v1.NodeClass); isClass {
			own, _ := obj.(*awsv1.EC2NodeClass)
			class = cmp.Or(class, own)
			return
		}
		if ds, ok := obj.(*appsv1.DaemonSet); ok {
			ds.Spec.Template.Spec.PriorityClassName = cmp.Or(ds.Spec.Template.Spec.PriorityClassName, "system-node-critical")
		}
		i, exists := current[name]
		if !exists {
			i, d.histories = len(d.histories), append(d.histories, nil)
			current[name] = i
		}
		if deleted {
			obj = nil
			delete(current, name)
		}
		d.histories[i] = append(d.histories[i], version{at, obj})
	}
	for _, obj := range script.Objects {
		record(0, obj, false)
	}
	for i, step := range script.Timeline {
		if step.Inject != nil || step.Image != "" || step.Restart != nil || cmp.Or(step.Interrupt, step.Kill, step.Hang, step.LoseClaims) != nil {
			errs = append(errs, script.Problem(fmt.Sprintf("timeline[%d]", i), "only the simulator can play more than apply, patch, scale and delete"))
		}
		for _, c := range step.Changes {
			record(step.At.Duration, c.Object, c.Verb == "delete")
		}
	}
	offers := script.Catalog
	if offers == nil {
		offers = ec2list.Catalog(class, nil)
	}
	if len(offers.Quotas) > 0 {
		errs = append(errs, script.Problem("catalog.quotas", "only the simulator can play quotas"))
	}
	if d.Catalog = Allowed(offers, script.Pools()...); len(d.Catalog.InstanceTypes) == 0 {
		errs = append(errs, errors.New("no NodePool allows any instance type"))
	}
	return d, errors.Join(errs...)
}

// Name is an object's name in a scenario.
func Name(obj cluster.Object) string {
	name := apiserver.Kind(obj) + "/" + obj.GetName()
	if namespace := obj.GetNamespace(); namespace != "" {
		return namespace + "/" + name
	}
	return name
}

// simulatorOnly names the part of an object that a real control plane with fake kubelets would not play, or returns "".
func simulatorOnly(obj cluster.Object) string {
	switch obj := obj.(type) {
	case *corev1.Node, *v1.NodeClaim:
		return "nodes that are there from the start"
	case *corev1.Pod:
		return "a pod without a workload"
	case *corev1.PersistentVolumeClaim:
		return "volumes"
	case *v1.NodePool:
		if slices.ContainsFunc(obj.Spec.Disruption.Budgets, func(b v1.Budget) bool { return b.Schedule != "" }) {
			return "a budget with a schedule"
		}
	case *batchv1.Job:
		if _, ends := runFor(obj); ends && obj.Spec.Completions != nil && *obj.Spec.Completions > int32(replicas(obj)) {
			return "a Job with more completions than its parallelism"
		}
	}
	if template := plane.TemplateOf(obj); template != nil {
		for _, key := range []string{plane.AnnotationRefuseEviction, plane.AnnotationStuck, plane.AnnotationStopTime} {
			if _, set := template.Annotations[key]; set {
				return key
			}
		}
	}
	return ""
}

// runFor returns how long the pods of a Job or a CronJob run, if they end.
func runFor(obj cluster.Object) (time.Duration, bool) {
	switch obj.(type) {
	case *batchv1.Job, *batchv1.CronJob:
		return fake.RunFor(&corev1.Pod{ObjectMeta: plane.TemplateOf(obj).ObjectMeta})
	}
	return 0, false
}

// replicas is how many pods a workload runs at once. It is zero for a DaemonSet, a CronJob and any other object.
func replicas(obj cluster.Object) int {
	if field := cluster.ReplicasOf(obj); field != nil {
		return int(*cmp.Or(*field, new(int32(1))))
	}
	return 0
}
