package plan_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

// csiNode says how many volumes node n can attach.
func csiNode(limit int32) *storagev1.CSINode {
	return &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: "n"},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: pt.Driver, Allocatable: &storagev1.VolumeNodeResources{Count: &limit}}}},
	}
}

// withVolume adds a bound claim in zone-a, and returns the option that mounts it.
func withVolume(c *pt.Cluster, name string, changes ...func(*corev1.PersistentVolumeClaim, *corev1.PersistentVolume)) pt.Option {
	claim, volume := pt.Volume(name, "zone-a")
	for _, change := range changes {
		change(claim, volume)
	}
	c.Add(claim, volume)
	return pt.Mounting(name)
}

// wantRefusal checks that nothing is launched, and why.
func wantRefusal(t *testing.T, c *pt.Cluster, reason string) {
	t.Helper()
	result := checked(t, c, plan.Options{})
	if len(result.Launches) > 0 || len(result.Refusals) != 1 || !strings.Contains(result.Refusals[0].Message, reason) {
		t.Errorf("want only a refusal that says %q:\n%s", reason, outline(result))
	}
}

func deleted[T metav1.Object](obj T) T {
	obj.SetDeletionTimestamp(&metav1.Time{Time: world().Snapshot().Now})
	return obj
}

func TestASharedClaimIsOneAttachment(t *testing.T) {
	small := pt.Pool("default", pt.In(typeName, "c1.x2")) // which attaches 3, and holds 18 pods
	t.Run("on a new node", func(t *testing.T) {
		c := world(small)
		c.AddPods(pt.Pods("reader", 12, 100, 0, withVolume(c, "data"))...)
		equal(t, "types", types(placed(t, c)), []string{"c1.x2"})
	})
	t.Run("for pods that are placed one at a time", func(t *testing.T) {
		c := world(small)
		c.AddPods(pt.Pods("reader", 12, 100, 0, withVolume(c, "data"), pt.Near(0, hostname, pt.App("reader")))...)
		equal(t, "types", types(placed(t, c)), []string{"c1.x2"})
	})
	t.Run("and each claim still counts", func(t *testing.T) {
		c := world(small)
		for i := range 6 {
			name := "app" + strconv.Itoa(i)
			c.AddPods(pt.Pods(name, 2, 100, 0, withVolume(c, name))...)
		}
		equal(t, "types", types(placed(t, c)), []string{"c1.x2", "c1.x2"})
	})
	t.Run("on a node that exists", func(t *testing.T) {
		c := world(small, pt.Node("n", choice("m1.x8", "zone-a"), nil), csiNode(2))
		c.AddPods(pt.Pods("reader", 20, 100, 0, withVolume(c, "data"))...)
		equal(t, "pods", podsOn(placed(t, c)), map[string]int{"n": 20})
	})
	t.Run("and none where it is attached", func(t *testing.T) {
		c := world(small, pt.Node("n", choice("m1.x8", "zone-a"), nil), csiNode(1))
		data := withVolume(c, "data")
		c.AddPods(pt.Pods("writer", 1, 100, 0, data, pt.On("n"))...)
		c.AddPods(pt.Pods("reader", 1, 100, 0, data)...)
		equal(t, "pods", podsOn(placed(t, c)), map[string]int{"n": 1})
	})
	t.Run("in a what-if", func(t *testing.T) {
		c := world(small, pt.Node("n", choice("m1.x8", "zone-a"), nil), csiNode(1))
		c.AddPods(pt.Pods("a", 2, 100, 0, withVolume(c, "data"))...)
		c.AddPods(pt.Pods("b", 1, 100, 0, withVolume(c, "other"))...)
		s := c.Snapshot()
		fleet := plan.NewFleet(s, plan.Options{})
		fits := func() []bool {
			return []bool{fleet.Fits(s.Pending[1], s.Hosts[0]), fleet.Fits(s.Pending[2], s.Hosts[0])}
		}
		mark := fleet.Mark()
		fleet.Place(s.Pending[0], s.Hosts[0])
		equal(t, "beside the first", fits(), []bool{true, false})
		fleet.Undo(mark)
		equal(t, "once it is gone", fits(), []bool{true, true})
	})
}

func TestAClaimThatOnlyNamesItsVolume(t *testing.T) {
	for owner, reason := range map[string]string{"earlier": "belongs to another claim (default/earlier)", "data": "is not bound to it"} {
		c := world(pt.Pool("default"))
		c.AddPods(pt.Pods("db", 1, 100, 0, withVolume(c, "data", func(claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) {
			claim.Annotations, claim.Status.Phase, pv.Spec.ClaimRef.Name = nil, corev1.ClaimPending, owner
		}))...)
		wantRefusal(t, c, reason)
	}
}

func TestABoundVolumeThatIsBeingDeletedStillServes(t *testing.T) {
	c := world(pt.Pool("default"))
	c.AddPods(pt.Pods("db", 1, 100, 0, withVolume(c, "data", func(_ *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) { deleted(pv) }))...)
	equal(t, "launches", len(placed(t, c).Launches), 1)
}

func TestAVolumeThatIsBeingMadeForOneNode(t *testing.T) {
	build := func(milli int64) *pt.Cluster {
		class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data", UID: "1", Annotations: map[string]string{"volume.kubernetes.io/selected-node": "z"}},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: &class.Name},
		}
		return world(pt.Pool("default"), class, claim, pt.Pods("db", 1, milli, 0, pt.Mounting("data")),
			pt.Node("a", choice("c1.x2", "zone-a"), nil), pt.Node("z", choice("c1.x4", "zone-a"), nil))
	}
	equal(t, "pods", podsOn(placed(t, build(100))), map[string]int{"z": 1})
	wantRefusal(t, build(5000), "is tied to node z")
}

func TestAVolumeThatIsStillAttachedCounts(t *testing.T) {
	attachment := func(volume string) *storagev1.VolumeAttachment {
		return &storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: volume},
			Spec:       storagev1.VolumeAttachmentSpec{Attacher: pt.Driver, NodeName: "n", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
		}
	}
	c := world(pt.Pool("default"), pt.Node("n", choice("m1.x8", "zone-a"), nil), csiNode(3), attachment("used"), attachment("left"))
	withVolume(c, "left")
	c.AddPods(pt.Pods("running", 1, 100, 0, withVolume(c, "used"), pt.On("n"))...)
	for _, name := range []string{"a", "b"} {
		c.AddPods(pt.Pods(name, 1, 100, 0, withVolume(c, name))...)
	}
	equal(t, "pods", podsOn(placed(t, c)), map[string]int{"n": 1})
}

func TestNewNodesAttachNoMoreThanTheirTypeReports(t *testing.T) {
	c := world(pt.Pool("default", pt.In(typeName, "m1.x16")), pt.Node("n", choice("m1.x16", "zone-b"), nil), csiNode(2)) // listed with 10
	for i := range 6 {
		name := "db" + strconv.Itoa(i)
		c.AddPods(pt.Pods(name, 1, 100, 0, withVolume(c, name))...)
	}
	result := placed(t, c)
	equal(t, "launches", len(result.Launches), 3)
	for _, claim := range claims(result)[:2] {
		c.Add(claim)
	}
	equal(t, "launches beside two that are on their way", len(plan.Plan(c.Snapshot(), plan.Options{}).Launches), 1)
}

func TestAReadWriteOncePodClaimHasOneUser(t *testing.T) {
	build := func(pending int, holder func(*corev1.Node, *corev1.Pod)) *pt.Cluster {
		c := world(pt.Pool("default"))
		data := withVolume(c, "data", func(claim *corev1.PersistentVolumeClaim, _ *corev1.PersistentVolume) {
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
		})
		c.AddPods(pt.Pods("new", pending, 1500, 0, data)...)
		if holder != nil {
			node, pod := pt.Node("n", choice("c1.x2", "zone-a"), nil), pt.Pods("old", 1, 1500, 0, data, pt.On("n"))[0]
			holder(node, pod)
			c.Add(node, pod)
		}
		return c
	}
	wantRefusal(t, build(1, func(*corev1.Node, *corev1.Pod) {}), "pod old-0 uses it")
	wantRefusal(t, build(1, func(_ *corev1.Node, pod *corev1.Pod) {
		pod.DeletionTimestamp = &metav1.Time{Time: world().Snapshot().Now.Add(-time.Hour)}
	}), "pod old-0 uses it")
	for name, c := range map[string]*pt.Cluster{
		"three wait for it":          build(3, nil),
		"its user is terminating":    build(2, func(_ *corev1.Node, pod *corev1.Pod) { deleted(pod) }),
		"its user's node is leaving": build(1, func(node *corev1.Node, _ *corev1.Pod) { deleted(node) }),
	} {
		equal(t, name, podsBy(checked(t, c, plan.Options{}), zone), map[string]int{"zone-a": 1})
	}
}

func TestADriversOwnZoneLabel(t *testing.T) {
	pool := pt.Pool("default")
	build := func(objects ...any) *pt.Cluster {
		c := world(append(objects, pool)...)
		c.AddPods(pt.Pods("db", 1, 3000, 0, withVolume(c, "data", func(_ *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) {
			pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0] = corev1.NodeSelectorRequirement{
				Key: pt.LabelDriverZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"zone-b"},
			}
		}))...)
		return c
	}
	labelled := func(value string) *corev1.Node {
		return pt.Node("full", choice("c1.x2", "zone-c"), map[string]string{pt.LabelDriverZone: value})
	}
	c := build(labelled("zone-c"))
	result := placed(t, c)
	equal(t, "zones", result.Launches[0].Zones, []string{"zone-b"})

	claim := claims(result)[0]
	pt.Launch(claim, result.Launches[0].Choice)
	claim.Status.Conditions.Set(metav1.Condition{Type: v1.ConditionInitialized, Status: metav1.ConditionTrue}, c.Snapshot().Now)
	c.Add(claim, pt.Joined(claim, result.Launches[0].Choice))
	equal(t, "while the driver starts", podsOn(plan.Plan(c.Snapshot(), plan.Options{})), map[string]int{claim.Name: 1})

	const unknown = "no new node of pool default is known to get the label"
	wantRefusal(t, build(), unknown)
	wantRefusal(t, build(labelled("rack-1")), unknown)
	oldClaim, withoutDriver := managed("old", pool, choice("m1.x8", "zone-b"))
	wantRefusal(t, build(labelled("zone-c"), oldClaim, withoutDriver), unknown)
}

func TestTheSuccessorOfAShrunkPodHasItsFormerSize(t *testing.T) {
	replica := func(name, node string, milli, generation int64) *corev1.Pod {
		pod := pt.Pods(name, 1, milli, 0, pt.On(node))[0]
		pod.Generation, pod.OwnerReferences = generation, []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}}
		return pod
	}
	for name, tc := range map[string]struct {
		versions []*corev1.Pod
		want     string
	}{
		"the resize was seen":   {[]*corev1.Pod{replica("a", "old", 7000, 1), replica("a", "old", 3000, 2), replica("a", "old", 500, 3)}, "c2.x8"},
		"another replica tells": {[]*corev1.Pod{replica("a", "old", 500, 2), replica("b", "full", 7800, 1)}, "c2.x8"},
		"it has grown":          {[]*corev1.Pod{replica("a", "old", 500, 1), replica("a", "old", 3000, 2)}, "c2.x4"},
		"it was never resized":  {[]*corev1.Pod{replica("a", "old", 500, 1), replica("b", "full", 7800, 1)}, "c2.x2"},
	} {
		full := pt.Node("full", choice("c1.x8", "zone-a"), nil)
		full.Spec.Unschedulable = true
		c := world(pt.Pool("default"), deleted(pt.Node("old", choice("c1.x8", "zone-a"), nil)), full, tc.versions)
		equal(t, name, types(placed(t, c)), []string{tc.want})
	}
}
