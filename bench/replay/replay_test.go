package replay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/bench/replay"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/simulate"
)

const pool = `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
  requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, {key: team, operator: In, values: [a]},
    {key: karpenter.k8s.aws/instance-family, operator: In, values: [m6a, c6i]}, {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4"]}]}}}}`

func template(name string, cores int, runFor string) string {
	annotations, restart := "", "Always"
	if runFor != "" {
		annotations, restart = v1.AnnotationRunFor+": "+runFor, "Never"
	}
	return fmt.Sprintf(`template: {metadata: {labels: {app: %s}, annotations: {%s}},
      spec: {restartPolicy: %s, containers: [{name: main, image: app, resources: {requests: {cpu: %d}}}]}}`, name, annotations, restart, cores)
}

func deployment(name string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}}, %[3]s}}`,
		name, replicas, template(name, 1, ""))
}

func job(name, runFor string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {parallelism: 5, %s}}`, name, template(name, 2, runFor))
}

func cronJob(schedule string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron}, spec: {schedule: %q, jobTemplate: {spec: {%s}}}}`,
		schedule, template("cron", 100, "2m"))
}

func parse(timeline string, objects ...string) (*replay.Day, error) {
	text := "---\n" + strings.Join(append(objects, pool, "apiVersion: joinery.sh/v1\nkind: Scenario\nduration: 5h\ntimeline:\n"+timeline), "\n---\n")
	return replay.NewDay(manifest.Parse("day.yaml", []byte(text), manifest.Options{}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sampleDay() *replay.Day {
	return must(parse(`
  - {at: 10m, apply: [`+job("over", "40m")+`], scale: {deployment/web: 3}}
  - {at: 45m, apply: [`+job("running", "20m")+`], delete: [deployment/gone]}
  - {at: 50m30s, scale: {deployment/api: 7}}
  - {at: 55m, scale: {job/running: 1}, delete: [job/over]}
  - {at: 60m, scale: {deployment/web: 4}, apply: [`+job("new", "3m")+`]}
  - {at: 70m, delete: [deployment/api]}
  - {at: 80m, scale: {deployment/web: 9}}
`, deployment("web", 1), deployment("gone", 1), deployment("api", 2), cronJob("*/15 * * * *")))
}

func describe(r *replay.Replay) (lines []string) {
	for _, c := range r.Changes {
		verb, obj, detail := "update", c.New, ""
		if c.Old == nil {
			verb = "create"
		} else if c.New == nil {
			verb, obj = "delete", c.Old
		}
		switch o := c.New.(type) {
		case *appsv1.Deployment:
			detail = fmt.Sprint(" ", *o.Spec.Replicas)
		case *batchv1.Job:
			detail = fmt.Sprint(" ", *o.Spec.Parallelism, " for ", o.Spec.Template.Annotations[v1.AnnotationRunFor])
		case *batchv1.CronJob:
			detail = " " + o.Spec.Schedule
		}
		lines = append(lines, fmt.Sprintf("%v %s %s%s", c.At, verb, obj.GetName(), detail))
	}
	return lines
}

var window = replay.Window{From: time.Hour, Length: 20 * time.Minute, WarmUp: 10 * time.Minute, Ramp: 2 * time.Minute}

func TestCut(t *testing.T) {
	got := describe(must(sampleDay().Cut(window, time.Date(2026, 3, 1, 17, 47, 0, 0, time.UTC))))
	want := []string{
		"0s create web 3",
		"0s create cron 57,12 * * * *", // the day's 1:00 and 1:15 are 10 and 25 minutes into the replay
		"0s create default",
		"0s create running 5 for 15m0s",
		"1m0s create api 7",
		"5m0s update running 1 for 15m0s",
		"10m0s update web 4",
		"10m0s create new 5 for 3m",
		"20m0s delete api",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLoad(t *testing.T) {
	load := sampleDay().Load()
	for minute, want := range map[int]float64{0: 4, 10: 16, 15: 116, 17: 16, 49: 25, 50: 15, 51: 20, 55: 12, 60: 123, 62: 23, 63: 13, 65: 11, 70: 4, 299: 9} {
		if load[minute] != want {
			t.Errorf("minute %d has %v cores, want %v", minute, load[minute], want)
		}
	}
}

// The file for the simulator has the load of the day, once the ramp is over.
func TestScenarioHasTheLoadOfTheWindow(t *testing.T) {
	day := sampleDay()
	text := must(must(day.Cut(window, simulate.Epoch)).Scenario(window.Total()))
	again := must(replay.NewDay(manifest.Parse("window.yaml", text, manifest.Options{})))
	if diff := cmp.Diff(day.Load()[52:80], again.Load()[2:]); diff != "" {
		t.Error(diff)
	}
}

func TestSteepest(t *testing.T) {
	load := []float64{0, 50, 100, 100, 100, 101, 103, 105, 105, 104, 90, 70, 70}
	if rise, fall, ok := replay.Steepest(load, 2*time.Minute, 3*time.Minute); rise != 5*time.Minute || fall != 9*time.Minute || !ok {
		t.Errorf("got %v, %v and %v", rise, fall, ok)
	}
	if _, _, ok := replay.Steepest(load[:9], 0, 3*time.Minute); ok {
		t.Error("found a fall in a load that never falls")
	}
}

func TestCatalogIsWhatThePoolsAllow(t *testing.T) {
	var got []string
	for _, it := range sampleDay().Catalog.InstanceTypes {
		got = append(got, fmt.Sprint(it.Name, " ", len(it.Offerings)))
	}
	if diff := cmp.Diff([]string{"c6i.xlarge 3", "m6a.xlarge 3"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusesWhatItCannotPlay(t *testing.T) {
	for want, test := range map[string]struct {
		timeline, object string
		window           replay.Window
	}{
		"timeline[0]: only the simulator": {"  - {at: 1m, kill: {}}", deployment("web", 1), window},
		"names no object":                 {"  - {at: 1m, scale: {deployment/api: 2}}", deployment("web", 1), window},
		"more completions":                {"  []", strings.Replace(job("a", "1m"), "parallelism: 5", "completions: 2", 1), window},
		"does not repeat every hour":      {"  []", cronJob("0 1 * * *"), replay.Window{From: time.Hour, Length: 2 * time.Hour, WarmUp: time.Minute}},
		"whole minutes":                   {"  []", deployment("web", 1), replay.Window{From: time.Hour, Length: time.Second, WarmUp: time.Minute}},
		"the scenario from 0s to 5h":      {"  []", deployment("web", 1), replay.Window{From: 5 * time.Hour, Length: time.Minute, WarmUp: time.Minute}},
	} {
		day, err := parse(test.timeline, test.object)
		if err == nil {
			_, err = day.Cut(test.window, simulate.Epoch)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
