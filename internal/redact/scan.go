package redact

import "strings"

// A span is the bytes from one offset up to another.
type span struct{ from, to int }

func (s span) of(text string) string { return text[s.from:s.to] }

// An editor replaces spans of a text, from left to right. It copies nothing until there is a change.
type editor struct {
	text   string
	out    strings.Builder
	copied int
}

// replace ignores a span that starts inside an earlier one.
func (e *editor) replace(s span, with string) {
	if s.from < e.copied || s.of(e.text) == with {
		return
	}
	e.out.WriteString(e.text[e.copied:s.from])
	e.out.WriteString(with)
	e.copied = s.to
}

func (e *editor) hide(s span) { e.replace(s, maskFor(s.of(e.text))) }

func (e *editor) String() string {
	if e.copied == 0 {
		return e.text
	}
	return e.out.String() + e.text[e.copied:]
}

// closingQuote returns the offset of the quote that ends the string which opens at text[at], or len(text).
// Double quotes are escaped as in JSON, and single quotes as in YAML or a shell.
func closingQuote(text string, at int) int {
	mark := text[at]
	for i := at + 1; i < len(text); i++ {
		switch rest := text[i:]; {
		case mark == '"' && rest[0] == '\\':
			i++
		case rest[0] != mark:
		case strings.HasPrefix(rest, `''`):
			i++
		case strings.HasPrefix(rest, `'\''`):
			i += 3
		case strings.HasPrefix(rest, `'"'"'`):
			i += 4
		default:
			return i
		}
	}
	return len(text)
}

// skip returns the offset of the first byte, at or after at, that does not belong.
func skip(text string, at int, belongs func(byte) bool) int {
	for at < len(text) && belongs(text[at]) {
		at++
	}
	return at
}

func all(text string, belongs func(byte) bool) bool { return skip(text, 0, belongs) == len(text) }

func has(text string, belongs func(byte) bool) bool {
	return !all(text, func(c byte) bool { return !belongs(c) })
}

func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return isUpper(c) || isLower(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isBlank(c byte) bool        { return c == ' ' || c == '\t' || c == '\r' }
func isQuote(c byte) bool        { return c == '"' || c == '\'' }
func isNameByte(c byte) bool     { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }
func isBase64(c byte) bool       { return isAlphanumeric(c) || c == '+' || c == '/' || c == '=' }

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
