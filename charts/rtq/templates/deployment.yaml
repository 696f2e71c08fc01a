apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "rtq.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rtq.labels" . | nindent 4 }}
spec:
  # Two operators would both write status. Queries keep running while there is none.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "rtq.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rtq.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "rtq.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: rtq
          image: {{ include "rtq.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | quote }}
          command: [rtq]
          args:
            - operator
            - {{ print "--image=" (include "rtq.image" .) | quote }}
            - {{ print "--image-pull-policy=" .Values.image.pullPolicy | quote }}
            {{- with .Values.checkpointRoot }}
            - {{ print "--checkpoint-root=" . | quote }}
            {{- end }}
            {{- range .Values.spotLabels }}
            - {{ print "--spot-label=" . | quote }}
            {{- end }}
          env:
            - name: RTQ_LOG
              value: {{ .Values.logLevel | quote }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
