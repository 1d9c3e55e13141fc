// Package search chooses moves: which drifted nodes to replace, and which nodes to consolidate. It asks a
// disrupt.Policy what is allowed, and package plan what to buy. It writes nothing.
//
// [Run] proposes the moves that can start now, and [CheckRoom] checks one again just before its drain. [Preview] and
// [Explain] run the same search for the commands plan and why.
//
// # Stages
//
//  1. Build a model of the cluster in which changes can be undone, and set room aside in it for pending pods and for
//     the pods of leaving nodes (model.go).
//  2. Replace drifted nodes, one to a move, whatever that costs (replace.go).
//  3. Rank the other nodes by the money that they waste for each eviction, and survey them with a quick price estimate
//     to pick the candidates (consolidate.go, estimate.go).
//  4. For each candidate, or group of them, have the planner place the pods. Then replay their eviction against a
//     model of kube-scheduler, and buy more until every pod is bound (reschedule.go, scheduler.go).
//  5. Accept the move if it saves enough (objective.go), and commit it to the model so that later moves see it.
//
// # Invariants
//
//   - The same input gives the same moves. A search is bounded by the pods that it plans, never by a clock.
//   - The moves of one proposal fit the budgets together, and none needs another's replacements.
//   - A consolidation lowers cost even if each replacement is launched as the most expensive type that it allows.
//   - An unknown price justifies no launch to save money.
//
// # Example
//
// Node a costs $0.80 an hour, and has one pod of 4 cores and two of 3. Nodes b and c have 6 and 4 cores free. The
// planner fits all three pods there. But kube-scheduler sends the largest pod to the emptier node, b, and then one
// small pod has no room. So the move gets a replacement for that pod, and its price is taken off the saving. With the
// default settings, what is left must be at least 5% of $0.80, and at least $0.25 a month for each eviction.
//
// Most of this package's tests are in package disrupt, where they can follow a move to its end.
package search
