package paste

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, text := range []string{"é:", "\ufeffé:", "\xff\xfe\xe9\x00:\x00", "\xfe\xff\x00\xe9\x00:"} {
		if got, err := io.ReadAll(Decode(strings.NewReader(text))); string(got) != "é:" || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

var visible = map[string]string{
	"kind: Pod\n":                               "kind: Pod\n",
	"\x1b[1;36mkind\x1b[0m: Pod":                "kind: Pod",
	"\x1b[?2004l\x1b(B\x1b=kind":                "kind",
	"\x1b]0;title\akind":                        "kind",
	"\x1b]8;;http://a\x1b\\kind\x1b]8;;\x1b\\:": "kind:",
	"k\x00i\x00\x1b\x00[\x00m\x00nd":            "kind",
	"kind\x1b[3\n":                              "kind\n",
	"a\x1b]0;cut off\rb":                        "a\rb",
	"kind\x1b":                                  "kind",
}

func TestVisible(t *testing.T) {
	for line, want := range visible {
		if got := Visible([]byte(line)); string(got) != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func FuzzVisible(f *testing.F) {
	for line := range visible {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		got := Visible([]byte(line))
		if bytes.ContainsAny(got, "\x00\x1b") || bytes.Count(got, []byte("\n")) != strings.Count(line, "\n") {
			t.Errorf("%q: got %q", line, got)
		}
	})
}
