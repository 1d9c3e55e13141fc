package loop

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/postmortem"
)

// keepEvidence queues the record of a host that is given up on.
func (jw *joinWatcher) keepEvidence(h *cluster.Host, summary string) {
	if jw.settings.Namespace == "" {
		return
	}
	r := postmortem.Record{
		At: jw.clock(), NodeClaim: h.Name(), NodePool: h.Pool(), Node: h.Claim.Status.NodeName,
		ProviderID:   h.Claim.Status.ProviderID,
		InstanceType: h.Claim.Labels[corev1.LabelInstanceTypeStable], Zone: h.Claim.Labels[corev1.LabelTopologyZone],
		Summary: summary,
	}
	if c := jw.claims.byUID[h.Claim.UID]; c != nil {
		r.Findings, r.Suspects, r.Console = c.evidence.Findings, c.evidence.Suspects, c.evidence.console
	}
	jw.records = append(jw.records[max(0, len(jw.records)-postmortem.MaxRecords+1):], r)
}

// storeRecords writes the queued records, and keeps them queued if that fails for a passing reason.
func (jw *joinWatcher) storeRecords() {
	const key = "configmap/" + postmortem.ConfigMapName
	if len(jw.records) == 0 || !jw.free(key) {
		return
	}
	records := jw.records
	jw.records = nil
	empty := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: jw.settings.Namespace, Name: postmortem.ConfigMapName,
		Labels: map[string]string{"app.kubernetes.io/name": "joinery"},
	}}
	jw.start(key, "record", func(ctx context.Context) func() error {
		obj, err := jw.kube.Get(ctx, empty)
		if stored, ok := obj.(*corev1.ConfigMap); ok && err == nil {
			err = carryOut(ctx, jw.kube, []action.Action{action.Update{From: stored, To: postmortem.Add(stored, records...)}}).err
		} else if apierrors.IsNotFound(err) {
			_, err = jw.kube.Create(ctx, postmortem.Add(empty, records...))
		}
		return func() error {
			if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
				jw.records = append(records, jw.records...)
			}
			return err
		}
	})
}
