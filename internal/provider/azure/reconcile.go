package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// Reconcile sends the cluster's record back unchanged, which has AKS bring the cluster into line with it,
// and follows the operation to its end. It reports each wait to progress. answered says that an error is AKS's
// verdict on the cluster, and not a failure to ask or to hear.
func (c *Client) Reconcile(ctx context.Context, progress func(elapsed time.Duration)) (answered bool, err error) {
	address := c.url(c.id.String(), query(stableVersion))
	var record json.RawMessage
	if err := c.get(ctx, address, &record); err != nil {
		return false, fmt.Errorf("read the AKS cluster %s: %w", c.id.Name, err)
	}
	req, err := runtime.NewRequest(ctx, http.MethodPut, address)
	if err != nil {
		return false, err
	}
	var version struct{ ETag string }
	if json.Unmarshal(record, &version) == nil && version.ETag != "" {
		req.Raw().Header.Set("If-Match", version.ETag) // so that nobody's change in between is undone
	}
	if err := runtime.MarshalAsJSON(req, record); err != nil {
		return false, err
	}
	resp, err := c.arm.Pipeline().Do(req)
	if err != nil {
		return false, plain(err)
	}
	defer resp.Body.Close()
	if !runtime.HasStatusCode(resp, http.StatusOK, http.StatusCreated) {
		return resp.StatusCode == http.StatusBadRequest, plain(runtime.NewResponseError(resp))
	}
	poller, err := runtime.NewPoller[struct{}](resp, c.arm.Pipeline(), nil)
	if err != nil {
		return false, plain(err)
	}
	if err := follow(ctx, poller, progress); err != nil {
		return false, fmt.Errorf("the reconcile started, but its progress could not be read: %w", err)
	}
	_, err = poller.Result(ctx)
	return true, plain(err)
}

func follow(ctx context.Context, poller *runtime.Poller[struct{}], progress func(time.Duration)) error {
	began := time.Now()
	for wait := 250 * time.Millisecond; !poller.Done(); wait = min(2*wait, 20*time.Second) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
		resp, err := poller.Poll(ctx)
		if err == nil {
			resp.Body.Close()
		} else if failure := plain(err); !hasStatus(failure, http.StatusTooManyRequests) {
			return failure
		}
		progress(time.Since(began))
	}
	return nil
}
