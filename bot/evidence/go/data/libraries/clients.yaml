# Small clients for one purpose each. docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: k8s.io/metrics/pkg/client/external_metrics
  rows:
    - {of: "~", call: [New, NewForConfig, NewForConfigOrDie], target: "external.metrics.k8s.io:*", may: [get, list], doubt: each metric is a resource of its own}

- library: k8s.io/metrics/pkg/client/custom_metrics
  rows:
    - {of: "~", call: [NewForConfig, NewForVersion, NewForVersionForConfig], target: "custom.metrics.k8s.io:*", may: [get, list], doubt: each metric is a resource of its own}

# It probes the webhook with a dry run: of a CertificateRequest, or in older versions of a Certificate.
- library: github.com/cert-manager/cert-manager/pkg/util/cmapichecker
  rows:
    - {of: "~", call: [New, NewForConfigAndClient], target: ["cert-manager.io:certificaterequests", "cert-manager.io:certificates"], may: [create], purpose: dry_run}

# Unless it has a token of its own, the server reviews the account's token with that same token.
- library: github.com/hashicorp/vault/api/auth/kubernetes
  rows:
    - {of: "~", call: NewKubernetesAuth, target: "authentication.k8s.io:tokenreviews", may: [create], purpose: vault_login, returns: ~.KubernetesAuth}
