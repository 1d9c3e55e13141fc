package english

import (
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"m6i.xlarge", "m6i.large", "resources", "Deployment", "Pod"}
	for word, want := range map[string]string{
		"m6i.larg":   "m6i.large",
		"resouces":   "resources",
		"Deploymnet": "Deployment",
		"pod":        "Pod",
		"Job":        "",
		"requests":   "",
		"":           "",
	} {
		if got, ok := Nearest(word, slices.Values(known)); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
