package english

import (
	"iter"
	"strings"
)

// Nearest returns the candidate that is a slip of the keyboard away from word, if there is one.
// Case is ignored, and ties go to the candidate that sorts first.
func Nearest(word string, candidates iter.Seq[string]) (string, bool) {
	best, least := "", min(max(len(word)/4, 1), 3)
	for candidate := range candidates {
		if gap := len(word) - len(candidate); max(gap, -gap) > least {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(candidate))
		if d < least || d == least && (best == "" || candidate < best) {
			best, least = candidate, d
		}
	}
	return best, best != ""
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := previous[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
