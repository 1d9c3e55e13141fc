package loop_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/joinery-sh/joinery/internal/loop"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

func TestTheDeletionOfANamesake(t *testing.T) {
	node := func(uid types.UID, version string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: uid, ResourceVersion: version}}
	}
	for name, tc := range map[string]struct {
		deleted *corev1.Node
		want    int
	}{
		"an earlier one leaves the object":               {node("earlier", "9"), 1},
		"a later one shows that its deletion was missed": {node("later", "11"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := fake.New(fake.Options{Catalog: simtest.Catalog(), Now: time.Now})
			l := loop.New(loop.Config{Settings: loop.DefaultSettings(), Provider: cloud, Clock: time.Now})
			l.Observe(node("known", "10"))
			l.Forget(tc.deleted)
			if got := len(l.Snapshot().Hosts); got != tc.want {
				t.Errorf("%d hosts, want %d", got, tc.want)
			}
		})
	}
}
