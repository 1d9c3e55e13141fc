// Package replay cuts a window out of a scenario of `joinery simulate`, so that it can be played in real time,
// and measures what an autoscaler does meanwhile.
//
// [NewDay] follows each object through the scenario. [Day.Load] and [Steepest] choose windows, from the load alone.
// [Day.Cut] gives a window's changes, which [Replay.Scenario] writes as a scenario again. A [Meter] keeps the score.
package replay
