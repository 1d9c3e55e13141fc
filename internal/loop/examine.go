package loop

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/doctor/diagnose"
	"github.com/joinery-sh/joinery/internal/doctor/evidence"
	"github.com/joinery-sh/joinery/internal/doctor/postmortem"
	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	// maxExams bounds the diagnoses under way, since each makes calls to the cloud.
	maxExams = 8
	// maxLogs bounds the containers whose logs one diagnosis reads.
	maxLogs = 4
)

// exam is the latest diagnosis of a claim that is slow to join.
type exam struct {
	startedAt time.Time
	finished  bool
	// registered is the stage that it is about. Reaching the next one outdates it.
	registered bool
	findings   []diagnose.Finding // errors that would keep the node from joining; the first is the cause
	suspects   []diagnose.Suspect
	console    string
}

// joining reports whether a host is a claim on its way to being initialized.
func joining(h *cluster.Host) bool {
	return h.Claim != nil && h.Claim.UID != "" && !h.Deleting() && !h.Initialized() &&
		!h.Claim.Status.Conditions.IsTrue(v1.ConditionInitialized)
}

// examineClaims diagnoses the claims that are late, those least lately looked at first.
func (l *Loop) examineClaims(s *cluster.Snapshot, hosts []*cluster.Host) {
	firstLook, every := l.settings.JoinGrace/3, max(l.settings.JoinGrace/6, time.Second)
	var late []*cluster.Host
	for _, h := range hosts {
		c := l.claimState(h.Claim)
		next := c.exam.startedAt.Add(every)
		if h.Stalled() && len(c.exam.findings) > 0 {
			next = c.exam.startedAt.Add(4 * every)
		}
		if h.Launched() && l.due(launchedAt(h.Claim).Add(firstLook)) && l.due(next) && l.free(examSubject(h)) {
			late = append(late, h)
		}
	}
	slices.SortStableFunc(late, func(a, b *cluster.Host) int {
		return l.claims[a.Claim.UID].exam.startedAt.Compare(l.claims[b.Claim.UID].exam.startedAt)
	})
	for _, h := range late[:min(len(late), maxExams-l.exams)] {
		l.examine(s, h)
	}
}

func examSubject(h *cluster.Host) string { return "examine " + claimSubject(h.Name()) }

func (l *Loop) examine(s *cluster.Snapshot, h *cluster.Host) {
	c := l.claimState(h.Claim)
	c.exam.startedAt = s.Now
	var settings surroundings
	if pool := l.pools[h.Pool()]; pool != nil {
		pool.slowAt, settings = s.Now, pool.check.settings
	}
	l.exams++
	l.start(examSubject(h), "examine", func(ctx context.Context) func() error {
		result := exam{startedAt: s.Now, finished: true, registered: h.Registered()}
		var err error
		panicked := contain(func() { err = l.diagnoseHost(ctx, s, h, settings, &result) })
		return func() error {
			l.exams--
			c.exam = result // without findings, the claim's deadlines still apply
			if err := cmp.Or(panicked, err); err != nil {
				l.noteError("examine", claimSubject(h.Name()), err)
			}
			return nil
		}
	})
}

// diagnoseHost fills in an exam. It runs off the loop. With an error it has still used what it could read.
func (l *Loop) diagnoseHost(ctx context.Context, s *cluster.Snapshot, h *cluster.Host, settings surroundings, result *exam) (err error) {
	set := configurationFacts(s.Pool(h.Pool()), s.Classes[h.Claim.Spec.NodeClassRef].Object, s.DaemonSets, settings)
	addHost(set, h)
	l.addLogs(ctx, set, h)
	if inspector, ok := l.cloud.(provider.Inspector); ok {
		var documents []provider.Document
		documents, err = inspector.InspectInstance(ctx, h.Claim.Status.ProviderID)
		addDocuments(set, documents)
		result.console = consoleOf(documents)
	}
	diagnosis := diagnose.Run(set.Facts(), diagnose.Options{Now: s.Now})
	result.suspects = diagnosis.Suspects
	result.findings = slices.DeleteFunc(diagnosis.Findings, func(f diagnose.Finding) bool {
		return f.Severity != diagnose.Error || !keepsFromJoining(f.Cause) || h.Registered() && beforeRegistration(f.Cause)
	})
	return err
}

// beforeRegistration reports whether a cause is ruled out by the node's having registered.
func beforeRegistration(id cause.ID) bool {
	return id.Stage() == cause.Launch || id == cause.NodeRoleNotMapped || id == cause.BootstrapTokenInvalid || id == cause.CAMismatch
}

func addHost(set *evidence.Set, h *cluster.Host) {
	claim := h.Claim.DeepCopy()
	claim.Status.Conditions.Remove(v1.ConditionDiagnosed) // an earlier diagnosis is no evidence for the next
	claim.Status.Conditions.Remove(v1.ConditionStalled)
	set.Add(claim)
	if h.Node != nil {
		set.Add(h.Node)
	}
	for _, p := range h.Pods {
		set.Add(p.Pod)
	}
	set.Listed("Node", "Pod")
}

// addLogs reads the logs of the node's agents that are not ready, where that is possible and allowed. It runs off the loop.
func (l *Loop) addLogs(ctx context.Context, set *evidence.Set, h *cluster.Host) {
	reader, ok := l.kube.(LogReader)
	if !ok {
		return
	}
	read := 0
	for _, p := range h.Pods {
		for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			if !p.TiedToNode() || status.Ready || !hasRun(status) || read == maxLogs {
				continue
			}
			read++
			if text, err := reader.Logs(ctx, p.Pod, status.Name); err == nil {
				command := "kubectl logs -n " + p.Namespace + " " + p.Name + " -c " + status.Name
				_ = set.ReadOutput(command, command, bytes.NewReader(text)) // the set lists what it cannot read
			}
		}
	}
}

func hasRun(status corev1.ContainerStatus) bool {
	return status.State.Waiting == nil || status.RestartCount > 0
}

func consoleOf(documents []provider.Document) string {
	for _, d := range documents {
		if strings.Contains(d.Source, "console") || strings.Contains(d.Source, "boot-log") {
			return postmortem.Tail(string(d.Text))
		}
	}
	return ""
}
