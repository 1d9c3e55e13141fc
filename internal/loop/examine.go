package loop

import (
	"cmp"
	"context"
	"slices"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/joincheck"
	"github.com/joinery-sh/joinery/internal/doctor/postmortem"
	"github.com/joinery-sh/joinery/internal/node/join"
	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	// maxExams bounds the diagnoses under way, since each makes calls to the cloud.
	maxExams = 8
	// maxLogs bounds the containers whose logs one diagnosis reads.
	maxLogs = 4
)

// evidence is what a claim's latest exam found, in full, for the record of its failure.
type evidence struct {
	joincheck.Diagnosis
	console string
}

// examineClaims diagnoses the claims that are late, starting with those that have waited longest for it.
func (jw *joinWatcher) examineClaims(s *cluster.Snapshot, hosts []*cluster.Host) {
	var late []*cluster.Host
	for _, h := range hosts {
		if jw.pools.triage(s).ExamDue(h, jw.claims.claimState(h.Claim).exam) && jw.free(examSubject(h)) {
			late = append(late, h)
		}
	}
	slices.SortStableFunc(late, func(a, b *cluster.Host) int {
		return jw.claims.claimState(a.Claim).exam.StartedAt.Compare(jw.claims.claimState(b.Claim).exam.StartedAt)
	})
	for _, h := range late[:min(len(late), maxExams-jw.exams)] {
		jw.examine(s, h)
	}
}

func examSubject(h *cluster.Host) string { return "examine " + claimSubject(h.Name()) }

func (jw *joinWatcher) examine(s *cluster.Snapshot, h *cluster.Host) {
	c := jw.claims.claimState(h.Claim)
	c.exam.StartedAt = s.Now
	var settings joincheck.Settings
	if pool := jw.pools.byName[h.Pool()]; pool != nil {
		pool.slowAt, settings = s.Now, pool.check.settings
	}
	jw.exams++
	jw.start(examSubject(h), "examine", func(ctx context.Context) func() error {
		var found evidence
		var err error
		panicked := contain(func() { found, err = jw.diagnose(ctx, s, h, settings) })
		return func() error {
			jw.exams--
			// An exam that found nothing still counts, so the claim's deadlines apply.
			c.exam, c.evidence = found.Into(join.Exam{StartedAt: s.Now, Finished: true, Registered: h.Registered()}), found
			if err := cmp.Or(panicked, err); err != nil {
				jw.noteError("examine", claimSubject(h.Name()), err)
			}
			return nil
		}
	})
}

// diagnose runs off the loop. With an error it has still used what it could read.
func (jw *joinWatcher) diagnose(ctx context.Context, s *cluster.Snapshot, h *cluster.Host, settings joincheck.Settings) (found evidence, err error) {
	logs := jw.agentLogs(ctx, h)
	var documents []provider.Document
	if inspector, ok := jw.cloud.(provider.Inspector); ok {
		documents, err = inspector.InspectInstance(ctx, h.Claim.Status.ProviderID)
	}
	if i := slices.IndexFunc(documents, func(d provider.Document) bool { return d.Console }); i >= 0 {
		found.console = postmortem.Tail(string(documents[i].Text))
	}
	found.Diagnosis = joincheck.Node(s, h, settings, append(logs, outputsOf(documents)...))
	return found, err
}

// agentLogs reads the logs of the node's agents that are not ready, where that is possible and allowed. It runs off the loop.
func (jw *joinWatcher) agentLogs(ctx context.Context, h *cluster.Host) (logs []joincheck.Output) {
	reader, ok := jw.kube.(LogReader)
	if !ok {
		return nil
	}
	read := 0
	for _, p := range h.Pods {
		for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			hasRun := status.State.Waiting == nil || status.RestartCount > 0
			if !p.TiedToNode() || status.Ready || !hasRun || read == maxLogs {
				continue
			}
			read++
			if text, err := reader.Logs(ctx, p.Pod, status.Name); err == nil {
				logs = append(logs, joincheck.Output{Command: "kubectl logs -n " + p.Namespace + " " + p.Name + " -c " + status.Name, Text: text})
			}
		}
	}
	return logs
}
