// Made-up failures to try the page with.
export const examples = [
  {
    title: "Node stays NotReady",
    text: `apiVersion: v1
kind: Node
metadata:
  name: gpu-7xk2p
  labels: {kubernetes.io/os: linux}
spec:
  taints:
  - {key: nvidia.com/gpu, effect: NoSchedule}
  - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
status:
  conditions:
  - type: Ready
    status: "False"
    reason: KubeletNotReady
    message: "container runtime network not ready: cni plugin not initialized"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: calico-node
  namespace: kube-system
spec:
  template:
    spec:
      hostNetwork: true
      tolerations:
      - key: node.kubernetes.io/not-ready
        operator: Exists
      containers:
      - name: calico-node
        image: calico/node:v3.29.1
`,
  },
  {
    title: "Instance never joins",
    text: `$ kubectl describe nodeclaim default-q2w4e
Name:         default-q2w4e
API Version:  karpenter.sh/v1
Kind:         NodeClaim
Status:
  Conditions:
    Reason:   Launched
    Status:   True
    Type:     Launched
    Message:  Node not registered with cluster
    Reason:   NodeNotFound
    Status:   Unknown
    Type:     Registered
  Provider ID:  aws:///eu-west-1a/i-0123456789abcdef0
`,
  },
  {
    title: "Talos patch",
    text: `machine:
  files:
    - path: /etc/cni/net.d/10-bridge.conflist
      op: create
      permissions: 0o644
      content: |
        {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge"}]}
`,
  },
  {
    title: "Drain never ends",
    text: `$ kubectl drain ip-10-0-3-17.eu-west-1.compute.internal --ignore-daemonsets
evicting pod shop/orders-db-0
error when evicting pods/"orders-db-0" -n "shop" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.
$ kubectl -n shop get pdb
NAME        MIN AVAILABLE   MAX UNAVAILABLE   ALLOWED DISRUPTIONS   AGE
orders-db   1               N/A               0                     212d
`,
  },
];
