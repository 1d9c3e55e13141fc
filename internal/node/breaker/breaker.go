package breaker

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/plan"
)

const (
	threshold  = 2 // failures that open a breaker
	minBackOff = 30 * time.Second
	maxBackOff = 10 * time.Minute
)

// Breaker stops launches in a scope, except for one probe at a time from RetryAt.
type Breaker struct {
	Scope    Scope
	Failures int
	RetryAt  time.Time
}

// String names the scope for people.
func (s Scope) String() string {
	switch s.Key {
	case "":
		return "this pool"
	case corev1.LabelTopologyZone:
		return "zone " + s.Value
	case corev1.LabelInstanceTypeStable:
		return "instance type " + s.Value
	}
	return "the " + s.Value + " image"
}

// Open returns the open breakers: the narrowest scopes that account for repeated failures.
func (h History) Open() []Breaker {
	if unexplained := in(h.Failures, Scope{}); len(unexplained) >= threshold {
		// Nothing has joined since. One narrower scope takes the blame only if it holds every failure.
		scope, n := h.likeliest(unexplained, h.Cause == cause.ImageMismatch)
		if n < len(unexplained) || !mayBeLocal(h.Cause) {
			return []Breaker{breakerOver(Scope{}, unexplained)}
		}
		h.Failures = slices.DeleteFunc(slices.Clone(h.Failures), suspects(scope))
		return append(h.narrow(), breakerOver(scope, unexplained))
	}
	return h.narrow()
}

func (h History) narrow() []Breaker {
	var open []Breaker
	for left := slices.Clone(h.Failures); ; {
		scope, n := h.likeliest(left, true)
		if n < threshold {
			return open
		}
		open = append(open, breakerOver(scope, in(left, scope)))
		left = slices.DeleteFunc(left, suspects(scope))
	}
}

// likeliest returns the scope, short of the pool, that holds most of the failures.
// A tie goes to the zone, unless the cause points at the machine.
func (h History) likeliest(failures []Failure, images bool) (best Scope, most int) {
	keys := []string{corev1.LabelTopologyZone, corev1.LabelInstanceTypeStable, corev1.LabelArchStable}
	switch h.Cause {
	case cause.ImageMismatch:
		keys = []string{corev1.LabelArchStable, corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone}
	case cause.MaxPodsEntryMissing, cause.DevicePluginMissing, cause.PodENIDisabled:
		keys[0], keys[1] = keys[1], keys[0]
	}
	counts := map[Scope]int{}
	for _, f := range failures {
		for _, s := range f.Suspects {
			counts[s]++
		}
	}
	for _, key := range keys {
		if key == corev1.LabelArchStable && !images {
			continue
		}
		for _, f := range failures {
			for _, s := range f.Suspects {
				if s.Key == key && counts[s] > most {
					best, most = s, counts[s]
				}
			}
		}
	}
	return best, most
}

// mayBeLocal reports whether a cause can strike one subnet, image or type and spare the rest of a pool.
func mayBeLocal(id cause.ID) bool {
	switch id {
	case "", cause.APIServerUnreachable, cause.APIServerDNS, cause.EgressBlocked, cause.SubnetIPExhausted,
		cause.SubnetPrefixesFragmented, cause.ImageMismatch, cause.MaxPodsEntryMissing, cause.DevicePluginMissing,
		cause.PodENIDisabled:
		return true
	}
	return false
}

func suspects(s Scope) func(Failure) bool {
	return func(f Failure) bool { return slices.Contains(f.Suspects, s) }
}

func in(failures []Failure, s Scope) []Failure {
	var out []Failure
	for _, f := range failures {
		if slices.Contains(f.Suspects, s) {
			out = append(out, f)
		}
	}
	return out
}

// breakerOver doubles the back-off for each failure that was launched after an earlier one was known.
func breakerOver(scope Scope, failures []Failure) Breaker {
	backOff, known := minBackOff, failures[0].At
	for _, f := range failures[1:] {
		if f.Created.After(known) {
			backOff, known = min(2*backOff, maxBackOff), f.At
		}
	}
	return Breaker{Scope: scope, Failures: len(failures), RetryAt: failures[len(failures)-1].At.Add(backOff)}
}

// Warning is a fault found in a pool's configuration before any launch.
type Warning struct {
	Cause   cause.ID
	Message string
}

// Holds turns a pool's breakers, and a warning about it, into caps on its launches.
// joining are its claims that have not joined: each is a probe already, and is paid for until it is gone.
func (h History) Holds(pool string, joining []*v1.NodeClaim, warning Warning, now time.Time) []plan.Hold {
	var holds []plan.Hold
	hold := func(s Scope, probe bool, id cause.ID, message string) {
		launches := 0
		if probe && !slices.ContainsFunc(joining, s.Covers) {
			launches = 1
		}
		holds = append(holds, plan.Hold{Pool: pool, Key: s.Key, Value: s.Value, Launches: launches, Cause: id, Message: message})
	}
	open := h.Open()
	for _, b := range open {
		hold(b.Scope, !now.Before(b.RetryAt), h.Cause, h.Describe(b))
	}
	switch unexplained := len(in(h.Failures, Scope{})); {
	case len(open) > 0 && open[0].Scope == Scope{}:
	case unexplained >= threshold:
		// The blame on a narrow scope is a guess until something joins outside it.
		joining = slices.DeleteFunc(slices.Clone(joining), func(c *v1.NodeClaim) bool {
			return slices.ContainsFunc(open, func(b Breaker) bool { return b.Scope.Covers(c) })
		})
		hold(Scope{}, true, h.Cause, h.Describe(open[len(open)-1]))
	case unexplained > 0 && slices.ContainsFunc(joining, failing):
		hold(Scope{}, false, h.Cause, "A node of this pool did not join, and another is failing. "+h.Message)
	case warning.Cause != "" && !h.Joined:
		hold(Scope{}, true, warning.Cause, "One node is tried first, as this configuration has never joined. "+warning.Message)
	}
	return holds
}

// failing reports whether a claim has a known fault, but is still within its time.
func failing(claim *v1.NodeClaim) bool {
	return claim.Status.Conditions.IsTrue(v1.ConditionDiagnosed) && !claim.Status.Conditions.IsTrue(v1.ConditionStalled)
}

// Describe says what a breaker stops, and why.
func (h History) Describe(b Breaker) string {
	what := "did not join"
	if h.AwaitsProof() {
		what = "never ran their pods"
	}
	return fmt.Sprintf("%d nodes of %s %s, so it is tried with one node at a time. %s", b.Failures, b.Scope, what, h.Message)
}
