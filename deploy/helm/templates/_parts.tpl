{{/* What the templates share. */}}

{{/* The labels of all this chart's pods. It takes the root context. */}}
{{- define "cloister.selector" -}}
app.kubernetes.io/name: cloister
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The labels of its hosts, or of its enclaves. */}}
{{- define "cloister.hosts" -}}
{{ include "cloister.selector" . }}
app.kubernetes.io/component: host
{{- end }}

{{- define "cloister.enclaves" -}}
{{ include "cloister.selector" . }}
app.kubernetes.io/component: enclave
{{- end }}

{{/* A container that meets the "restricted" Pod Security Standard. */}}
{{- define "cloister.restricted" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities: { drop: [ALL] }
seccompProfile: { type: RuntimeDefault }
{{- end }}

{{/* Empty unless some release runs in Confidential Containers. */}}
{{- define "cloister.hasContainers" }}
{{- range .Values.releases }}{{ if .containers }}yes{{ end }}{{ end }}
{{- end }}
