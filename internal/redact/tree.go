package redact

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// A tree is the structure of YAML, JSON and the like. It is read from indentation and brackets alone, so that
// text which is cut off, commented out or part of a log has one too. Every line that is not blank is a node.
type tree struct {
	text  string
	nodes []node // in the order of the text, after the root
}

// A node is a key with its value, an item of a list, or any other line. Links are indexes, and 0 is none.
type node struct {
	key, value            span // the key without its quotes; the value with them, and only its first line
	parent, first, next   int32
	last                  int32 // of its children
	inFlow, opens, marked bool  // it is inside brackets; its value is a bracket; it is a comment or has a diff's mark
}

func (t *tree) key(n int32) string   { return t.nodes[n].key.of(t.text) }
func (t *tree) value(n int32) string { return unquoted(t.text, t.nodes[n].value).of(t.text) }

func (t *tree) children(n int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for child := t.nodes[n].first; child != 0 && yield(child); {
			child = t.nodes[child].next
		}
	}
}

func (t *tree) add(parent int32, n node) int32 {
	index := int32(len(t.nodes))
	n.parent = parent
	t.nodes = append(t.nodes, n)
	p := &t.nodes[parent]
	if p.first == 0 {
		p.first = index
	} else {
		t.nodes[p.last].next = index
	}
	p.last = index
	return index
}

// maxNesting bounds the depth of a tree. What lies deeper joins the deepest node.
const maxNesting = 100

// A level is a node that later lines can belong to. Its indent is twice its column, plus one for a list's dash,
// which may stand in the column of its key.
type level struct {
	node   int32
	indent int
}

func parseTree(text string) *tree {
	t := &tree{text: text, nodes: make([]node, 1, 4+strings.Count(text, "\n"))}
	document := t.add(0, node{})
	var open, inComment []level // comments have levels of their own, so that one does not end the block around it
	wasComment := false
	for from := 0; from < len(text); {
		line, _, _ := strings.Cut(text[from:], "\n")
		start, end := from, from+len(strings.TrimRight(line, " \t\r"))
		from += len(line) + 1
		at := skip(text[:end], start, isBlank)
		prefix := logPrefixLength(text[at:end])
		start, at = start+prefix, skip(text[:end], at+prefix, isBlank) // columns leave the prefix out
		switch {
		case at == end:
		case text[start:end] == "---":
			document, open, wasComment = t.add(0, node{}), open[:0], false
		case text[at] == '#':
			if !wasComment {
				inComment, wasComment = append(inComment[:0], open...), true
			}
			content := skip(text[:end], at, func(c byte) bool { return c == '#' || isBlank(c) })
			if content < end {
				inComment = t.addLine(document, inComment, max(at, content-len("# "))-start, span{content, end}, true)
			}
		default:
			marked := hasDiffMark(text[at:end])
			if marked {
				at = skip(text[:end], at+1, isBlank)
			}
			tabs := strings.Count(text[start:at], "\t") // one typed among spaces most often stands for two
			open, wasComment = t.addLine(document, open, at-start+tabs, span{at, end}, marked), false
		}
	}
	return t
}

var logPrefix = regexp.MustCompile(`^(?:(?:[A-Z][a-z]{2} +\d+ [\d:.]+|\d{4}-[\dT:.+Z-]+|\[ *[\d.]+\])(?: \S+)? \S+\[\d+\]:|\d{4}-\d\d-\d\dT[\d:.]+Z) `)

// logPrefixLength measures what the journal or a CI job puts before a line of a document that a script printed.
func logPrefixLength(line string) int {
	head := line[:min(len(line), 160)]
	if !strings.Contains(head, "]: ") && !strings.Contains(head, "Z ") {
		return 0
	}
	return len(logPrefix.FindString(head))
}

// hasDiffMark tells a line that a diff adds or removes from an item of a list, which has fewer spaces after its dash.
func hasDiffMark(content string) bool {
	return strings.HasPrefix(content, "+ ") || strings.HasPrefix(content, "-    ") || strings.HasPrefix(content, "-  - ")
}

// addLine adds the content of a line, which starts in the given column, and returns the levels that are then open.
func (t *tree) addLine(document int32, open []level, column int, content span, marked bool) []level {
	text := t.text[:content.to]
	push := func(indent int, n node) int32 {
		for len(open) > 0 && (open[len(open)-1].indent >= indent || len(open) > maxNesting) {
			open = open[:len(open)-1]
		}
		parent := document
		if len(open) > 0 {
			parent = open[len(open)-1].node
		}
		n.marked = marked
		open = append(open, level{t.add(parent, n), indent})
		return open[len(open)-1].node
	}
	at, indent := content.from, 2*column
	isItem := text[at:] == "-" || strings.HasPrefix(text[at:], "- ")
	if isItem {
		at, indent = skip(text, at+1, isBlank), indent+1
	}
	key, valueAt := keyAt(text, at, false)
	if isItem && key.to > key.from {
		push(indent, node{})
		indent = 2 * (column + at - content.from)
	}
	valueAt = skipProperties(text, valueAt)
	n := push(indent, node{key: key, value: lineValue(text, valueAt, key.to > key.from && isQuote(text[key.to]))})
	t.addFlows(n)
	return open
}

// keyAt returns the key at text[at], if there is one, and where the value starts.
func keyAt(text string, at int, inFlow bool) (key span, valueAt int) {
	key = span{at, skip(text, at, func(c byte) bool { return isNameByte(c) || c == '/' })}
	after := key.to
	quoted := at < len(text) && isQuote(text[at])
	if quoted {
		key = span{at + 1, closingQuote(text, at)}
		after = min(key.to+1, len(text))
	}
	after = skip(text, after, isBlank)
	rest := text[after:]
	isKey := strings.HasPrefix(rest, ":") && (quoted || len(rest) == 1 || isBlank(rest[1])) || !inFlow && after > key.to && strings.HasPrefix(rest, "= ")
	if !isKey || key.from == key.to {
		return span{at, at}, at
	}
	return key, skip(text, after+1, isBlank)
}

// skipProperties skips a YAML anchor or tag before a value.
func skipProperties(text string, at int) int {
	if !strings.HasPrefix(text[at:], "&") && !strings.HasPrefix(text[at:], "!!") {
		return at
	}
	end := skip(text, at+1, func(c byte) bool { return isNameByte(c) || c == '!' })
	if end < len(text) && isBlank(text[end]) {
		return skip(text, end, isBlank)
	}
	return at
}

// lineValue returns the value from text[at] to the end of text, without a comment or JSON's comma.
func lineValue(text string, at int, isJSON bool) span {
	if at < len(text) && isQuote(text[at]) {
		end := min(closingQuote(text, at)+1, len(text))
		if end == len(text) || !isAlphanumeric(text[end]) {
			return span{at, end}
		}
	}
	value, _, _ := strings.Cut(text[at:], " #")
	if strings.HasPrefix(value, "#") {
		value = ""
	}
	if isJSON && !opensStructure(value) {
		value, _, _ = strings.Cut(value, ",")
		value = strings.TrimRight(value, "}]")
	}
	return span{at, at + len(strings.TrimRight(value, " \t"))}
}

// addFlows adds what stands in brackets: the node's whole value, or objects further along in a line of a log.
func (t *tree) addFlows(n int32) {
	value := t.nodes[n].value
	text := t.text[:value.to]
	if value.from == value.to {
		return
	}
	at := value.from
	if opening := strings.TrimRight(value.of(text), ","); (text[at] == '{' || text[at] == '[') && !strings.HasPrefix(opening, "{{") {
		before := len(t.nodes)
		end, closed := t.addFlow(n, text, at, 0)
		// "[hunter2" and "[a]b" are more likely to be passwords than lists.
		t.nodes[n].opens = closed && strings.Trim(text[end:], ",") == "" || len(opening) == 1 ||
			slices.ContainsFunc(t.nodes[before:], func(child node) bool { return child.key.to > child.key.from })
		at = end
	}
	// A quoted value on a line of its own is followed by nothing that the span covers, so look to the end of the line.
	if isQuote(text[value.from]) {
		line, _, _ := strings.Cut(t.text[value.to:], "\n")
		text = t.text[:value.to+len(line)]
	}
	for at < len(text) {
		next := strings.IndexAny(text[at:], "{[")
		if next < 0 {
			return
		}
		at += next
		if _, valueAt := keyAt(text, skip(text, at+1, isBlank), true); valueAt > skip(text, at+1, isBlank) || strings.HasPrefix(text[at:], `["`) {
			at, _ = t.addFlow(t.add(0, node{opens: true}), text, at, 0)
		} else {
			at++
		}
	}
}

// addFlow adds the entries after the bracket at text[at]. It returns where they end, and whether a bracket closed them.
func (t *tree) addFlow(parent int32, text string, at, depth int) (end int, closed bool) {
	for at++; ; {
		at = skip(text, at, func(c byte) bool { return isBlank(c) || c == ',' })
		if at == len(text) {
			return at, false
		}
		if text[at] == '}' || text[at] == ']' {
			return at + 1, true
		}
		key, from := keyAt(text, at, true)
		n := t.add(parent, node{key: key, inFlow: true})
		switch rest := text[from:]; {
		case rest == "":
			at = from
		case (rest[0] == '{' || rest[0] == '[') && depth < maxNesting:
			t.nodes[n].opens = true
			at, _ = t.addFlow(n, text, from, depth+1)
		case isQuote(rest[0]):
			at = min(closingQuote(text, from)+1, len(text))
		default:
			at = endOfFlowValue(text, from)
		}
		t.nodes[n].value = span{from, from + len(strings.TrimRight(text[from:at], " \t"))}
	}
}

// endOfFlowValue finds the comma or bracket after a value without quotes, passing over the braces of ${NAME}.
func endOfFlowValue(text string, at int) int {
	inVariable := false
	for ; at < len(text); at++ {
		switch c := text[at]; {
		case strings.HasPrefix(text[at:], "${"):
			inVariable = true
		case c == '}' && inVariable:
			inVariable = false
		case c == ',' || c == '}' || c == ']':
			return at
		}
	}
	return at
}
