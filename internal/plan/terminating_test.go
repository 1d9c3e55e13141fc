package plan_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestWaitingForTheRoomOfTerminatingPods(t *testing.T) {
	for name, tc := range map[string]struct {
		goneIn, waited time.Duration
		owner          string
		want           string
	}{
		"the old pod will be gone in 30 s":   {goneIn: 30 * time.Second},
		"its grace period is long":           {goneIn: 5 * time.Minute, want: "small"},
		"it should have gone by now":         {goneIn: -time.Minute, want: "small"},
		"its StatefulSet needs the room":     {goneIn: 30 * time.Second, owner: "StatefulSet", want: "small"},
		"the new pod has waited long enough": {goneIn: 30 * time.Second, waited: 2 * time.Minute, want: "small"},
	} {
		t.Run(name, func(t *testing.T) {
			offers := sizes()
			small := offers.InstanceTypes[0]
			now := world().Snapshot().Now
			old, waiting := pt.Pods("old", 1, 1500, 1024, pt.On("a")), pt.Pods("new", 1, 1500, 1024)
			old[0].DeletionTimestamp, waiting[0].CreationTimestamp = new(metav1.NewTime(now.Add(tc.goneIn))), metav1.NewTime(now.Add(-tc.waited))
			if tc.owner != "" {
				old[0].OwnerReferences = []metav1.OwnerReference{{Kind: tc.owner, Name: "old", Controller: new(true)}}
			}
			c := world(pt.Pool("default"), pt.Node("a", catalog.Choice{Type: small, Offering: small.Offerings[0]}, nil), old, waiting)
			c.Catalog = offers
			equal(t, "the launches", launchedTypes(plan.Plan(c.Snapshot(), plan.Options{})), tc.want)
		})
	}
}
