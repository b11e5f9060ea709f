apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-greeter
rules:
  # Watch Greetings, and record on each that it was handled.
  - apiGroups: [example.com]
    resources: [greetings]
    verbs: [list, watch, patch]
  # Keep each Greeting's message.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, delete]
