package plan_test

import (
	"slices"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
	pt "github.com/joinery-sh/joinery/internal/plan/plantest"
)

// carriedOut returns the snapshot of a cluster once its plan has been carried out, without the refused pods.
func carriedOut(c *pt.Cluster) *cluster.Snapshot {
	s := c.Snapshot()
	for _, m := range pt.Machines(s, plan.Plan(s, plan.Options{}), 0) {
		if m.Claim != nil {
			choice, _ := c.Catalog.Find(m.Node.Labels)
			pt.Launch(m.Claim, choice)
			c.Add(m.Claim, m.Node)
		}
		for _, pod := range m.Planned {
			pt.On(m.Node.Name)(pod)
		}
	}
	s = c.Snapshot()
	s.Pending = nil
	return s
}

// Whatever was asked and undone before, a what-if must give a plan that holds for the cluster without that host.
func TestWhatIfsHold(t *testing.T) {
	eachCluster(t, func(t *testing.T, seed uint64, c *pt.Cluster) {
		if seed%3 != 0 {
			return
		}
		s := carriedOut(c)
		f := plan.NewFleet(s, plan.Options{})
		for i, h := range s.Hosts[:min(len(s.Hosts), 6)] {
			mark := f.Mark()
			f.Remove(h)
			result := f.Plan(h.Pods, nil)

			after := *s
			after.Hosts, after.Pending = slices.Delete(slices.Clone(s.Hosts), i, i+1), h.Pods
			for _, answer := range []plan.Result{result, f.PlanRough(h.Pods, nil)} {
				if err := pt.Check(&after, answer); err != nil {
					t.Fatalf("without %s: %v\n%s", h.Name(), err, outline(answer))
				}
			}
			for _, l := range result.Launches {
				opened := f.Open(l)
				for _, pod := range l.Pods {
					f.Place(pod, opened)
				}
			}
			f.Undo(mark)
			f.Remove(h)
			equal(t, "the answer after an undo", outline(f.Plan(h.Pods, nil)), outline(result))
			f.Undo(mark)
		}
	})
}

func TestFitsDoesNotDependOnEarlierQuestions(t *testing.T) {
	eachCluster(t, func(t *testing.T, seed uint64, c *pt.Cluster) {
		if seed%3 != 0 {
			return
		}
		s := carriedOut(c)
		if len(s.Hosts) < 2 {
			return
		}
		hosts := s.Hosts[:min(len(s.Hosts), 8)]
		answers := func(f *plan.Fleet) (fits []bool) {
			for _, from := range hosts {
				for _, pod := range from.Pods {
					for _, to := range hosts {
						fits = append(fits, pod.Movable() && f.Fits(pod, to))
					}
				}
			}
			return fits
		}
		asked, fresh := plan.NewFleet(s, plan.Options{}), plan.NewFleet(s, plan.Options{})
		start, before := asked.Mark(), answers(asked)
		for _, f := range []*plan.Fleet{asked, fresh} {
			f.Remove(hosts[0])
			if i := slices.IndexFunc(hosts[0].Pods, (*cluster.Pod).Movable); i >= 0 {
				f.Place(hosts[0].Pods[i], hosts[1])
			}
		}
		equal(t, "the answers after a move", answers(asked), answers(fresh))
		asked.Undo(start)
		equal(t, "the answers after an undo", answers(asked), before)
	})
}

func TestFleet(t *testing.T) {
	pool := limited(pt.Pool("default"), "nodes", "2")
	c := world(pool, pt.DaemonSet("d", 100, 0))
	for _, name := range []string{"n0", "n1"} {
		claim, node := managed(name, pool, choice("c1.x4", "zone-a"))
		c.Add(claim, node)
		c.AddPods(pt.Pods(name, 1, 1000, 0, pt.On(name), labelled("app", "a"), pt.Apart(0, hostname, pt.App("a")))...)
	}
	s := c.Snapshot()
	f := plan.NewFleet(s, plan.Options{})
	pod, start := s.Hosts[0].Pods[0], f.Mark()
	equal(t, "refused at the limit", refused(f.Plan([]*cluster.Pod{pod}, nil)), 1)

	f.Remove(s.Hosts[0])
	result := f.Plan([]*cluster.Pod{pod}, nil)
	equal(t, "the replacement", types(result), []string{"c2.x2"})
	opened := f.Open(result.Launches[0])
	equal(t, "fits beside its kind, and on the new host", []bool{f.Fits(pod, s.Hosts[1]), f.Fits(pod, opened)}, []bool{false, true})
	equal(t, "refused when no host is open", refused(f.Plan([]*cluster.Pod{pod}, func(*cluster.Host) bool { return false })), 1)

	f.Place(pod, opened)
	equal(t, "another of its kind fits", f.Fits(s.Hosts[1].Pods[0], opened), false)

	f.Undo(start)
	equal(t, "fits on a host that was undone", f.Fits(pod, opened), false)
}

// largeCluster has 5,000 nodes of 30 pods. A third of its 3,000 workloads are spread, with one replica a node.
func largeCluster() *pt.Cluster {
	const nodes, perNode, replicas = 5000, 30, 50
	pool := pt.Pool("default")
	c := world(pool)
	for _, ds := range pt.DaemonSets() {
		c.Add(ds)
	}
	for i := range nodes {
		claim, node := managed("n"+strconv.Itoa(i), pool, choice("m2.x16", pt.Zones()[i%3]))
		c.Add(claim, node)
	}
	for i := range nodes * perNode / replicas {
		app := "app-" + strconv.Itoa(i)
		var options []pt.Option
		if i%3 == 0 {
			options = []pt.Option{pt.Spread(zone, pt.App(app)), pt.Apart(0, hostname, pt.App(app))}
		}
		for j, pod := range pt.Pods(app, replicas, int64(100+i*37%800), int64(128+i*91%2000), options...) {
			pt.On("n" + strconv.Itoa((i*replicas+j)%nodes))(pod)
			c.Add(pod)
		}
	}
	return c
}

func BenchmarkLargeCluster(b *testing.B) {
	s := largeCluster().Snapshot()
	b.Run("a what-if for every node", func(b *testing.B) {
		for b.Loop() {
			f := plan.NewFleet(s, plan.Options{})
			for _, h := range s.Hosts {
				mark := f.Mark()
				f.Remove(h)
				f.Plan(h.Pods, nil)
				f.Undo(mark)
			}
		}
	})
	b.Run("one pod", func(b *testing.B) {
		lone := *s
		lone.Pending = cluster.NewPods(pt.Pods("new", 1, 20000, 512)...)
		for b.Loop() {
			plan.Plan(&lone, plan.Options{})
		}
	})
	b.Run("a tenth of the nodes leave", func(b *testing.B) {
		leaving := *s
		leaving.Hosts = slices.Clone(s.Hosts)
		for i := 0; i < len(s.Hosts); i += 10 {
			h := *s.Hosts[i]
			h.Claim = deleted(&v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: h.Name()}})
			leaving.Hosts[i] = &h
		}
		for b.Loop() {
			plan.Plan(&leaving, plan.Options{})
		}
	})
}
