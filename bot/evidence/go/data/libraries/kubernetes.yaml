# docs/call-tables.md explains each column. A leading ~ stands for the module's path.
- library: k8s.io/client-go
  newest: v0.37
  handles:
    config: [~/rest.Config]
    kubeconfig: [~/tools/clientcmd.ClientConfig]
    rest: [~/rest.Interface, ~/rest.RESTClient, ~/rest.Request]
    dynamic: [~/dynamic.Interface, ~/dynamic.DynamicClient, ~/metadata.Interface]
    dynamic-resource: [~/dynamic.ResourceInterface, ~/dynamic.NamespaceableResourceInterface, ~/metadata.Getter, ~/metadata.ResourceInterface]
    dynamic-factory: [~/dynamic/dynamicinformer.DynamicSharedInformerFactory, ~/metadata/metadatainformer.SharedInformerFactory]
    discovery: [~/discovery.DiscoveryInterface, ~/discovery.DiscoveryClient, ~/discovery.CachedDiscoveryInterface, ~/discovery.ServerResourcesInterface]
    scales: [~/scale.ScalesGetter, ~/scale.ScaleInterface]
    recorder: [~/tools/record.EventRecorder, ~/tools/record.EventRecorderLogger]
    events-recorder: [~/tools/events.EventRecorder, ~/tools/events.EventRecorderLogger]
    broadcaster: [~/tools/record.EventBroadcaster]
    events-broadcaster: [~/tools/events.EventBroadcaster]
  rows:
    # Configuration
    - {of: ~/rest, call: [InClusterConfig, CopyConfig, AddUserAgent, AnonymousClientConfig], returns: config}
    - {of: ~/rest, call: [SetKubernetesDefaults, LoadTLSFiles, IsConfigTransportTLS, DefaultServerUrlFor]}
    - {of: ~/rest, call: HTTPClientFor, returns: http}
    - {of: ~/tools/clientcmd, call: [BuildConfigFromFlags, BuildConfigFromKubeconfigGetter, RESTConfigFromKubeConfig], returns: config}
    - of: ~/tools/clientcmd
      call: [NewNonInteractiveDeferredLoadingClientConfig, NewInteractiveDeferredLoadingClientConfig, NewDefaultClientConfig,
             NewNonInteractiveClientConfig, NewClientConfigFromBytes]
      returns: kubeconfig
    - {of: kubeconfig, call: ClientConfig, returns: config}
    - {of: kubeconfig, call: [Namespace, RawConfig, ConfigAccess]}
    - {of: ~/rest, call: TransportFor, raw: true}
    - {of: config, call: TransportConfig, raw: true}
    - {of: http, call: [Do, Get, Head, Post], raw: true}
    - {of: config, call: [Wrap, String, GoString]}
    - {of: config, field: Impersonate, returns: ~/rest.ImpersonationConfig}

    # Generated clientsets, in this module and in any other
    - {of: clientset, call: Discovery, returns: discovery}
    - {of: clientset, call: [ServerVersion, ServerGroups, ServerGroupsAndResources, ServerPreferredResources, ServerResourcesForGroupVersion]}
    - {of: [clientset, group, discovery], call: RESTClient, returns: rest}
    - {of: typed, call: Get, needs: [get], purpose: get}
    - {of: typed, call: List, needs: [list], purpose: list}
    - {of: typed, call: [Search, SearchWithContext], needs: [list], purpose: list}
    - {of: typed, call: Watch, needs: [watch], purpose: watch}
    - {of: typed, call: [Create, CreateWithEventNamespace, CreateWithEventNamespaceWithContext], needs: [create], purpose: create}
    - {of: typed, call: [Update, UpdateWithEventNamespace], needs: [update], purpose: update}
    - {of: typed, call: Patch, since: v0.18, applies: 2, target: "K/{5}", needs: [patch], purpose: patch}
    - {of: typed, call: Patch, before: v0.18, applies: 1, target: "K/{3}", needs: [patch], purpose: patch}
    - {of: typed, call: PatchWithEventNamespace, needs: [patch], purpose: patch}
    - {of: typed, call: Apply, needs: [patch], may: [create], purpose: server_side_apply}
    - {of: typed, call: Delete, needs: [delete], purpose: delete}
    - {of: typed, call: DeleteCollection, needs: [deletecollection], purpose: delete_collection}
    - {of: [typed, dynamic-resource], call: UpdateStatus, target: K/status, needs: [update], purpose: update}
    - {of: [typed, dynamic-resource], call: ApplyStatus, target: K/status, needs: [patch], purpose: patch}
    - {of: typed, call: PatchStatus, target: K/status, needs: [patch], purpose: patch}
    - {of: typed, call: GetScale, target: K/scale, needs: [get], purpose: read_scale}
    - {of: typed, call: UpdateScale, target: K/scale, needs: [update], purpose: scaling}
    - {of: typed, call: ApplyScale, target: K/scale, needs: [patch], purpose: scaling}
    - {of: typed, call: GetLogs, target: K/log, needs: [get], purpose: read_logs}
    - {of: typed, call: ProxyGet, target: K/proxy, needs: [get], purpose: proxy}
    - {of: typed, call: Bind, target: K/binding, needs: [create], purpose: bind_pod}
    - {of: typed, call: [Evict, EvictV1, EvictV1beta1], target: pods/eviction, needs: [create], purpose: eviction}
    - {of: typed, call: CreateToken, target: K/token, needs: [create], purpose: request_token}
    - {of: typed, call: UpdateApproval, target: K/approval, needs: [update], purpose: approval}
    - {of: typed, call: UpdateEphemeralContainers, target: K/ephemeralcontainers, needs: [update], purpose: update}
    - {of: typed, call: UpdateResize, target: K/resize, needs: [update], purpose: update}
    - {of: typed, call: Finalize, target: K/finalize, needs: [update], purpose: update}
    - {of: typed, call: GetFieldSelector}

    # Informers
    - {of: informer, call: [Informer, Lister], needs: [list, watch], purpose: informer}
    - of: informer # as its constructor gives it
      call: [Run, RunWithContext, HasSynced, GetIndexer, GetStore, AddIndexers, AddEventHandler, AddEventHandlerWithResyncPeriod,
             AddEventHandlerWithOptions, RemoveEventHandler, SetTransform, SetWatchErrorHandler, LastSyncResourceVersion, IsStopped]
    - {of: [factory, dynamic-factory], call: [Start, StartWithContext, WaitForCacheSync, WaitForCacheSyncWithContext, Shutdown]}
    - {of: [factory, dynamic-factory], call: ForResource, gvr: 0, needs: [list, watch], purpose: informer}
    - {of: factory, call: InformerFor, object: 0, needs: [list, watch], purpose: informer}
    - of: [~/dynamic/dynamicinformer, ~/metadata/metadatainformer]
      call: [NewDynamicSharedInformerFactory, NewFilteredDynamicSharedInformerFactory, NewSharedInformerFactory,
             NewFilteredSharedInformerFactory, NewSharedInformerFactoryWithOptions]
      returns: dynamic-factory
    - {of: [~/dynamic/dynamicinformer, ~/metadata/metadatainformer], call: [NewFilteredDynamicInformer, NewFilteredMetadataInformer], gvr: 1, needs: [list, watch], purpose: informer}
    - {of: ~/tools/cache, call: [NewListWatchFromClient, NewFilteredListWatchFromClient], named: 1, needs: [list, watch], purpose: informer}
    - {of: ~/tools/cache, call: [ToListWatcherWithWatchListSemantics]}
    # What these send is counted where they are made.
    - {of: [~/tools/cache.ListerWatcher, ~/tools/cache.ListerWatcherWithContext, ~/tools/cache.ListWatch], call: "*"}

    # The dynamic and metadata clients
    - {of: [~/dynamic, ~/metadata], call: [New, NewForConfig, NewForConfigOrDie, NewForConfigAndClient], returns: dynamic}
    - {of: [~/dynamic, ~/metadata], call: ConfigFor, returns: config}
    - {of: dynamic, call: Resource, returns: dynamic-resource, sets: {gvr: 0}}
    - {of: dynamic-resource, call: Namespace, same: receiver}
    - {of: dynamic-resource, call: Get, target: "K/{3}", needs: [get], purpose: get}
    - {of: dynamic-resource, call: List, needs: [list], purpose: list}
    - {of: dynamic-resource, call: Watch, needs: [watch], purpose: watch}
    - {of: dynamic-resource, call: Create, target: "K/{3}", needs: [create], purpose: create}
    - {of: dynamic-resource, call: Update, target: "K/{3}", needs: [update], purpose: update}
    - {of: dynamic-resource, call: Patch, applies: 2, target: "K/{5}", needs: [patch], purpose: patch}
    - {of: dynamic-resource, call: Apply, target: "K/{4}", needs: [patch], may: [create], purpose: server_side_apply}
    - {of: dynamic-resource, call: Delete, target: "K/{3}", needs: [delete], purpose: delete}
    - {of: dynamic-resource, call: DeleteCollection, needs: [deletecollection], purpose: delete_collection}

    # The scale client
    - {of: ~/scale, call: [New, NewForConfig], returns: scales}
    - {of: ~/scale, call: NewDiscoveryScaleKindResolver}
    - {of: scales, call: Scales, same: receiver}
    - {of: scales, call: Get, gvr: 1, target: K/scale, needs: [get], purpose: read_scale}
    - {of: scales, call: Update, gvr: 1, target: K/scale, needs: [update], purpose: scaling}
    - {of: scales, call: Patch, gvr: 1, target: K/scale, needs: [patch], purpose: scaling}

    # Certificates. A request that exists already is read back.
    - {of: &csr ~/util/certificate/csr, call: [RequestCertificate, RequestCertificateWithContext], target: &csrs "certificates.k8s.io:certificatesigningrequests", needs: [create], may: [get], purpose: request_certificate}
    - {of: *csr, call: WaitForCertificate, target: *csrs, needs: [list, watch], purpose: request_certificate}
    - {of: ~/util/certificate.Config, field: [ClientsetFn, ClientFn], target: *csrs, may: [create, get, list, watch], purpose: request_certificate}

    # Requests built by hand. `method` lists the verbs that an HTTP method can mean.
    - {of: ~/rest, call: [RESTClientFor, UnversionedRESTClientFor, RESTClientForConfigAndClient, NewRESTClient, NewRequest], returns: rest}
    - {of: rest, call: Get, same: receiver, sets: {method: get list watch}}
    - {of: rest, call: Post, same: receiver, sets: {method: create}}
    - {of: rest, call: Put, same: receiver, sets: {method: update}}
    - {of: rest, call: Patch, same: receiver, sets: {method: patch create}}
    - {of: rest, call: Delete, same: receiver, sets: {method: delete deletecollection}}
    - {of: rest, call: Verb, same: receiver, sets: {method: get list watch create update patch delete deletecollection}}
    - {of: rest, call: Resource, same: receiver, sets: {resource: 0}}
    - {of: rest, call: SubResource, same: receiver, sets: {subresource: 0}}
    - {of: rest, call: Name, same: receiver, sets: {name: 0}}
    - {of: rest, call: Suffix, same: receiver, sets: {suffix: 0}}
    - {of: rest, call: Prefix, same: receiver, doubt: "`Prefix` changes the path of a request that is built by hand"}
    - {of: rest, call: [AbsPath, RequestURI], same: receiver, sets: {path: 0}}
    - {of: rest, call: [Do, DoRaw, Stream, Watch, URL], may: [get], purpose: request_by_hand}
    - {of: rest, call: "*", same: receiver}
    - {of: ~/tools/remotecommand, call: [NewSPDYExecutor, NewWebSocketExecutor, NewSPDYExecutorForTransports], target: pods/exec, may: [create, get], purpose: exec}
    - {of: ~/transport/spdy, call: RoundTripperFor}
    - {of: ~/tools/portforward, call: [New, NewOnAddresses, NewSPDYOverWebsocketDialer], target: pods/portforward, may: [create, get], purpose: portforward}

    # Discovery needs no permission.
    - {of: ~/discovery, call: [NewDiscoveryClient, NewDiscoveryClientForConfig, NewDiscoveryClientForConfigOrDie, NewDiscoveryClientForConfigAndClient], returns: discovery}
    - {of: [~/discovery, ~/discovery/cached, ~/discovery/cached/memory, ~/discovery/cached/disk, ~/restmapper], call: "*"}
    - {of: discovery, call: "*"}

    # Events
    - {of: ~/tools/record, call: [NewBroadcaster, NewBroadcasterWithCorrelatorOptions], returns: broadcaster}
    - {of: broadcaster, call: NewRecorder, same: receiver, returns: recorder}
    - {of: broadcaster, call: StartRecordingToSink, sets: {sink: "yes"}, target: events, may: [create, patch, update], purpose: event_recorder}
    - {of: ~/tools/events, call: NewBroadcaster, returns: events-broadcaster, target: "events.k8s.io:events", may: [create, patch, update], purpose: event_recorder}
    - {of: ~/tools/events, call: [NewEventBroadcasterAdapter, NewEventBroadcasterAdapterWithContext], target: "events.k8s.io:events", may: [create, patch, update], purpose: event_recorder}
    - {of: ~/tools/events, call: [NewEventBroadcasterAdapter, NewEventBroadcasterAdapterWithContext], target: events, may: [create, patch, update], purpose: event_recorder}
    - {of: events-broadcaster, call: NewRecorder, returns: events-recorder}
    - {of: [broadcaster, events-broadcaster, recorder, events-recorder, lock], call: "*"}
    - {of: [~/kubernetes/typed/core/v1.EventSinkImpl, ~/tools/events.EventSinkImpl], field: Interface}
    - {of: recorder, call: [Event, Eventf, AnnotatedEventf], sure_if: sink, target: events, needs: [create, patch], purpose: record_event}
    - {of: events-recorder, call: [Eventf, AnnotatedEventf], sure_if: sink, target: "events.k8s.io:events", needs: [create, patch], purpose: record_event}

    # Leader election
    - {of: &locks ~/tools/leaderelection/resourcelock, call: [New, NewFromKubeconfig, NewWithLabels], returns: lock, target: "coordination.k8s.io:leases", may: [get, create, update], purpose: leader_election}
    - {of: *locks, call: [New, NewFromKubeconfig], before: v0.28, unless: {argument: 0, equals: leases}, target: [configmaps, endpoints], may: [get, create, update], purpose: leader_election}
    - {of: ~/tools/leaderelection/resourcelock.LeaseLock, field: Client, target: "coordination.k8s.io:leases", needs: [get, create, update], purpose: leader_election}
    - {of: ~/tools/leaderelection/resourcelock.ConfigMapLock, field: Client, target: configmaps, may: [get, create, update], purpose: leader_election}
    - {of: ~/tools/leaderelection/resourcelock.EndpointsLock, field: Client, target: endpoints, may: [get, create, update], purpose: leader_election}

- library: k8s.io/apimachinery
  rows:
    - {of: ~/pkg/apis/meta/v1, call: NewControllerRef, object: 0, target: K/finalizers, may: [update], purpose: blocking_owner_reference}
    - {of: ~/pkg/apis/meta/v1.OwnerReference, field: BlockOwnerDeletion, target: "*/finalizers", may: [update], purpose: blocking_owner_reference}
    - {of: &unstructured [~/pkg/apis/meta/v1/unstructured.Unstructured, ~/pkg/apis/meta/v1/unstructured.UnstructuredList,
                          ~/pkg/apis/meta/v1.PartialObjectMetadata, ~/pkg/apis/meta/v1.PartialObjectMetadataList],
       call: SetGroupVersionKind, sets: {gvk: 0}}
    - {of: *unstructured, call: SetKind, sets: {kind: 0}}
    - {of: *unstructured, call: SetAPIVersion, sets: {apiVersion: 0}}
    - {of: object, call: SetOwnerReferences, may: [delete], only_with: [update, patch], purpose: change_owner}
    - {of: ~/pkg/runtime.DefaultUnstructuredConverter, call: ToUnstructured, same: 0}
    - {of: ~/pkg/api/meta, call: [ExtractList, Accessor], same: 0}
    - {of: ~/pkg/api/meta, call: [EachListItem, EachListItemWithAlloc], visits: true}
    - {of: ~/pkg/runtime, call: Object, same: 0}
    - {of: ~/pkg/runtime, call: NewScheme, returns: &scheme ~/pkg/runtime.Scheme}
    - {of: [*scheme, k8s.io/client-go/kubernetes/scheme.Scheme], call: New, sets: {gvk: 0}}
    - {of: *scheme, call: ObjectKinds, sets: {kind_of: 0}}

- library: k8s.io/api
  rows:
    - {of: ~/apps/v1.StatefulSet, field: Spec, returns: ~/apps/v1.StatefulSetSpec}
    - {of: ~/apps/v1.StatefulSetSpec, field: VolumeClaimTemplates, returns: "[]k8s.io/api/core/v1.PersistentVolumeClaim"}
    - {of: [~/rbac/v1.RoleBinding, ~/rbac/v1.ClusterRoleBinding], field: RoleRef, returns: ~/rbac/v1.RoleRef}

- library: k8s.io/utils
  rows:
    - {of: ~/ptr, call: [To], same: 0}
