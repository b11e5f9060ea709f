apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # A binding's body names its role, which tells one `bind` from another.
  - level: Request
    userGroups: [system:serviceaccounts]
    verbs: [create, update, patch]
    resources:
      - group: rbac.authorization.k8s.io
        resources: [rolebindings, clusterrolebindings]
  - level: Metadata
    userGroups: [system:serviceaccounts]
