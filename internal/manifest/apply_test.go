package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/joinery-sh/joinery/internal/cluster"
)

// dump is web with two of its three pods, as a cluster would hold them.
var dump = swap(web, "name: web", "name: web\n  uid: d1") + `---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-abc, uid: r1, ownerReferences: [{kind: Deployment, name: web, controller: true}]}, spec: {replicas: 3}}
` + webPod("web-abc-x") + webPod("web-abc-y")

const node = "---\n{apiVersion: v1, kind: Node, metadata: {name: n1, uid: n1}}\n"

func webPod(name string) string {
	return `---
apiVersion: v1
kind: Pod
metadata: {name: ` + name + `, uid: ` + name + `, labels: {pod-template-hash: abc}, ownerReferences: [{kind: ReplicaSet, name: web-abc, controller: true}]}
spec: {nodeName: n1, containers: [{name: main, resources: {requests: {cpu: 600m}}}]}
`
}

func as(apiVersion, kind, spec string) string {
	return swap(web, "apps/v1", apiVersion, "Deployment", kind, "replicas: 3", spec)
}

func apply(files, live *Set) Outcome {
	if len(live.Objects) == 0 {
		return files.Apply()
	}
	return files.ApplyTo(live.Objects)
}

func pick[T cluster.Object](out Outcome) (found []T) {
	for _, obj := range out.Objects {
		if o, ok := obj.(T); ok {
			found = append(found, o)
		}
	}
	return found
}

// census counts pods by workload, CPU request and node.
func census(out Outcome) map[string]int {
	counts := map[string]int{}
	for _, pod := range pick[*corev1.Pod](out) {
		place := pod.Spec.NodeName
		if len(pod.Status.Conditions) > 0 {
			place = pod.Status.Conditions[0].Reason
		}
		counts[fmt.Sprint((&cluster.Pod{Pod: pod}).Workload(), " ", pod.Spec.Containers[0].Resources.Requests.Cpu(), " ", place)]++
	}
	return counts
}

func TestPods(t *testing.T) {
	type want = map[string]int
	const hpa = "---\n{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {minReplicas: 5, maxReplicas: 9, targetCPUUtilizationPercentage: 50, scaleTargetRef: {kind: Deployment, name: web}}}\n"
	const limits = "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 2}, defaultRequest: {cpu: 250m}}]}}\n"
	bare := swap(web, "requests: {cpu: 500m}", "")
	for name, tt := range map[string]struct {
		live, files string
		want        want
	}{
		"Deployment":                {files: web, want: want{"default/Deployment/web 500m Unschedulable": 3}},
		"one replica by default":    {files: as("apps/v1", "StatefulSet", ""), want: want{"default/StatefulSet/web 500m Unschedulable": 1}},
		"Job":                       {files: as("batch/v1", "Job", "parallelism: 8\n  completions: 6"), want: want{"default/Job/web 500m Unschedulable": 6}},
		"suspended Job":             {files: as("batch/v1", "Job", "suspend: true"), want: want{}},
		"DaemonSet":                 {files: as("apps/v1", "DaemonSet", ""), want: want{}},
		"one run of a CronJob":      {files: "{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {schedule: '@daily', jobTemplate: {spec: {parallelism: 2, template: {spec: {containers: [{}]}}}}}}", want: want{"default/CronJob/c 0 Unschedulable": 2}},
		"a Pod's limit":             {files: "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{resources: {limits: {cpu: 1}}}]}}", want: want{"default/Pod/p 1 Unschedulable": 1}},
		"workloads with one name":   {files: as("apps/v1", "StatefulSet", "") + "---\n" + as("batch/v1", "Job", ""), want: want{"default/StatefulSet/web 500m Unschedulable": 1, "default/Job/web 500m Unschedulable": 1}},
		"an autoscaler's minimum":   {files: web + hpa, want: want{"default/Deployment/web 500m Unschedulable": 5}},
		"LimitRange":                {files: bare + limits, want: want{"default/Deployment/web 250m Unschedulable": 3}},
		"a limit beats a default":   {files: swap(web, "requests", "limits") + limits, want: want{"default/Deployment/web 500m Unschedulable": 3}},
		"the cluster's LimitRange":  {live: limits, files: bare, want: want{"default/Deployment/web 250m Unschedulable": 3}},
		"a dump":                    {files: dump + node, want: want{"default/Deployment/web 600m n1": 2, "default/Deployment/web 600m Unschedulable": 1}},
		"a dump without its nodes":  {files: dump, want: want{"default/Deployment/web 600m Unschedulable": 3}},
		"a dump without its uids":   {files: regexp.MustCompile(`uid: [\w-]+,?`).ReplaceAllString(dump+node, ""), want: want{"default/Deployment/web 600m n1": 2, "default/Deployment/web 600m Unschedulable": 1}},
		"the cluster alone":         {live: dump + node, want: want{"default/Deployment/web 600m n1": 2}},
		"more replicas":             {live: dump + node, files: swap(web, "3", "7"), want: want{"default/Deployment/web 600m n1": 2, "default/Deployment/web 600m Unschedulable": 5}},
		"fewer replicas":            {live: dump + node, files: swap(web, "3", "1"), want: want{"default/Deployment/web 600m n1": 1}},
		"new requests, no replicas": {live: dump + node, files: swap(web, "500m", "2", "replicas: 3", ""), want: want{"default/Deployment/web 2 Unschedulable": 3}},
	} {
		t.Run(name, func(t *testing.T) {
			live, files := parse(tt.live+"\n---"), parse(tt.files+"\n---")
			out := apply(files, live)
			if diff := cmp.Diff(tt.want, census(out)); diff != "" || len(live.Problems)+len(files.Problems)+len(out.Problems) > 0 {
				t.Error(diff, live.Problems, files.Problems, out.Problems)
			}
		})
	}
}

func TestADumpHasThePodsOfItsLiveCluster(t *testing.T) {
	workload := func(apiVersion, kind, spec, status string) string {
		pods := webPod("web-abc-x") + webPod("web-abc-y")
		if kind != "Deployment" {
			pods = strings.ReplaceAll(pods, "kind: ReplicaSet, name: web-abc", "kind: "+kind+", name: web")
		}
		return swap(as(apiVersion, kind, spec), "name: web", "name: web\n  uid: d1") + "status: {" + status + "}\n" + pods + node
	}
	const unseen = "---\n{apiVersion: v1, kind: Pod, metadata: {name: p, uid: p}, spec: {schedulerName: other, containers: [{}]}, status: {phase: Pending, qosClass: BestEffort}}\n"
	for name, text := range map[string]string{
		"a rollout's surge":     workload("apps/v1", "Deployment", "replicas: 1", "replicas: 2, updatedReplicas: 1"),
		"a full quota":          workload("apps/v1", "Deployment", "replicas: 9", "replicas: 2, updatedReplicas: 2, unavailableReplicas: 7"),
		"an unready ordinal":    workload("apps/v1", "StatefulSet", "replicas: 5", "replicas: 2, readyReplicas: 1"),
		"a refused replica":     workload("apps/v1", "ReplicaSet", "replicas: 5", "replicas: 2, conditions: [{type: ReplicaFailure, status: 'True'}]"),
		"a Job that backs off":  workload("batch/v1", "Job", "parallelism: 4", "startTime: '2030-01-01T00:00:00Z'"),
		"a pod not yet refused": workload("apps/v1", "Deployment", "replicas: 2", "replicas: 2, updatedReplicas: 2") + unseen,
	} {
		live := census(parse("---").ApplyTo(parse(text).Objects))
		if diff := cmp.Diff(live, census(parse(text).Apply())); diff != "" || len(live) == 0 {
			t.Errorf("%s: %v %s", name, live, diff)
		}
	}
	edited := workload("apps/v1", "Deployment", "replicas: 9", "replicas: 2, updatedReplicas: 2")
	if got := census(parse(edited).Apply())["default/Deployment/web 600m Unschedulable"]; got != 7 {
		t.Errorf("a dump whose replicas were raised from 2 to 9 has %d new pods", got)
	}
}

func TestADumpWithoutPDBsSaysSo(t *testing.T) {
	const claim = "---\n{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: c, uid: c}, spec: {requirements: [], nodeClassRef: {group: g.example, kind: K, name: n1}}}\n"
	const pdb = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1}}\n"
	for text, want := range map[string]bool{dump + node + claim: true, dump + node + claim + pdb: false, web: false} {
		if notes := strings.Join(parse(text).Apply().Assumptions, " "); strings.Contains(notes, "PodDisruptionBudget") != want {
			t.Errorf("the notes are %q for\n%s", notes, text)
		}
	}
}

func TestRefusedWorkloads(t *testing.T) {
	for text, want := range map[string]string{
		web + "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 100m}}]}}": "f.yaml:13: Deployment/web: spec.template.spec.containers[0].resources: LimitRange/l refuses the pods: the cpu request, 500m, is above the default limit of 100m",
		swap(web, "3", "2000000000"): "f.yaml:6: Deployment/web: spec.replicas: with these 2000000000, the files describe more than 500000 pods",
	} {
		out := parse(text).Apply()
		if diff := cmp.Diff([]string{want}, messages(out.Problems)); diff != "" || len(census(out)) > 0 {
			t.Error(diff, census(out))
		}
	}
}

func TestAdmission(t *testing.T) {
	out := parse(swap(web, "cpu: 500m", "nvidia.com/gpu: 1") + `          ports: [{containerPort: 80}]
      hostNetwork: true
      runtimeClassName: kata
      affinity: {podAntiAffinity: {` + required + `: [{topologyKey: z, labelSelector: {}, matchLabelKeys: [app]}]}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {kata: "yes"}}}
`).Apply()
	spec := pick[*corev1.Pod](out)[0].Spec
	selector := spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector
	got := fmt.Sprint(spec.Containers[0].Ports[0].HostPort, spec.Overhead.Cpu(), spec.NodeSelector, " ", spec.Tolerations[0].Key, selector.MatchExpressions)
	if want := "80 250m map[kata:yes] nvidia.com/gpu[{app In [web]}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVolumeClaims(t *testing.T) {
	db := as("apps/v1", "StatefulSet", "replicas: 2\n  volumeClaimTemplates: [{metadata: {name: data}}]")
	class := "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, volumeBindingMode: WaitForFirstConsumer, metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}"
	for _, tt := range []struct {
		files, live, class string
		assumptions        int
	}{
		{files: db + class, class: "gp3"},
		{files: db, live: class, class: "gp3"},
		{files: db, class: assumedClass, assumptions: 1},
		{files: db, live: node, class: ""}, // a whole cluster has no default class, and the pods will wait
	} {
		out := apply(parse(tt.files), parse(tt.live))
		var got []string
		for _, claim := range pick[*corev1.PersistentVolumeClaim](out) {
			got = append(got, claim.Name+" "+ptr.Deref(claim.Spec.StorageClassName, ""))
		}
		if diff := cmp.Diff([]string{"data-web-0 " + tt.class, "data-web-1 " + tt.class}, got); diff != "" || len(out.Assumptions) != tt.assumptions {
			t.Error(diff, out.Assumptions)
		}
		if volumes := pick[*corev1.Pod](out)[1].Spec.Volumes; len(volumes) != 1 || volumes[0].PersistentVolumeClaim.ClaimName != "data-web-1" {
			t.Error(volumes)
		}
	}
}

func TestDaemonSetKnownByItsPod(t *testing.T) {
	out := parse(swap(webPod("logs-x"), "ReplicaSet", "DaemonSet", "web-abc", "logs")).Apply()
	sets := pick[*appsv1.DaemonSet](out)
	if len(sets) != 1 || sets[0].Spec.Template.Spec.Containers[0].Resources.Requests.Cpu().String() != "600m" || len(census(out)) > 0 {
		t.Error(sets, census(out))
	}
}
