package loop

import (
	"time"

	"github.com/joinery-sh/joinery/internal/cause"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/redact"
)

// Note is something that happened. The controller turns notes into logs and metrics, the simulator into its timeline.
type Note struct {
	At   time.Time
	Kind NoteKind
	Pool string
	Host *cluster.Host // as it then was; nil if the note is not about one
	// Reason is one word from a small set, fit for a metric's label.
	Reason  string
	Cause   cause.ID
	Message string
	Pods    int
	Price   float64 // dollars an hour
	Took    time.Duration
	Move    *disrupt.Move
}

// NoteKind says what happened. It is the message of the log line.
type NoteKind string

// The kinds of note.
const (
	NotePlanned          NoteKind = "planned"       // Pods, Price, Took
	NoteUnschedulable    NoteKind = "unschedulable" // Pods, Cause, Message
	NoteWouldLaunch      NoteKind = "would launch"  // in a dry run: Pods, Price, Message
	NoteClaimed          NoteKind = "claimed"       // Pods, Price, Reason, Message
	NoteLaunched         NoteKind = "launched"      // Price
	NoteLaunchFailed     NoteKind = "launch failed" // Reason, Cause, Message
	NoteRegistered       NoteKind = "registered"    // Took, since the claim was made
	NoteInitialized      NoteKind = "initialized"   // Took, since the claim was made
	NoteSeated           NoteKind = "seated"        // Pods
	NoteOpenedUnseated   NoteKind = "opened before seating"
	NoteSearched         NoteKind = "searched for moves" // Took
	NoteDisrupting       NoteKind = "disrupting"         // Reason, Message, Move, Pods evicted, Price saved
	NoteWouldDisrupt     NoteKind = "would disrupt"      // likewise, in a dry run
	NoteMoveUndone       NoteKind = "disruption undone"  // Reason, Message
	NoteRemoving         NoteKind = "removing"           // Reason, Message
	NoteTerminating      NoteKind = "terminating"        // its claim is deleted, by Joinery or by anyone else; Pods to evict
	NoteTerminated       NoteKind = "terminated"         // Took, since the claim was deleted
	NoteDiagnosed        NoteKind = "diagnosed"          // Cause, Message; no Host if it is about the configuration
	NoteJoinFailed       NoteKind = "join failed"        // Cause, Message
	NoteBreakerOpened    NoteKind = "breaker opened"
	NoteBreakerClosed    NoteKind = "breaker closed"
	NoteNotice           NoteKind = "notice from the cloud" // Reason, Took since it was sent
	NoteNoticeDone       NoteKind = "notice acknowledged"
	NoteUnhealthy        NoteKind = "failed a health check"             // Reason
	NoteShiftActive      NoteKind = "zonal shift active"                // Message
	NoteShiftCleared     NoteKind = "zonal shift cleared"               // Message
	NoteReservationEnded NoteKind = "reservation ended"                 // Message is its id
	NoteListPrices       NoteKind = "nodes are compared at list prices" // Reason, Message
	NoteAdopted          NoteKind = "adopted"
	NoteMismatch         NoteKind = "inventory mismatch" // Reason, Message
	NoteError            NoteKind = "will retry"         // Reason is the task, or "panic"; Message is the error
)

func (co *core) note(n Note) {
	n.At = co.clock()
	n.Message = redact.Text(n.Message)
	if n.Pool == "" && n.Host != nil {
		n.Pool = n.Host.Pool()
	}
	co.report(n)
}
