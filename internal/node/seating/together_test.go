package seating_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/seating"
	"github.com/joinery-sh/joinery/internal/plan"
	"github.com/joinery-sh/joinery/internal/times"
)

func TestTogether(t *testing.T) {
	host := func(name string, launched time.Duration, ready bool) *cluster.Host {
		h := initialized()
		h.Claim.Name, h.Claim.Status.ProviderID, h.Claim.CreationTimestamp = name, name, metav1.NewTime(start.Add(launched))
		h.Node.Annotations = map[string]string{v1.AnnotationSeating: "true"}
		if !ready {
			h.Node = nil
		}
		return h
	}
	hosts := []*cluster.Host{
		host("a", -time.Minute, true), host("b", -time.Minute, true),
		host("late", -30*time.Second, false), host("soon", -50*time.Second, false),
	}
	pods := func(planned, fits string) plan.Preference {
		return plan.Preference{Planned: strings.Fields(planned), Fits: strings.Fields(fits)}
	}
	for name, c := range map[string]struct {
		preferences []plan.Preference
		waited      time.Duration
		want        string
	}{
		"no preferences":             {nil, 0, "ab"},
		"every node is ready":        {[]plan.Preference{pods("a b", "a b")}, 0, "ab"},
		"one is expected":            {[]plan.Preference{pods("a b soon", "a b soon")}, 19 * time.Second, ""},
		"it does not come":           {[]plan.Preference{pods("a b soon", "a b soon")}, 20 * time.Second, "ab"},
		"it was launched much later": {[]plan.Preference{pods("late", "a b")}, 0, "ab"},
		"it is gone":                 {[]plan.Preference{pods("gone", "a b")}, 0, "ab"},
		"its pods fit only one":      {[]plan.Preference{pods("soon", "a")}, 0, "b"},
		"whose own fit the other":    {[]plan.Preference{pods("a", "b"), pods("soon", "a")}, 0, ""},
	} {
		got := ""
		for _, h := range seating.Together(&cluster.Snapshot{Hosts: hosts}, &times.Alarm{Now: start.Add(c.waited)}, hosts[:2], c.preferences) {
			got += h.Name()
		}
		if got != c.want {
			t.Errorf("%s: %q open, want %q", name, got, c.want)
		}
	}
}
