package disrupt

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/times"
)

// rolloutStopDuration is how long a failed canary stops a rollout if nothing changes. The cause may have been fixed
// outside the cluster by then. It is a round figure.
const rolloutStopDuration = 24 * time.Hour

// rollout is how far a pool is in replacing its drifted nodes.
type rollout struct {
	// untested says that nodes have drifted, and that none launched since has joined. One canary goes first.
	untested bool
	canary   *cluster.Host // the other drifted nodes wait for this host's move or start
	stop     *rolloutStop
}

// rolloutStop is the value of AnnotationRolloutStopped.
type rolloutStop struct {
	Canary        string    `json:"canary"`
	Message       string    `json:"message"`
	At            time.Time `json:"at"`
	Configuration string    `json:"configuration"`
	// Image is what the canary booted, and Bought its instance type, zone and capacity type.
	Image  string    `json:"image,omitempty"`
	Bought [3]string `json:"bought,omitzero"`
}

func (s *rolloutStop) encode() string {
	if s == nil {
		return ""
	}
	text, _ := json.Marshal(s) // it holds only strings and a time
	return string(text)
}

func (s *rolloutStop) explain() string {
	return fmt.Sprintf("the rollout is stopped, because its canary %s did not join: %s. "+
		"The rollout resumes when the pool or its class is edited, when the image changes, "+
		"when a new node joins, when the annotation %s is removed from the pool, or at %s",
		s.Canary, s.Message, v1.AnnotationRolloutStopped, clock(s.At.Add(rolloutStopDuration).UTC()))
}

// configuration changes when the pool or its class is edited.
func (p *Pool) configuration() string {
	var classGeneration int64
	if class := p.in.Snapshot.Classes[p.Spec.Template.Spec.NodeClassRef].Object; class != nil {
		classGeneration = class.GetGeneration()
	}
	return fmt.Sprintf("%s/%d/%d", p.currentHash(), p.Generation, classGeneration)
}

// rollout works out the state of the rollout from the objects. It is the zero state if no node has drifted, or if a
// node launched since the drift is Ready.
func (p *Pool) rollout() *rollout {
	if p.rolloutState != nil {
		return p.rolloutState
	}
	r := &rollout{}
	p.rolloutState = r
	var began time.Time
	for _, h := range p.Hosts {
		if Drifted(h) && h.Initialized() && !h.Deleting() {
			began = times.Earliest(began, Since(h, v1.ConditionDrifted))
		}
	}
	current := func(h *cluster.Host) bool {
		return !Drifted(h) && !p.outdated(h.Claim) && !h.Claim.CreationTimestamp.Time.Before(began)
	}
	if began.IsZero() || slices.ContainsFunc(p.Hosts, func(h *cluster.Host) bool { return current(h) && h.Initialized() && h.Ready() && !h.Stalled() }) {
		return r
	}
	r.untested = true

	var recorded rolloutStop
	if json.Unmarshal([]byte(p.Annotations[v1.AnnotationRolloutStopped]), &recorded) == nil &&
		recorded.Configuration == p.configuration() && p.in.Snapshot.Now.Before(recorded.At.Add(rolloutStopDuration)) && !p.imageChanged(&recorded) {
		r.stop = &recorded
	}
	for _, h := range p.Hosts {
		switch {
		case current(h) && !h.Initialized() && !h.Deleting() && !h.Stalled():
			r.canary = h
		case r.canary == nil && h.Leaving() && !h.Deleting() && !h.Empty():
			r.canary = h
		}
		if !current(h) || !failedToJoin(h) {
			continue
		}
		// A host counts as the canary only while its move exists. View.fail keeps the move until the stop is recorded.
		if r.stop == nil && len(replacedBy(p.in.Snapshot, h)) > 0 {
			r.stop = p.newStop(h)
		}
		if r.stop != nil && r.stop.Canary == h.Name() {
			r.stop.Message = joinFailure(h) // the diagnosis may come later
		}
	}
	return r
}

// earlierCanaryJoined reports whether a canary with the pool's present configuration has joined. That canary may have
// been removed as empty since.
func (p *Pool) earlierCanaryJoined() bool {
	canary := p.in.History.canaries[p.Name]
	return canary != nil && !p.outdated(canary) && (p.in.ClassDrift == nil || p.in.ClassDrift(canary) == "")
}

var boughtLabels = [3]string{corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, v1.LabelCapacityType}

func (p *Pool) newStop(canary *cluster.Host) *rolloutStop {
	s := &rolloutStop{
		Canary: canary.Name(), At: p.in.Snapshot.Now.UTC().Truncate(time.Second), Configuration: p.configuration(), Image: canary.Claim.Status.ImageID,
	}
	for i, key := range boughtLabels {
		s.Bought[i] = canary.Claim.Labels[key]
	}
	if s.Image == "" || p.imageChanged(s) { // the provider cannot compare images from these fields alone
		s.Image, s.Bought = "", [3]string{}
	}
	return s
}

// imageChanged reports whether the provider would now call the canary drifted. An alias such as @latest
// moves on without any edit of the class.
func (p *Pool) imageChanged(s *rolloutStop) bool {
	if s.Image == "" || p.in.ClassDrift == nil {
		return false
	}
	claim := &v1.NodeClaim{Spec: v1.NodeClaimSpec{NodeSpec: p.Spec.Template.Spec}, Status: v1.NodeClaimStatus{ImageID: s.Image}}
	claim.Labels = map[string]string{}
	for i, key := range boughtLabels {
		claim.Labels[key] = s.Bought[i]
	}
	bought, known := p.in.Snapshot.Bought(&cluster.Host{Claim: claim})
	if !known {
		return false
	}
	claim.Labels = bought.Labels()
	return p.in.ClassDrift(claim) != ""
}

// failedToJoin reports whether an instance was launched and has been given up on.
func failedToJoin(h *cluster.Host) bool {
	return h.Launched() && (h.Stalled() || !h.Initialized() && h.Deleting())
}

// joinFailure returns the most specific of a claim's messages about why it has not joined.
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
	return "the NodeClaim was deleted before it was initialized"
}

// rolloutBlocker says why no pod of the pool is moved for now.
func (p *Pool) rolloutBlocker() (Blocker, bool) {
	switch r := p.rollout(); {
	case r.stop != nil:
		return Blocker{Kind: BlockedByRollout, Message: r.stop.explain(), Until: r.stop.At.Add(rolloutStopDuration)}, true
	case r.canary != nil:
		return blocked(BlockedByRollout, "the rollout of pool %s waits for its canary (%s)", p.Name, r.canary.Name()), true
	case r.untested:
		for _, hold := range p.in.Plan.Holds {
			if hold.Pool == p.Name && hold.Key == "" && hold.Launches == 0 {
				return blocked(BlockedByRollout, "pool %s launches nothing for now: %s", p.Name, hold.Message), true
			}
		}
	}
	return Blocker{}, false
}

// Untested reports whether nodes of the pool have drifted, and no node with its new configuration has joined yet.
func (p *Pool) Untested() bool { return p.rollout().untested }

// RolloutAllows reports whether a consolidation with that many launches may buy from the pool.
// While the pool's configuration is untested, only a canary may be launched.
func (p *Pool) RolloutAllows(launches int) bool {
	r := p.rollout()
	return r.stop == nil && r.canary == nil && (!r.untested || launches <= 1)
}
