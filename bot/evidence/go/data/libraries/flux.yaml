# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
# The impersonator and the server-side applier have no rows: they can send anything, and stay doubts.
- library: github.com/fluxcd/pkg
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

    # Workload identity
    - {of: ~/auth, call: WithClient, target: serviceaccounts, reads: 0, may: [get], purpose: request_token}
    - {of: ~/auth, call: WithClient, target: serviceaccounts/token, may: [create], purpose: request_token}
    - {of: ~/auth/utils, call: [GetRESTConfig, GetRESTConfigFetcher], target: [configmaps, serviceaccounts], may: [get, list, watch], purpose: read_reference}
    - {of: ~/auth/utils, call: [GetRESTConfig, GetRESTConfigFetcher], target: serviceaccounts/token, may: [create], purpose: request_token}
