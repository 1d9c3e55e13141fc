// Package yamlalias bounds what YAML's aliases expand to. The YAML libraries bound only the share of
// values that come from aliases, so one long string that is named many times gets past them.
package yamlalias

import "go.yaml.in/yaml/v3"

// Budget is how much aliases may still add, in values and in bytes of text.
type Budget struct{ Values, Bytes int }

// Spend takes from the budget what the aliases in a tree stand for. It returns the alias at which the budget
// runs out, or nil. Its work is bounded by the size of the tree and the budget.
func (b *Budget) Spend(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode && !b.spendAll(n.Alias) {
		return n
	}
	for _, child := range n.Content {
		if alias := b.Spend(child); alias != nil {
			return alias
		}
	}
	return nil
}

// spendAll takes a whole subtree from the budget. One that contains itself uses the budget up.
func (b *Budget) spendAll(root *yaml.Node) bool {
	b.Values--
	for todo := []*yaml.Node{root}; len(todo) > 0; {
		n := todo[len(todo)-1]
		todo = append(todo[:len(todo)-1], n.Content...)
		b.Values -= len(n.Content)
		b.Bytes -= len(n.Value)
		if n.Kind == yaml.AliasNode {
			todo = append(todo, n.Alias)
		}
		if b.Values < 0 || b.Bytes < 0 {
			return false
		}
	}
	return true
}
