package collect_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/joinery-sh/joinery/internal/doctor/collect"
)

type recorder []string

func (r *recorder) Skip(source, _ string)   { *r = append(*r, source+" unread") }
func (r *recorder) Refuse(source, _ string) { *r = append(*r, source+" refused") }

func (r *recorder) Read(source string, text io.Reader) error {
	data, err := io.ReadAll(text)
	*r = append(*r, source+" "+string(data))
	return err
}

func TestFilesReadsEachFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{
		os.MkdirAll("in/.git", 0o700), os.WriteFile("in/.git/config", []byte("clutter"), 0o600),
		os.WriteFile("in/a.log", []byte("a"), 0o600), os.WriteFile("outside.log", []byte("b"), 0o600),
		os.Symlink("a.log", "in/again.log"), os.Symlink("../outside.log", "in/b.log"),
		os.Symlink("absent", "in/broken"), os.Symlink(".", "in/loop"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var got recorder
	if err := collect.Files(&got, []string{"in", "./in/a.log", "-"}, strings.NewReader("c")); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(recorder{"in/a.log a", "in/b.log b", "in/broken unread", "stdin c"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
