package report

import (
	"fmt"
	"math"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/simulate/outcome"
)

// Simulation is the result of `simulate`.
type Simulation struct {
	*outcome.Outcome
	Caveats
}

// NewSimulation adds the caveats, and the source of the prices, to an outcome.
func NewSimulation(o *outcome.Outcome, prices *catalog.Catalog, c Caveats) *Simulation {
	c.Prices = []PriceSource{priceSourceOf(prices)}
	return &Simulation{o, c.forJSON()}
}

// Troubled reports whether pods were left waiting or a promise was broken.
func (s *Simulation) Troubled() bool { return s.Summary.PodsWaiting > 0 || len(s.Violations) > 0 }

// clockTime gives a moment as hours, minutes and seconds, after its day if the run has several.
func (s *Simulation) clockTime(seconds float64) string {
	n := int(seconds)
	if s.Seconds > 48*3600 {
		return fmt.Sprintf("%2dd %02d:%02d:%02d", n/86400, n%86400/3600, n%3600/60, n%60)
	}
	return fmt.Sprintf("%02d:%02d:%02d", n/3600, n%3600/60, n%60)
}

// mood sorts the kinds of entry into the classes that the page's styles have.
func mood(kind outcome.Kind) string {
	switch kind {
	case outcome.Running, outcome.Settled, outcome.Recovery, outcome.Adopt:
		return "good"
	case outcome.Waiting, outcome.Hold, outcome.Warning:
		return "warning"
	case outcome.Failure, outcome.Diagnosis:
		return "bad"
	}
	return "plain"
}

// figure is one line of a simulation's summary.
type figure struct{ Label, Text string }

func (s *Simulation) figures() []figure {
	sum, hours := s.Summary, s.Seconds/3600
	cost := fmt.Sprintf("%s in %s, which is %s a month", dollars(sum.Cost), outcome.Span(s.Seconds), monthly(sum.Cost/hours))
	if fixed := sum.PeakHourlyCost * hours; fixed > 1.05*sum.Cost {
		cost += fmt.Sprintf("; a fixed fleet for the peak would be %s (%s an hour, the most while no node was joining or leaving)",
			monthly(sum.PeakHourlyCost), dollars(sum.PeakHourlyCost))
	}
	figures := []figure{
		{"Cost", cost + s.extraCosts()},
		{"Nodes", fmt.Sprintf("%s launched, at most %s at once; %.0f%% of their CPU was requested",
			grouped(sum.NodesLaunched), grouped(sum.PeakNodes), 100*sum.Requested)},
		{"Pods", fmt.Sprintf("%s started, half within %s and all within %s; %s evicted",
			grouped(sum.PodsStarted), outcome.Span(sum.MedianWait), outcome.Span(sum.LongestWait), grouped(sum.Evictions))},
	}
	if sum.PodsStarted == 0 {
		figures[2].Text = "none started"
	}
	if sum.CPUSpeed > 0 {
		figures = append(figures, figure{"Speed", fmt.Sprintf("%s for the mean core, %s", speed(sum.CPUSpeed), speedScale)})
	}
	for _, p := range sum.Prepaid {
		figures = append(figures, figure{"Paid", fmt.Sprintf("%s of %s %s was used: %s was owed, and %s paid for nothing",
			usedShare(p), p.Kind, Plain(p.Name), dollars(p.Owed), dollars(p.Owed-p.Used))})
	}
	var wasted []string
	if sum.NodesFailed > 0 {
		wasted = append(wasted, counted(sum.NodesFailed, "node")+" never joined")
	}
	if sum.NodesIdle > 0 {
		wasted = append(wasted, counted(sum.NodesIdle, "node")+" sat unused")
	}
	if len(wasted) > 0 {
		figures = append(figures, figure{"Waste", fmt.Sprintf("%s, and cost %s for %s of machine time",
			strings.Join(wasted, ", "), dollars(sum.WastedCost), outcome.Span(3600*sum.WastedHours))})
	}
	return figures
}

// usedShare is rounded down, so that 100% means all.
func usedShare(p outcome.Prepaid) string {
	return fmt.Sprintf("%.1f%%", math.Floor(10*p.UsedPercent+1e-6)/10)
}

// extraCosts continues the sentence about the instances' cost.
func (s *Simulation) extraCosts() (text string) {
	hours := s.Seconds / 3600
	if s.Summary.DiskCost > 0 {
		text += "; disks add " + monthly(s.Summary.DiskCost/hours) + " a month"
	}
	if s.Summary.PerNodeCost > 0 {
		text += "; costs for each node add " + monthly(s.Summary.PerNodeCost/hours) + " a month"
	}
	return text
}

// alarms are what went wrong for good.
func (s *Simulation) alarms() (alarms []string) {
	if n := s.Summary.PodsWaiting; n > 0 {
		alarms = append(alarms, "Still waiting at the end: "+counted(n, "pod")+".")
	}
	for _, v := range s.Violations {
		alarms = append(alarms, "A promise was broken, which is a bug in Joinery: "+v)
	}
	return alarms
}

// Simulation writes a run's timeline, its course and its figures.
func (t *Terminal) Simulation(s *Simulation) error {
	if s.Description != "" {
		t.prose("", strong.Render(Plain(s.Description)))
		t.linef("")
	}
	styles := map[string]lipgloss.Style{"good": good, "warning": warning, "bad": bad, "plain": accent}
	for i, e := range s.Timeline {
		at := faint.Render(s.clockTime(e.At)) + "  "
		indent := strings.Repeat(" ", lipgloss.Width(at))
		if e.Kind == outcome.Step {
			if i > 0 {
				t.linef("")
			}
			t.prose(at, strong.Render(Plain(e.Text)))
			if e.Detail != "" {
				t.prose(indent, faint.Render(Plain(e.Detail)))
			}
			continue
		}
		const label = "%-13s"
		t.prose(at+styles[mood(e.Kind)].Render(fmt.Sprintf(label, e.Kind)), Plain(e.Text))
		if e.Detail != "" {
			t.prose(indent+fmt.Sprintf(label, ""), Plain(e.Detail))
		}
	}

	if len(s.Timeline) > 0 {
		t.linef("")
	}
	t.sparkline("Demand", s.Samples, func(x outcome.Sample) float64 { return x.RequestedCPU }, func(top float64) string { return fmt.Sprintf("%.0f CPUs", top) })
	t.sparkline("Spend", s.Samples, func(x outcome.Sample) float64 { return x.HourlyCost }, func(top float64) string { return dollars(top) + " an hour" })
	t.sparkline("Really", s.Samples, func(x outcome.Sample) float64 { return x.RecordedHourlyCost }, func(top float64) string { return dollars(top) + " an hour" })
	t.linef("")
	for _, f := range s.figures() {
		t.prose(strong.Render(fmt.Sprintf("%-8s", f.Label)), f.Text)
	}
	if line := s.Comparison(); line != "" {
		t.linef("")
		t.prose("", strong.Render(line))
	}
	for _, alarm := range s.alarms() {
		t.prose("", bad.Render(Plain(alarm)))
	}
	t.caveats(s.Caveats)
	return t.Err()
}

// sparkline draws the mean of each stretch of a run as one character.
func (t *Terminal) sparkline(label string, samples []outcome.Sample, value func(outcome.Sample) float64, word func(top float64) string) {
	bars := []rune(" ▁▂▃▄▅▆▇█")
	means, top := make([]float64, min(48, len(samples))), 0.0
	for i := range means {
		stretch := samples[i*len(samples)/len(means) : (i+1)*len(samples)/len(means)]
		for _, sample := range stretch {
			means[i] += value(sample) / float64(len(stretch))
		}
		top = max(top, means[i])
	}
	if top == 0 {
		return
	}
	var line strings.Builder
	for _, mean := range means {
		line.WriteRune(bars[int(math.Ceil(mean/top*float64(len(bars)-1)))])
	}
	t.linef("%s%s  %s", strong.Render(fmt.Sprintf("%-8s", label)), accent.Render(line.String()), faint.Render("up to "+word(top)))
}
