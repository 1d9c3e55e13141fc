//go:build linux

package live

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/joinery-sh/joinery/bench/replay"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/outcome"
	"github.com/joinery-sh/joinery/test/testbed"
)

func (run *dayRun) write(name string, data []byte) string {
	path := filepath.Join(run.folder, name)
	testbed.Must(run.t, os.WriteFile(path, data, 0o644))
	return path
}

// simulation is what `joinery simulate` gives for the counted part of a window, with one seed.
type simulation struct{ cost, evictions, launches float64 }

// simulate plays the window with its warm-up, and then the warm-up alone. With one seed, both start with the same history.
func (run *dayRun) simulate() {
	t := run.t
	plan, err := run.day.Cut(run.window, simulate.Epoch)
	testbed.Must(t, err)
	prices, err := json.Marshal(run.day.Catalog)
	testbed.Must(t, err)
	catalog := run.write("catalog.json", prices)
	summary := func(name string, length time.Duration, seed uint64) outcome.Summary {
		text, err := plan.Scenario(length)
		testbed.Must(t, err)
		result := testbed.Command{
			Path: testbed.Joinery(t), Args: []string{"simulate", run.write(name, text), "--catalog", catalog, "-o", "json", fmt.Sprint("--seed=", seed)},
		}.Run(t) // its status is 1 if a pod is waiting at the end
		var out outcome.Outcome
		if json.Unmarshal([]byte(result.Stdout), &out) != nil || out.Seconds != length.Seconds() {
			t.Fatalf("joinery simulate did not play %s:\n%s%s", name, result.Stdout, result.Stderr)
		}
		return out.Summary
	}
	for seed := range *seeds {
		whole, warm := summary("window.yaml", run.window.Total(), seed+1), summary("warm-up.yaml", run.window.WarmUp, seed+1)
		run.simulated = append(run.simulated, simulation{
			whole.Cost - warm.Cost, float64(whole.Evictions - warm.Evictions), float64(whole.NodesLaunched - warm.NodesLaunched),
		})
	}
}

// machineUse is the CPU time that has been used by some moment.
type machineUse struct {
	at                time.Time
	controller, plane map[*contestant]time.Duration
	harness           time.Duration // with the kubelets, for all windows
	idle              time.Duration // of the whole machine
}

func (run *dayRun) machineUse() machineUse {
	t := run.t
	use := machineUse{
		at: time.Now(), controller: map[*contestant]time.Duration{}, plane: map[*contestant]time.Duration{}, harness: cpuTime(t, os.Getpid()),
	}
	for _, c := range run.contestants() {
		use.controller[c] = cpuTime(t, c.process.PID())
		for _, pid := range c.PIDs() {
			use.plane[c] += cpuTime(t, pid)
		}
	}
	stat, err := os.ReadFile("/proc/stat")
	testbed.Must(t, err)
	var user, nice, system, idle int64 // in hundredths of a second
	_, err = fmt.Sscanf(string(stat), "cpu %d %d %d %d", &user, &nice, &system, &idle)
	testbed.Must(t, err)
	use.idle = time.Duration(idle) * 10 * time.Millisecond
	return use
}

// cores is how many the controller and the control plane of a contestant, and the harness, have used on average since
// an earlier moment, and how many were idle.
func (u machineUse) cores(since machineUse, c *contestant) (controller, plane, harness, idle float64) {
	mean := func(now, then time.Duration) float64 { return (now - then).Seconds() / u.at.Sub(since.at).Seconds() }
	return mean(u.controller[c], since.controller[c]), mean(u.plane[c], since.plane[c]), mean(u.harness, since.harness), mean(u.idle, since.idle)
}

// record rewrites the run's files, at a whole minute of the replay. It ends a run that cannot go on.
func (run *dayRun) record(at time.Duration) {
	for _, c := range run.contestants() {
		run.write(c.name+".log", []byte(c.process.Log()))
		testbed.Must(run.t, c.trouble())
	}
	run.minutes = append(run.minutes, run.machineUse())
	run.write("trace.csv", []byte(run.trace()))
	if at > run.window.WarmUp {
		run.write("results.md", []byte(run.results(at)))
	}
}

// trace has a line for each contestant and each minute that has ended. Those of the warm-up have the numbers up to zero.
func (run *dayRun) trace() string {
	var out strings.Builder
	out.WriteString("minute,contestant,nodes,dollarsPerHour,launches,evictions,runningPods,mostPendingPods,lagSeconds,controllerCores,planeCores,idleCores\n")
	for i := 1; i < len(run.minutes); i++ {
		to := run.start.Add(time.Duration(i) * time.Minute)
		from := to.Add(-time.Minute)
		for _, c := range run.contestants() {
			f := c.meter.Between(from, to)
			controller, plane, _, idle := run.minutes[i].cores(run.minutes[i-1], c)
			fmt.Fprintf(&out, "%d,%s,%d,%.3f,%d,%d,%.0f,%d,%.2f,%.3f,%.3f,%.2f\n", i-int(run.window.WarmUp/time.Minute), c.name,
				f.Nodes, f.HourlyCost, f.Launches, f.Evictions, f.MeanRunning, f.MostWaiting, c.lagBetween(from, to).Seconds(), controller, plane, idle)
		}
	}
	return out.String()
}

// results is a page with the figures from the end of the warm-up until the last minute that was recorded.
func (run *dayRun) results(at time.Duration) string {
	var out strings.Builder
	w, load := run.window, run.day.Load()
	fmt.Fprintf(&out, "# The %s window\n\nFrom %v of the day, after a warm-up of %v. The workloads request %.0f cores at its start and %.0f at its end.\n",
		run.name, w.From, w.WarmUp, load[w.From/time.Minute], load[(w.From+w.Length)/time.Minute-1])
	fmt.Fprintf(&out, "%v of %v have been played.\n\n", at-w.WarmUp, w.Length)

	first, last := run.minutes[w.WarmUp/time.Minute], run.minutes[len(run.minutes)-1]
	out.WriteString("| Contestant | Cost | Evictions | Displaced | Launches | Pods that waited | Median wait | 95th percentile | Longest | Core speed |" +
		" Mean pods | First fleet | Last fleet | Lag | Cores: controller | Control plane |\n|---|" + strings.Repeat("--:|", 15) + "\n")
	for _, c := range run.contestants() {
		f, warm := run.counted(c, at), c.meter.Between(run.start, run.start.Add(w.WarmUp))
		controller, plane, _, _ := last.cores(first, c)
		fmt.Fprintf(&out, "| %s | $%.2f | %d | %d | %d | %d | %s | %s | %s | %.2f | %.0f | %s | %s | %s | %.3f | %.3f |\n",
			c.name, f.Cost, f.Evictions, f.Displaced, f.Launches, len(f.Waits), seconds(f.Wait(0.5)), seconds(f.Wait(0.95)), seconds(f.Wait(1)), f.Speed,
			f.MeanRunning, fleetOf(warm), fleetOf(f), seconds(c.lagBetween(run.start.Add(w.WarmUp), run.start.Add(at))), controller, plane)
	}
	_, _, harness, idle := last.cores(first, run.ours)
	fmt.Fprintf(&out, "\nThe harness and the kubelets of all windows used %.2f cores, and %.2f were idle.\n", harness, idle)

	if at == w.Total() && len(run.simulated) > 0 {
		ours := run.counted(run.ours, at)
		fmt.Fprintf(&out, "\n| Joinery | Real | Simulated, mean of the seeds (%d) | Range | Simulated against real |\n|---|--:|--:|--:|--:|\n", len(run.simulated))
		row := func(what, format string, measured float64, value func(simulation) float64) {
			var values []float64
			var mean float64
			for _, s := range run.simulated {
				values, mean = append(values, value(s)), mean+value(s)/float64(len(run.simulated))
			}
			fmt.Fprintf(&out, strings.ReplaceAll("| %s | # | # | # to # | %s |\n", "#", format),
				what, measured, mean, slices.Min(values), slices.Max(values), difference(mean, measured))
		}
		row("Cost", "$%.2f", ours.Cost, func(s simulation) float64 { return s.cost })
		row("Evictions", "%.0f", float64(ours.Evictions), func(s simulation) float64 { return s.evictions })
		row("Launches", "%.0f", float64(ours.Launches), func(s simulation) float64 { return s.launches })
	}
	return out.String()
}

func fleetOf(f replay.Figures) string { return fmt.Sprintf("%d nodes, $%.2f/h", f.Nodes, f.HourlyCost) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

// difference says how a figure compares with another.
func difference(figure, other float64) string {
	switch {
	case figure == other:
		return "the same"
	case other == 0:
		return "more"
	case figure > other:
		return fmt.Sprintf("%.1f%% more", 100*(figure/other-1))
	}
	return fmt.Sprintf("%.1f%% less", 100*(1-figure/other))
}
