package azure

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// AKS allows a subscription 60 calls about pools and machines in a burst, and one a second after that.
const (
	burstCalls = 60
	// keptForReads is left by launches, so that a wave of them cannot stop listings and deletions.
	keptForReads = 10 // a round figure
)

// A pacer keeps within AKS's limit, and after a 429 sends that service nothing for as long as it asked.
// It never waits: a call that may not go yet fails as the 429 would have.
type pacer struct {
	now func() time.Time

	mu        sync.Mutex
	calls     float64 // that may be made now; below zero after a run of reads
	countedAt time.Time
	heldUntil map[string]time.Time // by service
}

func newPacer(now func() time.Time) *pacer {
	return &pacer{now: now, calls: burstCalls, countedAt: now(), heldUntil: map[string]time.Time{}}
}

// serviceOf names the limit that a request counts against.
func serviceOf(path string) string {
	path = strings.ToLower(path)
	if strings.Contains(path, "/agentpools/") {
		return "machines"
	}
	_, after, _ := strings.Cut(path, "/providers/")
	service, _, _ := strings.Cut(after, "/")
	return service
}

func (p *pacer) Do(req *policy.Request) (*http.Response, error) {
	service := serviceOf(req.Raw().URL.Path)
	if wait := p.admit(service, req.Raw().Method == http.MethodPut); wait > 0 {
		return nil, &apiError{status: http.StatusTooManyRequests, code: "TooManyRequests", message: "waiting for Azure's request limit", retryAfter: wait}
	}
	resp, err := req.Next()
	if err == nil && resp.StatusCode == http.StatusTooManyRequests {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.heldUntil[service] = p.now().Add(retryAfter(resp))
	}
	return resp, err
}

// admit counts a call, or returns how long it has to wait.
func (p *pacer) admit(service string, launch bool) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if wait := p.heldUntil[service].Sub(now); wait > 0 || service != "machines" {
		return wait
	}
	p.calls, p.countedAt = min(burstCalls, p.calls+now.Sub(p.countedAt).Seconds()), now
	if lack := keptForReads + 1 - p.calls; launch && lack > 0 {
		return time.Second + time.Duration(lack*float64(time.Second))
	}
	p.calls = max(p.calls-1, -burstCalls)
	return 0
}

func retryAfter(resp *http.Response) time.Duration {
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil && seconds > 0 {
		return min(time.Duration(seconds)*time.Second, time.Hour)
	}
	return 10 * time.Second
}
