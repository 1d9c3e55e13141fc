apiVersion: joinery.sh/v1
kind: Scenario
metadata:
  name: missing-cni
description: A cluster was made with no CNI, so no node becomes Ready.
duration: 1h
timeline:
  - at: 0s
    say: The nodes' image brings no network of its own
    inject: {cause: cni-not-installed}

  - at: 1m
    say: A deployment needs eight nodes
    scale: {deployment/web: 24}

  - at: 20m
    say: Cilium is installed
    apply:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: cilium, namespace: kube-system}
        spec:
          selector: {matchLabels: {app: cilium}}
          template:
            metadata: {labels: {app: cilium}}
            spec:
              hostNetwork: true
              priorityClassName: system-node-critical
              tolerations: [{operator: Exists}]
              containers:
                - name: cilium
                  image: registry.example/cilium:v1.18.2
                  resources: {requests: {cpu: 100m, memory: 256Mi}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: registry.example/web:1
          resources: {requests: {cpu: 1200m, memory: 4Gi}}
