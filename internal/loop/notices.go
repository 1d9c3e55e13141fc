package loop

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/provider"
	"github.com/joinery-sh/joinery/internal/removal"
)

// noticePause is the least time from one fruitless request for notices to the next.
// A real queue holds the request open for longer, so there it is always listening.
const noticePause = 10 * time.Second

func (l *Loop) receiveNotices() {
	const key = "notices"
	notifier, ok := l.cloud.(provider.Notifier)
	if !ok || !l.free(key) || !l.due(l.noticesAt) {
		return
	}
	l.noticesAt = l.clock().Add(noticePause)
	l.start(key, "receive", func(ctx context.Context) func() error {
		notices, err := notifier.Notices(ctx)
		return func() error {
			for _, n := range notices {
				l.noticesAt = time.Time{}
				l.heed(notifier, n)
			}
			return err
		}
	})
}

// heed acts on a notice and only then acknowledges it, so that one that is cut short comes again.
// Deleting a claim puts its pods into the next plan, which buys the replacement while the node drains.
func (l *Loop) heed(notifier provider.Notifier, n provider.Notice) {
	l.note(Note{Kind: NoteNotice, Reason: n.Kind, Message: strings.Join(n.InstanceIDs, ", "), Took: l.clock().Sub(n.SentAt)})
	var actions []action.Action
	var removed []*cluster.Host
	s := l.Snapshot()
	for _, h := range s.Hosts {
		if h.Claim == nil || !h.Launched() || !slices.Contains(n.InstanceIDs, path.Base(h.Claim.Status.ProviderID)) {
			continue
		}
		if labels := h.Claim.Labels; n.SoldOut && labels[corev1.LabelInstanceTypeStable] != "" {
			l.avoid([]catalog.Shortage{{
				InstanceType: labels[corev1.LabelInstanceTypeStable],
				Zone:         labels[corev1.LabelTopologyZone],
				CapacityType: labels[v1.LabelCapacityType],
			}})
		}
		e := action.Event{Object: h.Claim, Reason: "CloudNotice", Message: "The cloud sent the notice " + n.Kind}
		if deletion, obstacle := removal.NewGate(s).Delete(h, removal.Interrupted); n.Drain && !h.Deleting() && obstacle == nil {
			e.Warning, e.Reason, e.Message = true, "TerminatingOnInterruption", "Replacing this node after the cloud's notice "+n.Kind
			actions, removed = append(actions, deletion), append(removed, h)
		}
		l.record(e)
	}
	l.runner.Go("heed "+n.Kind, func(ctx context.Context) func() {
		result := carryOut(ctx, l.kube, actions)
		if result.err != nil {
			removed = nil
		} else {
			result.err = notifier.Acknowledge(ctx, n)
		}
		return func() {
			l.absorb(result)
			l.provisioning.pass = pass{}
			for _, h := range removed {
				if n.FailedCheck != "" {
					l.note(Note{Kind: NoteUnhealthy, Host: h, Reason: n.FailedCheck})
				}
				l.note(Note{Kind: NoteRemoving, Host: h, Reason: n.Kind, Message: "the cloud is taking it back"})
			}
			if result.err != nil {
				l.note(Note{Kind: NoteError, Reason: "heed", Message: result.err.Error()})
			} else {
				l.note(Note{Kind: NoteNoticeDone, Reason: n.Kind})
			}
		}
	})
}
