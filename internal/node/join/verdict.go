package join

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/redact"
)

const reasonUndetermined = "Undetermined"

// Verdict is what should be said of a new claim.
type Verdict struct {
	Known   bool // false until this process has evidence of its own; what the claim says then stands
	Cause   cause.ID
	Message string
	Stalled bool
}

// Refused is the verdict on a claim whose launch the cloud has refused. There is nothing to wait for.
func Refused(id cause.ID, reply string) Verdict {
	v := Verdict{Known: true, Stalled: true, Cause: id, Message: "The cloud refused the launch: " + reply}
	if _, known := cause.Lookup(id); known {
		const roomForFix = 400
		v.Message = explainCause(id, redact.Clip(reply, action.MaxMessage-roomForFix))
	}
	return v
}

// Explain puts a finding into one message: the cause, what is wrong, the fix, and its commands if there is room.
func Explain(id cause.ID, summary, fix string, commands ...string) string {
	text := string(id) + ": " + strings.TrimSuffix(summary, ".") + ". Fix: " + strings.TrimRight(fix, ".:") + "."
	if longer := text + " Run: " + strings.Join(commands, "; "); len(commands) > 0 && action.Clip(longer) == longer {
		return longer
	}
	return action.Clip(text)
}

// explainCause is Explain with the manual's fix.
func explainCause(id cause.ID, summary string) string {
	entry, _ := cause.Lookup(id)
	return Explain(id, summary, entry.Fix)
}

func undetermined(h *cluster.Host, suspects []cause.ID) string {
	const most = 4
	text := "No Node has registered, and the evidence does not single out a cause."
	if c := h.Claim.Status.Conditions.Get(v1.ConditionInitialized); c != nil && h.Registered() {
		text = strings.TrimSuffix(c.Message, ".") + ". The evidence does not single out a cause."
	}
	var ids []string
	for _, id := range suspects[:min(len(suspects), most)] {
		ids = append(ids, string(id))
	}
	if len(ids) > 0 {
		text += " Suspects: " + strings.Join(ids, ", ") + "."
	}
	return action.Clip(text + " Run: joinery doctor nodeclaim/" + h.Name())
}

// Diagnosis returns the cause and fix that a claim carries, or "".
func Diagnosis(h *cluster.Host) string {
	if c := h.Claim.Status.Conditions.Get(v1.ConditionDiagnosed); c != nil {
		return c.Message
	}
	return ""
}

// Change is the writes that bring a claim into line with a verdict, and what they mean.
type Change struct {
	Actions   []action.Action
	Diagnosed bool // the claim gets a new cause
	Failed    bool // the claim counts against its pool, or its failure gets a new cause
}

// Publish returns the change to a claim's Diagnosed and Stalled conditions. It has no actions if they are right already.
func (t Triage) Publish(h *cluster.Host, v Verdict) Change {
	old := h.Claim.Status.Conditions.Get(v1.ConditionDiagnosed)
	diagnosed := v.Cause != "" && (old == nil || old.Reason != v.Cause.Reason())
	withdrawn := v.Cause == "" && old != nil
	stalled := v.Stalled && !h.Stalled()
	if !v.Known || !diagnosed && !withdrawn && !stalled {
		return Change{}
	}

	claim, now := h.Claim.DeepCopy(), t.Snapshot.Now
	actions := []action.Action{action.Update{From: h.Claim, To: claim}}
	set := func(kind, reason, eventReason, message string) {
		cluster.SetCondition(&claim.Status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message, ObservedGeneration: claim.Generation,
		}, now)
		actions = append(actions, action.Event{Object: claim, Warning: true, Reason: eventReason, Message: action.Clip(message)})
	}
	if withdrawn {
		claim.Status.Conditions.Remove(v1.ConditionDiagnosed)
	}
	if diagnosed {
		set(v1.ConditionDiagnosed, v.Cause.Reason(), v.Cause.Reason(), v.Message)
	}
	if stalled {
		message := fmt.Sprintf("The node is not usable after %s, so its pods are planned elsewhere.", now.Sub(claim.CreationTimestamp.Time).Round(time.Second))
		if v.Cause == "" {
			message += " " + v.Message
		}
		set(v1.ConditionStalled, cmp.Or(v.Cause.Reason(), reasonUndetermined), "Stalled", message)
	}
	return Change{Actions: actions, Diagnosed: diagnosed, Failed: stalled || diagnosed && h.Stalled()}
}
