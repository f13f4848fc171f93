# What `rota kube` may do. See docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata: {name: rota}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rota-kube, namespace: rota}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rota-kube}
rules:
  # No API has the verb `admit`: guard.yaml asks for it.
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, patch, admit]}
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete, admit]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rota-kube}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rota-kube}
subjects:
  - {kind: ServiceAccount, name: rota-kube, namespace: rota}
