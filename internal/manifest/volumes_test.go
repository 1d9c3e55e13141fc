package manifest

import (
	"strings"
	"testing"
	"time"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
)

func snapshotOf(objects []cluster.Object) *cluster.Snapshot {
	var state cluster.State
	for _, obj := range objects {
		state.Apply(obj)
	}
	state.Apply(plantest.Pool("default"))
	state.SetClass(plantest.Class(), cluster.Class{Catalog: plantest.Catalog()})
	return state.Snapshot(time.Time{})
}

func TestVolumesOfADump(t *testing.T) {
	const pod = `---
{apiVersion: v1, kind: Pod, metadata: {name: db, uid: p}, spec: {containers: [{name: main}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}
`
	class := func(name, created, mode, zone string) string {
		return `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, volumeBindingMode: ` + mode + `,
 metadata: {name: ` + name + `, uid: s, creationTimestamp: "` + created + `-01-01T00:00:00Z", annotations: {storageclass.kubernetes.io/is-default-class: "true"}},
 allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [` + zone + `]}]}]}
`
	}
	claim := func(spec, phase string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, uid: c}, spec: {" + spec + "}, status: {phase: " + phase + "}}\n"
	}
	written := func(spec string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {" + spec + "}}\n"
	}
	volume := func(spec string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: vol}, spec: {" + spec + "}}\n"
	}
	disk := class("disk", "2020", "WaitForFirstConsumer", "zone-b")
	running := node + swap(pod, "name: db", "name: other", "spec: {", "spec: {nodeName: n1, ", "claimName: data", "claimName: other")
	for name, tc := range map[string]struct{ files, want string }{
		"lost":                     {disk + claim("volumeName: vol", "Lost"), "has lost its volume"},
		"missing":                  {disk, "data does not exist"},
		"of a missing class":       {disk + claim("storageClassName: gone", "Pending"), "storage class gone, which does not exist"},
		"of no class":              {claim(`storageClassName: ""`, "Pending"), "has no storage class"},
		"not provisioned":          {class("now", "2020", "Immediate", "zone-b") + claim("", "Pending"), "binds before scheduling"},
		"waiting for its volume":   {claim("volumeName: vol", "Pending"), "volume vol, which does not exist"},
		"written for a used one":   {written("volumeName: vol") + volume("claimRef: {namespace: default, name: data, uid: old}"), "another claim"},
		"written for a free one":   {written("volumeName: vol") + volume(""), "launch zone-a"},
		"waiting for its pod":      {disk + claim("", "Pending"), "launch zone-b"},
		"with two default classes": {disk + class("a", "2024", "WaitForFirstConsumer", "zone-c") + written(""), "launch zone-c"},
		"without the volumes":      {claim("volumeName: vol", "Bound"), "launch zone-a"},
		"without the classes":      {claim("storageClassName: disk", "Pending"), "launch zone-a"},
		"without the claims":       {disk + running, "launch zone-b"},
		"without any storage":      {"", "launch zone-a"},
	} {
		set := parse(pod + tc.files)
		result := plan.Plan(snapshotOf(set.Apply().Objects), plan.Options{})
		got := ""
		for _, l := range result.Launches {
			got += "launch " + l.Choice.Offering.Zone
		}
		for _, r := range result.Refusals {
			got += r.Message
		}
		if !strings.Contains(got, tc.want) || set.Invalid() {
			t.Errorf("a claim that is %s: got %q, want %q; %v", name, got, tc.want, set.Problems)
		}
	}
}

func TestADumpKeepsPendingDaemonSetPods(t *testing.T) {
	const pod = `---
apiVersion: v1
kind: Pod
metadata: {name: logs-x, uid: x, ownerReferences: [{kind: DaemonSet, name: logs, controller: true}]}
spec:
  containers: [{name: main}]
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}}
status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
`
	for files, want := range map[string]int{pod + node: 1, pod: 0} {
		if s := snapshotOf(parse(files).Apply().Objects); len(s.PendingDaemons) != want || len(s.Pending) > 0 {
			t.Errorf("%d DaemonSet pods and %d others wait, want %d and 0", len(s.PendingDaemons), len(s.Pending), want)
		}
	}
}
