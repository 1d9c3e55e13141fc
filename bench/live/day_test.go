//go:build linux

package live

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/joinery-sh/joinery/bench/replay"
	"github.com/joinery-sh/joinery/bench/table"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/test/testbed"
)

var (
	dayFile   = flag.String("day", "", "the scenario whose windows are replayed")
	dayFrom   = flag.Duration("day-from", 0, "where a single window starts (default: two windows, at the steepest rise and fall of the load)")
	dayLength = flag.Duration("day-length", 40*time.Minute, "how long a window is")
	dayWarmUp = flag.Duration("day-warm-up", 10*time.Minute, "how much of the day before a window is replayed first, and not counted")
	dayRamp   = flag.Duration("day-ramp", 4*time.Minute, "the first part of the warm-up, in which the workloads arrive one by one")
)

const (
	// mostLag is the delay of the replay past which the machine was too busy for the figures to count:
	// a third of the boot time of a generated day.
	mostLag = 15 * time.Second
	// longestWait keeps a fleet from being cheap by leaving pods without a node. It is the limit in scripts/days.
	longestWait = 5 * time.Minute
)

// TestDay replays windows of a day in real time, each against Joinery and two policies of Karpenter, all at once.
func TestDay(t *testing.T) {
	if *dayFile == "" {
		t.Skip("it needs -day, which `make bench-day` gives")
	}
	set, err := manifest.Read([]string{*dayFile}, manifest.Options{})
	testbed.Must(t, err)
	day, err := replay.NewDay(set)
	testbed.Must(t, err)
	starts := map[string]time.Duration{"given": *dayFrom}
	if *dayFrom == 0 {
		rise, fall, ok := replay.Steepest(day.Load(), *dayWarmUp, *dayLength)
		if !ok {
			t.Fatalf("the load does not both rise and fall; choose a window with -day-from")
		}
		starts = map[string]time.Duration{"rising": rise, "falling": fall}
	}
	// Thirty programs share the machine. With these settings they spend less on collecting garbage and on idle threads.
	t.Setenv("GOGC", "300")
	t.Setenv("GOMAXPROCS", "1")

	var (
		windows   sync.WaitGroup
		reporting sync.Mutex
	)
	for name, from := range starts {
		windows.Go(func() {
			t.Run(name, func(t *testing.T) {
				w := replay.Window{From: from, Length: *dayLength, WarmUp: *dayWarmUp, Ramp: *dayRamp}
				run := &dayRun{t: t, name: name, day: day, window: w, folder: table.Path(t, name)}
				testbed.Must(t, os.MkdirAll(run.folder, 0o755))
				run.play()
				reporting.Lock()
				defer reporting.Unlock()
				t.Log("\n" + run.results(w.Total()))
				run.judge()
			})
		})
	}
	windows.Wait()
}

// dayRun is one window, played against each contender.
type dayRun struct {
	t      *testing.T
	name   string
	day    *replay.Day
	window replay.Window
	folder string

	start                     time.Time // of the warm-up
	ours, byDefault, balanced *contestant
	simulated                 []simulation
	minutes                   []machineUse // from the start of the warm-up, which is the first
}

func (run *dayRun) contestants() []*contestant {
	return []*contestant{run.ours, run.byDefault, run.balanced}
}

// play writes what it has found after each minute, so that a run that is cut short still leaves its figures so far.
func (run *dayRun) play() {
	t := run.t
	run.simulate()
	plan, err := run.day.Cut(run.window, time.Now().Truncate(time.Minute))
	testbed.Must(t, err)
	run.ours = newContestant(t, "joinery", joinery, run.day, plan)
	run.byDefault = newContestant(t, "karpenter-default", karpenter, run.day, plan)
	run.balanced = newContestant(t, "karpenter-balanced", balanced, run.day, plan)

	run.start = time.Now().Truncate(time.Minute).Add(time.Minute) // CronJobs fire at whole minutes
	plan, err = run.day.Cut(run.window, run.start)
	testbed.Must(t, err)
	t.Logf("the window from %v of the day is counted from %s to %s; its figures so far are in %s", run.window.From,
		run.start.Add(run.window.WarmUp).Format(time.TimeOnly), run.start.Add(run.window.Total()).Format(time.TimeOnly), run.folder)
	for _, c := range run.contestants() {
		c.play(plan, run.start)
	}
	for at := time.Duration(0); at <= run.window.Total(); at += time.Minute {
		time.Sleep(time.Until(run.start.Add(at)))
		run.record(at)
	}
}

// counted returns a contestant's figures from the end of the warm-up until a time of the replay.
func (run *dayRun) counted(c *contestant, at time.Duration) replay.Figures {
	return c.meter.Between(run.start.Add(run.window.WarmUp), run.start.Add(at))
}

func (run *dayRun) judge() {
	t, begin, end := run.t, run.start.Add(run.window.WarmUp), run.window.Total()
	ours, byDefault, balanced := run.counted(run.ours, end), run.counted(run.byDefault, end), run.counted(run.balanced, end)
	for _, c := range run.contestants() {
		if lag := c.lagBetween(begin, run.start.Add(end)); lag > mostLag {
			t.Errorf("the machine did not keep up: the replay for %s was %v late", c.name, lag)
		}
		if wait := c.meter.Between(begin.Add(-time.Second), begin).Wait(1); wait > longestWait {
			t.Errorf("the fleet of %s was not warm: a pod had waited for %v when the window began", c.name, wait)
		}
		if n := run.counted(c, end).Unpriced; n > 0 {
			t.Errorf("%d nodes of %s are not in the catalogue", n, c.name)
		}
	}
	// Joinery's cloud keeps its own bill, which also has any machine that the claims do not show.
	var billed float64
	for _, m := range run.ours.cloud.History() {
		billed += max(0, m.Cost(run.start.Add(end))) - max(0, m.Cost(begin))
	}
	if t.Logf("Joinery's claims come to $%.4f, and its cloud's bill to $%.4f", ours.Cost, billed); billed > 1.005*ours.Cost {
		t.Errorf("the bill is higher than the claims explain")
	}

	measure := func(what string) string { return fmt.Sprintf("%s in the %s window", what, run.name) }
	table.Add(t, table.Row{
		Measure: measure("Cost"), Karpenter: fmt.Sprintf("$%.2f, Balanced $%.2f", byDefault.Cost, balanced.Cost), Joinery: fmt.Sprintf("$%.2f", ours.Cost),
		Result: difference(ours.Cost, byDefault.Cost) + ", " + difference(ours.Cost, balanced.Cost),
		Target: "No higher than either", Missed: ours.Cost > min(byDefault.Cost, balanced.Cost),
	})
	table.Add(t, table.Row{
		Measure: measure("Evictions"), Karpenter: fmt.Sprintf("%d, Balanced %d", byDefault.Evictions, balanced.Evictions), Joinery: fmt.Sprint(ours.Evictions),
		Result: difference(float64(ours.Evictions), float64(byDefault.Evictions)) + ", " + difference(float64(ours.Evictions), float64(balanced.Evictions)),
		Target: "A quarter of the default's", Missed: 4*ours.Evictions > byDefault.Evictions,
	})
	table.Add(t, table.Row{
		Measure: measure("Longest wait"), Karpenter: seconds(byDefault.Wait(1)) + ", Balanced " + seconds(balanced.Wait(1)), Joinery: seconds(ours.Wait(1)),
		Target: seconds(longestWait), Missed: ours.Wait(1) > longestWait,
	})
}
