package controller

import (
	"net/http"
	"path"

	"k8s.io/client-go/rest"
)

const (
	// maxWrites bounds the writes that await an answer. A rate limit alone keeps sending to an API server
	// that has slowed down, until the lease cannot be renewed either.
	maxWrites = 24
	// maxEvictions bounds evictions apart from other writes. They can hang in a webhook, which must not delay a launch.
	maxEvictions = 24
)

// withBackPressure returns a copy of config whose clients share those bounds. Reads and watches are not counted.
func withBackPressure(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	writes, evictions := make(chan struct{}, maxWrites), make(chan struct{}, maxEvictions)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundedWrites{next, writes, evictions} })
	return config
}

type boundedWrites struct {
	next              http.RoundTripper
	writes, evictions chan struct{}
}

func (b boundedWrites) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		slots := b.writes
		if path.Base(r.URL.Path) == "eviction" {
			slots = b.evictions
		}
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	return b.next.RoundTrip(r)
}
