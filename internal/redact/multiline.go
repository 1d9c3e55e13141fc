package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	keyStart = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*(?:PRIVATE KEY|Static key)[A-Z0-9 ]*-----["'\s]*$`)
	keyLine  = regexp.MustCompile(`[A-Za-z0-9+/=]+(["'\s]*)$`)
)

// longestSecret is how many lines one secret is taken to have at most.
const longestSecret = 120

// hidePrivateKeys hides PEM bodies, even when each line has a log's prefix or the end is cut off.
func hidePrivateKeys(lines []string) {
	left := 0
	for i, line := range lines {
		switch {
		case strings.Contains(line, "-----BEGIN ") && keyStart.MatchString(line):
			left = longestSecret
		case left == 0:
		case strings.Contains(line, "-----END "):
			left = 0
		default:
			left--
			lines[i] = keyLine.ReplaceAllString(line, Mask+"$1")
		}
	}
}

var (
	hereDocument = regexp.MustCompile(`<<-?\s*["']?([A-Za-z_]+)`)
	secretTarget = regexp.MustCompile(`chpasswd|-stdin|/[\w.-]*(?i:token|secret|password|[._-]key)(?:\.txt)?(?:[\s"']|$)`)
	openString   = regexp.MustCompile(`^\s*(?:export )?([\w.-]+)\s*=\s*(?:("""|''')|(")[^"]*$|(')[^']*$)`)
)

// endOfSecret returns the text that closes a secret which starts on the line and goes on, or "".
// That is a here-document for a secret's file or command, or a string in a script or in TOML.
func endOfSecret(line string) string {
	if strings.Contains(line, "<<") && secretTarget.MatchString(line) {
		if match := hereDocument.FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	name, _, assigns := strings.Cut(line, "=")
	if !assigns || strings.Count(line, `"`)%2 == 0 && strings.Count(line, `'`)%2 == 0 || secrecyOf(name) < secret {
		return ""
	}
	if match := openString.FindStringSubmatch(line); match != nil {
		return match[2] + match[3] + match[4]
	}
	return ""
}

// hideOpenSecrets hides the later lines of such secrets, if their end is in the text.
func hideOpenSecrets(lines []string) {
	for i := 0; i < len(lines); i++ {
		end := endOfSecret(lines[i])
		if end == "" {
			continue
		}
		rest := lines[i+1 : min(len(lines), i+1+longestSecret)]
		last := slices.IndexFunc(rest, func(line string) bool { return strings.Contains(line, end) })
		if last < 0 || strings.Count(rest[last], end) > 1 {
			continue // it was cut off, and that is another string
		}
		for j, line := range rest[:last+1] {
			text := span{skip(line, 0, isBlank), len(strings.TrimRight(line, "\r"))}
			if j == last {
				text.to = strings.Index(line, end)
			}
			if text.from < text.to {
				rest[j] = line[:text.from] + Mask + line[text.to:]
			}
		}
		i += last + 1
	}
}
