package cache

import (
	"errors"
	"testing"
	"time"
)

func TestGetFor(t *testing.T) {
	var v Value[int]
	down := errors.New("down")
	for _, step := range []struct {
		name         string
		second       int64
		key          string
		fetched      int
		fails        error
		want         int
		wantAnyError bool
	}{
		{"the first call fetches", 0, "a", 1, nil, 1, false},
		{"a fresh answer is kept", 9, "a", 2, nil, 1, false},
		{"an old answer is replaced", 10, "a", 3, nil, 3, false},
		{"a failure comes with the last answer", 20, "a", 4, down, 3, true},
		{"a failure is not kept", 20, "a", 5, nil, 5, false},
		{"another key's answer is never returned", 20, "b", 6, down, 0, true},
	} {
		now := func() time.Time { return time.Unix(step.second, 0) }
		got, err := v.GetFor(now, step.key, 10*time.Second, func() (int, error) { return step.fetched, step.fails })
		if got != step.want || (err != nil) != step.wantAnyError {
			t.Errorf("%s: got %d, %v; want %d", step.name, got, err, step.want)
		}
	}
}
