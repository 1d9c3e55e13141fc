package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/joinery-sh/joinery/internal/plan"
)

// Extras is what some nodes cost besides their instances, and how fast they are.
type Extras struct {
	HourlyDiskCost    float64 `json:"hourlyDiskCost"`
	HourlyPerNodeCost float64 `json:"hourlyPerNodeCost"`  // from the pools' joinery.sh/node-cost
	CPUSpeed          float64 `json:"cpuSpeed,omitempty"` // the mean over the vCPUs, where m6i is 1; absent if unknown
}

func newExtras(c plan.Cost) Extras {
	return Extras{max(rounded(c.Disk), 0), max(rounded(c.PerNode), 0), math.Round(c.Speed()*1000) / 1000}
}

// speedScale follows a speed.
const speedScale = "where m6i's is 1"

// describe words the extras, and what they become if that is different. It is empty if there are none.
func (e Extras) describe(then Extras) string {
	var sentences []string
	add := func(format string, word func(float64) string, now, later float64) {
		change := ""
		if word(now) != word(later) {
			change = ", then " + word(later)
		}
		if now > 0 || later > 0 {
			sentences = append(sentences, fmt.Sprintf(format, word(now), change))
		}
	}
	add("Disks add %s a month%s.", monthly, e.HourlyDiskCost, then.HourlyDiskCost)
	add("Costs for each node add %s a month%s.", monthly, e.HourlyPerNodeCost, then.HourlyPerNodeCost)
	add("Core speed is %s%s, "+speedScale+".", speed, e.CPUSpeed, then.CPUSpeed)
	return strings.Join(sentences, " ")
}

func speed(s float64) string {
	if s == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.2f", s)
}
