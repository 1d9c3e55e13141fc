package times

import (
	"testing"
	"time"
)

func TestEarliest(t *testing.T) {
	never, early, late := time.Time{}, time.Unix(1, 0), time.Unix(2, 0)
	for _, c := range [][3]time.Time{
		{never, never, never}, {never, late, late}, {late, never, late}, {early, late, early}, {late, early, early},
	} {
		if got := Earliest(c[0], c[1]); !got.Equal(c[2]) {
			t.Errorf("Earliest(%v, %v) = %v, want %v", c[0], c[1], got, c[2])
		}
	}
}
