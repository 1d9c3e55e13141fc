package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/api/buffer"
	"github.com/joinery-sh/joinery/api/joinery"
	"github.com/joinery-sh/joinery/api/overlay"
	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/controller"
	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/report"
)

// In the controller, buffers and overlays count only while their feature gates are on. The other commands cannot see
// those gates. They count each such object unless the controller has marked it as off, and say so.

// gateOf returns the gate that an object needs, if any, and whether its status says that the gate is off.
func gateOf(obj cluster.Object) (gate cluster.Feature, off bool) {
	var conditions v1.Conditions
	switch o := obj.(type) {
	case *buffer.CapacityBuffer:
		gate, conditions = cluster.Buffers, o.Status.Conditions
	case *overlay.NodeOverlay:
		gate, conditions = cluster.Overlays, o.Status.Conditions
	}
	for _, c := range conditions {
		off = off || c.Reason == controller.ReasonGateOff
	}
	return gate, off
}

// dropGatedOff leaves out the objects that are marked as off, and says what is assumed of the gates.
func (l *loaded) dropGatedOff() {
	l.objects = slices.DeleteFunc(l.objects, func(obj cluster.Object) bool {
		gate, off := gateOf(obj)
		text := fmt.Sprintf("The feature gate %s is assumed to be on. By default it is off, and such objects then have no effect.", gate)
		if off {
			text = fmt.Sprintf("The controller has the feature gate %s off, so the cluster's objects of that kind are left out.", gate)
		}
		if gate != "" && !slices.Contains(l.Assumptions, text) {
			l.Assume("%s", text)
		}
		return off
	})
}

// gatesFor turns on the gates that the objects need, unless the flag's value names them. It returns what it assumed.
func gatesFor(objects []cluster.Object, flag string, s *loop.Settings) (assumptions []string) {
	for _, obj := range objects {
		gate, _ := gateOf(obj)
		if s.Has(gate) || strings.Contains(flag, string(gate)) {
			continue
		}
		s.Features = append(s.Features, gate)
		assumptions = append(assumptions, fmt.Sprintf("The feature gate %s is assumed to be on. By default it is off.", gate))
	}
	if s.Has(cluster.Overlays) {
		assumptions = append(assumptions, "The prices of NodeOverlays steer what is bought. The costs here are at the catalogue's prices.")
	}
	return assumptions
}

// featureProblems finds what an API server would admit in buffers, overlays and limits, and the controller would not use.
func featureProblems(set *manifest.Set, s *cluster.Snapshot) (problems []manifest.Problem) {
	add := func(obj cluster.Object, warning bool, field, reason string) {
		p := set.Locate(obj, field, reason)
		p.Warning = warning || p.File == "" // one in the cluster is not the fault of these manifests
		problems = append(problems, p)
	}
	for _, b := range s.Buffers {
		if b.Pod == nil {
			field, reason, _ := strings.Cut(b.Message, ": ")
			add(b.CapacityBuffer, false, field, reason)
		} else if b.Count == 0 && b.Spec.Replicas == nil && b.Spec.Percentage == nil {
			add(b.CapacityBuffer, true, "spec", "keeps no room: give it replicas, a percentage, or limits that allow one pod")
		}
	}
	for _, o := range cluster.All[*overlay.NodeOverlay](s) {
		switch v := s.Overlays.Verdict(o.Name); {
		case v.Reason == overlay.ReasonConflict:
			add(o, false, "spec.weight", "is ignored: "+v.Message)
		case v.Reason != "":
			field, reason, _ := strings.Cut(v.Message, ": ")
			add(o, false, field, reason)
		case !v.Matches:
			add(o, true, "spec.requirements", "select no instance type of any pool")
		}
	}
	for _, limit := range cluster.All[*joinery.ClusterLimit](s) {
		for _, name := range plan.UnsoldResources(s, limit) {
			add(limit, true, "spec.limits."+name, "no pool's instance types have this resource, so it limits nothing")
		}
	}
	return problems
}

// namesWorkload reports whether an object is a buffer that takes its pod from a workload.
func namesWorkload(obj cluster.Object) bool {
	b, ok := obj.(*buffer.CapacityBuffer)
	return ok && b.Spec.ScalableRef != nil
}

func whyBuffer(cmd *cobra.Command, source *source, l *loaded, name, output string) error {
	result := l.plan(source.planOptions())
	printProblems(cmd, l.Problems)
	namespace, missing := source.namespace(), ""
	for _, b := range l.snapshot.Buffers {
		if b.Name != name {
			continue
		}
		if b.Namespace != namespace {
			missing = "; try -n " + b.Namespace
			continue
		}
		view := report.NewWhyBuffer(l.snapshot, b, result, l.Caveats)
		var err error
		if output == "json" {
			err = report.JSON(cmd.OutOrStdout(), view)
		} else {
			err = stdout(cmd).WhyBuffer(view)
		}
		return verdict(err, view.Short() || b.Pod == nil || l.Invalid())
	}
	return fmt.Errorf("no CapacityBuffer %s is in force in namespace %s%s", name, namespace, missing)
}

// bufferPods returns a pod for each that some buffers keep room for.
func bufferPods(all []plan.Demand) (pods []*cluster.Pod) {
	for _, d := range all {
		pods = append(pods, slices.Repeat([]*cluster.Pod{d.Buffer.Pod}, d.Count)...)
	}
	return pods
}
