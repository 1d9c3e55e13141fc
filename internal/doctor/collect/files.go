// Package collect gathers evidence: from files, folders and archives, from a live cluster and from its cloud.
package collect

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/joinery-sh/joinery/internal/doctor/unpack"
)

// Stdin is the source of what comes from standard input.
const Stdin = "stdin"

// Files gives the sink every file under the paths, where "-" is stdin. A path that does not exist is an error.
// Any other file that cannot be read is noted, and the rest are still read.
func Files(sink unpack.Sink, paths []string, stdin io.Reader) error {
	w := fileWalker{sink: sink, seen: map[string]bool{}}
	for _, path := range paths {
		if path == "-" {
			unpack.Into(sink, Stdin, struct{ io.Reader }{stdin}) // from where it stands, even if it is a file
			continue
		}
		if _, err := os.Stat(path); err != nil {
			return err
		}
		w.visit(path, true)
	}
	return nil
}

type fileWalker struct {
	sink unpack.Sink
	seen map[string]bool // real paths, so that links neither loop nor repeat a file
}

func (w fileWalker) visit(path string, named bool) {
	if err := w.read(path, named); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		w.sink.Skip(path, err.Error())
	}
}

func (w fileWalker) read(path string, named bool) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case w.repeats(path):
		return nil
	case info.IsDir():
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if !unpack.IsClutter(entry.Name()) {
				w.visit(filepath.Join(path, entry.Name()), false)
			}
		}
		return err
	case !named && !info.Mode().IsRegular(): // a pipe might never end
		return errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unpack.Into(w.sink, path, file)
	return nil
}

func (w fileWalker) repeats(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	seen := w.seen[path]
	w.seen[path] = true
	return seen
}
