package yamltree

import (
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestAnEditOfAnExpandedTreeShowsInOnePlace(t *testing.T) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte("a: &a {x: one, y: two, z: null}\nb: {<<: *a, y: own}\nc: *a\n"), &doc); err != nil {
		t.Fatal(err)
	}
	root := Expand(doc.Content[0])
	Set(root, String("new"), "c", "x")
	Set(root, String("made"), "d", "x")
	for path, want := range map[[2]string]string{
		{"a", "x"}: "one", {"a", "z"}: "", {"b", "x"}: "one", {"b", "y"}: "own", {"c", "x"}: "new", {"d", "x"}: "made", {"e", "x"}: "",
	} {
		if got := Text(root, path[:]...); got != want {
			t.Errorf("%v: got %q, want %q", path, got, want)
		}
	}
}

func TestSplitError(t *testing.T) {
	for text, want := range map[string]int{"a: 1\nb: 2\nc: d: e\n": 3, "a: 1\na: 2\n": 2} {
		var value any
		if line, reason := SplitError(yaml.Unmarshal([]byte(text), &value)); line != want || reason == "" {
			t.Errorf("%q: got line %d, %q; want line %d", text, line, reason, want)
		}
	}
}
