// Package report renders results for people and for programs: as text, JSON or a page.
package report

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
)

// The styles use the terminal's own palette, so they read on a light or a dark background.
var (
	strong  = lipgloss.NewStyle().Bold(true)
	faint   = lipgloss.NewStyle().Faint(true)
	good    = lipgloss.NewStyle().Foreground(lipgloss.Green)
	warning = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	bad     = lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true)
	accent  = lipgloss.NewStyle().Foreground(lipgloss.Cyan) // commands and names to copy
)

// maxWidth is where prose wraps on a wide terminal.
const maxWidth = 110

// Terminal writes styled text. Styles are dropped unless the output is a terminal and NO_COLOR is unset.
// The first write error is kept for Err, so a report need not check each line.
type Terminal struct {
	out   io.Writer
	width int // zero: prose is not wrapped, so that it can be searched
	err   error
}

// NewTerminal returns a Terminal on w. environ is as os.Environ returns it.
func NewTerminal(w io.Writer, environ []string) *Terminal {
	t := &Terminal{out: colorprofile.NewWriter(w, environ)}
	if file, ok := w.(term.File); ok {
		if width, _, err := term.GetSize(file.Fd()); err == nil {
			t.width = min(width, maxWidth)
		}
	}
	return t
}

// Err returns the first error that writing met.
func (t *Terminal) Err() error { return t.err }

// linef writes one line without wrapping it. All text leaves through here.
func (t *Terminal) linef(format string, args ...any) {
	if t.err == nil {
		_, t.err = io.WriteString(t.out, safeStyled(fmt.Sprintf(format, args...))+"\n")
	}
}

// prose writes text after prefix, wrapped to the terminal with later lines indented to match.
func (t *Terminal) prose(prefix, text string) {
	indent := lipgloss.Width(prefix)
	if room := t.width - indent; room >= 30 {
		text = ansi.Wordwrap(safeStyled(text), room, "") // wrapping could part a secret from its name
	}
	t.linef("%s%s", prefix, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", indent)))
}

// table writes rows in columns under a header. A heading that ends in ">" aligns its column to the right.
func (t *Terminal) table(indent string, header []string, rows [][]string) {
	headings := make([]string, len(header))
	for i, heading := range header {
		headings[i] = faint.Render(strings.TrimSuffix(heading, ">"))
	}
	rows = append([][]string{headings}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-lipgloss.Width(cell))
			if strings.HasSuffix(header[i], ">") {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		t.linef("%s%s", indent, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}
