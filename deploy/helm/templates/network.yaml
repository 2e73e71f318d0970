{{- /* Who may reach hosts and enclaves, and what they may reach. */}}
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-hosts
  labels: {{- include "cloister.hosts" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "cloister.hosts" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson $policy.clients }}
      ports: [{ port: 7443 }]
    - from:
        - podSelector:
            matchLabels: {{- include "cloister.hosts" . | nindent 14 }}
      ports: [{ port: 7443 }]
    {{- with $policy.monitors }}
    - from: {{ toJson . }}
      ports: [{ port: 9464 }]
    {{- end }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - podSelector:
            matchLabels: {{- include "cloister.selector" . | nindent 14 }}
      ports: [{ port: 7443 }, { port: 7445 }]
    {{- range $policy.hostEgress }}
    - {{ toJson . }}
    {{- end }}
{{- if include "cloister.hasContainers" . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-enclaves
  labels: {{- include "cloister.enclaves" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "cloister.enclaves" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "cloister.hosts" . | nindent 14 }}
      ports: [{ port: 7445 }]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- range $policy.registryEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
