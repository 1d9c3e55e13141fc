# A small cluster that Karpenter has been running, as kubectl would dump it with the noise left out.
apiVersion: v1
kind: List
items:
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata:
    name: general
    annotations: {karpenter.sh/nodepool-hash: "111", karpenter.sh/nodepool-hash-version: v3}
  spec:
    template:
      spec:
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
        expireAfter: Never
        requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: ledger, namespace: shop}
  spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}
  status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: general-a
    creationTimestamp: "2026-01-01T00:00:00Z"
    annotations: {karpenter.sh/nodepool-hash: "111", karpenter.sh/nodepool-hash-version: v3}
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m6i.8xlarge, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64}
  spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [], expireAfter: Never}
  status: {providerID: "aws:///us-east-1a/i-a"}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-a
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m6i.8xlarge, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64, karpenter.sh/registered: "true", karpenter.sh/initialized: "true"}
  spec: {providerID: "aws:///us-east-1a/i-a"}
  status:
    allocatable: {cpu: 31850m, memory: 118Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Pod
  metadata: {name: search, namespace: shop, labels: {app: search}}
  spec: {nodeName: node-a, containers: [{name: main, resources: {requests: {cpu: 15, memory: 50Gi}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop, labels: {app: web}}
  spec: {nodeName: node-a, containers: [{name: main, resources: {requests: {cpu: 3500m, memory: 12Gi}}}]}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: general-b
    creationTimestamp: "2026-01-01T00:00:00Z"
    annotations: {karpenter.sh/nodepool-hash: "111", karpenter.sh/nodepool-hash-version: v3}
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64}
  spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [], expireAfter: Never}
  status: {providerID: "aws:///us-east-1a/i-b"}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-b
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64, karpenter.sh/registered: "true", karpenter.sh/initialized: "true"}
  spec: {providerID: "aws:///us-east-1a/i-b"}
  status:
    allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Pod
  metadata: {name: ledger, namespace: shop, labels: {app: ledger}}
  spec: {nodeName: node-b, containers: [{name: main, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: general-c
    creationTimestamp: "2026-01-01T00:00:00Z"
    annotations: {karpenter.sh/nodepool-hash: "111", karpenter.sh/nodepool-hash-version: v3}
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m6i.large, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64}
  spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [], expireAfter: Never}
  status: {providerID: "aws:///us-east-1a/i-c"}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-c
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: m6i.large, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64, karpenter.sh/registered: "true", karpenter.sh/initialized: "true"}
  spec: {providerID: "aws:///us-east-1a/i-c"}
  status:
    allocatable: {cpu: 1930m, memory: 6903Mi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    name: general-d
    creationTimestamp: "2026-01-01T00:00:00Z"
    annotations: {karpenter.sh/nodepool-hash: "111", karpenter.sh/nodepool-hash-version: v3}
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: c6a.large, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64}
  spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [], expireAfter: Never}
  status: {providerID: "aws:///us-east-1a/i-d"}
- apiVersion: v1
  kind: Node
  metadata:
    name: node-d
    labels: {karpenter.sh/nodepool: general, node.kubernetes.io/instance-type: c6a.large, topology.kubernetes.io/zone: us-east-1a,
      karpenter.sh/capacity-type: on-demand, kubernetes.io/arch: amd64, karpenter.sh/registered: "true", karpenter.sh/initialized: "true"}
  spec: {providerID: "aws:///us-east-1a/i-d"}
  status:
    allocatable: {cpu: 1930m, memory: 3114Mi, pods: "58"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Pod
  metadata: {name: api, namespace: shop, labels: {app: api}}
  spec: {nodeName: node-d, containers: [{name: main, resources: {requests: {cpu: 1800m, memory: 2800Mi}}}]}
