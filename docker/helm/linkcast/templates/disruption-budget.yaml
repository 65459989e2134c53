{{- if .Values.bundles }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "linkcast.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "linkcast.selector" . | nindent 6 }}
{{- end }}
