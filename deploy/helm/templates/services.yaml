{{- /* The way in for clients, the names of the enclaves' pods, and the limit on evictions. */ -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "cloister.hosts" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "cloister.hosts" . | nindent 4 }}
  ports:
    - { name: clients, port: {{ .Values.service.port }}, targetPort: clients }
{{- if include "cloister.hasContainers" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-enclaves
  labels: {{- include "cloister.enclaves" . | nindent 4 }}
spec:
  clusterIP: None
  # An enclave that drains still needs its host to dial it, for the tool calls of running turns.
  publishNotReadyAddresses: true
  selector: {{- include "cloister.enclaves" . | nindent 4 }}
  ports:
    - { name: link, port: 7445 }
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "cloister.selector" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # A host whose enclave is gone serves nobody, and must not hold up its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "cloister.selector" . | nindent 6 }}
