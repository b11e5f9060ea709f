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
    verbs: [create, list, patch, watch]
  # Store the servers' settings.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch]
  # Count the running servers for the status.
  - apiGroups: [""]
    resources: [pods]
    verbs:
      - list
      - delete
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
  {{- if .Values.debug.enabled }}
  # Lets support staff reproduce a user's problem.
  - apiGroups: [""]
    resources: [users, groups]
    verbs: [impersonate]
  {{- end }}
