// Package english helps to write messages: plurals, and what a misspelt word was meant to be.
package english

import (
	"strconv"
	"strings"
)

// Count formats "1 pod", "2 pods" or "2 addresses".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Plural(n, noun) }

// Plural returns the form of a regular noun that goes with n.
func Plural(n int, noun string) string {
	switch {
	case n == 1:
		return noun
	case strings.HasSuffix(noun, "s"):
		return noun + "es"
	}
	return noun + "s"
}
