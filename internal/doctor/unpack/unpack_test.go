package unpack_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/joinery-sh/joinery/internal/doctor/unpack"
)

// recorder keeps the start of each file, or why it was not read.
type recorder map[string]string

func (r recorder) Skip(source, reason string)   { r[source] = "unread: " + reason }
func (r recorder) Refuse(source, reason string) { r[source] = "refused: " + reason }

func (r recorder) Read(source string, text io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(text, 20))
	r[source] = string(start)
	if err == nil {
		_, err = io.Copy(io.Discard, text)
	}
	if err != nil {
		r.Skip(source, err.Error())
	}
	return err
}

func gz(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// tarOf and zipOf take names and contents in turn.
func tarOf(files ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"})
	for i := 0; i < len(files); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))})
		_, _ = io.WriteString(w, files[i+1])
	}
	_ = w.Close()
	return out.String()
}

func zipOf(files ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		file, _ := w.Create(files[i])
		_, _ = io.WriteString(file, files[i+1])
	}
	_ = w.Close()
	return out.String()
}

func TestInto(t *testing.T) {
	var log strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&log, "line", i*i)
	}
	long := gz(tarOf("a", "first", "b", log.String()))
	tests := map[string]struct {
		input string
		want  recorder
	}{
		"text":      {"plain", recorder{"in": "plain"}},
		"gzip":      {gz("text"), recorder{"in": "text"}},
		"tar.gz":    {gz(tarOf("./a/b.log", "b", "../../c", "c", "a/._b.log", "junk")), recorder{"in/a/b.log": "b", "in/c": "c"}},
		"nested":    {zipOf("x.tgz", gz(tarOf("y.gz", gz("y"))), "__MACOSX/x", "junk"), recorder{"in/x.tgz/y.gz": "y"}},
		"too deep":  {gz(gz(gz(gz(gz(gz(gz("x"))))))), recorder{"in": "refused: archives are nested too deeply"}},
		"encrypted": {"age-encryption.org/v1\n", recorder{"in": "unread: the file is encrypted: run talosctl support again with --no-encryption"}},
		"cut short": {long[:len(long)/2], recorder{"in/a": "first", "in/b": "unread: unexpected EOF", "in": "unread: the file is truncated"}},
		"bomb": {
			gz(strings.Repeat(gz(strings.Repeat("0", 1<<20)), 10_000)),
			recorder{"in": "refused: the archive expands to more than 500 times its size or 32 GiB"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := recorder{}
			unpack.Into(got, "in", strings.NewReader(test.input))
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func FuzzInto(f *testing.F) {
	f.Add(zipOf("a", gz("a")))
	f.Add(tarOf("a", "a"))
	f.Fuzz(func(t *testing.T, input string) {
		got := recorder{}
		unpack.Into(got, "in", strings.NewReader(input))
		for source := range got {
			if !strings.HasPrefix(source, "in") || strings.Contains(source, "/../") {
				t.Errorf("source %q is not inside the archive", source)
			}
		}
	})
}
