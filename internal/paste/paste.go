// Package paste undoes what terminals, shells and editors do to text that is saved or copied.
package paste

import (
	"bytes"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns r as UTF-8, without its byte order mark. Text that has no mark is passed on unchanged.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

const escape = 0x1b

// Visible removes what a terminal would not show: NUL bytes and escape sequences.
// It keeps every line break, and overwrites its argument.
func Visible(text []byte) []byte {
	if bytes.IndexByte(text, 0) >= 0 {
		text = slices.DeleteFunc(text, func(c byte) bool { return c == 0 })
	}
	if bytes.IndexByte(text, escape) < 0 {
		return text
	}
	out := text[:0]
	for len(text) > 0 {
		if text[0] == escape {
			text = text[sequenceLength(text):]
		} else {
			out, text = append(out, text[0]), text[1:]
		}
	}
	return out
}

// sequenceLength measures the escape sequence at the start of text. One that is cut off ends with the line.
func sequenceLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		var last bool
		switch c := text[i]; {
		case c == '\n' || c == '\r':
			return i
		case text[1] == '[': // colours and cursor moves end with a letter
			last = i > 1 && c >= '@' && c <= '~'
		case text[1] == ']': // titles and links end with a bell or ESC \
			last = c == '\a' || c == '\\' && text[i-1] == escape
		default: // one character, or two to choose a character set
			last = text[1] != '(' || i == 2
		}
		if last {
			return i + 1
		}
	}
	return len(text)
}
