package controller

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-logr/logr"

	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/loop"
)

func TestLibrariesAreQuietOnceShutdownHasBegun(t *testing.T) {
	var out strings.Builder
	done := make(chan struct{})
	log := logr.FromSlogHandler(quietAfter{slog.NewTextHandler(&out, nil), done}).WithName("library").WithValues("key", "value")
	log.Error(errors.New("refused"), "before")
	close(done)
	log.Info("after")
	log.Error(errors.New("leader election lost"), "after")
	if !strings.Contains(out.String(), "before") || strings.Contains(out.String(), "after") {
		t.Error(out.String())
	}
}

func TestAMovesPriceIsLoggedAsASaving(t *testing.T) {
	var out strings.Builder
	log := slog.New(slog.NewTextHandler(&out, nil))
	logNote(log, loop.Note{Kind: loop.NoteDisrupting, Move: &disrupt.Move{}, Price: 0.5})
	logNote(log, loop.Note{Kind: loop.NoteClaimed, Price: 2})
	if !strings.Contains(out.String(), "msg=disrupting hourlySaving=0.5\n") || !strings.Contains(out.String(), "msg=claimed hourlyCost=2\n") {
		t.Error(out.String())
	}
}
