package report

import (
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/joinery-sh/joinery/internal/cause"
)

// Causes lists entries of the manual, a line each.
func (t *Terminal) Causes(entries []cause.Entry) {
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{string(e.Stage), accent.Render(string(e.ID)), e.Title})
	}
	t.table("", []string{"STAGE", "CAUSE", "MEANING"}, rows)
}

// Cause writes one entry in full.
func (t *Terminal) Cause(e cause.Entry) {
	d := diagnosisText{Terminal: t}
	t.prose("", strong.Render(e.Title)+" "+faint.Render("["+string(e.ID)+"]"))
	d.field("Stage", string(e.Stage))
	d.field("Platform", platformsOf(e))
	d.field("Why", e.About)
	d.field("Fix", e.Fix)
	d.field("Check", "Give doctor the output of:")
	for _, command := range genericCommands(e) {
		d.verbatim(accent, command)
	}
}

func platformsOf(e cause.Entry) string { return cmp.Or(strings.Join(e.Platforms.Names(), ", "), "any") }

var placeholder = regexp.MustCompile(`\{[a-z-]+\}`)

// genericCommands returns an entry's commands with its placeholders in capitals.
func genericCommands(e cause.Entry) []string {
	commands := []string{}
	for _, command := range e.Collect {
		if command == "{node-log}" {
			command = "journalctl -u kubelet  # on the node; on Talos, talosctl logs kubelet"
		}
		commands = append(commands, placeholder.ReplaceAllStringFunc(command, func(word string) string {
			return strings.ToUpper(strings.ReplaceAll(strings.Trim(word, "{}"), "-", "_"))
		}))
	}
	return commands
}

// CausesJSON writes entries of the manual as a list.
func CausesJSON(w io.Writer, entries []cause.Entry) error {
	type item struct {
		ID        cause.ID    `json:"id"`
		Stage     cause.Stage `json:"stage"`
		Platforms []string    `json:"platforms"`
		Title     string      `json:"title"`
		About     string      `json:"about"`
		Fix       string      `json:"fix"`
		Collect   []string    `json:"collect"`
	}
	items := []item{}
	for _, e := range entries {
		items = append(items, item{e.ID, e.Stage, append([]string{}, e.Platforms.Names()...), e.Title, e.About, e.Fix, genericCommands(e)})
	}
	return JSON(w, items)
}

// CausesMarkdown writes entries of the manual as the page docs/causes.md.
func CausesMarkdown(w io.Writer, entries []cause.Entry) error {
	var m markdown
	m.paragraph("# Causes")
	m.paragraph("<!-- Generated from internal/cause by `make generate`. -->")
	m.paragraph("These are the root causes that [`joinery doctor`](doctor.md) and the controller name, in the order of a node's life.\n" +
		"`joinery causes ID` prints one. Ids appear in JSON, SARIF, conditions, events and metrics, and are never renamed.\n" +
		"The commands print the evidence that confirms or rules out a cause. Replace words in capitals with your own names.")
	var stage cause.Stage
	for _, e := range entries {
		if e.Stage != stage {
			stage = e.Stage
			m.paragraph("## Stage: %s", stage)
		}
		m.paragraph("### %s", e.ID)
		m.paragraph("**%s** (platform: %s). %s", escape(e.Title), platformsOf(e), escape(e.About))
		m.paragraph("**Fix:** %s", escape(e.Fix))
		m.block("sh manual", genericCommands(e))
	}
	return m.writeTo(w)
}
