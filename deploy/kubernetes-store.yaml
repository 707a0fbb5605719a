# A Kubernetes namespace for firn's records, and the rights to use them.
#
# Apply it by hand, and keep the namespace out of GitOps sync and of restores:
# deleting or restoring its ConfigMaps can repeat IDs. Then, once:
#
#   kubectl -n firn run init --rm -i --restart=Never --image=registry.example/firn:1 -- init --store kubernetes:
apiVersion: v1
kind: Namespace
metadata:
  name: firn
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: firn
  namespace: firn
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch]
---
# Every pod of this namespace. Give each service of another one a binding of its own:
#
#   kubectl -n firn create rolebinding orders --role=firn --serviceaccount=shop:orders
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: firn
  namespace: firn
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: firn}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:firn"}
