package redact

import (
	"regexp"
	"strings"
)

// hideAssignments hides the values of secret names anywhere in a line:
// name=value, name: value, "name": "value", --name value and <name>value</name>.
func hideAssignments(line string) string {
	out := editor{text: line}
	for at := 0; at < len(line); at++ {
		if !isNameByte(line[at]) {
			continue
		}
		name := span{at, skip(line, at, isNameByte)}
		at = name.to
		if value, ok := secretAfter(line, name); ok {
			out.hide(value)
			at = value.to - 1
		}
	}
	return out.String()
}

// A separator is how a name is joined to its value.
type separator int

const (
	noSeparator separator = iota
	equals
	colon
	space
	element // of XML
)

// separatorAfter also returns where the value starts.
func separatorAfter(line string, name span) (separator, int) {
	at := skip(line, name.to, func(c byte) bool { return c == '\\' })
	if at < len(line) && isQuote(line[at]) {
		at++
		if strings.HasPrefix(line[at:], "]") { // as in env["TOKEN"] = ...
			at++
		}
	}
	at = skip(line, at, isBlank)
	rest := line[at:]
	switch {
	case strings.HasPrefix(rest, ":: "): // base64 in LDIF
		return equals, at + len(":: ")
	case rest == "", strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "://"), strings.HasPrefix(rest, "=="):
		return noSeparator, 0
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, ":="):
		return equals, skip(line, at+2, isBlank)
	case rest[0] == '=' && at == name.to && strings.HasPrefix(rest, "= ") && assignmentAhead.MatchString(rest[1:]):
		return noSeparator, 0 // it is empty
	case rest[0] == '=':
		return equals, skip(line, at+1, isBlank)
	case rest[0] == ':':
		return colon, skip(line, at+1, isBlank)
	case rest[0] == '>' && name.from > 0 && line[name.from-1] == '<':
		return element, at + 1
	case isBlank(line[name.to]) && rest[0] != '-':
		return space, at
	}
	return noSeparator, 0
}

// secretAfter returns the value that follows a name, if it is a secret.
func secretAfter(line string, nameAt span) (span, bool) {
	name := nameAt.of(line)
	between, at := separatorAfter(line, nameAt)
	isFlag := name[0] == '-' && len(name) > 3
	if between == noSeparator || at == len(line) || between == space && !isFlag && !strings.Contains(name, "_") {
		return span{}, false
	}
	level := secrecyOf(name)
	if level == public {
		return span{}, false
	}
	value, quoted := valueAt(line, at, between)
	bareJSON := !quoted && isQuote(line[nameAt.to]) && between == colon
	switch text := value.of(line); {
	case quoted, between == element:
	case len(text) > longestValue && !strings.HasPrefix(text, encodedCertificate):
		return value, true // to judge each name inside it would take quadratic time
	case bareJSON, opensStructure(text) && between == colon:
		return span{}, false // hideByPlace has dealt with it
	case between == space && !isFlag && !looksChosen(text) && !isTableRow(line, nameAt, value):
		return span{}, false
	case between == colon && isProse(line, nameAt, value, level):
		return span{}, false
	case level < secret, isFlag, between == space, isPlaceholder(text), isMasked(text):
	case isVariable(name) && nameAt.from > 0 && isQuote(line[nameAt.from-1]): // as in "NAME=two words"
		value.to = endOfPhrase(line[:closingQuote(line[:min(len(line), value.to+longestValue)], nameAt.from-1)], value.to)
	case isFirstInLine(line, nameAt.from), strings.HasSuffix(line[:nameAt.from], "export "):
		value.to = endOfPhrase(line, value.to) // a password can have several words
	}
	return value, isSecret(name, level, value.of(line))
}

const longestValue = 4096 // bytes

var linePrefix = regexp.MustCompile(`^[\s#>+-]*(?:(?:export|ENV) )?$`)

func isFirstInLine(line string, at int) bool {
	const longestPrefix = 200
	return at < longestPrefix && linePrefix.MatchString(line[:at])
}

// isTableRow reports whether a line is a variable and its value in two columns.
func isTableRow(line string, name, value span) bool {
	return isVariable(name.of(line)) && line[name.to:value.from] != " " && has(value.of(line), isLower)
}

func opensStructure(value string) bool {
	return strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") || strings.HasPrefix(value, "map[")
}

// isProse tells "failed to get token: Unauthorized" and "ExpiredToken: The token ..." from a name with its value.
func isProse(line string, nameAt, valueAt span, level secrecy) bool {
	name, value := nameAt.of(line), valueAt.of(line)
	switch {
	case nameAt.from > 0 && line[nameAt.from-1] == ':':
		return true // inside an ARN or the name of a permission
	case nameAt.from > 0 && line[nameAt.from-1] == '/':
		return !looksGenerated(value) // after the name of an object
	case isVariable(name), looksChosen(value), authScheme.MatchString(line[skip(line, nameAt.to+1, isBlank):]):
		return false
	case isFirstInLine(line, nameAt.from):
		return isMessage(name, line[valueAt.from:])
	case valueAt.from == nameAt.to+1:
		return level != password // as Go prints a struct
	}
	lastWord := valueAt.to == len(line) || !isBlank(line[valueAt.to]) || all(line[valueAt.to:], isBlank)
	isHeader := isUpper(name[0]) && strings.Contains(name, "-")
	return !isHeader && (level != password || !lastWord)
}

// subject matches an error code, the kind and name of an object, or a word that is common as a name.
var subject = regexp.MustCompile(`^(?:(?:[A-Z]+[a-z]+){2,}|[a-z]+/[a-z0-9/-]+|auth|authorization|signature)$`)

// isMessage reports whether a name and the rest of its line read like "ExpiredToken: The token has expired".
func isMessage(name, rest string) bool {
	const shortestSentence = 3 // spaces
	return strings.Count(rest[:min(len(rest), 200)], " ") >= shortestSentence && secrecyOf(name) != password && subject.MatchString(name)
}

var notChosen = regexp.MustCompile(`^(?:[\d.:]+[a-zµ]{0,3}|\w+://.*|/.*|[a-z0-9-]+(?:[./][a-z0-9-]+)+(?::\d+)?|\w+:.*|AADSTS\d+)[.:]?$`)

// looksChosen reports whether a word in a sentence is more like a password than like a word, a number or an address.
func looksChosen(word string) bool {
	return len(word) >= 6 && has(word, isLetter) && (has(word, isDigit) || strings.ContainsAny(word, "!@#$%^&*+")) && !notChosen.MatchString(word)
}

var (
	authScheme      = regexp.MustCompile(`^(?i:bearer|basic|token|digest|negotiate|apikey|splunk|ssws) +`)
	assignmentAhead = regexp.MustCompile(`^[;&, ]+(?:[A-Z][a-z]+ )?[A-Za-z_][\w.-]*=[^=]`)
)

// valueAt returns the value that starts at line[at], without its quotes or a scheme such as Bearer.
func valueAt(line string, at int, between separator) (value span, quoted bool) {
	afterEscapes := skip(line, at, func(c byte) bool { return c == '\\' })
	value = span{at, len(line)}
	switch {
	case between == element:
		if end := strings.Index(line[at:min(len(line), at+longestValue)], "</"); end >= 0 {
			return span{at, at + end}, false
		}
		return span{at, at}, false // as in "--token <token> --v 2"
	case isQuote(line[at]) && at+1 < len(line) && endsString(line, at):
		return span{at, at}, false
	case isQuote(line[at]):
		value, quoted = span{at + 1, closingQuote(line, at)}, true
	case afterEscapes < len(line) && isQuote(line[afterEscapes]): // in a string that is cut off
		value.from, quoted = afterEscapes+1, true
		if end := strings.Index(line[value.from:], line[at:value.from]); end >= 0 {
			value.to = value.from + end
		}
	}
	value.from += len(authScheme.FindString(value.of(line)))
	if !quoted {
		value.to = endOfWord(line, value.from)
	}
	return value, quoted
}

// endsString reports whether the quote at line[at] closes a string, as in ["--token=", "x"] or "Password: ".
func endsString(line string, at int) bool {
	const farthest = 4096
	return strings.IndexByte(",]} \r", line[at+1]) >= 0 && at < farthest && strings.Count(line[:at], line[at:at+1])%2 == 1
}

var placeholderAhead = regexp.MustCompile(`^(?:<[a-z _-]+>|<[A-Z _-]+>|<set to the key |` +
	`\$?\{\{[^{}]{0,200}\}\}|\$\{[\w.]+\}|\$\([a-zA-Z_]|\([a-z ]+\)|\d+ bytes\b)`)

// endOfWord returns where a value without quotes ends. Punctuation ends it only if it could not be part of a password.
func endOfWord(line string, from int) int {
	if ahead := placeholderAhead.FindString(line[from:]); ahead != "" {
		end := from + len(ahead)
		if ahead[len(ahead)-1] != '>' && ahead[len(ahead)-1] != '}' || end == len(line) || !isAlphanumeric(line[end]) {
			return from
		}
	}
	end := from
	for ; end < len(line) && !isBlank(line[end]); end++ {
		c, rest := line[end], line[end+1:]
		if isQuote(c) && (rest == "" || !isAlphanumeric(rest[0])) ||
			c == '\\' && (rest == "" || isBlank(rest[0]) || strings.IndexByte(`"'\nr`, rest[0]) >= 0) ||
			(c == ';' || c == '&' || c == ',') && assignmentAhead.MatchString(line[end:min(len(line), end+80)]) ||
			c == ',' && rest != "" && isQuote(rest[0]) {
			break
		}
	}
	return from + len(strings.TrimRight(line[from:end], ",;)]}`"))
}

var phraseEnd = regexp.MustCompile(`^[;&,"'\\]|\s+(?:#|&&|\|\|?\s|\\\s*$|--?[A-Za-z]|[A-Za-z_][\w.-]*=)`)

// endOfPhrase returns where the words end that follow line[:at]: at a comment, a flag, another assignment or another command.
func endOfPhrase(line string, at int) int {
	rest := line[min(at, len(line)):min(at+longestValue, len(line))]
	if found := phraseEnd.FindStringIndex(rest); found != nil {
		rest = rest[:found[0]]
	}
	return at + len(strings.TrimRight(rest, " \t\r"))
}
