package yamltree

import "go.yaml.in/yaml/v3"

// AliasLimit is how much aliases may still add, in values and in bytes of text. The YAML libraries limit only
// the share of values that come from aliases, so one long string that is named many times gets past them.
type AliasLimit struct{ Values, Bytes int }

// Spend takes from the limit what the aliases in a tree stand for. It returns the alias at which the limit
// runs out, or nil. Its work is bounded by the size of the tree and the limit.
func (l *AliasLimit) Spend(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode && !l.spendAll(n.Alias) {
		return n
	}
	for _, child := range n.Content {
		if alias := l.Spend(child); alias != nil {
			return alias
		}
	}
	return nil
}

// spendAll takes a whole subtree from the limit. One that contains itself uses the limit up.
func (l *AliasLimit) spendAll(root *yaml.Node) bool {
	l.Values--
	for todo := []*yaml.Node{root}; len(todo) > 0; {
		n := todo[len(todo)-1]
		todo = append(todo[:len(todo)-1], n.Content...)
		l.Values -= len(n.Content)
		l.Bytes -= len(n.Value)
		if n.Kind == yaml.AliasNode {
			todo = append(todo, n.Alias)
		}
		if l.Values < 0 || l.Bytes < 0 {
			return false
		}
	}
	return true
}

// Expand copies a tree without comments, aliases and merge keys, so that a change in one place shows in no other.
// The tree must have passed an AliasLimit.
func Expand(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return Expand(n.Alias)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	if n.Kind != yaml.MappingNode {
		for _, child := range n.Content {
			out.Content = append(out.Content, Expand(child))
		}
		return out
	}
	var merged []*yaml.Node
	for key, value := range Fields(n) {
		switch value := Expand(value); {
		case !IsMerge(key):
			out.Content = append(out.Content, Expand(key), value)
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		for key, value := range Fields(source) {
			if Get(out, key.Value) == nil {
				out.Content = append(out.Content, key, value)
			}
		}
	}
	return out
}
