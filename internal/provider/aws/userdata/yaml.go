package userdata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/joinery-sh/joinery/internal/yamlalias"
)

// What the aliases of one stream may stand for. It is far more than fits in user data, even gzipped.
const (
	maxAliasValues = 20_000
	maxAliasBytes  = 1 << 20
)

var yamlLine = regexp.MustCompile(`line \d+`)

// parseYAML returns the documents of a stream, each a mapping, with aliases expanded and comments dropped.
// Its errors never quote the text, which may hold secrets.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	aliases := yamlalias.Budget{Values: maxAliasValues, Bytes: maxAliasBytes}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if alias := aliases.Spend(&doc); err == nil && alias != nil {
			return nil, fmt.Errorf("by line %d its aliases stand for more than %d values or %d bytes", alias.Line, maxAliasValues, maxAliasBytes)
		}
		var plain any
		if err == nil {
			err = doc.Decode(&plain) // finds duplicate keys
		}
		if err != nil {
			if line := yamlLine.FindString(err.Error()); line != "" {
				return nil, fmt.Errorf("%s is not valid YAML", line)
			}
			return nil, errors.New("it is not valid YAML")
		}
		if plain == nil {
			continue
		}
		root := expand(doc.Content[0])
		if root.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("the document at line %d is not a YAML mapping", doc.Content[0].Line)
		}
		docs = append(docs, root)
	}
}

// expand copies a tree without comments, anchors and merge keys, so that a change in one place shows in no other.
func expand(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return expand(n.Alias)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i++ {
		if n.Kind == yaml.MappingNode && i%2 == 0 && n.Content[i].Tag == "!!merge" {
			i++
			if source := expand(n.Content[i]); source.Kind == yaml.SequenceNode {
				merged = append(merged, source.Content...)
			} else {
				merged = append(merged, source)
			}
			continue
		}
		out.Content = append(out.Content, expand(n.Content[i]))
	}
	for _, source := range merged {
		for i := 0; i+1 < len(source.Content); i += 2 {
			if get(out, source.Content[i].Value) == nil {
				out.Content = append(out.Content, source.Content[i], source.Content[i+1])
			}
		}
	}
	return out
}

// get returns the node at a path of keys, or nil.
func get(n *yaml.Node, path ...string) *yaml.Node {
	if n == nil || len(path) == 0 {
		return n
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == path[0] {
			return get(n.Content[i+1], path[1:]...)
		}
	}
	return nil
}

// text returns the scalar at a path of keys, or "".
func text(n *yaml.Node, path ...string) string {
	if n = get(n, path...); n == nil || n.Tag == "!!null" {
		return ""
	}
	return n.Value
}

// set puts a value at a path of keys, making the mappings on the way.
func set(n, value *yaml.Node, path ...string) {
	if len(path) == 0 {
		*n = *value
		return
	}
	if n.Kind != yaml.MappingNode {
		*n = yaml.Node{Kind: yaml.MappingNode}
	}
	child := get(n, path[0])
	if child == nil {
		child = &yaml.Node{}
		n.Content = append(n.Content, scalar(path[0]), child)
	}
	set(child, value, path[1:]...)
}

func scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}
