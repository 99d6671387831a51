apiVersion: apps/v1
kind: Deployment
metadata:
  name: eksact-operator
  namespace: eksact-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: eksact-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eksact-operator}
    spec:
      serviceAccountName: eksact-operator
      nodeSelector: {kubernetes.io/os: linux}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: eksact-operator}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: eksact
          # In an IPv6 cluster, listen on [::]:8080.
          args: [operator, run, "--listen=0.0.0.0:8080", "--lease-namespace=$(POD_NAMESPACE)"]
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # With no identity of its own, it must not fall back on its node's.
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 300Mi}
            limits: {memory: 600Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eksact-operator
  namespace: eksact-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eksact-operator}
