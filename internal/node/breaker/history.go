// Package breaker remembers which of a pool's nodes failed to join, and works out what to stop buying.
package breaker

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cause"
)

const (
	maxFailures = 32
	// memory is how long a failure counts. It spans several probes that each run to their timeout.
	memory = 2 * time.Hour
	// together is how close two launches are when they are taken to have met the same conditions.
	together = 30 * time.Second
)

// History is what is known of one configuration of a pool. It is stored on the pool as JSON.
type History struct {
	Configuration string `json:"configuration"`
	Generation    int64  `json:"generation"`
	Joined        bool   `json:"joined,omitempty"`
	// BootSeconds follows the slowest recent time from launch to initialized.
	BootSeconds int       `json:"bootSeconds,omitempty"`
	Failures    []Failure `json:"failures,omitempty"`
	// Cause and Message are from the latest failure that had a diagnosis, or else the latest failure.
	Cause   cause.ID `json:"cause,omitempty"`
	Message string   `json:"message,omitempty"`
}

// Failure is one claim that did not join, or never ran its pods.
type Failure struct {
	Claim   string    `json:"claim"`
	Created time.Time `json:"created"`
	At      time.Time `json:"at"`
	// Suspects are the scopes that it was in and that no join has cleared.
	Suspects []Scope `json:"suspects"`
	// Unused says that it never ran its pods although it may have joined. Only a node that runs pods clears it.
	Unused bool `json:"unused,omitempty"`
}

// Scope is the part of a pool that has one label value. The zero Scope is the whole pool.
type Scope struct {
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
}

// Covers reports whether a claim is in the scope, or may be once it is launched.
func (s Scope) Covers(claim *v1.NodeClaim) bool {
	if value, ok := claim.Labels[s.Key]; ok || s.Key == "" {
		return value == s.Value
	}
	return !slices.ContainsFunc(claim.Spec.Requirements, func(r v1.Requirement) bool {
		return r.Key == s.Key && (r.Operator == corev1.NodeSelectorOpIn && !slices.Contains(r.Values, s.Value) ||
			r.Operator == corev1.NodeSelectorOpNotIn && slices.Contains(r.Values, s.Value))
	})
}

// scopesOf lists the scopes that a claim is in. A class has an image for each architecture, and a subnet
// for each zone, so those labels stand for the image and the subnet.
func scopesOf(claim *v1.NodeClaim) []Scope {
	scopes := []Scope{{}}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelInstanceTypeStable, corev1.LabelArchStable} {
		if value := claim.Labels[key]; value != "" {
			scopes = append(scopes, Scope{key, value})
		}
	}
	return scopes
}

// Load reads a pool's history. One that is absent or unreadable is empty, which only costs a round of failures.
func Load(pool *v1.NodePool) History {
	var h History
	if json.Unmarshal([]byte(pool.Annotations[v1.AnnotationJoinHistory]), &h) != nil {
		return History{}
	}
	return h
}

// Encode returns the annotation that Load reads, or "" if there is nothing to keep.
func (h History) Encode() string {
	if !h.Joined && len(h.Failures) == 0 {
		return ""
	}
	data, err := json.Marshal(h)
	if err != nil {
		return ""
	}
	return string(data)
}

// Current drops what no longer holds: everything after a change of configuration, the failures after
// any other edit of the pool, and failures that are old.
func (h History) Current(configuration string, generation int64, now time.Time) History {
	if h.Configuration != configuration {
		return History{Configuration: configuration, Generation: generation}
	}
	edited := h.Generation != generation
	h.Generation = generation
	return h.without(func(f Failure) bool { return edited || now.Sub(f.At) > memory })
}

// Unused reports whether a claim's failure is one that another node's joining does not answer.
func Unused(claim *v1.NodeClaim, id cause.ID) bool {
	return id == cause.ExpiryTooShort || claim.Status.Conditions.IsTrue(v1.ConditionInitialized)
}

// Fail records that a claim failed. joined are the pool's claims that succeeded where it did not.
func (h History) Fail(claim *v1.NodeClaim, joined []*v1.NodeClaim, id cause.ID, message string, now time.Time) History {
	if id != "" || h.Cause == "" {
		h.Cause, h.Message = id, message
	}
	if slices.ContainsFunc(h.Failures, func(f Failure) bool { return f.Claim == claim.Name }) {
		return h
	}
	f := Failure{
		Claim: claim.Name, Created: claim.CreationTimestamp.UTC(), At: now.UTC().Truncate(time.Second),
		Suspects: scopesOf(claim), Unused: Unused(claim, id),
	}
	for _, other := range joined {
		if !other.CreationTimestamp.Time.Before(f.Created.Add(-together)) {
			f = f.cleared(other)
		}
	}
	h.Failures = append(slices.Clone(h.Failures[max(0, len(h.Failures)-maxFailures+1):]), f)
	return h.without(func(f Failure) bool { return len(f.Suspects) == 0 })
}

// Join records that a claim joined, boot after its launch. It closes the breakers that the claim is in.
func (h History) Join(claim *v1.NodeClaim, boot time.Duration) History {
	const step = 30 // coarse, so that most joins change nothing and need no write
	seconds := max(int(boot.Seconds()), h.BootSeconds*3/4)
	h.Joined, h.BootSeconds = true, (seconds+step/2)/step*step
	return h.clear(claim, func(f Failure) bool { return !f.Unused })
}

// AwaitsProof reports whether there are failures that only Prove clears.
func (h History) AwaitsProof() bool {
	return slices.ContainsFunc(h.Failures, func(f Failure) bool { return f.Unused })
}

// Prove records that a claim runs pods. That says nothing of nodes that were launched later.
func (h History) Prove(claim *v1.NodeClaim) History {
	return h.clear(claim, func(f Failure) bool {
		return f.Unused && !claim.CreationTimestamp.Time.Before(f.Created.Add(-together))
	})
}

// clear takes the suspicion off the scopes that a good claim is in, for the failures that it answers.
func (h History) clear(claim *v1.NodeClaim, answers func(Failure) bool) History {
	for _, b := range h.Open() {
		if b.Scope.Covers(claim) {
			h = h.without(func(f Failure) bool { return answers(f) && slices.Contains(f.Suspects, b.Scope) })
		}
	}
	h.Failures = slices.Clone(h.Failures)
	for i, f := range h.Failures {
		if answers(f) {
			h.Failures[i] = f.cleared(claim)
		}
	}
	return h.without(func(f Failure) bool { return len(f.Suspects) == 0 || answers(f) && f.Claim == claim.Name })
}

func (f Failure) cleared(joined *v1.NodeClaim) Failure {
	innocent := scopesOf(joined)
	f.Suspects = slices.DeleteFunc(slices.Clone(f.Suspects), func(s Scope) bool { return slices.Contains(innocent, s) })
	return f
}

func (h History) without(drop func(Failure) bool) History {
	if slices.ContainsFunc(h.Failures, drop) {
		h.Failures = slices.DeleteFunc(slices.Clone(h.Failures), drop)
	}
	if len(h.Failures) == 0 {
		h.Failures, h.Cause, h.Message = nil, "", ""
	}
	return h
}
