apiVersion: v1
kind: Namespace
metadata:
  name: eksact-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: eksact-operator, namespace: eksact-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: eksact-operator}
rules:
  # `patch` is for the finalizer, and to remove an approval that has been used.
  - {apiGroups: [eksact.dev], resources: [clusters], verbs: [get, list, watch, patch]}
  - {apiGroups: [eksact.dev], resources: [clusters/status], verbs: [patch]}
  # For kubeconfigs. It cannot get, list or watch a Secret.
  - {apiGroups: [""], resources: [secrets], verbs: [create, update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # This namespace's UID tells one management cluster from another.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: eksact-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: eksact-operator}
subjects: [{kind: ServiceAccount, name: eksact-operator, namespace: eksact-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: eksact-operator, namespace: eksact-system}
rules:
  # Kubernetes cannot limit `create` to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [eksact-operator], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: eksact-operator, namespace: eksact-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: eksact-operator}
subjects: [{kind: ServiceAccount, name: eksact-operator, namespace: eksact-system}]
---
# For a RoleBinding in each tenant's namespace. It is bound to nobody, and is no part of the built-in roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: eksact-tenant}
rules:
  - {apiGroups: [eksact.dev], resources: [clusters], verbs: [get, list, watch, create, update, patch, delete]}
