package disrupt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// stopFor is how long a failed canary stops a rollout if nothing changes. Its cause may have been mended elsewhere.
const stopFor = 24 * time.Hour

// rollout is how far a pool is in replacing its drifted nodes.
type rollout struct {
	// unproved says that nodes have drifted, and that none launched since has joined. One canary goes first.
	unproved bool
	canary   *cluster.Host // the host whose move, or whose start, the rest wait for
	stop     *stop
}

// stop is the value of AnnotationRolloutStopped.
type stop struct {
	Canary        string    `json:"canary"`
	Message       string    `json:"message"`
	At            time.Time `json:"at"`
	Configuration string    `json:"configuration"`
	// Image is what the canary booted, and Bought its instance type, zone and capacity type.
	Image  string    `json:"image,omitempty"`
	Bought [3]string `json:"bought,omitzero"`
}

func (s *stop) encode() string {
	if s == nil {
		return ""
	}
	text, _ := json.Marshal(s) // it holds only strings and a time
	return string(text)
}

func (s *stop) explain() string {
	return fmt.Sprintf("the rollout is stopped, because its canary %s did not join: %s. It resumes when the pool or its class is edited, when the image changes, "+
		"when a new node joins, when the annotation %s is removed from the pool, or at %s",
		s.Canary, s.Message, v1.AnnotationRolloutStopped, clock(s.At.Add(stopFor).UTC()))
}

// configuration changes when the pool or its class is edited.
func (v *View) configuration(p *pool) string {
	var classGeneration int64
	if class := v.s.Classes[p.Spec.Template.Spec.NodeClassRef].Object; class != nil {
		classGeneration = class.GetGeneration()
	}
	return fmt.Sprintf("%s/%d/%d", p.currentHash(), p.Generation, classGeneration)
}

func (v *View) rolloutOf(p *pool) *rollout {
	if p.rollout != nil {
		return p.rollout
	}
	r := &rollout{}
	p.rollout = r
	var began time.Time
	for _, h := range p.hosts {
		if drifted(h) && h.Initialized() && !h.Deleting() {
			began = earliest(began, since(h, v1.ConditionDrifted))
		}
	}
	current := func(h *cluster.Host) bool {
		return !drifted(h) && !p.outdated(h.Claim) && !h.Claim.CreationTimestamp.Time.Before(began)
	}
	if began.IsZero() || slices.ContainsFunc(p.hosts, func(h *cluster.Host) bool { return current(h) && h.Initialized() && h.Ready() && !h.Stalled() }) {
		return r
	}
	r.unproved = true

	var recorded stop
	if json.Unmarshal([]byte(p.Annotations[v1.AnnotationRolloutStopped]), &recorded) == nil &&
		recorded.Configuration == v.configuration(p) && v.s.Now.Before(recorded.At.Add(stopFor)) && !v.newerImage(p, &recorded) {
		r.stop = &recorded
	}
	for _, h := range p.hosts {
		switch {
		case current(h) && !h.Initialized() && !h.Deleting() && !h.Stalled():
			r.canary = h
		case r.canary == nil && h.Leaving() && !h.Deleting() && !h.Empty():
			r.canary = h
		}
		if !current(h) || !failedToJoin(h) {
			continue
		}
		// A canary is one for as long as its move stands, and the move is undone only after this is recorded.
		if r.stop == nil && len(v.replaced(h)) > 0 {
			r.stop = v.newStop(p, h)
		}
		if r.stop != nil && r.stop.Canary == h.Name() {
			r.stop.Message = joinFailure(h) // the diagnosis may come later
		}
	}
	return r
}

// provedBefore reports whether a canary that has since gone as empty was launched as the pool's next node would be.
func (v *View) provedBefore(p *pool) bool {
	canary := v.in.History.canaries[p.Name]
	return canary != nil && !p.outdated(canary) && (v.in.ClassDrift == nil || v.in.ClassDrift(canary) == "")
}

var boughtLabels = [3]string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, v1.LabelCapacityType}

func (v *View) newStop(p *pool, canary *cluster.Host) *stop {
	s := &stop{Canary: canary.Name(), At: v.s.Now.UTC().Truncate(time.Second), Configuration: v.configuration(p), Image: canary.Claim.Status.ImageID}
	for i, key := range boughtLabels {
		s.Bought[i] = canary.Claim.Labels[key]
	}
	if s.Image == "" || v.newerImage(p, s) { // the provider cannot tell from so little
		s.Image, s.Bought = "", [3]string{}
	}
	return s
}

// newerImage reports whether the provider would now call the canary drifted. An alias such as @latest
// moves on without any edit of the class.
func (v *View) newerImage(p *pool, s *stop) bool {
	if s.Image == "" || v.in.ClassDrift == nil {
		return false
	}
	claim := &v1.NodeClaim{Spec: v1.NodeClaimSpec{NodeSpec: p.Spec.Template.Spec}, Status: v1.NodeClaimStatus{ImageID: s.Image}}
	claim.Labels = map[string]string{}
	for i, key := range boughtLabels {
		claim.Labels[key] = s.Bought[i]
	}
	bought, known := v.s.Bought(&cluster.Host{Claim: claim})
	if !known {
		return false
	}
	claim.Labels = bought.Labels()
	return v.in.ClassDrift(claim) != ""
}

// failedToJoin reports whether a machine was launched and has been given up on.
func failedToJoin(h *cluster.Host) bool {
	return h.Launched() && (h.Stalled() || !h.Initialized() && h.Deleting())
}

// joinFailure gives the best account that a claim has of why it has not joined.
func joinFailure(h *cluster.Host) string {
	conditions := h.Claim.Status.Conditions
	for _, kind := range []string{v1.ConditionDiagnosed, v1.ConditionStalled} {
		if conditions.IsTrue(kind) && conditions.Get(kind).Message != "" {
			return trimStop(conditions.Get(kind).Message)
		}
	}
	for _, kind := range []string{v1.ConditionLaunched, v1.ConditionRegistered, v1.ConditionInitialized} {
		if c := conditions.Get(kind); c != nil && !conditions.IsTrue(kind) && c.Message != "" {
			return trimStop(c.Message)
		}
	}
	return "it was deleted before it was initialized"
}

func trimStop(message string) string { return strings.TrimRight(message, ". ") }

// rolloutBlocker says why no pod of the pool is moved for now.
func (v *View) rolloutBlocker(p *pool) (Blocker, bool) {
	switch r := v.rolloutOf(p); {
	case r.stop != nil:
		return Blocker{Kind: BlockedByRollout, Message: r.stop.explain(), Until: r.stop.At.Add(stopFor)}, true
	case r.canary != nil:
		return blocked(BlockedByRollout, "the rollout of pool %s waits for its canary (%s)", p.Name, r.canary.Name()), true
	case r.unproved:
		for _, hold := range v.in.Plan.Holds {
			if hold.Pool == p.Name && hold.Key == "" && hold.Launches == 0 {
				return blocked(BlockedByRollout, "pool %s launches nothing for now: %s", p.Name, hold.Message), true
			}
		}
	}
	return Blocker{}, false
}
