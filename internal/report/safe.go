package report

import (
	"bytes"
	"encoding/json"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"github.com/joinery-sh/joinery/internal/redact"
)

// Every format leaves through a function of this file, which hides secrets and removes control characters.
// So a report need not know which of its texts came from a user.

// Plain makes a user's text safe for one line of a terminal or of Markdown: secrets are hidden, escape sequences go,
// and control and direction characters become spaces.
func Plain(text string) string { return oneLine.Replace(redact.Safe(ansi.Strip(text))) }

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")

var styleCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// safeStyled keeps the styles of a text only if there is nothing in it to hide.
func safeStyled(text string) string {
	unstyled := styleCode.ReplaceAllString(text, "")
	if safe := redact.Safe(ansi.Strip(unstyled)); safe != unstyled {
		return safe
	}
	return text
}

// Redacting returns a file for messages. Each write must hold whole lines, or a prompt.
func Redacting(file term.File) io.Writer { return redactingFile{file} }

// A redactingFile is still a term.File, so that colours and width are detected through it.
type redactingFile struct{ term.File }

func (f redactingFile) Write(p []byte) (int, error) {
	if _, err := f.File.Write([]byte(safeStyled(string(p)))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// JSON writes v indented, with a final newline.
func JSON(w io.Writer, v any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(redact.JSON(out.Bytes()))
	return err
}

// htmlText matches a style sheet, the value of an attribute, or the text after a tag.
// That is exact for a template's output, in which users' quotes and angle brackets are escaped.
var htmlText = regexp.MustCompile(`(?s)<style>.*?</style>|="[^"]*|>[^<]+`)

func safeHTML(page string) string {
	return htmlText.ReplaceAllStringFunc(page, func(match string) string {
		start := len(">")
		switch match[0] {
		case '<':
			return match
		case '=':
			start = len(`="`)
		}
		text := html.UnescapeString(match[start:])
		if safe := redact.Safe(text); safe != text {
			return match[:start] + html.EscapeString(safe)
		}
		return match
	})
}
