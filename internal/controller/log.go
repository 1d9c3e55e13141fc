package controller

import (
	"context"
	"log/slog"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/loop"
)

// logNote writes a note as one line, leaving out what it does not set.
func logNote(log *slog.Logger, n loop.Note) {
	var attrs []slog.Attr
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	add("nodePool", n.Pool)
	if h := n.Host; h != nil && h.Claim != nil {
		add("nodeClaim", h.Claim.Name)
		if n.Kind == loop.NoteLaunched {
			add("providerID", h.Claim.Status.ProviderID)
			add("instanceType", h.Claim.Labels[corev1.LabelInstanceTypeStable])
			add("zone", h.Claim.Labels[corev1.LabelTopologyZone])
			add("capacityType", h.Claim.Labels[v1.LabelCapacityType])
		}
	}
	if h := n.Host; h != nil && h.Node != nil {
		add("node", h.Node.Name)
	}
	add("reason", n.Reason)
	add("cause", string(n.Cause))
	add("detail", n.Message)
	if n.Pods != 0 {
		attrs = append(attrs, slog.Int("pods", n.Pods))
	}
	if n.Price != 0 {
		key := "hourlyCost"
		if n.Move != nil {
			key = "hourlySaving"
		}
		attrs = append(attrs, slog.Float64(key, math.Round(n.Price*1e4)/1e4))
	}
	if n.Took > 0 {
		add("took", n.Took.Round(time.Millisecond).String())
	}
	log.LogAttrs(context.Background(), levelOf(n), string(n.Kind), attrs...)
}

func levelOf(n loop.Note) slog.Level {
	switch n.Kind {
	case loop.NoteError:
		return slog.LevelError
	case loop.NoteUnschedulable, loop.NoteLaunchFailed, loop.NoteDiagnosed, loop.NoteJoinFailed,
		loop.NoteBreakerOpened, loop.NoteMismatch, loop.NoteShiftActive, loop.NoteListPrices:
		return slog.LevelWarn
	case loop.NoteNoticeDone, loop.NoteSearched:
		return slog.LevelDebug
	case loop.NotePlanned:
		if n.Pods == 0 {
			return slog.LevelDebug
		}
		return slog.LevelInfo
	default:
		return slog.LevelInfo
	}
}

// quietAfter drops what libraries log once shutdown has begun: they report each step of it, and the release of the lease as an error.
type quietAfter struct {
	slog.Handler
	done <-chan struct{}
}

// Handle does the dropping, since logr never asks Enabled about an error.
func (q quietAfter) Handle(ctx context.Context, record slog.Record) error {
	select {
	case <-q.done:
		return nil
	default:
		return q.Handler.Handle(ctx, record)
	}
}

func (q quietAfter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return quietAfter{q.Handler.WithAttrs(attrs), q.done}
}

func (q quietAfter) WithGroup(name string) slog.Handler {
	return quietAfter{q.Handler.WithGroup(name), q.done}
}
