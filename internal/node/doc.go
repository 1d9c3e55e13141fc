// Package node has no code of its own. The packages under it decide what happens to one node, from the NodeClaim that
// asks for it until its instance is gone. All are pure: they take a snapshot and return actions.
//
//	lifecycle   the next step of one claim: launch, register, initialize, drain, terminate
//	join        whether a new node is late or of no use, and what to do about it
//	breaker     a pool's recent failures, and the holds on launches that follow from them
//	seating     steering pending pods to the node that was bought for them
//	inventory   claims, instances and Nodes compared with each other
//	nodepool    a pool's status, and the size of a static pool
//
// # Stages
//
// A claim records each stage as a condition, so a new controller carries on from the objects alone.
//
//	created ─► Launched ─► Registered ─► Initialized ─► (seated, then open to all pods)
//	              │            │              │
//	              └────────────┴──────────────┴─► Stalled: no pod waits for it any more
//
//	deleted ─► closed to new pods ─► Drained ─► VolumesDetached ─► InstanceTerminating ─► gone
//
// lifecycle.Next returns one step at a time: writes to Kubernetes, or one call to the cloud. What a call has shown and
// no object records yet is in lifecycle.Memory. join.Triage runs beside it, and only adds the conditions Diagnosed and
// Stalled, counts failures, and picks stalled claims to delete.
//
// # Invariants
//
//   - Any step may be lost, repeated or half applied.
//   - A claim has at most one instance. Its attempt number is stored before the launch call and is the cloud's idempotency
//     token. It goes up only after every call of that attempt was definitely refused.
//   - A claim that may have an instance is not given up without a search for it.
//   - A claim is deleted only through package removal. No diagnosis or start-up timeout deletes a node that has run pods.
//   - While a breaker is open, its scope has at most one node that is paid for and not yet known to work.
//   - A cordon that Joinery adds for seating is marked as its own, and is lifted at a deadline once the Node is Ready.
//
// # An example
//
// A plan buys claims a and b in pool general, whose node role is not mapped.
//
//	0 s     lifecycle.Next asks for the launch of attempt 1, and then records each instance as Launched.
//	30 s    Neither has registered, so Triage.ExamDue asks for a diagnosis. It finds node-role-not-mapped.
//	        Triage.Publish puts that on each claim as Diagnosed.
//	90 s    Triage.Judge finds both stalled. Two failures open the pool's breaker, and their pods are planned elsewhere.
//	        Triage.Cull deletes b, and keeps a as the probe.
//	5 min   The user maps the role. Node a registers and is initialized, which closes the breaker.
//
// # Where a change goes
//
// A new thing that a starting node must wait for goes in lifecycle's unfinished. A new way for a node to fail goes in
// join, as a Verdict with a cause. A new reason to delete a claim is a row in removal's table.
package node
