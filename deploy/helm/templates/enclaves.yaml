{{- /*
Enclaves in Confidential Containers. Whatever shares the pod could ask for evidence, so each is alone in its own, and
gets no volume and no variable. Its host's readiness speaks for it. A StatefulSet never has two pods under one name.
*/}}
{{- range $name, $release := .Values.releases }}
{{- with $release.containers }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "cloister.enclaves" $ | nindent 4 }}
spec:
  serviceName: {{ $.Release.Name }}-enclaves
  replicas: {{ .replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "cloister.enclaves" $ | nindent 6 }}
      cloister/release: {{ quote $name }}
  template:
    metadata:
      labels: {{- include "cloister.enclaves" $ | nindent 8 }}
        cloister/release: {{ quote $name }}
      annotations:
        io.katacontainers.config.hypervisor.cc_init_data: {{ quote .initData }}
        io.katacontainers.config.hypervisor.kernel_params: agent.guest_components_rest_api=attestation
    spec:
      runtimeClassName: {{ quote .runtimeClass }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The enclave drains for 30 seconds.
      terminationGracePeriodSeconds: 45
      containers:
        - name: enclave
          image: {{ quote .image }}
          command: [/cloister-enclave]
          args:
            - "--listen=tcp:0.0.0.0:7445"
            - "--agent"
          ports:
            - { name: link, containerPort: 7445 }
          resources: {{ toJson (default dict .resources) }}
          securityContext: {{- include "cloister.restricted" $ | nindent 12 }}
{{- end }}
{{- end }}
