package disrupt_test

import (
	"testing"
	"time"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/disrupt"
)

func TestFingerprint(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		same   bool
	}{
		"a minute passes":            {func(w *world) { w.now = w.now.Add(time.Minute) }, true},
		"half an hour passes":        {func(w *world) { w.now = w.now.Add(30 * time.Minute) }, false},
		"there is a new catalogue":   {func(w *world) { w.sell(testCatalog()) }, false},
		"a node is added":            {func(w *world) { w.node("b", "m.2") }, false},
		"the pool wants less saving": {func(w *world) { w.annotatePool(v1.AnnotationMinSaving, "1%") }, false},
		"no node may be moved":       {func(w *world) { w.pdb("web", "web", 0) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.node("a", "m.4")
			w.pods("a", "web", 4, 1)
			before, _ := disrupt.NewPolicy(w.input(), disrupt.Live).Fingerprint()
			tc.change(w)
			after, _ := disrupt.NewPolicy(w.input(), disrupt.Live).Fingerprint()
			if same := before.Equal(after); same != tc.same {
				t.Errorf("the fingerprint is the same: %t, want %t", same, tc.same)
			}
		})
	}
}
