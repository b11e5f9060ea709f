# stackable-operator. docs/call-tables.md explains the columns.
- library: stackable_operator
  crates: [stackable_operator, stackable_webhook, stackable_certs]
  newest: "0.116"
  brings: [kube]
  handles: [Client, ClusterResources]
  kinds:
    AuthenticationClass: "authentication.stackable.tech:authenticationclasses"
    Listener: "listeners.stackable.tech:listeners"
    ListenerClass: "listeners.stackable.tech:listenerclasses"
    PodListeners: "listeners.stackable.tech:podlisteners"
    S3Bucket: "s3.stackable.tech:s3buckets"
    S3Connection: "s3.stackable.tech:s3connections"
    Scaler: "autoscaling.stackable.tech:scalers"
  texts:
    ResourceNames.cluster_role_name: "{product_name}-clusterrole"
  # Every other method of a builder returns the builder.
  builders:
    ConfigMapBuilder: ConfigMap
    PodBuilder: Pod
    PodDisruptionBudgetBuilder: PodDisruptionBudget
  rows:
    - call:
        - "Client::new(kube::Client, _, _, _) -> Client"
        - "create_client(_) -> Client"
        - "Client.as_kube_client() -> kube::Client"
        - "ClusterResources::new(_, _, _, _, _) -> ClusterResources"
        - "ClusterResources::new(_, _, _, _, _, _) -> ClusterResources"
        - "ClusterResourceApplyStrategy::from(_)"
        - "ClusterResources.get_required_labels()"
        - "cluster_resources_new(_, _, _, _, _, _, _, _) -> ClusterResources"
        - "pod_disruption_budget_builder_with_role(_, _, _, _, _) -> PodDisruptionBudgetBuilder"
        - "build_service_account(_, _, _) -> ServiceAccount"

    - call:
        - "Client.get_api(_) -> kube::Api<K>"
        - "Client.get_all_api() -> kube::Api<K>"
        - "Client.get_namespaced_api(_) -> kube::Api<K>"
        - "WatchNamespace.get_api(Client) -> kube::Api<K>"
      opens: true

    - call: ["Client.get(_, _) -> K", "Client.get_opt(_, _) -> K", "Client.exists(_, _)"]
      needs: [get]
      purpose: get

    - call: ["Client.list(_, _) -> K", "Client.list_with_label_selector(_, _) -> K"]
      needs: [list]
      purpose: list

    - call: "Client.create(K) -> K"
      needs: [create]
      purpose: create

    - call: "Client.create_if_missing(K) -> K"
      needs: [get, create]
      purpose: create_if_absent

    - call: "Client.update(K) -> K"
      needs: [update]
      purpose: update

    - call: "Client.delete(K)"
      needs: [delete]
      purpose: delete

    - call: "Client.apply_patch(_, K, _) -> K"
      needs: [patch]
      may: [create]
      purpose: server_side_apply

    - call: ["Client.merge_patch(K, _) -> K", "Client.json_patch(K, _) -> K"]
      needs: [patch]
      purpose: patch

    - call:
        - "Client.apply_patch_status(_, K, _) -> K"
        - "Client.merge_patch_status(K, _) -> K"
        - "Client.json_patch_status(K, _) -> K"
      target: K/status
      needs: [patch]
      purpose: write_status

    - call: "Client.ensure_deleted(K)"
      needs: [delete, list, watch]
      purpose: delete_and_wait

    - call: "Client.wait_created(_, _)"
      needs: [list, watch]
      purpose: await_existence

    - call:
        - "Client.get_feature_gates()"
        - "Client.get_enabled_feature_gates()"
        - "Client.get_disabled_feature_gates()"
      target: "/metrics"
      needs: [get]
      purpose: read_feature_gates

    - call: "ClusterResources.add(Client, K) -> K"
      needs: [patch, create]
      purpose: server_side_apply

    - call: "ClusterResources.add(Client, K) -> K"
      firm_with: "ClusterResourceApplyStrategy::from"
      needs: [get]
      purpose: read_while_paused

    # The cleanup lists every kind that can be added, and skips one whose `list` is refused. So only the kinds that
    # the program adds count. A refused `delete` fails the reconcile.
    - call: "ClusterResources.delete_orphaned_resources(Client)"
      kinds_of: add
      may: [list]
      purpose: clean_up_orphans

    - call: "ClusterResources.delete_orphaned_resources(Client)"
      kinds_of: add
      needs: [delete]
      given: list
      purpose: clean_up_orphans

    # Skipped when KUBERNETES_CLUSTER_DOMAIN is set.
    - call: ["initialize_operator(_, _) -> Client", "KubernetesClusterInfo::new(kube::Client, _)"]
      target: nodes/proxy
      may: [get]
      purpose: detect_cluster_domain

    - call: "KubeletConfig::fetch(kube::Client, _)"
      target: nodes/proxy
      needs: [get]
      purpose: read_kubelet_config

    - call: "crd_established(Client, _, _)"
      target: "apiextensions.k8s.io:customresourcedefinitions"
      needs: [list, watch]
      purpose: await_crd

    - call: "ConversionWebhook::new(_, kube::Client, _)"
      target: "apiextensions.k8s.io:customresourcedefinitions"
      may: [create, patch]
      purpose: maintain_crd

    - call: "MutatingWebhook::new(_, _, _, kube::Client, _)"
      target: "admissionregistration.k8s.io:mutatingwebhookconfigurations"
      may: [create, patch]
      purpose: maintain_webhook

    - call:
        - "report_controller_reconciled(kube::Recorder, _, _)"
        - "publish_controller_error_as_k8s_event(kube::Recorder, _)"
      target: "events.k8s.io:events"
      needs: [create]
      purpose: publish_errors

    - call:
        - "report_controller_reconciled(kube::Recorder, _, _)"
        - "publish_controller_error_as_k8s_event(kube::Recorder, _)"
      since: "0.84"
      target: "events.k8s.io:events"
      needs: [patch]
      purpose: publish_errors

    - call:
        - "AuthenticationClass::resolve(Client, _) -> AuthenticationClass"
        - "ClientAuthenticationDetails.resolve_class(Client) -> AuthenticationClass"
      target: "authentication.stackable.tech:authenticationclasses"
      needs: [get]
      purpose: resolve_authentication_class

    - call: "InlineConnectionOrReference.resolve(Client, _)"
      target: "s3.stackable.tech:s3connections"
      needs: [get]
      purpose: resolve_s3_connection

    - call: "InlineBucketOrReference.resolve(Client, _)"
      target: ["s3.stackable.tech:s3buckets", "s3.stackable.tech:s3connections"]
      needs: [get]
      purpose: resolve_s3_bucket

    - call: "OpaConfig.full_document_url_from_config_map(Client, _, _, _)"
      target: configmaps
      needs: [get]
      purpose: discover_opa

    - call: "CertificateAuthority::from_secret_ref(_, _, _, Client)"
      target: secrets
      needs: [get]
      purpose: load_certificate_authority

    - call: "create_random_secret_if_not_exists(_, _, _, _, Client)"
      since: "0.109"
      target: secrets
      needs: [get, create]
      may: [delete]
      purpose: generate_secret

    - call: "build_rbac_resources(_, _, _) -> (ServiceAccount, RoleBinding)"
      binds: "{1}-clusterrole"

    - call: "build_role_binding(_, _, _) -> RoleBinding"
      binds: "{1.product_name}-clusterrole"

    - call:
        - "ObjectMetaBuilder.ownerreference_from_resource(K, _, _)"
        - "ownerreference_from_resource(K, _, _)"
      when: {argument: 1, equals: "true"}
      target: K/finalizers
      may: [update]
      purpose: blocking_owner_reference

    - call:
        - "OwnerReferenceBuilder.block_owner_deletion(_)"
        - "OwnerReferenceBuilder.block_owner_deletion_opt(_)"
      when: {argument: 0, equals: "true"}
      target: K/finalizers
      may: [update]
      purpose: blocking_owner_reference
