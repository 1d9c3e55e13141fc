# A cluster with a little of everything that decides where pods go.
apiVersion: v1
kind: Namespace
metadata: {name: data-platform, labels: {team: data, istio-injection: enabled}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: low}
value: -10
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: gvisor}
handler: runsc
overhead: {podFixed: {cpu: 250m, memory: 120Mi}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: data-platform}
spec: {limits: [{type: Container, defaultRequest: {cpu: 200m, memory: 256Mi}}]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu.large-pool}
spec:
  weight: 10
  limits: {nvidia.com/gpu: 4}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m, budgets: [{nodes: "0", schedule: "0 9 * * mon-fri", duration: 8h}, {nodes: 20%}]}
  template:
    metadata: {labels: {node-role.example.com/gpu: "true", accelerator: nvidia-t4, tier: "1"}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
      requirements:
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [g4dn, g5], minValues: 2}
        - {key: example.com/rack, operator: In, values: [r1, r2]}
        - {key: example.com/level, operator: Gt, values: ["20000"]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: static}
spec:
  replicas: 1
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6i.large]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-exporter, namespace: kube-system}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: node-exporter}}
  template:
    metadata: {labels: {app.kubernetes.io/name: node-exporter}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}, {key: kubernetes.io/os, operator: In, values: [linux]}]}]}}}
      initContainers: [{name: i, image: x, resources: {limits: {cpu: 300m}}}]
      containers: [{name: a, image: x, ports: [{containerPort: 9100}], resources: {limits: {cpu: 100m, memory: 64Mi}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: data-platform}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: a, image: x}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a-very-long-name-for-a-deployment-that-helm-made-from-a-release-name, namespace: data-platform}
spec:
  replicas: 3
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: ledger, app.kubernetes.io/instance: acme}}
  template:
    metadata: {labels: {app.kubernetes.io/name: ledger, app.kubernetes.io/instance: acme, version: v1.2.3}}
    spec:
      runtimeClassName: gvisor
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [pod-template-hash], labelSelector: {matchLabels: {app.kubernetes.io/name: ledger}}}]
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, matchLabelKeys: [pod-template-hash], namespaceSelector: {matchLabels: {team: data}}, labelSelector: {matchExpressions: [{key: app.kubernetes.io/instance, operator: In, values: [acme]}]}}]}}
      initContainers: [{name: proxy, image: x, restartPolicy: Always}]
      containers: [{name: a, image: x, ports: [{containerPort: 53, hostPort: 53, protocol: UDP, hostIP: 127.0.0.2}, {containerPort: 54, hostPort: 53, protocol: UDP, hostIP: 127.0.0.3}]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: all, namespace: data-platform}
spec: {maxUnavailable: 50%, selector: {}, unhealthyPodEvictionPolicy: AlwaysAllow}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: none, namespace: default}
spec: {minAvailable: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: train.v2, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: train}}
  template:
    metadata: {labels: {app: train}, annotations: {karpenter.sh/do-not-disrupt: "true"}}
    spec:
      nodeSelector: {accelerator: nvidia-t4, example.com/rack: r2}
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers: [{name: a, image: x, resources: {limits: {nvidia.com/gpu: 1, cpu: 2, ephemeral-storage: 2Gi}}}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-a}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: manual
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: kafka, namespace: data-platform}
spec:
  replicas: 1
  ordinals: {start: 5}
  selector: {matchLabels: {app: kafka}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: manual, resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: kafka}}
    spec:
      containers: [{name: a, image: x, resources: {requests: {cpu: 3, memory: 10Gi}}, volumeMounts: [{name: data, mountPath: /d}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards, namespace: default}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  template:
    spec:
      restartPolicy: OnFailure
      priorityClassName: low
      resources: {requests: {cpu: 1, memory: 1Gi}}
      containers: [{name: a, image: x}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: tick, namespace: default}
spec:
  schedule: "0 0 29 2 *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: x, resources: {requests: {cpu: 500m}}}]}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: debug.shell, namespace: default}
spec: {automountServiceAccountToken: false, restartPolicy: Never, containers: [{name: a, image: x}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old, namespace: default}
spec:
  replicas: 2
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: a, image: x, resources: {requests: {cpu: 100m}}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: custom-scheduler, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: cs}}
  template: {metadata: {labels: {app: cs}}, spec: {schedulerName: volcano, containers: [{name: a, image: x, resources: {requests: {cpu: 100m}}}]}}
---
apiVersion: v1
kind: Namespace
metadata: {name: full}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: one, namespace: full}
spec: {hard: {pods: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: over-quota, namespace: full}
spec:
  replicas: 5
  selector: {matchLabels: {app: over-quota}}
  template: {metadata: {labels: {app: over-quota}}, spec: {containers: [{name: a, image: x, resources: {requests: {cpu: 2}}}]}}
