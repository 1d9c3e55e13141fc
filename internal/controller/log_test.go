package controller

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/go-logr/logr"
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
