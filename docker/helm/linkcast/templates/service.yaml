{{- if .Values.bundles }}
apiVersion: v1
kind: Service
metadata: {{- include "linkcast.metadata" . | nindent 2 }}
spec:
  selector: {{- include "linkcast.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- end }}
