// Package unpack streams the files inside archives, which it recognises by content. It never writes to disk.
package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// Limits on one archive, with all that it holds. They are round figures.
const (
	maxNesting  = 6 // a .tar.gz counts twice
	maxFiles    = 200_000
	maxExpanded = 32 << 30
	// An archive may expand to freeExpansion plus maxRatio times its size. Logs reach about 100 times.
	freeExpansion = 64 << 20
	maxRatio      = 500
	// maxBufferedZip bounds a zip that is not a file of its own, and so has to be held in memory.
	maxBufferedZip = 256 << 20
)

var (
	errTooDeep  = errors.New("archives are nested too deeply")
	errTooMany  = fmt.Errorf("the archive holds more than %d files", maxFiles)
	errLargeZip = fmt.Errorf("a zip of more than %d MiB must be given as a file of its own", maxBufferedZip>>20)
	errTooLarge = fmt.Errorf("the archive expands to more than %d times its size or %d GiB", maxRatio, maxExpanded>>30)
)

// A Sink takes files one at a time.
type Sink interface {
	// Read takes a file that is not an archive, and notes for itself if that fails.
	Read(source string, text io.Reader) error
	// Skip notes a file that could not be read, or not to its end.
	Skip(source, reason string)
	// Refuse notes a file that is past a limit.
	Refuse(source, reason string)
}

// Into gives the sink r or, if r is an archive, each file in it, named SOURCE/PATH.
func Into(sink Sink, source string, r io.Reader) {
	w := &walker{sink: sink}
	if file, ok := r.(regularFile); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			w.whole = io.NewSectionReader(file, 0, info.Size())
		}
	}
	counted := readerFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		w.packed += int64(n)
		return n, err
	})
	w.walk(source, counted, 0)
	if w.exceeded != nil {
		sink.Refuse(source, w.exceeded.Error())
	}
}

type regularFile interface {
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

type walker struct {
	sink             Sink
	whole            *io.SectionReader // the outermost file, if it can be read at any offset
	packed, expanded int64
	files            int
	exceeded         error // the limit that ends the walk
}

func (w *walker) walk(source string, r io.Reader, depth int) {
	switch err := w.read(source, bufio.NewReader(r), depth); {
	case err == nil, errors.Is(err, w.exceeded): // Into reports that, once
	case errors.Is(err, errTooDeep), errors.Is(err, errLargeZip):
		w.sink.Refuse(source, err.Error())
	case errors.Is(err, io.ErrUnexpectedEOF):
		w.sink.Skip(source, "the file is truncated")
	default:
		w.sink.Skip(source, err.Error())
	}
}

const tarMagicAt = 257

func (w *walker) read(source string, r *bufio.Reader, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	head, err := r.Peek(tarMagicAt + len("ustar"))
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\x1f\x8b"):
		inner, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		return w.read(source, bufio.NewReader(w.metered(inner)), depth+1)
	case starts("BZh") && bytes.HasPrefix(head[min(4, len(head)):], []byte("1AY&SY")):
		return w.read(source, bufio.NewReader(w.metered(bzip2.NewReader(r))), depth+1)
	case starts("PK\x03\x04"):
		return w.readZip(source, r, depth)
	case err == nil && string(head[tarMagicAt:]) == "ustar" && bytes.IndexByte(head, 0) >= 0:
		return w.readTar(source, tar.NewReader(r), depth)
	case starts("age-encryption.org/"), starts("-----BEGIN AGE ENCRYPTED"):
		return errors.New("the file is encrypted: run talosctl support again with --no-encryption")
	case starts("\x28\xb5\x2f\xfd"), starts("\xfd7zXZ\x00"), starts("7z\xbc\xaf"), starts("Rar!\x1a"):
		return errors.New("only gzip, bzip2, tar and zip are read: unpack this one first")
	case starts("LPKSHHRH"):
		return errors.New("the file is a binary journal: print it with journalctl --file")
	case err != nil && !errors.Is(err, io.EOF):
		return err
	}
	_ = w.sink.Read(source, r)
	return nil
}

func (w *walker) readTar(source string, archive *tar.Reader, depth int) error {
	for w.exceeded == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.FileInfo().Mode().IsRegular() && header.Size > 0 {
			w.member(source, header.Name, archive, depth)
		}
	}
	return w.exceeded
}

func (w *walker) readZip(source string, r io.Reader, depth int) error {
	file := w.whole
	if depth == 0 && file != nil {
		w.packed = file.Size()
	} else {
		data, err := io.ReadAll(io.LimitReader(r, maxBufferedZip+1))
		if err != nil {
			return err
		}
		if len(data) > maxBufferedZip {
			return errLargeZip
		}
		file = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		if w.exceeded != nil || !entry.Mode().IsRegular() {
			continue
		}
		const encrypted = 1
		content, err := entry.Open()
		if entry.Flags&encrypted != 0 {
			err = errors.New("the file has a password: unpack it first")
		}
		if err != nil {
			w.sink.Skip(memberName(source, entry.Name), err.Error())
			continue
		}
		w.member(source, entry.Name, content, depth)
	}
	return w.exceeded
}

func (w *walker) member(source, name string, content io.Reader, depth int) {
	w.files++
	if w.files > maxFiles {
		w.exceeded = errTooMany
	} else if !IsClutter(name) {
		w.walk(memberName(source, name), w.metered(content), depth+1)
	}
}

func memberName(source, name string) string { return source + path.Clean("/"+name) }

// IsClutter reports whether a slash-separated path is something that a tool or a desktop leaves beside people's files.
func IsClutter(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		switch part {
		case ".git", ".terraform", "node_modules", "__MACOSX", ".DS_Store", "Thumbs.db":
			return true
		}
	}
	return strings.HasPrefix(path.Base(name), "._")
}

// metered counts what r yields against the limits on expansion. Bytes that pass through several meters count once.
func (w *walker) metered(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if w.expanded > min(maxExpanded, freeExpansion+maxRatio*w.packed) {
			w.exceeded = errTooLarge
			return 0, w.exceeded
		}
		before := w.expanded
		n, err := r.Read(p)
		w.expanded = max(w.expanded, before+int64(n))
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
