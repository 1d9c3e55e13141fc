// Package yamltree reads and edits parsed YAML, and limits what its aliases expand to.
package yamltree

import (
	"iter"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Fields yields the keys and values of a mapping, in order. Any other node has none.
func Fields(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// IsMerge reports whether a key is <<, which brings in the fields of other mappings.
func IsMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// Get returns the node at a path of keys, or nil.
func Get(n *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return n
	}
	for key, value := range Fields(n) {
		if key.Value == path[0] {
			return Get(value, path[1:]...)
		}
	}
	return nil
}

// Text returns the scalar at a path of keys, or "".
func Text(n *yaml.Node, path ...string) string {
	if found := Get(n, path...); found != nil && found.Tag != "!!null" {
		return found.Value
	}
	return ""
}

// Set puts a value at a path of keys, and makes the mappings on the way.
func Set(n, value *yaml.Node, path ...string) {
	if len(path) == 0 {
		*n = *value
		return
	}
	if n.Kind != yaml.MappingNode {
		*n = yaml.Node{Kind: yaml.MappingNode}
	}
	child := Get(n, path[0])
	if child == nil {
		child = &yaml.Node{}
		n.Content = append(n.Content, String(path[0]), child)
	}
	Set(child, value, path[1:]...)
}

// String returns a node that holds a string.
func String(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

var parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:(?:unmarshal errors:\s+)?line (\d+): )?(.*)`)

// SplitError takes apart an error of the YAML libraries, which give the line only as text. The line is 0 if there is none.
func SplitError(err error) (line int, reason string) {
	parts := parserError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}
