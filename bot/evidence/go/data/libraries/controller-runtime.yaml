# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: sigs.k8s.io/controller-runtime
  newest: v0.25
  handles:
    client: [~/pkg/client.Client, ~/pkg/client.Reader, ~/pkg/client.Writer, ~/pkg/client.StatusClient, ~/pkg/client.WithWatch,
             ~/pkg/client.FieldIndexer, ~/pkg/client.SubResourceClientConstructor, ~/pkg/cache.Cache, ~/pkg/cache.Informers]
    subresource: [~/pkg/client.StatusWriter, ~/pkg/client.SubResourceWriter, ~/pkg/client.SubResourceReader, ~/pkg/client.SubResourceClient]
    manager: [~.Manager, ~/pkg/manager.Manager, ~/pkg/cluster.Cluster]
    builder: [~.Builder, ~/pkg/builder.Builder, ~/pkg/builder.TypedBuilder]
  rows:
    # Making a manager or a client
    - {of: ["~", ~/pkg/client/config], call: [GetConfig, GetConfigOrDie, GetConfigWithContext], returns: config}
    - {of: "~", call: NewManager, returns: manager}
    - {of: [~/pkg/manager, ~/pkg/cluster], call: New, returns: manager}
    - {of: ~/pkg/client, call: [New, NewWithWatch], returns: client, sets: {reads: direct}}
    - {of: ~/pkg/client, call: [NewNamespacedClient, NewDryRunClient, WithFieldOwner, WithFieldValidation], returns: client, same: 0}
    - {of: ~/pkg/client, call: [Client, Reader, Writer, Object, ObjectList, ApplyConfigurationFromUnstructured], same: 0}
    - {of: ~/pkg/client, call: NewDelegatingClient, returns: client}
    - {of: ~/pkg/cluster, call: DefaultNewClient, returns: client}
    - {of: ~/pkg/client/interceptor, call: NewClient, returns: client}
    - {of: ~/pkg/cache, call: New, returns: client, sets: {reads: cache}}
    - {of: ~/pkg/cache, call: [MultiNamespacedCacheBuilder, BuilderWithOptions]}
    - {of: ~/pkg/client/apiutil, call: [NewDynamicRESTMapper, NewDiscoveryRESTMapper]}
    - {of: manager, call: GetClient, returns: client, sets: {reads: manager}}
    - {of: manager, call: GetAPIReader, returns: client, sets: {reads: direct}}
    - {of: manager, call: [GetCache, GetFieldIndexer], returns: client, sets: {reads: cache}}
    - {of: manager, call: GetConfig, returns: config}
    - {of: manager, call: GetHTTPClient, returns: http}
    - of: manager
      call: [Add, Start, Elected, GetRESTMapper, GetWebhookServer, GetControllerOptions, GetConverterRegistry,
             AddHealthzCheck, AddReadyzCheck, AddMetricsExtraHandler, AddMetricsServerExtraHandler, SetFields]
    - {of: ["~", manager], call: [LoggerFrom, GetLogger], returns: &logger github.com/go-logr/logr.Logger}
    - {of: ~.Log, call: "*", returns: *logger}

    # Options that change how a client reads
    - {of: [~.Options, ~/pkg/manager.Options, ~/pkg/cluster.Options], field: NewClient, sets: {client: custom}}
    - {of: [~.Options, ~/pkg/manager.Options], field: ClientBuilder, sets: {client: custom}}
    - {of: [~.Options, ~/pkg/manager.Options, ~/pkg/cluster.Options], field: ClientDisableCacheFor, sets: {uncached: these}}
    - {of: [~.Options, ~/pkg/manager.Options, ~/pkg/cluster.Options], field: Client, returns: ~/pkg/client.Options}
    - {of: [~.Options, ~/pkg/manager.Options], field: Metrics, returns: ~/pkg/metrics/server.Options}
    - {of: [~.Options, ~/pkg/manager.Options], field: [LeaderElectionConfig, NewCache]}
    - {of: ~/pkg/client.Options, field: Cache, returns: ~/pkg/client.CacheOptions}
    - {of: [~/pkg/client.Options, ~/pkg/cache.Options], field: HTTPClient}
    - {of: ~/pkg/client.CacheOptions, field: DisableFor, sets: {uncached: these}}
    - {of: ~/pkg/client.CacheOptions, field: Unstructured, sets: {unstructured: cached}}
    - {of: ~/pkg/client.CacheOptions, field: Reader, sets: {reader: cache}}
    - {of: ~/pkg/client.NewDelegatingClientInput, field: [Client, CacheReader]}

    # Requests
    - {of: client, call: Get, object: 2, reads: receiver, needs: [get], purpose: get}
    - {of: client, call: List, object: 1, reads: receiver, needs: [list], purpose: list}
    - {of: client, call: Watch, object: 1, needs: [watch], purpose: watch}
    - {of: client, call: Create, object: 1, needs: [create], purpose: create}
    - {of: client, call: Update, object: 1, needs: [update], purpose: update}
    - {of: client, call: Patch, object: 1, applies: 2, needs: [patch], purpose: patch}
    - {of: client, call: Apply, object: 1, needs: [patch], may: [create], purpose: server_side_apply}
    - {of: client, call: Delete, object: 1, needs: [delete], purpose: delete}
    - {of: client, call: DeleteAllOf, object: 1, needs: [deletecollection], purpose: delete_collection}
    - {of: client, call: [IndexField, GetInformer], object: 1, needs: [list, watch], purpose: cache_informer}
    - {of: client, call: GetInformerForKind, may: [list, watch], doubt: an informer is started for a kind that is not known}
    - {of: client, call: [RESTMapper, IsObjectNamespaced, Start, WaitForCacheSync, RemoveInformer]}
    - {of: [client, manager], call: [Scheme, GetScheme], returns: k8s.io/apimachinery/pkg/runtime.Scheme}
    - {of: [client, ~/pkg/client/apiutil], call: [GroupVersionKindFor, GVKForObject], sets: {kind_of: 0}}
    - {of: client, call: Status, returns: subresource, sets: {subresource: status}}
    - {of: client, call: SubResource, returns: subresource, sets: {subresource: 0}}
    - {of: subresource, call: Get, object: 1, target: "K/{receiver}", needs: [get], purpose: get}
    - {of: subresource, call: Create, object: 1, target: "K/{receiver}", needs: [create], purpose: create}
    - {of: subresource, call: Update, object: 1, target: "K/{receiver}", needs: [update], purpose: update}
    - {of: subresource, call: [Patch, Apply], object: 1, target: "K/{receiver}", needs: [patch], purpose: patch}
    - {of: ~/pkg/client, call: [MergeFrom, MergeFromWithOptions, StrategicMergeFrom], sets: {patch: merge}}
    - {of: ~/pkg/client, call: [RawPatch, ConstantPatch], sets: {patch: 0}}

    # Helpers
    - {of: &helpers ["~", ~/pkg/controller/controllerutil], call: CreateOrUpdate, object: 2, reads: 1, needs: [get], purpose: create_or_update_read}
    - {of: *helpers, call: CreateOrUpdate, object: 2, upsert: true, needs: [create], purpose: create_or_update}
    - {of: *helpers, call: CreateOrUpdate, object: 2, mutates: 3, needs: [update], purpose: create_or_update}
    - {of: *helpers, call: CreateOrPatch, object: 2, reads: 1, needs: [get], purpose: create_or_patch_read}
    - {of: *helpers, call: CreateOrPatch, object: 2, upsert: true, needs: [create], purpose: create_or_patch}
    - {of: *helpers, call: CreateOrPatch, object: 2, mutates: 3, needs: [patch], purpose: create_or_patch}
    - {of: *helpers, call: CreateOrPatch, object: 2, target: K/status, may: [patch], purpose: create_or_patch}
    - {of: *helpers, call: SetControllerReference, object: 0, target: K/finalizers, may: [update], purpose: blocking_owner_reference}
    - {of: *helpers, call: WithBlockOwnerDeletion, target: K/finalizers, may: [update], purpose: blocking_owner_reference}
    - of: *helpers
      call: [SetControllerReference, SetOwnerReference, RemoveControllerReference, RemoveOwnerReference]
      object: 1
      may: [delete]
      only_with: [update, patch]
      purpose: change_owner

    # Controllers
    - {of: ~/pkg/reconcile, call: AsReconciler, reconciler: 1, reads: 0, needs: [get], purpose: object_reconciler}
    - {of: "~", call: NewControllerManagedBy, returns: builder}
    - {of: ~/pkg/builder, call: [ControllerManagedBy, TypedControllerManagedBy], returns: builder}
    - {of: builder, call: For, object: 0, needs: [list, watch], purpose: controller_watch, relation: reconciled, returns: builder}
    - {of: builder, call: Owns, object: 0, needs: [list, watch], purpose: controller_watch, relation: owned, returns: builder}
    - {of: builder, call: WatchesMetadata, object: 0, needs: [list, watch], purpose: controller_watch, returns: builder}
    - {of: builder, call: Watches, since: v0.15, object: 0, needs: [list, watch], purpose: controller_watch, returns: builder}
    - {of: builder, call: Watches, before: v0.15, returns: builder}
    - {of: builder, call: [Named, WithOptions, WithEventFilter, WithLogConstructor, WatchesRawSource], returns: builder}
    - {of: builder, call: [Complete, Build]}
    - {of: ~/pkg/controller, call: [New, NewTyped, NewUnmanaged, NewTypedUnmanaged]}
    - {of: [~/pkg/controller.Options, ~/pkg/controller.TypedOptions], field: Reconciler}
    - {of: ~/pkg/source, call: [Kind, TypedKind], since: v0.15, object: 1, needs: [list, watch], purpose: controller_watch, returns: request-source}
    - {of: ~/pkg/source, call: NewKindWithCache, object: 0, needs: [list, watch], purpose: controller_watch, returns: request-source}
    - {of: ~/pkg/source, call: [Channel, TypedChannel, Func, TypedFunc], returns: request-source}
    - {of: ~/pkg/source.Kind, field: Type, object: 0, needs: [list, watch], purpose: controller_watch}
    - {of: request-source, call: "*"}
    - {of: "~", call: NewWebhookManagedBy, returns: webhook-builder}
    - {of: ~/pkg/builder, call: WebhookManagedBy, returns: webhook-builder}
    - {of: webhook-builder, call: "*", returns: webhook-builder}

    # Events
    - {of: manager, call: GetEventRecorderFor, returns: recorder, sets: {sink: "yes"}, target: events, may: [create, patch], purpose: event_recorder}
    - {of: manager, call: GetEventRecorder, returns: events-recorder, sets: {sink: "yes"}, target: "events.k8s.io:events", may: [create, patch], purpose: event_recorder}

    # Leader election
    - {of: &options [~.Options, ~/pkg/manager.Options], field: LeaderElection, since: v0.7, sure_if: "true", target: "coordination.k8s.io:leases", needs: [get, create, update], purpose: leader_election}
    - {of: *options, field: LeaderElection, before: v0.12, sure_if: "true", target: configmaps, may: [get, create, update], purpose: leader_election}
    - {of: *options, field: LeaderElection, sure_if: "true", target: events, may: [create, patch], purpose: leader_election_events}
    - {of: *options, field: LeaderElectionResourceLock, before: v0.16, unless: {argument: 0, equals: leases}, target: [configmaps, endpoints], may: [get, create, update], purpose: leader_election}
    - {of: *options, field: LeaderElectionResourceLock, target: "coordination.k8s.io:leases", may: [get, create, update], purpose: leader_election}
    - {of: *options, field: [LeaderElectionResourceLock, LeaderElectionResourceLockInterface], sets: {lock: chosen}}
    - {of: *options, call: [AndFrom, AndFromOrDie], same: receiver, target: "coordination.k8s.io:leases", may: [get, create, update], purpose: leader_election_by_file}
    - {of: *options, call: [AndFrom, AndFromOrDie], before: v0.16, target: configmaps, may: [get, create, update], purpose: leader_election_by_file}
    - {of: *options, call: [AndFrom, AndFromOrDie], target: events, may: [create, patch], purpose: leader_election_events}
    - {of: ~/pkg/leaderelection, call: NewResourceLock, returns: lock, target: "coordination.k8s.io:leases", may: [get, create, update], purpose: leader_election}

    # Metrics
    - {of: ~/pkg/metrics/filters, call: WithAuthenticationAndAuthorization, target: "authentication.k8s.io:tokenreviews", may: [create], purpose: metrics_guard}
    - {of: ~/pkg/metrics/filters, call: WithAuthenticationAndAuthorization, target: "authorization.k8s.io:subjectaccessreviews", may: [create], purpose: metrics_guard}
