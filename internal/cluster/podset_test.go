package cluster

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPodSetAgreesWithSortingAfresh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		set          podSet
		members      []*Pod
		listed, want []*Pod
	)
	for step := range 5000 {
		name := strconv.Itoa(random.IntN(40))
		if i := slices.IndexFunc(members, func(p *Pod) bool { return p.Name == name }); i >= 0 {
			set.remove(members[i])
			members = slices.Delete(members, i, i+1)
		}
		if random.IntN(2) == 0 {
			p := &Pod{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}}
			set.add(p)
			members = append(members, p)
		}
		if held := len(set.sorted) + len(set.added); set.len() != len(members) || held > 2*len(members)+1 {
			t.Fatalf("step %d: the set counts %d pods and holds %d, for %d members", step, set.len(), held, len(members))
		}
		if random.IntN(30) > 0 {
			continue
		}
		if !slices.Equal(listed, want) {
			t.Fatalf("step %d: an earlier list has changed", step)
		}
		listed = set.list()
		if want = slices.SortedFunc(slices.Values(members), comparePods); !slices.Equal(listed, want) {
			t.Fatalf("step %d: the list is not the members in order", step)
		}
	}
}
