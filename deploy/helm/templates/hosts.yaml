{{- /* A Deployment of one host for each enclave, since a host dials exactly one. */}}
{{- $host := .Values.host }}
{{- $nats := .Values.nats }}
{{- $dialled := list }}
{{- if and .Values.storeClaim $nats.urls }}
  {{- fail "storeClaim and nats.urls are two stores for batches; set one" }}
{{- end }}

{{- range $name, $release := .Values.releases }}
{{- $addresses := default dict $release.machines }}
{{- range $index := until (int (dig "containers" "replicas" 0 $release)) }}
  {{- $pod := printf "%s-%s-%d.%s-enclaves" $.Release.Name $name $index $.Release.Name }}
  {{- $_ := set $addresses (toString $index) $pod }}
{{- end }}

{{- range $machine, $address := $addresses }}
{{- if has $address $dialled }}
  {{- fail (printf "the machine %s is named twice; an enclave has one host" $address) }}
{{- else if and $dialled $.Values.storeClaim }}
  {{- fail "storeClaim serves a single enclave; for several, set nats.urls" }}
{{- end }}
{{- $dialled = append $dialled $address }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-host-{{ $name }}-{{ $machine }}
  labels: {{- include "cloister.hosts" $ | nindent 4 }}
spec:
  replicas: 1
  strategy:
    {{- if $.Values.storeClaim }}
    type: Recreate
    {{- else }}
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels: {{- include "cloister.hosts" $ | nindent 6 }}
      cloister/release: {{ quote $name }}
      cloister/machine: {{ quote $machine }}
  template:
    metadata:
      labels: {{- include "cloister.hosts" $ | nindent 8 }}
        cloister/release: {{ quote $name }}
        cloister/machine: {{ quote $machine }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $host.drainSeconds 10 }}
      securityContext: { fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch }
      imagePullSecrets: {{ toJson $host.imagePullSecrets }}
      nodeSelector: {{ toJson $host.nodeSelector }}
      tolerations: {{ toJson $host.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "cloister.hosts" $ | nindent 14 }}
      containers:
        - name: host
          image: {{ quote $host.image }}
          command: [/cloister-host]
          args:
            - "--listen=0.0.0.0:7443"
            - "--monitor=0.0.0.0:9464"
            - "--enclave=tcp:{{ $address }}:7445"
            - {{ print "--keeper=" $.Values.keeper | quote }}
            - "--manifest=/bundle/bundle"
            - "--collateral=/collateral"
            - "--drain={{ int $host.drainSeconds }}s"
            {{- with $host.maxConnections }}
            - "--max-connections={{ int . }}"
            {{- end }}
            {{- with dig "models" "weights" "" $release }}
            - {{ print "--weights=/models/" . | quote }}
            {{- end }}
            {{- range $file, $path := dig "models" "secondPass" dict $release }}
            - {{ print "--second-pass=" $file "=/models/" $path | quote }}
            {{- end }}
            {{- if $.Values.storeClaim }}
            - "--store=/store"
            {{- end }}
            {{- if $nats.urls }}
            - {{ print "--nats=" (join "," $nats.urls) | quote }}
            - "--advertise=$(POD_IP):7443"
            {{- with $nats.replicas }}
            - "--nats-replicas={{ . }}"
            {{- end }}
            {{- if $nats.credentialsSecret }}
            - "--nats-credentials=/nats-credentials/nats.creds"
            {{- end }}
            {{- if $nats.caConfigMap }}
            - "--nats-ca=/nats-ca/ca.pem"
            {{- end }}
            {{- end }}
            {{- range $host.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: CLOISTER_LOG, value: json }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
          ports:
            - { name: clients, containerPort: 7443 }
            - { name: monitor, containerPort: 9464 }
          livenessProbe:
            httpGet: { path: /healthz, port: monitor }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: monitor }
            periodSeconds: 2
          lifecycle:
            # The host takes no client after SIGTERM, so the Service gets time to stop sending them.
            preStop:
              sleep: { seconds: 5 }
          resources: {{ toJson $host.resources }}
          securityContext: {{- include "cloister.restricted" $ | nindent 12 }}
          volumeMounts:
            - { name: bundle, mountPath: /bundle, readOnly: true }
            - { name: collateral, mountPath: /collateral }
            {{- if $release.models }}
            - { name: models, mountPath: /models, readOnly: true }
            {{- end }}
            {{- if $.Values.storeClaim }}
            - { name: store, mountPath: /store }
            {{- end }}
            {{- if $nats.credentialsSecret }}
            - { name: nats-credentials, mountPath: /nats-credentials, readOnly: true }
            {{- end }}
            {{- if $nats.caConfigMap }}
            - { name: nats-ca, mountPath: /nats-ca, readOnly: true }
            {{- end }}
      volumes:
        - { name: bundle, configMap: { name: {{ quote $release.bundle }} } }
        - { name: collateral, emptyDir: { sizeLimit: 256Mi } }
        {{- with $release.models }}
        - { name: models, persistentVolumeClaim: { claimName: {{ quote .claim }}, readOnly: true } }
        {{- end }}
        {{- with $.Values.storeClaim }}
        - { name: store, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
        {{- with $nats.credentialsSecret }}
        - { name: nats-credentials, secret: { secretName: {{ quote . }}, defaultMode: 288 } } # 0440
        {{- end }}
        {{- with $nats.caConfigMap }}
        - { name: nats-ca, configMap: { name: {{ quote . }} } }
        {{- end }}
{{- end }}
{{- end }}
