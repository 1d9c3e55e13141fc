package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	pollSeconds = 20
	healthEvery = time.Minute
	// impairedFor is how long a status check must have failed before the instance is given up.
	impairedFor = 2 * time.Minute // a round figure
)

// Notices returns what EC2's status checks say once a minute, and otherwise waits on the interruption queue.
func (p *Provider) Notices(ctx context.Context) ([]provider.Notice, error) {
	if p.opts.ReadOnly {
		return nil, nil
	}
	if notices := p.healthNotices(ctx); len(notices) > 0 || p.opts.InterruptionQueue == "" {
		return notices, nil
	}
	url, err := p.queue(ctx)
	if err != nil {
		return nil, err
	}
	out, err := p.sqsAPI.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &url, MaxNumberOfMessages: 10, WaitTimeSeconds: pollSeconds, VisibilityTimeout: pollSeconds,
	})
	if err != nil {
		return nil, fmt.Errorf("reading the interruption queue %s: %s", p.opts.InterruptionQueue, explain(err))
	}
	notices := make([]provider.Notice, len(out.Messages))
	for i, message := range out.Messages {
		notices[i] = parseEvent(value(message.Body))
		notices[i].Receipt = value(message.ReceiptHandle)
	}
	return notices, nil
}

// Acknowledge deletes the notice's message.
func (p *Provider) Acknowledge(ctx context.Context, n provider.Notice) error {
	if n.Receipt == "" {
		return nil
	}
	url, err := p.queue(ctx)
	if err == nil {
		_, err = p.sqsAPI.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &url, ReceiptHandle: &n.Receipt})
	}
	return err
}

func (p *Provider) queue(ctx context.Context) (string, error) {
	return p.queueURL.Get(p.now, forever, func() (string, error) {
		out, err := p.sqsAPI.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &p.opts.InterruptionQueue})
		if err != nil {
			return "", fmt.Errorf("finding the interruption queue %s: %s", p.opts.InterruptionQueue, explain(err))
		}
		return value(out.QueueUrl), nil
	})
}

// parseEvent reads an EventBridge event. Anything else is a notice about nothing, so that it too is taken off the queue.
func parseEvent(body string) provider.Notice {
	var event struct {
		Source     string
		DetailType string `json:"detail-type"`
		Time       string
		Detail     struct {
			InstanceID                        string `json:"instance-id"`
			State, Service, EventTypeCategory string
			AffectedEntities                  []struct{ EntityValue string }
		}
	}
	nothing := provider.Notice{Kind: "no_op"}
	if json.Unmarshal([]byte(body), &event) != nil {
		return nothing
	}
	detail := event.Detail
	n := provider.Notice{InstanceIDs: []string{detail.InstanceID}, Drain: true}
	n.SentAt, _ = time.Parse(time.RFC3339, event.Time) // only a metric needs it
	switch kind, state := event.Source+": "+event.DetailType, strings.ToLower(detail.State); {
	case kind == "aws.ec2: EC2 Spot Instance Interruption Warning":
		n.Kind, n.SoldOut = "spot_interrupted", true
	case kind == "aws.ec2: EC2 Instance Rebalance Recommendation":
		n.Kind, n.Drain = "rebalance_recommendation", false
	case kind == "aws.ec2: EC2 Capacity Reservation Instance Interruption Warning":
		n.Kind = "capacity_reservation_interrupted"
	case kind == "aws.ec2: EC2 Instance State-change Notification" && (state == "stopping" || state == "stopped"):
		n.Kind = "instance_stopped"
	case kind == "aws.ec2: EC2 Instance State-change Notification" && (state == "shutting-down" || state == "terminated"):
		n.Kind = "instance_terminated"
	case kind == "aws.health: AWS Health Event" && detail.Service == "EC2" && detail.EventTypeCategory == "scheduledChange":
		n.Kind = "scheduled_change"
		for _, entity := range detail.AffectedEntities {
			n.InstanceIDs = append(n.InstanceIDs, entity.EntityValue)
		}
	default:
		return nothing
	}
	n.InstanceIDs = slices.DeleteFunc(n.InstanceIDs, func(id string) bool { return id == "" })
	return n
}

// healthNotices needs no queue. Policies from before Karpenter made this call lack its permission, and then it is rarely tried.
func (p *Provider) healthNotices(ctx context.Context) []provider.Notice {
	p.mu.Lock()
	owned := p.listed
	due := len(owned) > 0 && !p.now().Before(p.nextHealth)
	if due {
		p.nextHealth = p.now().Add(healthEvery)
	}
	p.mu.Unlock()
	if !due {
		return nil
	}
	pages := ec2.NewDescribeInstanceStatusPaginator(p.ec2API, &ec2.DescribeInstanceStatusInput{MaxResults: new(int32(1000))})
	statuses, err := all(ctx, pages, func(page *ec2.DescribeInstanceStatusOutput) []ec2types.InstanceStatus { return page.InstanceStatuses })
	if isDenied(err) {
		p.mu.Lock()
		p.nextHealth = p.now().Add(time.Hour)
		p.mu.Unlock()
	}
	if err != nil && ctx.Err() == nil {
		p.opts.Log.Info("could not read the instances' status checks", "error", explain(err))
	}
	var notices []provider.Notice
	for _, status := range statuses {
		if kind, check := healthProblem(status, p.now()); kind != "" && owned[value(status.InstanceId)] {
			notices = append(notices, provider.Notice{
				Kind: kind, FailedCheck: check, InstanceIDs: []string{*status.InstanceId}, Drain: true, SentAt: p.now(),
			})
		}
	}
	return notices
}

func healthProblem(status ec2types.InstanceStatus, now time.Time) (kind, check string) {
	impaired := func(d ec2types.InstanceStatusDetails) bool {
		return d.Status == ec2types.StatusTypeFailed && d.ImpairedSince != nil && now.Sub(*d.ImpairedSince) >= impairedFor
	}
	switch {
	case slices.ContainsFunc(value(status.SystemStatus).Details, impaired):
		return "instance_status_failure", "SystemStatus"
	case slices.ContainsFunc(value(status.InstanceStatus).Details, impaired):
		return "instance_status_failure", "InstanceStatus"
	}
	for _, event := range status.Events {
		// An event that is over stays listed for a week, as "[Completed] ..." or "[Canceled] ...".
		if !strings.HasPrefix(value(event.Description), "[C") {
			return "scheduled_change", "EventStatus"
		}
	}
	return "", ""
}
