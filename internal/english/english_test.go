package english

import "testing"

func TestCount(t *testing.T) {
	for _, c := range []struct {
		n          int
		noun, want string
	}{
		{0, "pod", "0 pods"},
		{1, "pod", "1 pod"},
		{2, "Ready node", "2 Ready nodes"},
		{1, "address", "1 address"},
		{3, "address", "3 addresses"},
	} {
		if got := Count(c.n, c.noun); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
