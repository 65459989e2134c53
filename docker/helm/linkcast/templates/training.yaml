{{- with .Values.training }}
{{- if .enabled }}
{{- $bundle := printf "/bundles/trained-%s" (list .name .data .args | toJson | sha256sum | trunc 8) }}
apiVersion: batch/v1
kind: Job
metadata:
  # A job cannot be changed, so other values make another.
  name: {{ include "linkcast.name" $ }}-train-{{ list . $.Values.image $.Values.storage $.Chart.Version | toJson | sha256sum | trunc 8 }}
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      # Status 2 is a fault in the data or the options, which another try would repeat.
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    spec:
      {{- include "linkcast.pod" $ | nindent 6 }}
      restartPolicy: Never
      nodeSelector: {{ toJson .nodeSelector }}
      tolerations: {{ toJson .tolerations }}
      initContainers:
        - name: train
          {{- include "linkcast.container" (list $ "train") | nindent 10 }}
            - {name: shared-memory, mountPath: /dev/shm}
          {{- include "linkcast.resources" (list .resources .gpus) | nindent 10 }}
          workingDir: /bundles
          command:
            - sh
            - -c
            # A pod that failed only to publish does not train again.
            - '[ -e "$0/manifest.json" ] || exec "$@"'
            - {{ $bundle }}
            {{- if gt (int .gpus) 1 }}
            - torchrun
            - --standalone
            - --local-addr=127.0.0.1
            - --nproc-per-node={{ .gpus }}
            - -m
            {{- end }}
            - linkcast
          {{- if not .data }}{{ fail "Set training.data to paths within training.claim." }}{{ end }}
          args: {{ concat (list "train") .data (list "--out" $bundle "--resume" "--device" (gt (int .gpus) 0 | ternary "cuda" "cpu")) (toStrings .args) | toJson }}
      containers:
        - name: publish
          {{- include "linkcast.container" (list $ "train") | nindent 10 }}
          {{- include "linkcast.storage" $ | nindent 10 }}
          {{- include "linkcast.resources" (list .resources 0) | nindent 10 }}
          args: [publish, {{ quote $bundle }}, {{ required "Set training.publishTo to a URL for the bundle." .publishTo | quote }}]
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
        - name: bundles
          persistentVolumeClaim: {claimName: {{ required "Set training.claim to a volume claim." .claim | quote }}}
{{- end }}
{{- end }}
