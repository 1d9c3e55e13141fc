// Package redact hides secrets in text. It keeps every line in its place and YAML and JSON well formed,
// so that redacted evidence gives the same diagnosis with the same line numbers.
//
// A value is hidden for any of four reasons:
//
//   - its place in a document, such as the data of a Secret (tree.go, place.go)
//   - its name, such as DB_PASS or --token (name.go, assignment.go)
//   - the command or address that it is part of, such as docker login -p (command.go)
//   - its form, such as a private key or a long random string (form.go, multiline.go)
//
// Text inside JSON strings and base64 is decoded and treated the same.
package redact

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Mask stands where a secret was.
const Mask = "REDACTED"

// Text returns text with its secrets hidden. The text may be anything from part of a line to several files.
// Redacting the result again changes nothing. Text that is [TooDense] is hidden whole.
func Text(text string) string {
	// Hiding one value can change how the text beside it reads, so passes repeat until one finds nothing.
	const mostPasses = 8
	for range mostPasses {
		redacted := redact(text, 0)
		if redacted == text {
			return text
		}
		text = redacted
	}
	return hideAll(text)
}

// MaxValues bounds the lines, commas and opening brackets of a text, each of which takes memory.
const MaxValues = 4_000_000

// TooDense reports whether text is past [MaxValues].
func TooDense(text string) bool {
	return len(text) > MaxValues &&
		strings.Count(text, "\n")+strings.Count(text, ",")+strings.Count(text, "[")+strings.Count(text, "{") > MaxValues
}

// Safe is [Text] for showing: control and direction characters become spaces too, but for newlines and tabs.
func Safe(text string) string {
	text = Text(text)
	if shown := printable(text); shown != text {
		return Text(shown) // a new space may set a secret apart
	}
	return text
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

func hideAll(text string) string { return Mask + strings.Repeat("\n", strings.Count(text, "\n")) }

// maxDepth bounds how far text is followed into strings and base64 within it. What lies deeper is hidden whole.
const maxDepth = 6

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

func redact(text string, depth int) string {
	if TooDense(text) {
		return hideAll(text)
	}
	if strings.Contains(text, "\x1b[") {
		text = colourCode.ReplaceAllString(text, "") // one could stand between a key and its value
	}
	lines := strings.Split(hideByPlace(text), "\n")
	hidePrivateKeys(lines)
	hideOpenSecrets(lines)
	command := "" // the earlier lines of a command that goes on after a backslash
	for i, line := range lines {
		redacted, ok := strings.CutPrefix(redactLine(command+line, depth), command)
		if !ok {
			redacted = redactLine(line, depth)
		}
		lines[i] = redacted
		start, continues := strings.CutSuffix(strings.TrimRight(redacted, " \r"), ` \`)
		if !continues || len(command)+len(start) > longestCommand {
			command = ""
			continue
		}
		command += start + " "
	}
	return strings.Join(lines, "\n")
}

const longestCommand = 1000 // bytes

func redactLine(line string, depth int) string {
	line, restore := setAsideEscapedStrings(line, depth)
	return restore(hideByForm(hideAssignments(hideInCommands(line)), depth))
}

// marker encloses the number of a string that is set aside. It is a character for private use.
const marker = "\ue000"

var setAside = regexp.MustCompile(marker + "[0-9]+" + marker)

// setAsideEscapedStrings redacts the JSON strings that have escapes, where user data and whole documents live.
// It leaves markers in their place, so that the rest of the line can be redacted without breaking them.
func setAsideEscapedStrings(line string, depth int) (marked string, restore func(string) string) {
	if !strings.Contains(line, `\`) || strings.Contains(line, marker) {
		return line, func(line string) string { return line }
	}
	kept := map[string]string{}
	out := editor{text: line}
	for at := 0; at < len(line); at++ {
		if line[at] != '"' {
			continue
		}
		from := at
		at = closingQuote(line, at)
		quoted := line[from:min(at+1, len(line))]
		var text string
		if !strings.Contains(quoted, `\`) || json.Unmarshal([]byte(quoted), &text) != nil {
			continue
		}
		redacted := Mask
		if depth < maxDepth {
			redacted = redact(text, depth+1)
		}
		if redacted != text {
			quoted = quote(redacted)
		}
		name := marker + strconv.Itoa(len(kept)) + marker
		kept[name] = quoted[1 : len(quoted)-1]
		out.replace(span{from + 1, at}, name)
	}
	return out.String(), func(line string) string {
		return setAside.ReplaceAllStringFunc(line, func(name string) string { return kept[name] })
	}
}

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
