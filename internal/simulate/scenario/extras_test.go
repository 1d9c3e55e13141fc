package scenario_test

import (
	"math"
	"strings"
	"testing"

	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/provider/aws/ec2list"
	"github.com/joinery-sh/joinery/internal/simulate"
	"github.com/joinery-sh/joinery/internal/simulate/outcome"
)

// oneNode runs one node of a type for two hours. After one, the pool is patched.
func oneNode(t *testing.T, instanceType, patch string) *outcome.Outcome {
	t.Helper()
	text := strings.NewReplacer("TYPE", instanceType, "PATCH", patch).Replace(`
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default, annotations: {joinery.sh/node-cost: 1/hour}}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [TYPE]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 7, memory: 24Gi}}}]}
---
apiVersion: joinery.sh/v1
kind: Scenario
duration: 2h
timeline: [{at: 1h, patch: {nodepool/default: PATCH}}]
`)
	return run(t, manifest.Parse("one-node.yaml", []byte(text), manifest.Options{}), simulate.Config{Catalog: ec2list.Catalog(nil, nil), Seed: 1})
}

func TestExtrasAreSummedApartAndDriftNothing(t *testing.T) {
	got := oneNode(t, "m6i.2xlarge", `{metadata: {annotations: {joinery.sh/node-cost: 3/hour, joinery.sh/cpu-speed: ignore}}}`).Summary
	for name, pair := range map[string][2]float64{
		"instances": {got.Cost, 2 * 0.384}, "disks": {got.DiskCost, 2 * 1.60 / 730}, "each node": {got.PerNodeCost, 1 + 3},
		"speed": {got.CPUSpeed, 1}, "nodes": {float64(got.NodesLaunched), 1},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.01 {
			t.Errorf("%s: %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestSpeedAloneReplacesNoNode(t *testing.T) {
	const either = `{spec: {template: {spec: {requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]},
  {key: node.kubernetes.io/instance-type, operator: In, values: [m5a.2xlarge, m6a.2xlarge]}]}}}}`
	for _, instanceType := range []string{"m5a.2xlarge", "m6a.2xlarge"} {
		if got := oneNode(t, instanceType, either).Summary; got.Evictions > 0 {
			t.Errorf("%s was replaced by a type at about the same price", instanceType)
		}
	}
}
