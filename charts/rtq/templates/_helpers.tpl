{{- define "rtq.name" -}}
{{ .Release.Name }}-operator
{{- end }}

{{- define "rtq.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "rtq.selector" -}}
app.kubernetes.io/name: rtq
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end }}

{{- define "rtq.labels" -}}
{{ include "rtq.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
