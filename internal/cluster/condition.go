package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/redact"
)

// SetCondition sets a condition of a claim or a pool. Messages quote clouds and consoles, so secrets are hidden here.
func SetCondition(conditions *v1.Conditions, c metav1.Condition, now time.Time) {
	c.Message = redact.Text(c.Message)
	conditions.Set(c, now)
}
