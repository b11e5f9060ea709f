# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: github.com/open-policy-agent/cert-controller
  rows:
    - {of: ~/pkg/rotator, call: AddRotator, target: secrets, may: &rotates [get, list, watch, update], purpose: certificate_rotator}
    # A webhook whose type is left out is a validating one.
    - {of: ~/pkg/rotator, call: AddRotator, target: "admissionregistration.k8s.io:validatingwebhookconfigurations", may: *rotates, purpose: certificate_rotator}
    - {of: &webhook ~/pkg/rotator.WebhookInfo, field: Type, when: {argument: 0, equals: mutating}, target: "admissionregistration.k8s.io:mutatingwebhookconfigurations", may: *rotates, purpose: certificate_rotator}
    - {of: *webhook, field: Type, when: {argument: 0, equals: conversion}, target: "apiextensions.k8s.io:customresourcedefinitions", may: *rotates, purpose: certificate_rotator}
    - {of: *webhook, field: Type, when: {argument: 0, equals: service}, target: "apiregistration.k8s.io:apiservices", may: *rotates, purpose: certificate_rotator}
    - {of: *webhook, field: Type, when: {argument: 0, equals: provider}, target: "externaldata.gatekeeper.sh:providers", may: *rotates, purpose: certificate_rotator}
    # A literal that gives its fields by position
    - {of: *webhook, field: "", may: *rotates, doubt: the certificate rotator is given a webhook whose type is not known}

- library: github.com/operator-framework/operator-lib
  rows:
    - {of: ~/leader, call: Become, target: configmaps, may: [get, create, delete], purpose: leader_election}
    - {of: ~/leader, call: Become, target: pods, may: [get, delete], purpose: leader_election}
    - {of: ~/leader, call: Become, target: nodes, may: [get], purpose: leader_election}

- library: github.com/cisco-open/operator-tools
  handles: &banzai-handles
    resource-reconciler: [~/pkg/reconciler.GenericResourceReconciler, ~/pkg/reconciler.ResourceReconciler]
  rows: &banzai-rows
    - {of: ~/pkg/reconciler, call: [NewGenericReconciler, NewReconcilerWith], same: 0, returns: resource-reconciler}
    - {of: resource-reconciler, field: Client, returns: client}
    # It reads the object first, whatever the desired state, which decides among the writes.
    - {of: resource-reconciler, call: [ReconcileResource, CreateResource, CreateIfNotExist], object: 0, reads: receiver, needs: [get], purpose: get}
    - {of: resource-reconciler, call: ReconcileResource, object: 0, may: [create, update, delete], purpose: resource_reconciler}
    - {of: resource-reconciler, call: [CreateResource, CreateIfNotExist], object: 0, may: [create], purpose: resource_reconciler}
    - {of: ~/pkg/secret, call: NewSecretLoader, target: secrets, reads: 0, may: [get], purpose: read_reference}

- library: github.com/banzaicloud/operator-tools # its earlier path
  handles: *banzai-handles
  rows: *banzai-rows

- library: sigs.k8s.io/cluster-api/util/patch
  rows:
    - {of: "~", call: NewHelper, object: 0, target: [K, K/status], may: [patch], purpose: patch_helper, returns: ~.Helper}
    - {of: "~", call: NewHelper, object: 0, reads: 1, may: [get], purpose: patch_helper}
    - {of: ~.Helper, call: Patch}

- library: github.com/openshift/controller-runtime-common
  rows:
    - {of: ~/pkg/tls, call: [FetchAPIServerTLSProfile, FetchAPIServerTLSAdherencePolicy], target: &servers "config.openshift.io:apiservers", reads: 1, may: [get], purpose: read_tls_profile}
    - {of: ~/pkg/tls.SecurityProfileWatcher, call: SetupWithManager, target: *servers, may: [get, list, watch], purpose: read_tls_profile}
    - {of: ~/pkg/tls.SecurityProfileWatcher, field: Client, returns: client}

- library: github.com/google/go-containerregistry/pkg/authn
  rows:
    - {of: [~/k8schain, ~/kubernetes], call: [New, NewInCluster], target: [secrets, serviceaccounts], may: [get], purpose: read_reference}

# With no rows, a table says that the library makes no client of its own, outside what general.yaml lists.
- {library: helm.sh/helm, rows: []}
