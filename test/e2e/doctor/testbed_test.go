//go:build e2e

package doctor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/test/testbed"
)

// TestTestBed checks the test bed itself: each fault shows and can be fixed, and the host is left as it was.
func TestTestBed(t *testing.T) {
	testbed.RequireKubelets(t)
	before := hostState(t)
	t.Cleanup(func() {
		if diff := cmp.Diff(before, hostState(t)); diff != "" {
			t.Errorf("the host changed (-before +after):\n%s", diff)
		}
	})
	c := testbed.Start(t)
	network := c.Network(t)

	faults := map[string]testbed.Fault{
		"swap": testbed.Swap, "flag": testbed.BadKubeletFlag, "token": testbed.RejectedCredentials,
		"ca": testbed.WrongCA, "blocked": testbed.BlockedAPIServer,
	}
	machines := map[string]*testbed.Machine{}
	for name, fault := range faults {
		machines[name] = network.Boot(t, testbed.MachineSpec{Name: name, Faults: []testbed.Fault{fault}})
	}

	network.Boot(t, testbed.MachineSpec{
		Name: "good", ProviderID: "test://good", Labels: map[string]string{"team": "a", "tier": "b"},
		Taints: []corev1.Taint{{Key: "team", Value: "a", Effect: corev1.TaintEffectNoSchedule}},
		Faults: []testbed.Fault{testbed.NoCNI},
	})
	c.WaitForNode(t, "good", corev1.ConditionFalse)
	c.Apply(t, testbed.CNIDaemonSet(testbed.TolerateEverything))
	node := c.WaitForNode(t, "good", corev1.ConditionTrue)
	if node.Spec.ProviderID != "test://good" || node.Labels["team"] != "a" || node.Labels["tier"] != "b" || node.Spec.Taints[0].Key != "team" {
		t.Errorf("the node lacks what it was booted with: %v, %v", node.Labels, node.Spec)
	}

	c.Kubectl(t, "run", "probe", "--image", testbed.BusyboxImage, `--overrides={"spec": {"nodeName": "good"}}`, "--",
		"sh", "-c", `nc -w 5 $KUBERNETES_SERVICE_HOST 443 </dev/null && echo reached; sleep 1000`)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "probe"}}
	c.WaitFor(t, pod, "the pod reaches the API server", func() bool {
		return pod.Status.Phase == corev1.PodRunning && c.Kubectl(t, "logs", "probe") == "reached"
	})

	for name, machine := range machines {
		machine.WaitForKubeletLog(t, faults[name].Symptom)
		machine.Fix(t, faults[name])
	}
	for name := range machines {
		c.WaitForNode(t, name, corev1.ConditionTrue)
	}

	c.RestartAPIServer(t)
	c.WaitForNode(t, "good", corev1.ConditionTrue)
}

// hostState is what a kubelet would change on the host if it were not contained.
func hostState(t *testing.T) map[string]string {
	t.Helper()
	state := map[string]string{}
	for _, path := range []string{"/proc/sys/vm/overcommit_memory", "/proc/sys/kernel/panic", "/proc/sys/kernel/panic_on_oops", "/proc/mounts", "/proc/net/route"} {
		data, err := os.ReadFile(path)
		testbed.Must(t, err)
		state[path] = string(data)
	}
	for _, pattern := range []string{"/var/lib/kubelet", "/run/containerd", "/sys/class/net/*", fmt.Sprintf("/sys/fs/cgroup/*/joinery-testbed-%d-*", os.Getpid())} {
		paths, err := filepath.Glob(pattern)
		testbed.Must(t, err)
		state[pattern] = strings.Join(paths, " ")
	}
	return state
}
