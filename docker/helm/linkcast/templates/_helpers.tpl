{{- define "linkcast.name" -}}
{{- contains "linkcast" .Release.Name | ternary .Release.Name (printf "%s-linkcast" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "linkcast.selector" -}}
app.kubernetes.io/name: linkcast
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: server
{{- end }}

{{- define "linkcast.metadata" -}}
name: {{ include "linkcast.name" . }}
labels:
  app.kubernetes.io/name: linkcast
  app.kubernetes.io/instance: {{ .Release.Name | quote }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "linkcast.pod" -}}
serviceAccountName: {{ include "linkcast.name" . }}
automountServiceAccountToken: false
# A service named linkcast would otherwise set LINKCAST_PORT to a URL.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Takes the root and the image's target. */}}
{{- define "linkcast.container" -}}
{{- $root := first . -}}
image: {{ printf "%s:%s-%s" $root.Values.image.repository ($root.Values.image.version | default $root.Chart.AppVersion | toString) (last .) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: bundles, mountPath: /bundles}
{{- end }}

{{- define "linkcast.variables" -}}
{{- range $name, $value := . }}
- {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- end }}

{{- define "linkcast.storage" -}}
{{- with .Values.storage.env }}
env: {{- include "linkcast.variables" . | nindent 2 }}
{{- end }}
{{- with .Values.storage.secret }}
envFrom: [{secretRef: {name: {{ quote . }}}}]
{{- end }}
{{- end }}

{{/* Takes resources and a number of GPUs. */}}
{{- define "linkcast.resources" -}}
{{- $gpus := int (last .) -}}
resources: {{ merge ($gpus | eq 0 | ternary dict (dict "limits" (dict "nvidia.com/gpu" $gpus))) (deepCopy (first .)) | toJson }}
{{- end }}
