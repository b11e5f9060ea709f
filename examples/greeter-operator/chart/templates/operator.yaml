apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-greeter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-greeter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Name }}-greeter
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-greeter
    namespace: {{ .Release.Namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-greeter
spec:
  selector:
    matchLabels: {app: greeter}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      serviceAccountName: {{ .Release.Name }}-greeter
      containers:
        - name: greeter
          image: {{ .Values.image }}:{{ .Chart.AppVersion }}
          command: [kopf, run, --standalone, --all-namespaces, greeter.py]
