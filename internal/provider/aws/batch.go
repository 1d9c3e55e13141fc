package aws

import (
	"context"
	"sync"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	batchSize = 200 // the most values that a filter takes
	// batchGap spaces the calls, to leave most of EC2's rate limit to others.
	batchGap = 100 * time.Millisecond // a round figure
)

// batcher joins look-ups by id into one call, so that watching hundreds of instances terminate stays
// within the rate limit. A look-up after a quiet spell goes out at once.
type batcher struct {
	mu   sync.Mutex
	open *batch    // still taking ids
	next time.Time // when the next call may go out
}

type batch struct {
	ids       []string
	done      chan struct{}
	instances []ec2types.Instance
	err       error
}

// describe returns the instance, or nil if EC2 does not know it. The call is always made after describe was.
func (b *batcher) describe(ctx context.Context, clients *Clients, id string) (*ec2types.Instance, error) {
	joined := b.join(context.WithoutCancel(ctx), clients, id)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-joined.done:
	}
	for i := range joined.instances {
		if value(joined.instances[i].InstanceId) == id {
			return &joined.instances[i], nil
		}
	}
	return nil, joined.err
}

func (b *batcher) join(ctx context.Context, clients *Clients, id string) *batch {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil || len(b.open.ids) == batchSize {
		started := &batch{done: make(chan struct{})}
		delay := max(0, time.Until(b.next))
		b.open, b.next = started, time.Now().Add(delay+batchGap)
		time.AfterFunc(delay, func() { b.send(ctx, clients, started) })
	}
	b.open.ids = append(b.open.ids, id)
	return b.open
}

func (b *batcher) send(ctx context.Context, clients *Clients, full *batch) {
	b.mu.Lock()
	if b.open == full {
		b.open = nil
	}
	b.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// A filter, unlike a list of ids, does not fail as a whole when one of them is unknown.
	full.instances, full.err = clients.describeInstances(ctx, filter("instance-id", full.ids...))
	close(full.done)
}
