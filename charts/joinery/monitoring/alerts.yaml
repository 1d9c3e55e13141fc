groups:
  - name: joinery
    rules:
      - alert: JoineryNotLeading
        expr: absent(karpenter_cluster_state_synced == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No Joinery controller has read the cluster, so no node is being launched.
          description: Run `joinery doctor`, and read the controller's log.

      - alert: JoineryNodesNotJoining
        # The second half catches a cause's first failure, which starts its series at 1.
        expr: |
          sum by (nodepool, cause) (increase(joinery_join_failures_total[30m])) > 0
          or sum by (nodepool, cause) (joinery_join_failures_total unless joinery_join_failures_total offset 30m) > 0
        labels: {severity: warning}
        annotations:
          summary: "Nodes of pool {{ $labels.nodepool }} did not join: {{ $labels.cause }}."
          description: "`kubectl describe nodepool {{ $labels.nodepool }}` gives the evidence and the fix."

      - alert: JoineryPoolHeldBack
        expr: max by (nodepool) (joinery_breakers_open) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Pool {{ $labels.nodepool }} keeps failing, and launches only one probe at a time.
          description: "`kubectl describe nodepool {{ $labels.nodepool }}` gives the cause and the fix."

      - alert: JoineryLaunchesFailing
        expr: sum by (nodepool, cause) (increase(joinery_launch_failures_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The cloud keeps refusing launches for pool {{ $labels.nodepool }}: {{ $labels.cause }}."
          description: "`kubectl describe nodepool {{ $labels.nodepool }}` gives the cloud's answer."

      - alert: JoineryPodsUnschedulable
        expr: max(karpenter_scheduler_unschedulable_pods_count) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No node can be found or bought for {{ $value }} pods.
          description: "`joinery plan` gives the constraint and the fix for each."

      - alert: JoineryPodsPending
        expr: max(joinery_pending_pods) > max(karpenter_scheduler_unschedulable_pods_count)
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Pods that have a place planned are still waiting for it.
          description: "`joinery why pod/NAME` says what a pod waits for."

      - alert: JoineryPoolNearLimit
        expr: max by (nodepool, resource_type) (karpenter_nodepools_usage / (karpenter_nodepools_limit > 0)) > 0.9
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Pool {{ $labels.nodepool }} uses {{ $value | humanizePercentage }} of its {{ $labels.resource_type }} limit.
          description: Raise spec.limits if the growth is wanted.

      - alert: JoineryCostSurge
        expr: |
          sum(joinery_hourly_cost_dollars) > 1.5 * max_over_time(sum(joinery_hourly_cost_dollars)[7d:10m] offset 6h)
          and sum(joinery_hourly_cost_dollars) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Nodes cost ${{ $value | printf "%.2f" }} an hour, more than 1.5 times the past week's peak.
          description: "`joinery plan` shows what could be saved, and `joinery why node/NAME` what keeps a node."
