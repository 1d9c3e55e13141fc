package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// hideByPlace hides values that are secret because of where they stand in a document, whatever they look like.
func hideByPlace(text string) string {
	if !strings.ContainsAny(text, ":=\n[") {
		return text
	}
	p := places{tree: parseTree(text)}
	p.visit(0, "")
	slices.SortStableFunc(p.changes, func(a, b change) int { return a.from - b.from })
	out := editor{text: text}
	for _, c := range p.changes {
		out.replace(c.span, c.with)
	}
	return out.String()
}

type change struct {
	span
	with string
}

type places struct {
	*tree
	changes []change
}

// siblings are the entries of an object that say what its other entries hold.
type siblings struct {
	kind, kindOfSecret string // the values of kind and type
	name               string // what "value" is the value of
	path               string // what "value" is the value of, in a JSON patch
	hasCertificate     bool
	isTaint            bool
}

func (p *places) siblingsUnder(n int32) (s siblings) {
	for child := range p.children(n) {
		switch p.key(child) {
		case "kind":
			s.kind = p.value(child)
		case "type", "Type":
			s.kindOfSecret = p.value(child)
		case "name", "Name", "key", "Key", "keyName", "ParameterKey":
			s.name = p.value(child)
		case "path":
			s.path = p.value(child)
		case "crt", "cert":
			s.hasCertificate = true
		case "effect", "operator":
			s.isTaint = true
		}
	}
	return s
}

var (
	// publicSecretKey matches the entries of a Secret that say whether a bootstrap token is valid.
	publicSecretKey = regexp.MustCompile(`^(token-id|expiration|description|auth-extra-groups|usage-bootstrap-\w+)$`)
	// manifestKey matches the lines of an inline manifest that say what it installs.
	manifestKey = regexp.MustCompile(`^(apiVersion|kind|metadata|name|namespace)$`)
	// secretPath matches the paths of a JSON patch under which everything is secret.
	secretPath = regexp.MustCompile(`^/(?:machine/env|environment|data|stringData|cluster/extraManifestHeaders)(?:/|$)`)
)

// visit looks at the children of n, whose own key is given.
func (p *places) visit(n int32, parent string) {
	s := p.siblingsUnder(n)
	var arguments []string // the plain items so far, which may be a command
	lastName := ""         // for a fragment or a diff, where several names and values are siblings
	for child := range p.children(n) {
		key, above := p.key(child), parent
		switch {
		case key == "name" || key == "Name":
			lastName = p.value(child)
		case key != "value" && key != "Value" && key != "ParameterValue" || s.isTaint:
		case secretPath.MatchString(s.path), s.kindOfSecret == "SecureString":
			p.hide(child, keepNone)
			continue
		case strings.HasPrefix(s.path, "/") && s.name == "":
			steps := strings.Split(s.path, "/")
			key, above = steps[len(steps)-1], steps[len(steps)-2]
		default:
			key = cmp.Or(lastName, s.name)
		}
		isArgument := p.key(child) == "" && !p.isStructure(child)
		keep, hidden := p.judge(child, key, above, s)
		switch {
		case hidden:
			p.hide(child, keep)
		case isArgument && isSecretArgument(arguments, p.value(child)):
			p.hide(child, keepNone)
		case p.nodes[child].first != 0:
			p.visit(child, key)
		}
		if isArgument {
			const remembered = 12
			arguments = append(arguments[max(0, len(arguments)-remembered):], p.value(child))
		}
	}
}

func keepNone(string) bool { return false }

// judge reports whether what node n holds is secret, and which of the keys under it are not.
func (p *places) judge(n int32, key, parent string, s siblings) (keep func(key string) bool, hidden bool) {
	switch {
	case key == "":
		return nil, false
	case key == "stringData", (key == "data" || key == "binaryData") && (s.kind == "Secret" || s.kind == "" && s.kindOfSecret != ""):
		return publicSecretKey.MatchString, p.isStructure(n)
	case key == "contents", key == "manifest" && strings.HasPrefix(s.kind, "Kube"): // Talos inline manifests
		return manifestKey.MatchString, true
	case key == "extraManifestHeaders", key == "headers", key == "httpHeaders", key == "env" && parent == "machine",
		key == "variables" && s.kind == "EnvironmentConfig", key == "environment" && s.kind == "ExtensionServiceConfig":
		return func(key string) bool { return key == "name" }, p.isStructure(n)
	case key == "content": // of a file, which can be anything
		return keepNone, true
	case key == "key" && (s.hasCertificate || holdsPrivateKey(parent)):
		return keepNone, true
	}
	level, value := secrecyOf(key), p.value(n)
	switch {
	case level == public:
		return nil, false
	case p.isStructure(n):
		// A list or map of secrets. A map under "keys" or "auth" is judged by its own names.
		words := wordsOf(key, nil)
		last := words[len(words)-1]
		isList := p.nodes[n].first != 0 && p.key(p.nodes[n].first) == ""
		return describesSecret, level >= secret && (isList || last != "key" && !secretWords[last])
	case isBlockScalar(value):
		return keepNone, level >= secret
	}
	return keepNone, isSecret(key, level, strings.TrimPrefix(value, authScheme.FindString(value))) && !isMessage(key, value)
}

// describesSecret reports whether a key under a secret's name says which secret it is, as in a pod's volume.
func describesSecret(key string) bool {
	return key == "key" || key == "apiVersion" || isDescription(key) && secrecyOf(key) == public
}

// holdsPrivateKey tells a "key" that signs certificates or tokens from a label's or a taint's, by the key above it.
func holdsPrivateKey(parent string) bool {
	parent = strings.ToLower(parent)
	return strings.HasSuffix(parent, "ca") || strings.HasSuffix(parent, "serviceaccount") || parent == "clientidentity"
}

// isSecretArgument reports whether an item of a list is the secret value of the flag before it.
func isSecretArgument(earlier []string, value string) bool {
	if len(earlier) == 0 || strings.HasPrefix(value, "-") {
		return false
	}
	if flag := earlier[len(earlier)-1]; !strings.HasPrefix(flag, "-") || !all(flag, isNameByte) {
		return false
	}
	command := strings.Join(earlier, " ") + " " + value
	return !strings.HasSuffix(hideAssignments(hideInCommands(command)), " "+value)
}

// isStructure reports whether a node's value is in the nodes under it.
func (p *places) isStructure(n int32) bool {
	return p.nodes[n].opens || p.nodes[n].value.from == p.nodes[n].value.to
}

func isBlockScalar(value string) bool {
	return value != "" && (value[0] == '|' || value[0] == '>') && strings.Trim(value[1:], "+-0123456789") == ""
}

// hide hides the value of n and all that is under it, but for the values of the keys to keep.
func (p *places) hide(n int32, keep func(key string) bool) {
	value := p.nodes[n].value
	switch {
	case p.isStructure(n):
		for child := range p.children(n) {
			if key := p.key(child); key != "" && keep(key) {
				p.visit(child, key)
			} else {
				p.hide(child, keep)
			}
		}
	case isBlockScalar(value.of(p.text)):
		p.hideLines(n, keep, "# "+Mask)
	default:
		p.hideScalar(n)
	}
}

var variableName = regexp.MustCompile(`^[A-Z][A-Z0-9]*_[A-Z0-9_]+=`)

func (p *places) hideScalar(n int32) {
	self := p.nodes[n]
	value := unquoted(p.text, self.value)
	text := value.of(p.text)
	if p.key(n) == "" {
		value.from += len(variableName.FindString(text))
	} else {
		value.from += len(authScheme.FindString(text))
	}
	if isPlaceholder(value.of(p.text)) && self.first == 0 || strings.Trim(text, "{}[],") == "" && text != "" {
		return
	}
	mask := maskFor(value.of(p.text))
	quoted := isQuote(p.text[self.value.from])
	switch {
	case quoted && value.to == self.value.to && self.first != 0:
		mask += p.text[self.value.from : self.value.from+1] // its closing quote goes with the later lines
	case !quoted && self.key.to > self.key.from && p.text[self.key.to] == '"':
		mask = `"` + mask + `"` // a number in JSON
	}
	p.changes = append(p.changes, change{value, mask})
	p.hideLines(n, keepNone, "") // the rest of a folded string
}

// hideLines replaces the lines under n, but for those with a key to keep.
func (p *places) hideLines(n int32, keep func(key string) bool, with string) {
	for child := range p.children(n) {
		self := p.nodes[child]
		if self.inFlow {
			continue
		}
		if at := max(self.key.from, self.value.from); at > 0 && !keep(p.key(child)) && p.value(child) != "---" {
			p.hideLine(at, self.marked, with)
		}
		p.hideLines(child, keep, with)
	}
}

// hideLine replaces the line that holds an offset, after its indentation.
func (p *places) hideLine(at int, marked bool, with string) {
	start := strings.LastIndexByte(p.text[:at], '\n') + 1
	line, _, _ := strings.Cut(p.text[start:], "\n")
	line = strings.TrimRight(line, "\r")
	indent := skip(line, 0, isBlank)
	indent = skip(line, indent+logPrefixLength(line[indent:]), isBlank)
	if marked {
		indent = skip(line, indent, func(c byte) bool { return isBlank(c) || c == '#' || c == '+' || c == '-' })
		with = strings.TrimPrefix(with, "# ")
	}
	p.changes = append(p.changes, change{span{start + indent, start + len(line)}, with})
}
