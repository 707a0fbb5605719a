# The servers of kubernetes.yaml with no database: their records are ConfigMaps.
#
#   1. Build deploy/Dockerfile, push it, and put its name under "newName".
#   2. Follow kubernetes-store.yaml. It is no part of this, so that removing the servers leaves the records.
#   3. kubectl -n firn create secret generic firn --from-literal=token="$(openssl rand -hex 16)"
#   4. kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: firn
resources: [kubernetes.yaml]
images:
  - {name: registry.example/firn, newName: registry.example/firn}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: firn
      spec:
        template:
          spec:
            automountServiceAccountToken: true
            containers:
              - name: firn
                env:
                  - {name: FIRN_STORE, value: "kubernetes:", valueFrom: null}
