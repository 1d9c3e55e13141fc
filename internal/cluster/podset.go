package cluster

import (
	"slices"
)

// podSet keeps pods in order of namespace and name. It collects changes, and merges them in when it is listed.
// A pod is added once at most, and removed only while it is a member.
type podSet struct {
	sorted  []*Pod // snapshots share it, so it is never changed
	added   []*Pod
	removed map[*Pod]bool
}

func (s *podSet) len() int { return len(s.sorted) + len(s.added) - len(s.removed) }

func (s *podSet) add(p *Pod) { s.added = append(s.added, p) }

func (s *podSet) remove(p *Pod) {
	if s.removed == nil {
		s.removed = map[*Pod]bool{}
	}
	s.removed[p] = true
	if len(s.removed) > s.len() {
		s.list() // or a set that nobody lists would keep every version of its pods
	}
}

// list returns the same slice until the set changes.
func (s *podSet) list() []*Pod {
	if len(s.added)+len(s.removed) == 0 {
		return s.sorted
	}
	slices.SortFunc(s.added, comparePods)
	merged, rest := make([]*Pod, 0, len(s.sorted)+len(s.added)), s.sorted
	for _, p := range s.added {
		i, _ := slices.BinarySearchFunc(rest, p, comparePods)
		merged, rest = append(append(merged, rest[:i]...), p), rest[i:]
	}
	merged = slices.DeleteFunc(append(merged, rest...), func(p *Pod) bool { return s.removed[p] })
	*s = podSet{}
	if len(merged) > 0 {
		s.sorted = slices.Clip(merged)
	}
	return s.sorted
}
