apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}
rules:
  - apiGroups: [example.com]
    resources: [caches]
    verbs: [get, list, watch]
  - apiGroups: [example.com]
    resources: [caches/status]
    verbs: [patch]
  # Run the cache servers.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [create, list, patch, update, watch]
  # Store the servers' settings.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch, update]
  # Count the running servers for the status.
  - apiGroups: [""]
    resources: [pods]
    verbs:
      - list
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
