package seating_test

import (
	"reflect"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/seating"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/times"
)

var start = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

func pod(change func(*corev1.Pod)) *cluster.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "web"}}
	change(p)
	return cluster.NewPods(p)[0]
}

// initialized returns a host, a, that was initialized at start.
func initialized() *cluster.Host {
	claim := &v1.NodeClaim{}
	claim.Status.Conditions.Set(metav1.Condition{Type: v1.ConditionInitialized, Status: metav1.ConditionTrue}, start)
	labels := map[string]string{v1.LabelRegistered: "true", v1.LabelInitialized: "true"}
	return &cluster.Host{Claim: claim, Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: labels}}}
}

func TestSeat(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	s := &cluster.Snapshot{VolumeClaims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{{Name: "only-one"}: {
		Spec:   corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}},
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	}}}
	elsewhere := func(p *corev1.Pod) { p.Status.NominatedNodeName = "b" }
	for name, c := range map[string]struct {
		change    func(*corev1.Pod)
		nominated string
		want      action.Action
	}{
		"a plain pod":          {func(*corev1.Pod) {}, "", action.Bind{}},
		"another scheduler":    {func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" }, "", nil},
		"another's nomination": {elsewhere, "", nil},
		"our own nomination":   {elsewhere, "b", action.Bind{}},
		"ReadWriteOncePod": {func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "only-one"},
			}}}
		}, "", action.Update{}},
		"a resource that the Node does not list": {func(p *corev1.Pod) {
			gpu := corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
			p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: gpu}}}
		}, "", action.Update{}},
	} {
		got := seating.Seat(s, seating.Binding, node, pod(c.change), c.nominated)
		if reflect.TypeOf(got) != reflect.TypeOf(c.want) {
			t.Errorf("%s: got %T, want %T", name, got, c.want)
		}
	}
}

func TestSeatingWaitsAWhileForDaemonSets(t *testing.T) {
	agent := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent", UID: "agent"}}
	elsewhere := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "gpu", UID: "gpu"}}
	elsewhere.Spec.Template.Spec.NodeSelector = map[string]string{"gpu": "true"}
	s, h := &cluster.Snapshot{DaemonSets: []*appsv1.DaemonSet{agent, elsewhere}}, initialized()
	if wait := seating.ReadyAt(s, h).Sub(start); wait != 20*time.Second {
		t.Errorf("without the agent's pod, seating waits %s", wait)
	}
	h.Pods = []*cluster.Pod{pod(func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", UID: "agent", Controller: new(true)}}
	})}
	if at := seating.ReadyAt(s, h); !at.IsZero() {
		t.Errorf("with it, seating waits until %s", at)
	}
}

func TestWithdrawals(t *testing.T) {
	for name, c := range map[string]struct {
		ours, planned bool
		age           time.Duration
		want          int
	}{
		"ours, and the plan agrees":    {true, true, 0, 0},
		"ours, and the plan does not":  {true, false, 0, 1},
		"ours, and never taken up":     {true, true, 2 * time.Minute, 1},
		"kube-scheduler's, to preempt": {false, false, 0, 0},
	} {
		pods := []*cluster.Pod{pod(func(p *corev1.Pod) { p.Status.NominatedNodeName = "a" })}
		var placements []plan.Placement
		if c.planned {
			placements = []plan.Placement{{Host: initialized(), Pods: pods}}
		}
		nominated := map[types.UID]string{}
		if c.ours {
			nominated["web"] = "a"
		}
		if got := seating.Withdrawals(&cluster.Snapshot{Now: start.Add(c.age), Pending: pods}, placements, nominated); len(got) != c.want {
			t.Errorf("%s: %d withdrawals, want %d", name, len(got), c.want)
		}
	}
}

func TestARoundWaitsForAQuietMomentButNotForEver(t *testing.T) {
	var p seating.Pace
	for now := start; ; now = now.Add(100 * time.Millisecond) {
		p.RetriedAt = now
		if p.Starts(&times.Alarm{Now: now}, true) || now.Sub(start) > time.Minute {
			if waited := now.Sub(start); waited != 4*time.Second {
				t.Errorf("started after %s of constant retries, want 4s", waited)
			}
			return
		}
	}
}

func TestHoldsBuying(t *testing.T) {
	for name, c := range map[string]struct {
		sinceRound, sinceBinding time.Duration
		writing, want            bool
	}{
		"a round has just ended":     {time.Second, time.Minute, false, true},
		"pods are still being bound": {10 * time.Second, 0, false, true},
		"binding has stopped":        {10 * time.Second, 2 * time.Second, false, false},
		"another round is under way": {10 * time.Second, 2 * time.Second, true, true},
		"that round hangs":           {40 * time.Second, 0, true, false},
	} {
		now := start.Add(c.sinceRound)
		p, boughtAt := seating.Pace{BoundAt: now.Add(-c.sinceBinding)}, start.Add(-time.Second)
		p.Ended(start, boughtAt)
		if got := p.HoldsBuying(&times.Alarm{Now: now}, boughtAt, c.writing, false); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
