# Three servers on a shared database; kustomization.yaml runs them with none. They lease
# their own workers, so they need no StatefulSet and no volume. Before kubectl apply:
#
#   1. Build deploy/Dockerfile, push it, and put its name under "image".
#   2. firn init --store "$STORE"
#   3. kubectl create secret generic firn --from-literal=store="$STORE" --from-literal=token="$(openssl rand -hex 16)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firn
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: firn}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: firn}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain delay, 10 s for requests in hand, up to 20 s for unconfirmed numbers, and the give-back.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: firn}
      containers:
        - name: firn
          image: registry.example/firn:1
          args: ["serve", "--listen=:8080", "--resp=:6379", "--drain-delay=5s"]
          env:
            - name: FIRN_STORE
              valueFrom:
                secretKeyRef: {name: firn, key: store}
            - name: FIRN_TOKEN
              valueFrom:
                secretKeyRef: {name: firn, key: token}
            - name: GOMEMLIMIT
              value: 400MiB
          ports:
            - {name: http, containerPort: 8080}
            - {name: resp, containerPort: 6379}
          # A start may wait for the mark of a server that crashed.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: firn
spec:
  selector: {app.kubernetes.io/name: firn}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: resp, port: 6379, targetPort: resp}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firn
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: firn}
