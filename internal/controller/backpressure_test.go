package controller

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/rest"
)

// stalled is a server that answers nothing until it is released.
type stalled struct {
	arrived atomic.Int32
	release chan struct{}
}

func (s *stalled) RoundTrip(*http.Request) (*http.Response, error) {
	s.arrived.Add(1)
	<-s.release
	return nil, http.ErrServerClosed
}

func TestWritesWaitForAStalledServerAndReadsDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &stalled{release: make(chan struct{})}
		config := withBackPressure(&rest.Config{})
		path := "/"
		send := func(method string, n int) {
			for range n {
				client := config.WrapTransport(server)
				go client.RoundTrip(httptest.NewRequestWithContext(t.Context(), method, path, nil)) //nolint:errcheck // it never answers
			}
			synctest.Wait()
		}
		send(http.MethodPatch, 100)
		send(http.MethodGet, 5)
		if got := server.arrived.Load(); got != maxWrites+5 {
			t.Errorf("%d requests have arrived, want %d writes and 5 reads", got, maxWrites)
		}
		path = "/api/v1/namespaces/shop/pods/web/eviction"
		send(http.MethodPost, 30)
		if got := server.arrived.Load(); got != maxWrites+5+maxEvictions {
			t.Errorf("%d requests have arrived, want %d evictions more", got, maxEvictions)
		}
		close(server.release)
		if synctest.Wait(); server.arrived.Load() != 135 {
			t.Errorf("%d of 135 requests arrived in the end", server.arrived.Load())
		}
	})
}
