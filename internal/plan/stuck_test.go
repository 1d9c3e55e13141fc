package plan_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

// A replica is on a leaving node in zone a, and the only room is on another node there. kube-scheduler counts that
// replica, so it lets the waiting one go only to zone b.
func TestAPodThatADrainWaitsForGetsANodeWhereKubeSchedulerAllowsIt(t *testing.T) {
	for waited, want := range map[time.Duration]string{10 * time.Second: "", 3 * time.Minute: "zone-b"} {
		offers, now := sizes(), world().Snapshot().Now
		in := func(zone string) catalog.Choice {
			return catalog.Choice{Type: offers.InstanceTypes[0], Offering: catalog.Offering{Zone: zone}}
		}
		spread := pt.Spread(corev1.LabelTopologyZone, pt.App("web"))
		replicas := pt.Pods("web", 2, 500, 512, spread)
		for _, pod := range replicas {
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", Controller: new(true)}}
			pod.CreationTimestamp = metav1.NewTime(now.Add(-waited))
		}
		pt.On("leaving")(replicas[0])
		leaving := pt.Node("leaving", in("zone-a"), nil)
		leaving.DeletionTimestamp = new(metav1.NewTime(now.Add(-waited)))
		c := world(pt.Pool("default", pt.In(corev1.LabelTopologyZone, "zone-a", "zone-b")), replicas,
			leaving, pt.Node("free", in("zone-a"), nil), pt.Node("full", in("zone-b"), nil), pt.Pods("other", 1, 1900, 512, pt.On("full")))
		c.Catalog = offers

		var zones []string
		for _, l := range plan.Plan(c.Snapshot(), plan.Options{}).Launches {
			if l.Pods[0].Spec.NodeName == "" {
				zones = append(zones, l.Choice.Offering.Zone)
			}
		}
		equal(t, "after "+waited.String()+", the zones of launches for the waiting pod", strings.Join(zones, " "), want)
	}
}
