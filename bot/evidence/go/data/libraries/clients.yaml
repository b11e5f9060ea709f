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

- library: k8s.io/client-go/applyconfigurations/meta/v1
  rows:
    - of: [~.OwnerReference, ~.OwnerReferenceApplyConfiguration]
      call: WithBlockOwnerDeletion
      unless: {argument: 0, equals: "false"}
      target: K/finalizers
      may: [update]
      doubt: an owner reference that is applied may block deletion

# Its transport refuses every method that writes.
- library: sigs.k8s.io/scheduler-library
  rows:
    - {of: ~/pkg/simulator, call: NewReadonlyClient, may: [get, list, watch], doubt: the scheduler's plugins read objects of any kind}

# The runtimes build objects and leave them to the caller to write, all but a snapshot of the runtime itself.
- library: github.com/kubeflow/trainer
  rows:
    - {of: &runtimes ~/pkg/runtime/core, call: New, may: [get, list, watch], doubt: the training runtimes read objects of any kind}
    - {of: *runtimes, call: New, target: configmaps, may: [create, patch], purpose: server_side_apply}
    - {of: *runtimes, call: New, target: "trainer.kubeflow.org:trainjobs/finalizers", may: [update], purpose: blocking_owner_reference}
