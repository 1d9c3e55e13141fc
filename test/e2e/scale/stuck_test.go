//go:build e2e

package scale_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/test/fakecloud"
	"github.com/joinery-sh/joinery/test/testbed"
)

const teamPool = `---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  limits: %[2]s
  disruption: {consolidateAfter: Never}
  template:
    metadata: {labels: {team: %[1]s}}
    spec:
      nodeClassRef: {group: fake.joinery.sh, kind: FakeNodeClass, name: default}
      requirements: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}]
`

func teamPod(name, team string, milliCPU int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.PodSpec{NodeSelector: map[string]string{"team": team}, Containers: []corev1.Container{{
			Name: "c", Image: "c",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(int64(milliCPU), resource.DecimalSI)}},
		}}},
	}
}

// BenchmarkLonePodBesideStuckPods times a pod from its creation to its claim, on 20 pools: in a quiet cluster, and then
// beside 1,000 pods of different sizes that can go nowhere. Half of those ask for a label that no pool has, and half
// for a pool that is at its limit. It fails if the second median is more than twice the first.
func BenchmarkLonePodBesideStuckPods(b *testing.B) {
	const pools, stuck, samples = 20, 1000, 9
	c := testbed.Start(b)
	c.InstallCRDs(b)
	manifests := []string{fmt.Sprintf(teamPool, "full", "{cpu: 0}")}
	for i := range pools - 1 {
		manifests = append(manifests, fmt.Sprintf(teamPool, fmt.Sprint("team-", i), "{}"))
	}
	c.Apply(b, strings.Join(manifests, ""))
	c.Joinery(b, fakecloud.Start(b, c).RunArgs()...).Start(b)

	next := 0
	timeToClaim := func() time.Duration { // each pod asks for a pool that has no node yet
		team := fmt.Sprint("team-", next)
		next++
		fromCache := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}} // the cache of a quiet kind may lag behind etcd
		claims, err := c.Client.Watch(b.Context(), &v1.NodeClaimList{}, fromCache, client.MatchingLabels{v1.LabelNodePool: team})
		testbed.Must(b, err)
		defer claims.Stop()
		began := time.Now()
		testbed.Must(b, c.Client.Create(b.Context(), teamPod(team, team, 500)))
		select {
		case event := <-claims.ResultChan():
			if event.Type != watch.Added {
				b.Fatalf("the watch gave %v", event)
			}
		case <-time.After(2 * time.Minute):
			b.Fatal("no claim after two minutes")
		}
		took := time.Since(began)
		c.Kubectl(b, "wait", "pod/"+team, "--for=condition=Ready", "--timeout=2m")
		return took
	}
	median := func() time.Duration {
		times := make([]time.Duration, samples)
		for i := range times {
			times[i] = timeToClaim()
		}
		b.Log(times)
		slices.Sort(times)
		return times[samples/2]
	}

	timeToClaim() // the controller has started
	quiet := median()
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range stuck {
		creating.Go(func() error {
			return c.Client.Create(b.Context(), teamPod(fmt.Sprint("stuck-", i), []string{"retired", "full"}[i%2], 100+i))
		})
	}
	testbed.Must(b, creating.Wait())
	c.Kubectl(b, "wait", fmt.Sprint("pod/stuck-", stuck-1), "--for=condition=PodScheduled=false", "--timeout=5m")
	beside := median()

	ratio := float64(beside) / float64(quiet)
	b.ReportMetric(float64(quiet.Milliseconds()), "quiet-ms")
	b.ReportMetric(float64(beside.Milliseconds()), "beside-ms")
	b.ReportMetric(ratio, "ratio")
	if ratio > 2 {
		b.Errorf("%s beside the stuck pods is more than twice the quiet %s", beside, quiet)
	}
}
