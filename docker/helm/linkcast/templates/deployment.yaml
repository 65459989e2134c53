{{- if not (or .Values.bundles .Values.training.enabled) }}
{{- fail "Set bundles, each with a name and a url, or training.enabled." }}
{{- end }}
{{- if .Values.bundles }}
{{- if not (or .Values.keys.secret .Values.keys.gatewayAuth) }}
{{- fail "Set keys.secret to a secret with the entry api-keys, or keys.gatewayAuth if a gateway checks every caller." }}
{{- end }}
{{- $image := list . (.Values.gpu.enabled | ternary "gpu" "cpu") }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "linkcast.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "linkcast.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {{ toJson .Values.rollingUpdate }}
  template:
    metadata:
      labels: {{- include "linkcast.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "linkcast.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "linkcast.selector" . | nindent 14 }}
      initContainers:
        {{- range $place, $bundle := .Values.bundles }}
        - name: fetch-{{ $place }}
          {{- include "linkcast.container" $image | nindent 10 }}
          {{- include "linkcast.storage" $ | nindent 10 }}
          {{- include "linkcast.resources" (list $.Values.resources 0) | nindent 10 }}
          args:
            - fetch
            - {{ quote .url }}
            - {{ printf "--out=/bundles/%s" .name | quote }}
            - --overwrite
            {{- with .version }}
            - {{ printf "--version=%s" . | quote }}
            {{- end }}
        {{- end }}
      containers:
        - name: server
          {{- include "linkcast.container" $image | nindent 10 }}
          {{- include "linkcast.resources" (list .Values.resources (.Values.gpu.enabled | ternary 1 0)) | nindent 10 }}
          args:
            - serve
            {{- range .Values.bundles }}
            - {{ printf "/bundles/%s" .name | quote }}
            {{- end }}
            - --drain-seconds={{ .Values.drainSeconds }}
            {{- if .Values.keys.gatewayAuth }}
            - --gateway-auth
            {{- end }}
          env:
            - {name: LINKCAST_HOST, value: 0.0.0.0}
            {{- include "linkcast.variables" .Values.env | nindent 12 }}
            {{- with .Values.keys.secret }}
            - name: LINKCAST_API_KEYS
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: api-keys}}
            {{- end }}
            {{- if .Values.keys.admin }}
            - name: LINKCAST_ADMIN_KEYS
              valueFrom: {secretKeyRef: {name: {{ required "keys.admin needs keys.secret." .Values.keys.secret | quote }}, key: admin-keys}}
            {{- end }}
            {{- with .Values.redis.secret }}
            - name: LINKCAST_REDIS_URL
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: bundles, emptyDir: {sizeLimit: {{ .Values.storage.sizeLimit }}}}
{{- end }}
