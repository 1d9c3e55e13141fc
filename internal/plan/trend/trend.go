// Package trend follows the recent load of each pool, and says what to expect of it next. Provisioning and
// consolidation read the same answer, so that one does not remove the room that the other has just bought.
package trend

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/plan"
)

// These were tuned with `make days`.
const (
	interval = time.Minute
	// window is how far back a rise or a fall counts.
	window = 2 * time.Hour
	// burstSamples is how many samples one burst may span. A single burst says nothing of what comes next.
	burstSamples = 5
	// jobWindow is how long after Jobs have ended others are expected in their place.
	jobWindow = 15 * time.Minute
	// fullHeadroom is the rise, in cores, up to which the headroom is as large as the rise. Beyond it the headroom
	// grows as the square root of the rise, which balances idle room against the overhead of each node.
	fullHeadroom = 5
	// keptShare is the share of the headroom that consolidation leaves.
	keptShare = 0.75
	// jobMargin is how many times the room of those Jobs is kept, since the next ones will not fit as neatly.
	jobMargin = 1.5
)

// Trend is what is expected of one pool. The zero value is a steady load.
type Trend struct {
	// Headroom is the room that new pods will probably take soon. It is zero unless the load is rising.
	Headroom plan.Room
	// Reserve is the free room that no pod should be evicted to remove, because the load is rising or Jobs come and go.
	Reserve plan.Room
	// Falling says that the load is falling, so room that is free now will probably stay free.
	Falling bool
	// Changing says that the load has gone both up and down.
	Changing bool
}

// Tracker remembers the recent load of each pool. The zero value is ready to use.
type Tracker struct {
	sampledAt time.Time
	samples   map[string][]sample // by pool, oldest first
	trends    map[string]Trend
}

// sample is what a pool's pods requested at one time.
type sample struct {
	at                time.Time
	longRunning, jobs plan.Room
}

// cores puts CPU and memory on one scale, by about what each costs.
func cores(r plan.Room) float64 {
	const bytesPerCore = 12 << 30
	return float64(r.MilliCPU)/1000 + float64(r.Memory)/bytesPerCore
}

// scaled returns room of the same shape as r that is as large as the cores.
func scaled(r plan.Room, to float64) plan.Room {
	if to <= 0 || cores(r) == 0 {
		return plan.Room{}
	}
	share := to / cores(r)
	return plan.Room{MilliCPU: int64(share * float64(r.MilliCPU)), Memory: int64(share * float64(r.Memory))}
}

// Observe takes a sample if one is due.
func (t *Tracker) Observe(s *cluster.Snapshot) {
	if s.Now.Sub(t.sampledAt) < interval {
		return
	}
	now, before := measure(s), t.samples
	t.sampledAt, t.samples, t.trends = s.Now, map[string][]sample{}, map[string]Trend{}
	for _, pool := range s.Pools {
		latest := now[pool.Name]
		latest.at = s.Now
		samples := append(since(before[pool.Name], s.Now.Add(-window)), latest)
		t.samples[pool.Name], t.trends[pool.Name] = samples, trendOf(samples)
	}
}

// Trends returns the trend of each pool. The map is never changed afterwards.
func (t *Tracker) Trends() map[string]Trend { return t.trends }

// Headroom returns the headroom of each pool that has any.
func (t *Tracker) Headroom() map[string]plan.Room {
	rooms := map[string]plan.Room{}
	for pool, trend := range t.trends {
		if trend.Headroom != (plan.Room{}) {
			rooms[pool] = trend.Headroom
		}
	}
	return rooms
}

func measure(s *cluster.Snapshot) map[string]sample {
	byPool := map[string]sample{}
	for _, h := range s.Hosts {
		sum := byPool[h.Pool()]
		for _, p := range h.Pods {
			if !p.Movable() {
				continue
			}
			room := &sum.longRunning
			if p.RunsToCompletion() {
				room = &sum.jobs
			}
			room.MilliCPU += p.Shape.Requests.Cpu().MilliValue()
			room.Memory += p.Shape.Requests.Memory().Value()
		}
		byPool[h.Pool()] = sum
	}
	return byPool
}

func since(samples []sample, from time.Time) []sample {
	for len(samples) > 0 && samples[0].at.Before(from) {
		samples = samples[1:]
	}
	return samples
}

func trendOf(samples []sample) Trend {
	const rounding = 1e-6
	last := samples[len(samples)-1]
	var burst, drop float64
	for i, to := range samples {
		for _, from := range samples[max(i-burstSamples, 0):i] {
			change := cores(to.longRunning) - cores(from.longRunning)
			burst, drop = max(burst, change), max(drop, -change)
		}
	}
	change := cores(last.longRunning) - cores(samples[0].longRunning)
	rise := max(change-burst-rounding, 0)
	headroom := min(rise, math.Sqrt(fullHeadroom*rise))

	busiest := slices.MaxFunc(since(samples, last.at.Add(-jobWindow)), func(a, b sample) int { return cmp.Compare(cores(a.jobs), cores(b.jobs)) })
	t := Trend{
		Headroom: scaled(last.longRunning, headroom), Reserve: scaled(last.longRunning, keptShare*headroom),
		Falling: change+drop < -rounding, Changing: burst > 0 && drop > 0,
	}
	ended := scaled(busiest.jobs, jobMargin*(cores(busiest.jobs)-cores(last.jobs)))
	t.Reserve.MilliCPU += ended.MilliCPU
	t.Reserve.Memory += ended.Memory
	return t
}
