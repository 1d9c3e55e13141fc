package v1

import (
	"fmt"
	"regexp"
	"strconv"
)

// Annotations with which users say what a pool's nodes are worth and cost. Changing them drifts no node.
const (
	// AnnotationCPUSpeed, on a pool, is how much the speed of a core counts against its price.
	AnnotationCPUSpeed = Domain + "/cpu-speed"
	// AnnotationNodeCost, on a pool, is what each node costs besides its instance and its disks, such as "15/month".
	AnnotationNodeCost = Domain + "/node-cost"
)

// Values of AnnotationCPUSpeed.
const (
	CPUSpeedPrefer        = "prefer" // the default: pay about 1% more for each 10% of speed
	CPUSpeedIgnore        = "ignore"
	CPUSpeedWorkPerDollar = "work-per-dollar" // a core that is twice as fast is worth twice as much
)

// HoursPerMonth is the month that the clouds' price lists use: 365 * 24 / 12.
const HoursPerMonth = 730

// The unit is required, since a monthly amount that is read as hourly would be 730 times too high.
var nodeCost = regexp.MustCompile(`^\$?([0-9]{1,6}(?:\.[0-9]{1,9})?)/(hour|month)$`)

// ParseNodeCost returns the dollars an hour that a value of AnnotationNodeCost stands for.
func ParseNodeCost(text string) (float64, error) {
	match := nodeCost.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not an amount of dollars for a month or an hour, such as 15/month or 0.02/hour", text)
	}
	dollars, err := strconv.ParseFloat(match[1], 64)
	if match[2] == "month" {
		dollars /= HoursPerMonth
	}
	return dollars, err
}
