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

// noticeReceiver acts on the cloud's notices, such as that of a spot interruption.
type noticeReceiver struct {
	*core
	classes     *classResolver
	provisioner *provisioner

	nextAt time.Time
}

func (nr *noticeReceiver) receiveNotices() {
	const key = "notices"
	notifier, ok := nr.cloud.(provider.Notifier)
	if !ok || !nr.free(key) || !nr.due(nr.nextAt) {
		return
	}
	nr.nextAt = nr.clock().Add(noticePause)
	nr.start(key, "receive", func(ctx context.Context) func() error {
		notices, err := notifier.Notices(ctx)
		return func() error {
			for _, n := range notices {
				nr.nextAt = time.Time{}
				nr.handleNotice(notifier, n)
			}
			return err
		}
	})
}

// handleNotice acts on a notice and only then acknowledges it, so that one that is cut short comes again.
// Deleting a claim puts its pods into the next plan, which buys the replacement while the node drains.
func (nr *noticeReceiver) handleNotice(notifier provider.Notifier, n provider.Notice) {
	nr.note(Note{Kind: NoteNotice, Reason: n.Kind, Message: strings.Join(n.InstanceIDs, ", "), Took: nr.clock().Sub(n.SentAt)})
	var actions []action.Action
	var removed []*cluster.Host
	s := nr.snapshot()
	for _, h := range s.Hosts {
		if h.Claim == nil || !h.Launched() || !slices.Contains(n.InstanceIDs, path.Base(h.Claim.Status.ProviderID)) {
			continue
		}
		if labels := h.Claim.Labels; n.SoldOut && labels[corev1.LabelInstanceTypeStable] != "" {
			nr.classes.avoid([]catalog.Shortage{{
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
		nr.record(e)
	}
	nr.runner.Go("heed "+n.Kind, func(ctx context.Context) func() {
		result := carryOut(ctx, nr.kube, actions)
		if result.err != nil {
			removed = nil
		} else {
			result.err = notifier.Acknowledge(ctx, n)
		}
		return func() {
			nr.absorb(result)
			nr.provisioner.pass = pass{}
			for _, h := range removed {
				if n.FailedCheck != "" {
					nr.note(Note{Kind: NoteUnhealthy, Host: h, Reason: n.FailedCheck})
				}
				nr.note(Note{Kind: NoteRemoving, Host: h, Reason: n.Kind, Message: "the cloud is taking it back"})
			}
			if result.err != nil {
				nr.note(Note{Kind: NoteError, Reason: "heed", Message: result.err.Error()})
			} else {
				nr.note(Note{Kind: NoteNoticeDone, Reason: n.Kind})
			}
		}
	})
}
