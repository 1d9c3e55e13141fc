//go:build linux

package live

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/bench/scenario"
	"github.com/joinery-sh/joinery/bench/table"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/test/testbed"
)

var (
	nodes  = flag.Int("nodes", 1000, "the size of the idle cluster, with 20 pods a node")
	warmUp = flag.Duration("warm-up", 2*time.Minute, "how long a controller has the idle cluster before it is measured")
	window = flag.Duration("window", time.Minute, "how long it is then measured for")
)

// TestLonePod times a pod from the request that creates it until a list shows its NodeClaim.
func TestLonePod(t *testing.T) {
	const trials = 5
	results := compare(t, []contender{karpenter, joinery}, func(t *testing.T, who contender, _ uint64) time.Duration {
		r := newRig(t, who, scenario.Broad.Catalog())
		r.run()
		var times []time.Duration
		for i, pod := range plantest.Pods("lone", trials, 1000, 1024, plantest.Listening("", 80)) {
			times = append(times, r.timeToClaim(pod, i+1).Round(time.Millisecond))
			r.whenBound(i + 1)
			time.Sleep(2 * time.Second) // so that no batch is still open
		}
		t.Log(times)
		slices.Sort(times)
		return times[trials/2]
	})
	if s, ok := results.saving(joinery, time.Duration.Seconds); ok {
		table.Add(t, table.Row{
			Measure: "A lone pod to its NodeClaim", Karpenter: fmt.Sprintf("%.0f ms", 1000*s.theirs), Joinery: fmt.Sprintf("%.0f ms", 1000*s.ours),
			Result: s.String(), Target: "75% less", Missed: s.mean < 75,
		})
	}
}

// timeToClaim creates a pod, and lists the claims every few milliseconds until there are so many.
func (r *rig) timeToClaim(pod *corev1.Pod, want int) time.Duration {
	t, start := r.t, time.Now()
	testbed.Must(t, r.Client.Create(t.Context(), pod))
	for ; time.Since(start) < testbed.Patience; time.Sleep(5 * time.Millisecond) {
		var claims v1.NodeClaimList
		if testbed.Must(t, r.Client.List(t.Context(), &claims)); len(claims.Items) >= want {
			return time.Since(start)
		}
	}
	t.Fatalf("%s got no claim", pod.Name)
	return 0
}

// TestIdle measures each controller in turn on one cluster of full nodes, where there is nothing to do.
// No scheduler, kubelet or node controller runs, so no object changes unless the controller changes it.
func TestIdle(t *testing.T) {
	offers := scenario.Broad.Catalog()
	r := newRig(t, karpenter, offers,
		testbed.Flags("kube-controller-manager", "--controllers=-nodelifecycle,-garbagecollector,-podgc,-ttl,-taint-eviction-controller,-endpointslice,-endpoint"))
	r.populate(offers)
	type usage struct{ megabytes, cores float64 }
	measured := results[usage]{}
	for _, who := range []contender{karpenter, joinery} {
		if r.who = who; who == joinery {
			r.Kubectl(t, "annotate", "nodepool", "default", v1.AnnotationConsolidateAdopted+"=true")
			r.Kubectl(t, "delete", "lease", "-n", "kube-system", "karpenter-leader-election")
		}
		r.start()
		time.Sleep(*warmUp)
		before := cpuTime(t, r.process.PID())
		time.Sleep(*window)
		u := usage{statusKB(t, r.process.PID(), "VmRSS") / 1000, (cpuTime(t, r.process.PID()) - before).Seconds() / window.Seconds()}
		t.Logf("%s: %.0f MB resident (%.0f at the peak) and %.3f cores, after %v of CPU to start",
			who, u.megabytes, statusKB(t, r.process.PID(), "VmHWM")/1000, u.cores, before)
		r.process.Kill()
		measured[who] = map[uint64]usage{0: u}

		var claims v1.NodeClaimList
		testbed.Must(t, r.Client.List(t.Context(), &claims))
		if len(claims.Items) != *nodes || slices.ContainsFunc(claims.Items, func(c v1.NodeClaim) bool { return c.DeletionTimestamp != nil }) {
			t.Fatalf("%s did not leave the fleet alone", who)
		}
	}
	report := func(what, format string, value func(usage) float64) {
		s, _ := measured.saving(joinery, value)
		table.Add(t, table.Row{
			Measure: fmt.Sprintf("%s, idle at %d nodes", what, *nodes), Karpenter: fmt.Sprintf(format, s.theirs), Joinery: fmt.Sprintf(format, s.ours),
			Result: fmt.Sprintf("%.1f%% less", s.mean), Target: "50% less", Missed: s.mean < 50,
		})
	}
	report("Memory", "%.0f MB", func(u usage) float64 { return u.megabytes })
	report("CPU", "%.3f cores", func(u usage) float64 { return u.cores })
}

// populate writes the claims, nodes and pods of a fleet that has long been running, on the cheapest type for its pods.
func (r *rig) populate(offers *catalog.Catalog) {
	const perNode, apps = 20, 200
	t := r.t
	kind := offers.InstanceTypes[slices.IndexFunc(offers.InstanceTypes, func(t *catalog.InstanceType) bool { return t.Name == "m5a.2xlarge" })]
	milli, mib := kind.Allocatable.Cpu().MilliValue()/perNode, kind.Allocatable.Memory().Value()>>20/perNode
	var group errgroup.Group
	group.SetLimit(16)
	for i := range *nodes {
		group.Go(func() error {
			name := "host-" + strconv.Itoa(i)
			if err := r.addHost(name, catalog.Choice{Type: kind, Offering: kind.Offerings[i%len(kind.Offerings)]}); err != nil {
				return err
			}
			for j := range perNode {
				app := "app-" + strconv.Itoa((i*perNode+j)%apps)
				pod := plantest.Pods(app, 1, milli, mib, plantest.On(name))[0]
				pod.Name = app + "-" + name
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: "0", Controller: new(true)}}
				if _, err := r.Clientset.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	testbed.Must(t, group.Wait())
}

func (r *rig) addHost(name string, choice catalog.Choice) error {
	ctx, spec, now := r.t.Context(), r.pool.Spec.Template.Spec, time.Now()
	claim := &v1.NodeClaim{Spec: v1.NodeClaimSpec{NodeSpec: spec}}
	claim.Name, claim.Finalizers = name, []string{v1.Finalizer}
	claim.Labels = map[string]string{v1.LabelNodePool: r.pool.Name, spec.NodeClassRef.Label(): spec.NodeClassRef.Name}
	plantest.Launch(claim, choice)
	status, node := claim.Status, plantest.Joined(claim, choice)
	status.ProviderID, status.NodeName = "kwok://"+name, name
	for _, stage := range []string{v1.ConditionLaunched, v1.ConditionRegistered, v1.ConditionInitialized, v1.ConditionReady} {
		status.Conditions = append(status.Conditions, metav1.Condition{Type: stage, Status: metav1.ConditionTrue, Reason: stage, LastTransitionTime: metav1.NewTime(now)})
	}
	if err := r.Client.Create(ctx, claim); err != nil {
		return err
	}
	claim.Status = status
	if err := r.Client.Status().Update(ctx, claim); err != nil {
		return err
	}
	r.cloud.Restore(fake.Machine{
		Instance: provider.Instance{ProviderID: status.ProviderID, ClaimName: name, ClaimUID: claim.UID, NodePool: r.pool.Name, Labels: choice.Labels(), LaunchedAt: now},
		NodeName: name, RegistersAt: now, ReadyAt: now,
	})
	node.Spec.ProviderID, node.Finalizers = status.ProviderID, claim.Finalizers
	if err := r.Client.Create(ctx, node); err != nil {
		return err
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
	return r.Client.Update(ctx, node)
}

// cpuTime reads a process's user and system time, which Linux gives in hundredths of a second.
func cpuTime(t *testing.T, pid int) time.Duration {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testbed.Must(t, err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))
	var user, system int64
	_, err = fmt.Sscan(fields[12]+" "+fields[13], &user, &system)
	testbed.Must(t, err)
	return time.Duration(user+system) * 10 * time.Millisecond
}

func statusKB(t *testing.T, pid int, field string) (kb float64) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	testbed.Must(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &kb)
	testbed.Must(t, err)
	return kb
}
