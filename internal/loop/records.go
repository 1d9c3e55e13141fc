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
func (l *Loop) keepEvidence(h *cluster.Host, summary string) {
	if l.settings.Namespace == "" {
		return
	}
	r := postmortem.Record{
		At: l.clock(), NodeClaim: h.Name(), NodePool: h.Pool(), Node: h.Claim.Status.NodeName,
		ProviderID:   h.Claim.Status.ProviderID,
		InstanceType: h.Claim.Labels[corev1.LabelInstanceTypeStable], Zone: h.Claim.Labels[corev1.LabelTopologyZone],
		Summary: summary,
	}
	if c := l.claims[h.Claim.UID]; c != nil {
		r.Findings, r.Suspects, r.Console = c.exam.findings, c.exam.suspects, c.exam.console
	}
	l.records = append(l.records[max(0, len(l.records)-postmortem.MaxRecords+1):], r)
}

// storeRecords writes the queued records, and keeps them queued if that fails for a passing reason.
func (l *Loop) storeRecords() {
	const key = "configmap/" + postmortem.ConfigMapName
	if len(l.records) == 0 || !l.free(key) {
		return
	}
	records := l.records
	l.records = nil
	empty := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: l.settings.Namespace, Name: postmortem.ConfigMapName,
		Labels: map[string]string{"app.kubernetes.io/name": "joinery"},
	}}
	l.start(key, "record", func(ctx context.Context) func() error {
		obj, err := l.kube.Get(ctx, empty)
		if stored, ok := obj.(*corev1.ConfigMap); ok && err == nil {
			err = carryOut(ctx, l.kube, []action.Action{action.Update{From: stored, To: postmortem.Add(stored, records...)}}).err
		} else if apierrors.IsNotFound(err) {
			_, err = l.kube.Create(ctx, postmortem.Add(empty, records...))
		}
		return func() error {
			if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
				l.records = append(records, l.records...)
			}
			return err
		}
	})
}
