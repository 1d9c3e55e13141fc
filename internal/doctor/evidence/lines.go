package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const readBuffer = 64 << 10

// LongLine is the length from which a line, unless it is JSON, is read in pieces that share a number.
const LongLine = 16 * readBuffer

// ErrBinary is the reason given for a source that is not text.
var ErrBinary = errors.New("not text")

// decodeText returns r as UTF-8. UTF-16 is told by its byte order mark or its zero bytes.
func decodeText(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReaderSize(r, readBuffer)
	head, err := in.Peek(1024)
	if err != nil && !errors.Is(err, io.EOF) {
		if len(head) == 0 {
			return nil, err
		}
		// Peek has consumed the error; it must still follow the bytes that came before it.
		in = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head), failing{err}), readBuffer)
	}
	var zeros [2]int
	controls := 0
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		} else if c < '\t' || c > '\r' && c < 0x1b {
			controls++
		}
	}
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), zeros[1] > len(head)/3 && zeros[0] == 0:
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}), zeros[0] > len(head)/3 && zeros[1] == 0:
		order = unicode.BigEndian
	case controls > 4+len(head)/20, zeros[0]+zeros[1] > len(head)/4 && controls > 0:
		return nil, ErrBinary
	case bytes.Contains(head[:max(0, len(head)-1)], []byte{'\r'}) && !bytes.Contains(head, []byte{'\n'}):
		return bufio.NewReaderSize(returnsAsNewlines{in}, readBuffer), nil
	default:
		return in, nil
	}
	utf16 := unicode.UTF16(order, unicode.UseBOM).NewDecoder()
	return bufio.NewReaderSize(transform.NewReader(in, utf16), readBuffer), nil
}

// returnsAsNewlines reads text whose lines end with a carriage return alone.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// Lines calls visit with the lines of r as a Set reads and numbers them. A line is valid only during the call.
func Lines(r io.Reader, visit func(number int, line []byte)) error {
	in, err := decodeText(r)
	if err != nil {
		return err
	}
	return eachLine(in, visit)
}

// eachLine calls visit with every line, which is valid only during the call.
// A line over MaxDocument arrives in pieces that share a number.
func eachLine(in *bufio.Reader, visit func(number int, line []byte)) error {
	var long []byte
	for number := 1; ; {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			if long = append(long, line...); len(long) >= MaxDocument || !opensJSON(long) && len(long) >= LongLine {
				visit(number, long)
				long = long[:0]
			}
			continue
		}
		if len(long) > 0 {
			line = append(long, line...)
			long = nil
		}
		if len(line) > 0 {
			line = bytes.TrimRight(line, " \t\r\n")
			for { // a bare carriage return starts a line too, but editors do not count it
				piece, rest, more := bytes.Cut(line, []byte{'\r'})
				visit(number, clean(piece))
				if line = rest; !more {
					break
				}
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		number++
	}
}

// clean removes, in place, what terminals, editors and quoting add to a line.
func clean(line []byte) []byte {
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = bytes.TrimRight(stripEscapes(line), " \t")
	}
	if bytes.IndexByte(line, 0xc2) >= 0 {
		line = bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" "))
	}
	if bytes.IndexByte(line, 0xe2) >= 0 {
		for _, quote := range []string{"“", "”", "‘", "’"} {
			line = bytes.ReplaceAll(line, []byte(quote), []byte("'"))
		}
	}
	for len(line) > 0 && (line[0] == '>' || line[0] > 0x7f) {
		before := len(line)
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
		for _, margin := range []string{">", "│", "╷", "╵"} {
			if rest, ok := bytes.CutPrefix(line, []byte(margin)); ok {
				line = bytes.TrimPrefix(rest, []byte(" "))
			}
		}
		if len(line) == before {
			break
		}
	}
	// Markdown's bold and inline code, around a whole line or the first line of a block.
	if len(line) > 4 && (line[0] == '*' && line[1] == '*' || line[0] == '`') && !isFence(line) {
		return bytes.Trim(line, "*`")
	}
	return bytes.TrimRight(bytes.TrimSuffix(line, []byte("│")), " ")
}

func stripEscapes(line []byte) []byte {
	out := line[:0]
	for i := 0; i < len(line); i++ {
		if line[i] != 0x1b {
			out = append(out, line[i])
			continue
		}
		if i++; i >= len(line) {
			break
		}
		switch line[i] {
		case '[': // colours and cursor moves end with a letter
			for i++; i < len(line) && (line[i] < '@' || line[i] > '~'); {
				i++
			}
		case ']': // titles and links end with a bell or ESC \
			for i < len(line) && line[i] != '\a' && (line[i] != '\\' || line[i-1] != 0x1b) {
				i++
			}
		case '(':
			i++
		}
	}
	return out
}
