package breaker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/node/breaker"
)

var start = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// claims makes one claim for each "ZONE/TYPE/ARCH".
func claims(created time.Time, specs string) []*v1.NodeClaim {
	var out []*v1.NodeClaim
	for i, spec := range strings.Fields(specs) {
		parts := strings.Split(spec, "/")
		out = append(out, &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint(spec, i, created.Unix()), CreationTimestamp: metav1.NewTime(created),
			Labels: map[string]string{
				corev1.LabelTopologyZone: parts[0], corev1.LabelInstanceTypeStable: parts[1], corev1.LabelArchStable: parts[2],
			},
		}})
	}
	return out
}

func burst(failed, joined string, id cause.ID) breaker.History {
	var h breaker.History
	for _, claim := range claims(start, failed) {
		h = h.Fail(claim, claims(start, joined), id, "", start.Add(time.Minute))
	}
	return h
}

func holds(h breaker.History, joining []*v1.NodeClaim, warning cause.ID, now time.Time) string {
	var out []string
	for _, hold := range h.Holds("p", joining, breaker.Warning{Cause: warning}, now) {
		out = append(out, fmt.Sprintf("%s=%d", hold.Value, hold.Launches))
	}
	return strings.Join(out, " ")
}

func TestTheNarrowestSharedScopeIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		failed, joined string
		cause          cause.ID
		want           string // "=N" is the whole pool
	}{
		"one failure":                {"a/m/amd", "", "", ""},
		"everywhere":                 {"a/m/amd b/c/amd", "", "", "=0"},
		"a zone":                     {"a/m/amd a/c/amd", "b/m/amd", "", "a=0"},
		"two zones":                  {"a/m/amd a/m/amd b/m/amd b/m/amd", "c/m/amd", "", "a=0 b=0"},
		"a type":                     {"a/m/amd b/m/amd", "a/c/amd", "", "m=0"},
		"an image":                   {"a/g/arm b/h/arm", "a/m/amd b/m/amd", "", "arm=0"},
		"bad luck":                   {"a/m/amd b/m/amd", "a/m/amd b/m/amd", "", ""},
		"a guess leaves one probe":   {"a/m/amd a/c/amd", "", "", "a=0 =1"},
		"a cause that spares no one": {"a/m/amd a/m/amd", "", cause.NodeRoleNotMapped, "=0"},
		"a cause of the machine":     {"a/m/amd a/m/amd", "", cause.MaxPodsEntryMissing, "m=0 =1"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := holds(burst(c.failed, c.joined, c.cause), nil, "", start.Add(time.Minute)); got != c.want {
				t.Errorf("holds %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnOldJoinClearsNothing(t *testing.T) {
	var h breaker.History
	for _, claim := range claims(start, "a/m/amd b/c/amd") {
		h = h.Fail(claim, claims(start.Add(-time.Hour), "a/m/amd b/c/amd"), "", "", start)
	}
	if len(h.Open()) != 1 {
		t.Errorf("open: %v", h.Open())
	}
}

func TestProbesGoOneAtATimeAndBackOff(t *testing.T) {
	h, now := burst("a/m/amd b/c/amd", "", ""), start.Add(time.Minute)
	var waits []time.Duration
	for range 7 {
		retry := h.Open()[0].RetryAt
		probe := claims(retry, "c/r/amd")
		if early, due, taken := holds(h, nil, "", retry.Add(-time.Second)), holds(h, nil, "", retry), holds(h, probe, "", retry); early+due+taken != "=0=1=0" {
			t.Fatalf("holds before, at and during a probe: %s, %s, %s", early, due, taken)
		}
		waits, now = append(waits, retry.Sub(now)), retry.Add(time.Minute)
		h = h.Fail(probe[0], nil, "", "", now)
	}
	want := []time.Duration{30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute, 8 * time.Minute, 10 * time.Minute, 10 * time.Minute}
	if diff := cmp.Diff(want, waits); diff != "" {
		t.Error(diff)
	}
}

func TestAJoinClosesOnlyWhatItIsIn(t *testing.T) {
	h := burst("a/m/amd a/m/amd", "", "")
	if h = h.Join(claims(start, "b/m/amd")[0], time.Minute); holds(h, nil, "", start) != "a=0" {
		t.Fatalf("after a join elsewhere: %q", holds(h, nil, "", start))
	}
	if h = h.Join(claims(start, "a/c/amd")[0], time.Minute); len(h.Failures) != 0 {
		t.Errorf("after a join in the zone: %v", h.Failures)
	}
}

func TestAWarningHoldsOnlyAConfigurationThatNeverJoined(t *testing.T) {
	var h breaker.History
	if got := holds(h, nil, cause.CNINotScheduled, start); got != "=1" {
		t.Errorf("before a join: %q", got)
	}
	if got := holds(h.Join(claims(start, "a/m/amd")[0], time.Minute), nil, cause.CNINotScheduled, start); got != "" {
		t.Errorf("after a join: %q", got)
	}
}

func stored(annotation string) breaker.History {
	return breaker.Load(&v1.NodePool{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1.AnnotationJoinHistory: annotation}}})
}

// The annotation is a stored format: this text must keep its meaning in every later release.
const firstFormat = `{"configuration":"x","generation":3,"joined":true,"bootSeconds":60,"failures":[` +
	`{"claim":"p-1","created":"2026-03-02T09:00:00Z","at":"2026-03-02T09:01:00Z","suspects":[{"key":"topology.kubernetes.io/zone","value":"a"}]},` +
	`{"claim":"p-2","created":"2026-03-02T09:00:00Z","at":"2026-03-02T09:01:00Z","suspects":[{"key":"topology.kubernetes.io/zone","value":"a"}]}` +
	`],"cause":"egress-blocked","message":"m"}`

func TestAStoredHistoryHoldsUntilAnEditOrOldAge(t *testing.T) {
	h := stored(firstFormat)
	if h.Encode() != firstFormat || holds(h.Current("x", 3, start), nil, "", start) != "a=0" {
		t.Errorf("read as %+v", h)
	}
	if edited := h.Current("x", 4, start); len(edited.Failures) != 0 || !edited.Joined {
		t.Errorf("after an edit outside the template: %+v", edited)
	}
	if changed := h.Current("y", 3, start); changed.Encode() != "" {
		t.Errorf("after a change of configuration: %+v", changed)
	}
	if old := h.Current("x", 3, start.Add(3*time.Hour)); len(old.Failures) != 0 {
		t.Errorf("three hours on: %+v", old)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(firstFormat)
	f.Add(`{"failures":[{"suspects":[{}]},{"suspects":[{},{"key":"other"}]}]}`)
	f.Fuzz(func(t *testing.T, annotation string) {
		h := stored(annotation)
		if got, want := holds(stored(h.Encode()), nil, "", start), holds(h, nil, "", start); got != want {
			t.Errorf("holds %q after storing, %q before", got, want)
		}
	})
}
