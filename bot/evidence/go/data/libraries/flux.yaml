# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: github.com/fluxcd/cli-utils/pkg/kstatus/polling
  rows: &polling
    - {of: "~", call: NewStatusPoller, may: [get, list, watch], doubt: the status poller reads objects of any kind}

- library: sigs.k8s.io/cli-utils/pkg/kstatus/polling # of which the above is a fork
  rows: *polling

- library: github.com/fluxcd/pkg
  handles:
    impersonator: [~/runtime/client.Impersonator]
  rows:
    - {of: ~/runtime/client, call: GetConfigOrDie, returns: config}
    - {of: ~/runtime/client, call: KubeConfig, returns: config}
    - {of: ~/runtime/client, call: NewDynamicRESTMapper}
    - {of: ~/runtime/probes, call: SetupChecks}
    - {of: ~/runtime/pprof, call: SetupHandlers}
    - {of: ~/runtime/controller, call: [NewMetrics, MustMakeMetrics, WrapReconciler]}
    - {of: ~/runtime/controller, call: NewControllerManagedBy, returns: builder}
    - {of: ~/runtime/events, call: NewRecorder, returns: recorder, target: events, may: [create, patch], purpose: event_recorder}

    # The patch helpers send a patch for each part that changed, and read the object back to merge its conditions.
    - {of: ~/runtime/patch, call: &patchers [NewHelper, NewSerialPatcher], object: 0, target: [K, K/status], may: [patch], purpose: patch_helper, returns: ~/runtime/patch.Helper}
    - {of: ~/runtime/patch, call: *patchers, object: 0, reads: 1, may: [get], purpose: patch_helper}
    - {of: [~/runtime/patch.Helper, ~/runtime/patch.SerialPatcher], call: Patch}

    # References to other objects
    - {of: ~/runtime/acl, call: NewAuthorization, target: namespaces, reads: 0, may: [get], purpose: read_reference}
    - {of: ~/runtime/secrets, call: [TLSConfigFromSecretRef, ProxyURLFromSecretRef, GitHubAppDataFromSecretRef], target: secrets, reads: 1, may: [get], purpose: read_reference}
    - {of: ~/runtime/secrets, call: PullSecretsFromServiceAccountRef, target: [secrets, serviceaccounts], reads: 1, may: [get], purpose: read_reference}
    - {of: ~/runtime/secrets, call: Apply, target: secrets, reads: 1, may: [get], purpose: server_side_apply}
    - {of: ~/runtime/secrets, call: Apply, target: secrets, may: [create, patch, delete], purpose: server_side_apply}
    - {of: ~/kustomize, call: [SubstituteVariables, LoadVariables], target: [configmaps, secrets], reads: 1, may: [get], purpose: read_reference}
    - {of: ~/chartutil, call: ChartValuesFromReferences, target: [configmaps, secrets], reads: 2, may: [get], purpose: read_reference}

    # Applying manifests. Without an account to impersonate, the impersonator gives a client of the program's own.
    - {of: ~/ssa, call: NewResourceManager, may: [get, list, watch, create, patch, delete], doubt: the resource manager applies objects of any kind}
    - {of: ~/runtime/client, call: NewImpersonator, target: [secrets, serviceaccounts], reads: 0, may: [get], purpose: read_reference, returns: impersonator}
    - {of: impersonator, call: CanImpersonate}
    - {of: impersonator, call: GetClient, returns: client}
    - {of: impersonator, call: GetClient, may: [get, list, watch], doubt: the status poller reads objects of any kind}

    # Workload identity
    - {of: ~/auth, call: WithClient, target: serviceaccounts, reads: 0, may: [get], purpose: request_token}
    - {of: ~/auth, call: WithClient, target: serviceaccounts/token, may: [create], purpose: request_token}
    - {of: ~/auth/utils, call: [GetRESTConfig, GetRESTConfigFetcher], target: [configmaps, serviceaccounts], may: [get, list, watch], purpose: read_reference}
    - {of: ~/auth/utils, call: [GetRESTConfig, GetRESTConfigFetcher], target: serviceaccounts/token, may: [create], purpose: request_token}
