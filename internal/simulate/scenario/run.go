// Package scenario plays manifests and a timeline in a simulated world, and tells what happened.
package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/api/joinery"
	"github.com/joinery-sh/joinery/api/overlay"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/apiserver"
	"github.com/joinery-sh/joinery/internal/simulate/outcome"
	"github.com/joinery-sh/joinery/internal/simulate/plane"
)

// epilogue is how long a scenario with no duration goes on after its last step.
const epilogue = time.Hour

// Script is a scenario that is ready to run.
type Script struct {
	*manifest.Scenario
	// Objects are those that the cluster starts with.
	Objects []cluster.Object
	// Problems are the set's and the timeline's. A script with one that is not a warning must not be run.
	Problems []manifest.Problem
	// Assumptions say what was left out.
	Assumptions []string
	Uncounted   []manifest.Uncounted
}

// Prepare checks a set's scenario against its objects. Without a scenario, the objects are left alone for an hour.
func Prepare(set *manifest.Set) *Script {
	objects, problems := set.Play()
	s := &Script{Scenario: cmp.Or(set.Scenario, &manifest.Scenario{}), Problems: slices.Concat(set.Problems, problems)}
	s.Assumptions, s.Uncounted = slices.Clone(set.Notes), set.Uncounted
	assume := func(sentence string) {
		if !slices.Contains(s.Assumptions, sentence) {
			s.Assumptions = append(s.Assumptions, sentence)
		}
	}
	classes, assumptions := manifest.AssumedDeviceClasses(objects)
	objects, s.Assumptions = append(classes, objects...), append(s.Assumptions, assumptions...)
	for _, obj := range objects {
		_, isNode := obj.(*corev1.Node)
		_, isClaim := obj.(*v1.NodeClaim)
		switch obj.(type) {
		case *autoscalingv2.HorizontalPodAutoscaler:
			assume("HorizontalPodAutoscalers play no part; scale the workloads in the timeline.")
			continue
		case *corev1.ReplicationController:
			assume("ReplicationControllers play no part.")
			continue
		}
		if c, ok := obj.(*joinery.Commitment); ok && c.Spec.FromAccount != nil {
			assume("A Commitment with fromAccount plays no part, since there is no account; give dollarsPerHour or instances.")
			continue
		}
		dumped := obj.GetUID() != ""
		if dumped && (metav1.GetControllerOf(obj) != nil || isClaim || isNode && obj.GetLabels()[v1.LabelNodePool] != "") {
			assume("The pools' nodes and the workloads' pods are made afresh, not taken from the dump.")
			continue
		}
		at := len(s.Objects)
		if _, isClass := obj.(*storagev1.StorageClass); isClass {
			at = 0 // before the claims that get the default class
		}
		s.Objects = slices.Insert(s.Objects, at, afresh(obj))
	}
	for _, obj := range set.Objects {
		if field, fault := checkBehaviour(obj); fault != "" {
			s.Problems = append(s.Problems, set.Locate(obj, field, fault))
		}
	}
	for i, step := range s.Timeline {
		for _, c := range step.Changes {
			if field, fault := checkBehaviour(c.Object); fault != "" && (c.Verb == "apply" || c.Verb == "patch") {
				s.Problems = append(s.Problems, s.Problem(fmt.Sprintf("timeline[%d].%s", i, c.Verb), field+" "+fault))
			}
		}
	}
	return s
}

// checkBehaviour returns the field of a pod or workload that asks for a behaviour that does not exist, and what is wrong.
func checkBehaviour(obj cluster.Object) (field, fault string) {
	annotations, path := obj.GetAnnotations(), "metadata.annotations."
	if template := plane.TemplateOf(obj); template != nil {
		annotations, path = template.Annotations, "spec.template."+path
	}
	if _, isCronJob := obj.(*batchv1.CronJob); isCronJob {
		path = "spec.jobTemplate." + path
	}
	key, fault := plane.CheckAnnotations(annotations)
	return path + key, fault
}

// afresh strips what an earlier cluster wrote on an object.
func afresh(obj cluster.Object) cluster.Object {
	if obj.GetUID() == "" {
		return obj
	}
	obj.SetOwnerReferences(nil)
	obj.SetFinalizers(nil)
	switch obj := obj.(type) {
	case *corev1.Pod:
		obj.Spec.NodeName = ""
	case *v1.NodePool:
		obj.Status = v1.NodePoolStatus{}
	case *overlay.NodeOverlay:
		obj.Status = overlay.NodeOverlayStatus{}
	}
	return obj
}

// AllObjects returns those that the script starts with or changes.
func (s *Script) AllObjects() []cluster.Object {
	objects := slices.Clone(s.Objects)
	for _, step := range s.Timeline {
		for _, c := range step.Changes {
			objects = append(objects, c.Object)
		}
	}
	return objects
}

// Pools returns the pools that the script starts with or applies.
func (s *Script) Pools() (pools []*v1.NodePool) {
	for _, obj := range s.AllObjects() {
		if pool, ok := obj.(*v1.NodePool); ok {
			pools = append(pools, pool)
		}
	}
	return pools
}

// CheckFaults adds a problem for each fault that names a cause, pool, zone or type that does not exist, and so would never strike.
func (s *Script) CheckFaults(offers *catalog.Catalog) {
	known := map[string][]string{"capacityType": {v1.CapacityOnDemand, v1.CapacitySpot, v1.CapacityReserved}, "image": {fake.FirstImage}}
	for _, pool := range s.Pools() {
		known["pool"] = append(known["pool"], pool.Name)
	}
	for _, t := range offers.InstanceTypes {
		known["instanceType"] = append(known["instanceType"], t.Name)
		for _, o := range t.Offerings {
			if o.Reservation != nil {
				known["id"] = append(known["id"], o.Reservation.ID)
			}
			if !slices.Contains(known["zone"], o.Zone) {
				known["zone"] = append(known["zone"], o.Zone)
			}
		}
	}
	for _, id := range fake.Causes() {
		known["cause"] = append(known["cause"], string(id))
	}
	for _, step := range s.Timeline {
		known["image"] = append(known["image"], step.Image)
	}
	known["mend"] = []string{"all"}
	for i, step := range s.Timeline {
		check := func(parent, field, value string) {
			if value != "" && !slices.Contains(known[field], value) || value == "" && slices.Contains(requiredFields, parent+field) {
				s.Problems = append(s.Problems, s.Problem(fmt.Sprintf("timeline[%d].%s%s", i, parent, field), unknown(value, known[field])))
			}
		}
		check("", "mend", step.Mend)
		if f := step.Inject; f != nil {
			for _, field := range [][2]string{
				{"cause", f.Cause}, {"pool", f.Pool}, {"zone", f.Zone}, {"instanceType", f.InstanceType}, {"capacityType", f.CapacityType}, {"image", f.Image},
			} {
				check("inject.", field[0], field[1])
			}
			known["mend"] = append(known["mend"], f.Cause)
		}
		if step.ZonalShift != nil {
			check("zonalShift.", "zone", step.ZonalShift.Zone)
		}
		if step.EndReservation != nil {
			check("endReservation.", "id", step.EndReservation.ID)
		}
		for _, h := range harms(step) {
			check(h.field+".", "pool", h.victims.Pool)
			check(h.field+".", "zone", h.victims.Zone)
		}
	}
}

var requiredFields = []string{"inject.cause", "zonalShift.zone", "endReservation.id"}

func unknown(value string, known []string) string {
	known = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(known))), func(s string) bool { return s == "" })
	if meant, ok := english.Nearest(value, slices.Values(known)); ok {
		return fmt.Sprintf("%q is unknown; did you mean %s?", value, meant)
	}
	if len(known) == 0 || len(known) > 30 {
		return fmt.Sprintf("%q is unknown", value)
	}
	return fmt.Sprintf("is %q; it must be one of %s", value, strings.Join(known, ", "))
}

// harm is one of the things that a step can do to machines.
type harm struct {
	field, verb string
	victims     *manifest.Victims
	do          func(*simulate.World, fake.Machine)
}

func harms(step manifest.Step) []harm {
	return slices.DeleteFunc([]harm{
		{"interrupt", "interrupt", step.Interrupt, func(w *simulate.World, m fake.Machine) { w.Cloud.Interrupt(m.ProviderID) }},
		{"kill", "kill", step.Kill, func(w *simulate.World, m fake.Machine) { w.Cloud.Kill(m.ProviderID) }},
		{"hang", "hang", step.Hang, func(w *simulate.World, m fake.Machine) { w.Cloud.Hang(m.ProviderID) }},
		{"loseClaims", "lose the claims of", step.LoseClaims, func(w *simulate.World, m fake.Machine) { w.LoseClaim(m.ClaimName) }},
	}, func(h harm) bool { return h.victims == nil })
}

// Length is how long the script runs.
func (s *Script) Length() time.Duration {
	switch {
	case s.Duration.Duration > 0:
		return s.Duration.Duration
	case len(s.Timeline) > 0:
		return s.Timeline[len(s.Timeline)-1].At.Duration + epilogue
	}
	return epilogue
}

// Run plays the script. It fails only if the context ends, or if the simulated API server refuses a change.
func (s *Script) Run(ctx context.Context, config simulate.Config) (*outcome.Outcome, error) {
	config.Boot = s.BootTime.Duration
	if s.Recorded != nil {
		config.Start = s.Recorded.Start.UTC()
	}
	w := simulate.New(config)
	defer w.Close()
	r := &recorder{World: w, random: rand.New(rand.NewPCG(config.Seed, 3)), length: s.Length(), replays: s.Recorded != nil}
	r.watchNodeCosts()
	if err := s.begin(w); err != nil {
		return nil, err
	}
	for i, step := range s.Timeline {
		if err := r.runTo(ctx, step.At.Duration); err != nil {
			return nil, err
		}
		if err := r.take(step); err != nil {
			return nil, s.Problem(fmt.Sprintf("timeline[%d]", i), err.Error())
		}
	}
	if err := r.runTo(ctx, r.length); err != nil {
		return nil, err
	}
	out := r.outcome()
	out.Scenario, out.Description, out.Seed = s.Name, strings.TrimSpace(s.Description), config.Seed
	if s.Recorded != nil {
		setBeside(out, s.Recorded)
		out.Recorded.ReplayEstimatedCost = r.estimatedCost(config.Catalog)
	}
	return out, nil
}

// take carries out a step, and enters it in the timeline.
func (r *recorder) take(step manifest.Step) error {
	var did []string
	var errs []error
	if step.Mend != "" {
		id := cause.ID(step.Mend)
		if id == "all" {
			id = ""
		}
		r.Cloud.Fix(id)
		did = append(did, "mend "+step.Mend)
	}
	if f := step.Inject; f != nil {
		errs = append(errs, r.Cloud.Inject(fake.Fault{
			Cause: cause.ID(f.Cause), Pool: f.Pool, Zone: f.Zone, InstanceType: f.InstanceType, CapacityType: f.CapacityType,
			Image: f.Image, Misleading: f.Misleading,
		}))
		did = append(did, "inject "+f.Cause+scope(f.Pool, f.Zone, f.InstanceType, f.CapacityType, f.Image))
	}
	if step.Image != "" {
		r.Cloud.SetImage(step.Image)
		did = append(did, "publish "+step.Image)
	}
	if z := step.ZonalShift; z != nil {
		r.Shift(z.Zone, z.For.Duration)
		if z.For.Duration > 0 {
			did = append(did, "shift away from "+z.Zone+" for "+span(z.For.Duration))
		} else {
			did = append(did, "end the shift away from "+z.Zone)
		}
	}
	if e := step.EndReservation; e != nil {
		r.Cloud.SetReservationEnd(e.ID, r.Now().Add(e.In.Duration))
		did = append(did, "end reservation "+e.ID+" in "+span(e.In.Duration))
	}
	for _, c := range step.Changes {
		if c.Verb == "delete" {
			errs = append(errs, r.Delete(c.Name))
		} else {
			errs = append(errs, r.Apply(afresh(c.Object)))
		}
		did = append(did, describe(c))
	}
	for _, h := range harms(step) {
		victims := r.choose(*h.victims)
		for _, m := range victims {
			h.do(r.World, m)
		}
		did = append(did, h.verb+" "+english.Count(len(victims), "node")+scope(h.victims.Pool, h.victims.Zone))
	}
	if step.Restart != nil {
		r.Restart(step.Restart.Duration)
		did = append(did, "stop the controller for "+span(step.Restart.Duration))
	}
	entry := outcome.Entry{Kind: outcome.Step, Text: step.Say, Detail: strings.Join(did, ", ")}
	if entry.Text == "" && r.replays { // a recording has thousands
		return errors.Join(errs...)
	}
	if entry.Text == "" {
		entry.Text, entry.Detail = entry.Detail, ""
	}
	r.enter(entry)
	return errors.Join(errs...)
}

func describe(c manifest.Change) string {
	if c.Verb != "scale" {
		return c.Verb + " " + strings.ToLower(apiserver.Kind(c.Object)) + "/" + c.Object.GetName()
	}
	if pool, ok := c.Object.(*v1.NodePool); ok {
		return fmt.Sprintf("pool %s to %d", pool.Name, *pool.Spec.Replicas)
	}
	return fmt.Sprintf("%s to %d", c.Object.GetName(), **cluster.ReplicasOf(c.Object))
}

func scope(parts ...string) string {
	if parts = slices.DeleteFunc(parts, func(s string) bool { return s == "" }); len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func (r *recorder) choose(v manifest.Victims) []fake.Machine {
	machines := slices.DeleteFunc(r.Cloud.Machines(), func(m fake.Machine) bool {
		return !m.StopsAt.IsZero() || v.Pool != "" && m.NodePool != v.Pool || v.Zone != "" && m.Labels[corev1.LabelTopologyZone] != v.Zone
	})
	r.random.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })
	return machines[:min(len(machines), cmp.Or(v.Count, len(machines)))]
}
