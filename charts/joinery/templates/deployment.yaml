apiVersion: apps/v1
kind: Deployment
metadata: {{- include "joinery.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- pick .Values "replicas" "revisionHistoryLimit" "strategy" | toYaml | nindent 2 }}
  selector:
    matchLabels: {{- include "joinery.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "joinery.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* The controller remembers a refusal to detach a pod, so granting that permission must restart it. */}}
      {{- $granted := ternary (dict "joinery.sh/may-detach-pods" "true") dict (not (not .Values.rbac.startBeforeEvict)) }}
      {{- with merge $granted .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "joinery.serviceAccount" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false # their variables could be taken for settings
      {{- $secure := dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532 "fsGroup" 65532 "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{- mergeOverwrite $secure .Values.podSecurityContext | toYaml | nindent 8 }}
      {{- range $field := list "priorityClassName" "terminationGracePeriodSeconds" "schedulerName" "hostNetwork" "dnsPolicy" "dnsConfig" "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if get $.Values $field }}
      {{- pick $.Values $field | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      affinity: {{- include "joinery.affinity" . | nindent 8 }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $spreads := deepCopy . }}
      {{- include "joinery.selectOwnPods" (dict "root" $ "terms" $spreads) }}
      topologySpreadConstraints: {{- toYaml $spreads | nindent 8 }}
      {{- end }}
      {{- with .Values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: controller
          {{- with .Values.controller.image }}
          image: {{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
          {{- end }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [run, --provider={{ include "joinery.provider" . }}{{ if .Values.dryRun }}, --dry-run{{ end }}]
          env: {{- include "joinery.env" . | trim | nindent 12 }}
          {{- with .Values.controller.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http-metrics, containerPort: {{ .Values.controller.metrics.port }}}
            - {name: http, containerPort: {{ .Values.controller.healthProbe.port }}}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          resources: {{- toYaml .Values.controller.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.controller.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "joinery.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "joinery.selector" . | nindent 6 }}
