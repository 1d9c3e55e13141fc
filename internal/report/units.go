package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/joinery-sh/joinery/internal/english"
)

// hoursPerMonth is the month that the clouds' price lists use.
const hoursPerMonth = 730

// dollars formats an amount with its cents, or without them from $1,000.
func dollars(amount float64) string {
	switch {
	case amount <= -0.005:
		return "-" + dollars(-amount)
	case amount < 999.995:
		return fmt.Sprintf("$%.2f", max(amount, 0))
	}
	return "$" + grouped(int(amount+0.5))
}

// monthly formats what an hourly price comes to in a month.
func monthly(hourly float64) string { return dollars(hourly * hoursPerMonth) }

// grouped formats a count with commas between thousands.
func grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// counted formats "1 pod" or "1,200 pods".
func counted(n int, noun string) string { return grouped(n) + " " + english.Plural(n, noun) }

// abridged joins the first few items and counts the rest.
func abridged(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), grouped(len(items)-most))
}
