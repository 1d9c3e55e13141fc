package nodepool

import (
	"strings"
	"testing"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/plan/plantest"
)

func TestAMalformedCostAnnotationIsNamedAndStopsNothing(t *testing.T) {
	pool := plantest.Pool("general")
	pool.Annotations = map[string]string{v1.AnnotationNodeCost: "15"}
	c := plantest.Cluster{Catalog: plantest.Catalog()}
	conditions := Updated(c.Snapshot(), pool, nil, Health{}).Status.Conditions
	got := conditions.Get(v1.ConditionValidationSucceeded)
	if !conditions.IsTrue(v1.ConditionReady) || got.Reason != "AnnotationIgnored" || !strings.Contains(got.Message, `[joinery.sh/node-cost]: "15" is not`) {
		t.Errorf("got %+v", conditions)
	}
}
