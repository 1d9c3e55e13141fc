//go:build e2e

package scale_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/joinery-sh/joinery/internal/simulate/outcome"
	"github.com/joinery-sh/joinery/test/testbed"
)

// TestSmokeADumpAndARecordingMatchTheirCluster reads one cluster in each of the three ways.
func TestSmokeADumpAndARecordingMatchTheirCluster(t *testing.T) {
	const running, withoutScheduler = 11, 2 // the pods of varied.yaml, other than those of DaemonSets
	s := newStage(t)
	s.ApplyFiles(t, "testdata/pool.yaml", "testdata/varied.yaml")
	controller := s.run(t)
	controller.Eventually(t, "the pods run", func() error {
		var pods corev1.PodList
		testbed.Must(t, s.Client.List(t.Context(), &pods, client.MatchingFields{"status.phase": "Running"}))
		n := 0
		for _, pod := range pods.Items {
			if len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind != "DaemonSet" {
				n++
			}
		}
		if n != running {
			return fmt.Errorf("%d of %d do", n, running)
		}
		return nil
	})
	s.Kubectl(t, "delete", "nodeclaim", "--selector=karpenter.sh/nodepool=gpu.large-pool", "--wait=false") // its pod holds it up
	controller.WaitForLog(t, "msg=terminating nodePool=gpu.large-pool")
	if controller.Stop(t); strings.Contains(controller.Log(), "stop sequence") {
		t.Error("an orderly shutdown is logged as an error")
	}

	testbed.Eventually(t, "the dump gives the live cluster's plan", func() error {
		dump := s.Joinery(t, "plan", "--by", "namespace", "-f", "-")
		dump.Stdin = s.Kubectl(t, "get", "nodepools,nodeclaims,nodes,namespaces,all,pdb,pvc,pv,storageclasses,csinodes", "--all-namespaces", "-o", "yaml")
		live := s.Joinery(t, "plan", "--by", "namespace").Run(t)
		if diff := cmp.Diff(live, dump.Run(t)); diff != "" || !strings.Contains(live.Stdout, "Today: ") {
			return fmt.Errorf("%+v\n%s", live, diff)
		}
		return nil
	})

	for _, replace := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "day.yaml")
		s.Joinery(t, "record", "--for=1s", fmt.Sprint("--replace-names=", replace), path).Output(t)
		text, err := os.ReadFile(path)
		testbed.Must(t, err)
		if strings.Contains(string(text), "ledger") == replace {
			t.Errorf("with --replace-names=%v:\n%s", replace, text)
		}
		longer := s.Joinery(t, "simulate", "-o", "json", "-")
		longer.Stdin = recordedLength.ReplaceAllString(string(text), `"duration": "5m",`)
		var replay outcome.Outcome
		testbed.Must(t, json.Unmarshal([]byte(longer.Output(t)), &replay))
		if got := replay.Samples[len(replay.Samples)-1].PodsRunning; got != running+withoutScheduler {
			t.Errorf("with --replace-names=%v, the replay runs %d pods", replace, got)
		}
	}
}

var recordedLength = regexp.MustCompile(`(?m)^"duration": .*$`)
