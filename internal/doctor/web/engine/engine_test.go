package engine_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/joinery-sh/joinery/internal/doctor/web/engine"
)

func TestContextIsRedactedWithItsSurroundings(t *testing.T) {
	const log = "-----BEGIN PRIVATE KEY-----\r\nAAAA\r\nBBBB\r\n-----END PRIVATE KEY-----\r\nrunning with swap on is not supported\r\nnext\r\n"
	answer := engine.Diagnose([]engine.File{{Name: "log", Data: []byte(log)}, {Name: "other", Data: []byte("uncited")}})
	want := map[string]map[int]string{"log": {3: "REDACTED", 4: "-----END PRIVATE KEY-----", 5: "running with swap on is not supported", 6: "next"}}
	if diff := cmp.Diff(want, answer.Context); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRedactedNamesEachFile(t *testing.T) {
	utf16 := []byte("\xff\xfet\x00o\x00k\x00e\x00n\x00=\x00a\x00")
	got := engine.Redacted([]engine.File{{Name: "a", Data: utf16}, {Name: "b", Data: []byte("plain")}})
	if want := "==> a <==\ntoken=REDACTED\n==> b <==\nplain\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestContextIsRedactedFarFromItsKey(t *testing.T) {
	config := "- content: |\n" + strings.Repeat("    hunter\n", 1000) + "running with swap on is not supported\n"
	answer := engine.Diagnose([]engine.File{{Name: "paste", Data: []byte(config)}})
	if got := answer.Context["paste"][1001]; got != "    # REDACTED" {
		t.Errorf("got %q", got)
	}
}
