package aws

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

const (
	// nodeLogScript prints the end of the logs, since SSM returns only the first 24,000 characters.
	nodeLogScript = "journalctl --no-pager -n 400 -u kubelet -u nodeadm-config -u nodeadm-run | tail -c 23000 | tail -n +2"
	nodeLogWait   = time.Minute
	nodeLogPoll   = 500 * time.Millisecond // a round figure
)

// NodeLogs fetches the end of the kubelet's and nodeadm's logs through SSM Run Command. Unlike the rest
// of an inspection it runs something on the instance, so it is only for when a person asks.
func (in *Inspection) NodeLogs(ctx context.Context, providerID string) {
	if id := instanceID(providerID); id != "" {
		read(in, "journalctl -u kubelet -u nodeadm-config -u nodeadm-run # on "+id, func() ([]byte, error) {
			return in.clients.runScript(ctx, id, nodeLogScript)
		})
	}
}

func (c *Clients) runScript(ctx context.Context, id, script string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, nodeLogWait)
	defer cancel()
	sent, err := c.ssmAPI.SendCommand(ctx, &ssm.SendCommandInput{
		DocumentName: new("AWS-RunShellScript"), InstanceIds: []string{id}, Parameters: map[string][]string{"commands": {script}},
		Comment: new("joinery collect --node-logs"), TimeoutSeconds: new(int32(nodeLogWait / time.Second)),
	})
	if codeOf(err) == "InvalidInstanceId" {
		return nil, fmt.Errorf("%s is not online in SSM: its role needs AmazonSSMManagedInstanceCore, and its subnet a route to SSM", id)
	}
	if err != nil {
		return nil, err
	}
	for {
		out, err := c.ssmAPI.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: value(sent.Command).CommandId, InstanceId: &id})
		if err != nil && codeOf(err) != "InvocationDoesNotExist" { // not yet
			return nil, err
		}
		switch status := value(out).Status; status {
		case ssmtypes.CommandInvocationStatusSuccess:
			return []byte(value(out.StandardOutputContent)), nil
		case "", ssmtypes.CommandInvocationStatusPending, ssmtypes.CommandInvocationStatusInProgress, ssmtypes.CommandInvocationStatusDelayed:
		default:
			return nil, fmt.Errorf("the command on %s ended as %s: %s", id, status, value(out.StandardErrorContent))
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the command on %s: %w", id, ctx.Err())
		case <-time.After(nodeLogPoll):
		}
	}
}
