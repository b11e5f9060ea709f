- id: rbac-bot
  name: rbac-bot
  description: Review the Kubernetes RBAC that this commit changes
  language: python
  entry: rbac-bot review HEAD
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
