package join_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/breaker"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/times"
)

var start = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// launched returns a host of the configuration "current" that was launched at start, and has the conditions.
func launched(name string, conditions ...string) *cluster.Host {
	claim := &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(start),
		Labels: map[string]string{v1.LabelNodePool: "general"}, Annotations: map[string]string{v1.AnnotationConfiguration: "current"},
	}}
	claim.Status.ProviderID = name
	for _, kind := range conditions {
		claim.Status.Conditions.Set(metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Message: "because"}, start)
	}
	return &cluster.Host{Claim: claim}
}

func triage(after time.Duration, pool join.Pool, hosts ...*cluster.Host) join.Triage {
	now := start.Add(after)
	pool.History.Configuration = "current"
	return join.Triage{
		Snapshot: &cluster.Snapshot{Now: now, Hosts: hosts}, Grace: 90 * time.Second, NewFor: 15 * time.Minute,
		Pool: func(string) *join.Pool { return &pool }, Alarm: &times.Alarm{Now: now},
	}
}

func TestWhenAJoiningNodeStalls(t *testing.T) {
	same := func(*v1.NodeClaim) {}
	for name, c := range map[string]struct {
		cause   cause.ID
		history breaker.History
		change  func(*v1.NodeClaim)
		want    time.Duration // zero if only its timeout ends it
	}{
		"with a cause":                         {cause.SwapEnabled, breaker.History{}, same, 90 * time.Second},
		"with a cause, in a slow pool":         {cause.SwapEnabled, breaker.History{Joined: true, BootSeconds: 120}, same, 3 * time.Minute},
		"with a cause, on Windows":             {cause.SwapEnabled, breaker.History{}, func(c *v1.NodeClaim) { c.Labels[corev1.LabelOSStable] = "windows" }, 10 * time.Minute},
		"with none, in a pool that has joined": {"", breaker.History{Joined: true, BootSeconds: 30}, same, 5 * time.Minute},
		"with none, in a new pool":             {"", breaker.History{}, same, 0},
		"with none, as a replacement":          {"", breaker.History{}, func(c *v1.NodeClaim) { c.Annotations[v1.AnnotationReplaces] = "old" }, 10 * time.Minute},
	} {
		h, exam := launched("a"), join.Exam{Finished: true, Cause: c.cause}
		c.change(h.Claim)
		early, late := triage(time.Minute, join.Pool{History: c.history}), triage(time.Hour, join.Pool{History: c.history})
		if early.Judge(h, exam).Stalled || late.Judge(h, exam).Stalled != (c.want > 0) || c.want > 0 && early.Alarm.Next.Sub(start) != c.want {
			t.Errorf("%s: it stalls at %s, want after %s", name, early.Alarm.Next, c.want)
		}
	}
}

func TestCull(t *testing.T) {
	diagnosed := func(name string) *cluster.Host { return launched(name, v1.ConditionStalled, v1.ConditionDiagnosed) }
	annotated := func(h *cluster.Host, key, value string) *cluster.Host {
		h.Claim.Annotations[key] = value
		return h
	}
	for name, c := range map[string]struct {
		fixedAt time.Time
		hosts   []*cluster.Host
		want    []string
	}{
		"all but the probe":         {start, []*cluster.Host{diagnosed("a"), diagnosed("b"), diagnosed("c")}, []string{"b", "c"}},
		"none without a cause":      {start, []*cluster.Host{diagnosed("a"), launched("b", v1.ConditionStalled)}, nil},
		"none that has served":      {start, []*cluster.Host{diagnosed("a"), annotated(diagnosed("b"), v1.AnnotationServed, "true")}, nil},
		"one of an edited pool":     {start, []*cluster.Host{annotated(diagnosed("a"), v1.AnnotationConfiguration, "old"), diagnosed("b")}, []string{"a"}},
		"a probe from before a fix": {start.Add(time.Minute), []*cluster.Host{diagnosed("a")}, []string{"a"}},
	} {
		var got []string
		for _, r := range triage(5*time.Minute, join.Pool{FixedAt: c.fixedAt}, c.hosts...).Cull() {
			got = append(got, r.Host.Name())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestPublish(t *testing.T) {
	for name, c := range map[string]struct {
		has                       []string
		verdict                   join.Verdict
		writes, diagnosed, failed bool
	}{
		"no evidence yet":             {[]string{v1.ConditionDiagnosed}, join.Verdict{}, false, false, false},
		"a cause, within its time":    {nil, join.Verdict{Known: true, Cause: cause.SwapEnabled}, true, true, false},
		"stalled without a cause":     {nil, join.Verdict{Known: true, Stalled: true}, true, false, true},
		"a cause after it stalled":    {[]string{v1.ConditionStalled}, join.Verdict{Known: true, Stalled: true, Cause: cause.SwapEnabled}, true, true, true},
		"a cause that has gone":       {[]string{v1.ConditionDiagnosed}, join.Verdict{Known: true}, true, false, false},
		"stalled, as it says already": {[]string{v1.ConditionStalled}, join.Verdict{Known: true, Stalled: true}, false, false, false},
	} {
		got := triage(time.Minute, join.Pool{}).Publish(launched("a", c.has...), c.verdict)
		if (len(got.Actions) > 0) != c.writes || got.Diagnosed != c.diagnosed || got.Failed != c.failed {
			t.Errorf("%s: got %d actions, diagnosed %t, failed %t", name, len(got.Actions), got.Diagnosed, got.Failed)
		}
	}
}

func TestAWarningThatAJoinOverruledStaysAwayUntilTheFaultClears(t *testing.T) {
	var pool join.Pool
	found := breaker.Warning{Cause: cause.NodeRoleNotMapped}
	pool.Warn(found, start)
	pool.Overrule()
	if pool.Warn(found, start) || pool.Warning.Cause != "" {
		t.Fatal("the warning came back")
	}
	pool.Warn(breaker.Warning{}, start)
	if !pool.Warn(found, start) || pool.Warning != found {
		t.Error("a new finding of the same cause gave no warning")
	}
}
