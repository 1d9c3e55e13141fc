package faults

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/provider/fake"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/promise"
	"github.com/joinery-sh/joinery/internal/simulate/simtest"
)

// Faults of the controller's surroundings excuse it for being slow. So some seeds go on, once those have stopped,
// to episodes in which only users and nodes make trouble, and whatever blocks a drain is still there.

// backOff is how long the controller may take to notice that the faults have stopped.
const backOff = 11 * time.Minute

// episode does one thing, and gives the controller time to get it wrong.
func (t *trial) episode() error {
	switch t.random.IntN(10) {
	case 0, 1:
		t.logf("publish an image")
		t.Cloud.SetImage(fmt.Sprint("image-", t.Elapsed().Milliseconds()))
		t.Run(pick(t, 20*time.Minute, 20*time.Minute, time.Hour))
	case 2:
		if claims := t.Claims(); len(claims) > 0 {
			name := pick(t, claims...).Name
			t.logf("delete claim %s", name)
			must(t.Delete("nodeclaim/" + name))
			t.Run(15 * time.Minute)
		}
	case 3, 4:
		t.addDaemonSet()
	case 5:
		t.inject(fake.Fault{Cause: fake.SpotPricesUnknown})
		t.Run(2 * time.Minute)
		for _, name := range t.workloads {
			must(t.Scale(name, 1))
		}
		t.Run(15 * time.Minute)
	default:
		return t.addTeam()
	}
	return nil
}

// addDaemonSet adds one for which some nodes have no room, in a cluster that may have just been taken over.
func (t *trial) addDaemonSet() {
	if t.oneIn(2) && len(t.Unsettled()) == 0 {
		t.logf("take over from Karpenter")
		t.TakeOver()
	}
	t.logf("add a DaemonSet")
	agent := simtest.DaemonSet("late", 350, 64)
	agent.Spec.Template.Spec.PriorityClassName = "" // it preempts nothing
	must(t.Apply(agent))
	t.obstacles = append(t.obstacles, "daemonset/late")
	t.Run(15 * time.Minute)
}

// addTeam adds a pool and a workload that have only each other, so that no other node can make up for a mistake.
// All of the pods fit on the smallest node.
func (t *trial) addTeam() error {
	pool := simtest.Pool("team")
	spec := &pool.Spec.Template.Spec
	spec.Taints = []corev1.Taint{{Key: "example.com/team", Effect: corev1.TaintEffectNoSchedule}}
	spec.StartupTaints = []corev1.Taint{{Key: startupTaint, Effect: corev1.TaintEffectNoSchedule}}
	workload := simtest.With(simtest.Deployment("team", 2+t.random.IntN(7), 100, 64), append(t.traits(), simtest.Tolerating("example.com/team"))...)
	workload.Spec.Template.Spec.NodeSelector = map[string]string{v1.LabelNodePool: pool.Name}
	objects := append(t.teamVolume(workload), pool, workload)

	troubled := true
	switch t.random.IntN(15) {
	case 0:
		t.inject(fake.Fault{Cause: pick(t, fake.AgentTaint, fake.AgentTaintNoExecute), Pool: pool.Name})
	case 1:
		spec.ExpireAfter = "20s"
	case 2:
		t.inject(fake.Fault{Cause: fake.SlowAgent, Pool: pool.Name})
	case 3, 4:
		t.inject(fake.Fault{Cause: cause.StartupTaintStuck, Pool: pool.Name})
		simtest.With(workload, simtest.Tolerating(startupTaint))
		t.After(pick(t, 3*time.Minute, 17*time.Minute), func() { t.harmTeam(t.Cloud.Hang) })
	case 5, 6:
		simtest.With(workload, simtest.NeverPreempting())
		defer t.loseFirstSeats()()
	case 7, 8, 9, 10, 11:
		spec.TerminationGracePeriod = pick[v1.Duration](t, "", "3m", "1h")
		objects = append(objects, t.protectTeam(workload)...)
		t.After(4*time.Minute, t.pushTeam)
	default:
		troubled = false
	}
	t.logf("add a team")
	t.logObject(pool)
	t.logObject(workload)
	launched := len(t.Cloud.History())
	must(t.Apply(objects...))
	t.Run(5 * time.Minute) // which is too soon for consolidation
	bought := slices.DeleteFunc(t.Cloud.History()[launched:], func(m fake.Machine) bool { return m.NodePool != pool.Name })
	shared := slices.ContainsFunc(t.Pods(), func(p *corev1.Pod) bool { // a pod that tolerates every taint may need a node of this pool too
		return p.Labels["app"] != workload.Name && !(&cluster.Pod{Pod: p}).TiedToNode() &&
			slices.ContainsFunc(p.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "" })
	})
	if !troubled && !shared && len(bought) > 1 {
		return broken{promise.Savings, fmt.Sprintf("%d nodes were bought for pods that fit on the smallest", len(bought))}
	}
	t.Run(20 * time.Minute)
	t.logf("remove the team")
	t.Cloud.Fix("")
	must(t.Delete("deployment/team"))
	must(t.Delete("nodepool/team"))
	t.harmTeam(t.Cloud.Kill)
	return nil
}

// teamVolume may have all of a workload's pods mount one claim, which it returns with its volume.
func (t *trial) teamVolume(workload *appsv1.Deployment) []cluster.Object {
	if t.oneIn(2) {
		return nil
	}
	simtest.With(workload, simtest.Mounting("team"))
	pv, pvc := simtest.HalfBoundVolume("team")
	if !t.oneIn(3) {
		pv, pvc = simtest.Volume("team", pick(t, corev1.ReadWriteMany, corev1.ReadWriteOncePod))
	}
	t.logf("the team's claim is %s, and its volume is %q", pvc.Spec.AccessModes, pv.Status.Phase)
	return []cluster.Object{pv, pvc}
}

// protectTeam makes a workload hard to move, and returns the PDB if that takes one.
func (t *trial) protectTeam(workload *appsv1.Deployment) []cluster.Object {
	switch t.random.IntN(3) {
	case 0:
		simtest.With(workload, simtest.Annotated(v1.AnnotationDoNotDisrupt, "true"))
	case 1:
		simtest.With(workload, simtest.Annotated(v1.AnnotationStartBeforeEvict, "true"))
	case 2:
		t.obstacles = append(t.obstacles, "poddisruptionbudget/team")
		return []cluster.Object{simtest.MinAvailable("team", fmt.Sprint(*workload.Spec.Replicas))}
	}
	return nil
}

// pushTeam gives the team's node a reason to go.
func (t *trial) pushTeam() {
	switch t.random.IntN(3) {
	case 0:
		t.logf("add a DaemonSet for the team")
		agent := simtest.DaemonSet("large", 1800, 64)
		agent.Spec.Template.Spec.PriorityClassName = ""
		agent.Spec.Template.Spec.NodeSelector = map[string]string{v1.LabelNodePool: "team"}
		must(t.Apply(agent))
		t.obstacles = append(t.obstacles, "daemonset/large")
	case 1:
		t.logf("relabel the team's pool")
		must(simulate.Edit(t.World, "nodepool/team", func(pool *v1.NodePool) { pool.Spec.Template.Metadata.Labels = map[string]string{"release": "2"} }))
	case 2:
		t.logf("delete the team's claims")
		for _, claim := range t.Claims() {
			if claim.Labels[v1.LabelNodePool] == "team" {
				must(t.Delete("nodeclaim/" + claim.Name))
			}
		}
	}
}

func (t *trial) harmTeam(harm func(providerID string)) {
	for _, m := range t.Cloud.Machines() {
		if m.NodePool == "team" {
			harm(m.ProviderID)
		}
	}
}

// loseFirstSeats has someone taint the first node that the team is nominated for, just as the cloud sells out.
// It returns the function that calls that off.
func (t *trial) loseFirstSeats() (cancel func()) {
	armed := true
	t.Watch(func(_, updated cluster.Object) {
		pod, isPod := updated.(*corev1.Pod)
		if !armed || !isPod || pod.Status.NominatedNodeName == "" || pod.Labels["app"] != "team" {
			return
		}
		armed = false
		t.After(0, func() {
			t.inject(fake.Fault{Cause: cause.InsufficientCapacity, Pool: "team"})
			must(simulate.Edit(t.World, "node/"+pod.Status.NominatedNodeName, func(node *corev1.Node) {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "example.com/quarantine", Effect: corev1.TaintEffectNoSchedule})
			}))
		})
	})
	return func() { armed = false }
}
