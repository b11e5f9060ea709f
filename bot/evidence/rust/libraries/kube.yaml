# kube-rs. docs/call-tables.md explains the columns.
- library: kube
  crates: [kube, kube_client, kube_core, kube_runtime]
  newest: "4.2"
  complete: true
  handles: [Client, Api, Recorder]
  wrappers: [DeserializeGuard, PartialObjectMeta, ObjectList, Result]
  # A watcher that streams its first list sends no `list`.
  optional_with:
    streaming_lists: list
  rows:
    - call:
        - "Api<K>::all(Client) -> Api<K>"
        - "Api<K>::namespaced(Client, _) -> Api<K>"
        - "Api<K>::default_namespaced(Client) -> Api<K>"
        - "Api<K>::all_with(Client, _) -> Api<K>"
        - "Api<K>::namespaced_with(Client, _, _) -> Api<K>"
        - "Api<K>::default_namespaced_with(Client, _) -> Api<K>"
      opens: true

    # These send nothing, or only what every account may send.
    - call:
        - "Client::try_default() -> Client"
        - "Client::try_from(_) -> Client"
        - "Client::new(_, _) -> Client"
        - "Client.default_namespace()"
        - "Client.valid_until()"
        - "Client.with_valid_until(_) -> Client"
        - "Client.apiserver_version()"
        - "Client.list_api_groups()"
        - "Client.list_api_groups_aggregated()"
        - "Client.list_api_group_resources(_)"
        - "Client.list_core_api_versions()"
        - "Client.list_core_api_versions_aggregated()"
        - "Client.list_core_api_resources(_)"
        - "Api.into_client() -> Client"
        - "Api.resource_url()"
        - "Api.namespace()"
        - "Discovery::new(Client) -> Discovery"
        - "group(Client, _)"
        - "pinned_group(Client, _)"
        - "pinned_kind(Client, _)"
        - "Recorder::new(Client, _) -> Recorder"
        - "Recorder::new(Client, _, _) -> Recorder"

    - call:
        - "Api<K>.get(_) -> K"
        - "Api<K>.get_with(_, _) -> K"
        - "Api<K>.get_opt(_) -> K"
        - "Api<K>.get_metadata(_) -> K"
        - "Api<K>.get_metadata_with(_, _) -> K"
        - "Api<K>.get_metadata_opt(_) -> K"
        - "Api<K>.get_metadata_opt_with(_, _) -> K"
        - "Client.get(_, _) -> K"
        - "Client.fetch(_) -> K"
      needs: [get]
      purpose: get

    - call: ["Api<K>.list(_) -> K", "Api<K>.list_metadata(_) -> K", "Client.list(_, _) -> K"]
      needs: [list]
      purpose: list

    - call: ["Api<K>.watch(_, _)", "Api<K>.watch_metadata(_, _)"]
      needs: [watch]
      purpose: watch

    - call: "Api<K>.create(_, K) -> K"
      needs: [create]
      purpose: create

    - call: "Api<K>.replace(_, _, K) -> K"
      needs: [update]
      purpose: update

    - call: "Api<K>.delete(_, _)"
      needs: [delete]
      purpose: delete

    - call: "Api<K>.delete_collection(_, _)"
      needs: [deletecollection]
      purpose: delete_collection

    - call: ["Api<K>.patch(_, _, _) -> K", "Api<K>.patch_metadata(_, _, _) -> K"]
      unless: {argument: 2, equals: Apply}
      needs: [patch]
      purpose: patch

    - call: ["Api<K>.patch(_, _, _) -> K", "Api<K>.patch_metadata(_, _, _) -> K"]
      when: {argument: 2, equals: Apply}
      needs: [patch]
      may: [create]
      purpose: server_side_apply

    - call: "Api<K>.entry(_)"
      needs: [get]
      may: [create, update]
      purpose: entry_api

    - call: ["Api<K>.restart(_) -> K", "Api<K>.cordon(_) -> K", "Api<K>.uncordon(_) -> K"]
      needs: [patch]
      purpose: restart_or_cordon

    - call: "Api<K>.get_$(_)"
      each: {status: status, scale: scale, resize: resize, ephemeral_containers: ephemeralcontainers, approval: approval}
      target: K/$
      needs: [get]
      purpose: read_$

    - call: "Api<K>.patch_$(_, _, _)"
      each: {status: status, scale: scale, resize: resize, ephemeral_containers: ephemeralcontainers, approval: approval}
      target: K/$
      needs: [patch]
      purpose: write_$

    - call: "Api<K>.replace_$(_, _, _)"
      each: {status: status, scale: scale, resize: resize, ephemeral_containers: ephemeralcontainers}
      target: K/$
      needs: [update]
      purpose: write_$

    - call: "Api<K>.get_subresource(_, _)"
      target: "K/{0}"
      needs: [get]
      purpose: read_subresource

    - call: "Api<K>.$_subresource(_, _, _, _)"
      each: {create: create, patch: patch, replace: update}
      target: "K/{0}"
      needs: ["$"]
      purpose: write_subresource

    - call: ["Api<K>.logs(_, _)", "Api<K>.log_stream(_, _)"]
      target: pods/log
      needs: [get]
      purpose: read_pod_log

    - call: "Api<K>.evict(_, _)"
      target: pods/eviction
      needs: [create]
      purpose: evict_pod

    - call: "Api<K>.create_token_request(_, _, _)"
      target: serviceaccounts/token
      needs: [create]
      purpose: request_token

    # A WebSocket opens with a GET. From Kubernetes 1.35 the API server asks for `create` as well.
    - call: "Api<K>.exec(_, _, _)"
      target: pods/exec
      needs: [get, create]
      purpose: run_in_pod

    - call: "Api<K>.$(_, _)"
      each: {attach: attach, portforward: portforward}
      target: pods/$
      needs: [get, create]
      purpose: connect_to_pod

    - call:
        - "Controller<K>::new(Api<K>, _) -> Controller"
        - "Controller<K>::new_with(Api<K>, _, _) -> Controller"
      needs: [list, watch]
      purpose: controller_watch
      relation: reconciled

    - call:
        - "Controller.owns(Api<K>, _) -> Controller"
        - "Controller.owns_with(Api<K>, _, _) -> Controller"
      needs: [list, watch]
      purpose: controller_watch
      relation: owned

    - call:
        - "Controller.watches(Api<K>, _, _) -> Controller"
        - "Controller.watches_with(Api<K>, _, _, _) -> Controller"
      needs: [list, watch]
      purpose: controller_watch

    # The streams are watchers, which count by themselves. `run` hands its context only to the reconciler.
    - call:
        - "Controller::for_stream(_, _) -> Controller"
        - "Controller::for_stream_with(_, _, _) -> Controller"
        - "Controller::for_shared_stream(_, _) -> Controller"
        - "Controller::for_shared_stream_with(_, _, _) -> Controller"
        - "Controller.owns_stream(_) -> Controller"
        - "Controller.owns_stream_with(_, _) -> Controller"
        - "Controller.owns_shared_stream(_) -> Controller"
        - "Controller.owns_shared_stream_with(_, _) -> Controller"
        - "Controller.watches_stream(_, _) -> Controller"
        - "Controller.watches_stream_with(_, _, _) -> Controller"
        - "Controller.watches_shared_stream(_, _) -> Controller"
        - "Controller.watches_shared_stream_with(_, _, _) -> Controller"
        - "Controller.with_config(_) -> Controller"
        - "Controller.trigger_backoff(_) -> Controller"
        - "Controller.reconcile_on(_) -> Controller"
        - "Controller.reconcile_all_on(_) -> Controller"
        - "Controller.graceful_shutdown_on(_) -> Controller"
        - "Controller.shutdown_on_signal() -> Controller"
        - "Controller.run(_, _, _)"

    - call: ["watcher(Api<K>, _)", "metadata_watcher(Api<K>, _)", "watch_object(Api<K>, _)"]
      needs: [list, watch]
      purpose: watcher

    - call: "await_condition(Api<K>, _, _) -> K"
      needs: [list, watch]
      purpose: await_condition

    - call: "delete_and_finalize(Api<K>, _, _)"
      needs: [delete, list, watch]
      purpose: delete_and_wait

    - call: "finalizer(Api<K>, _, K, _)"
      needs: [patch]
      purpose: finalizer

    - call: "Recorder.publish(_, _)"
      target: "events.k8s.io:events"
      needs: [create, patch]
      purpose: publish_events

    # Before 0.98 a recorder was made for one object, and never updated a series.
    - call: "Recorder.publish(_)"
      target: "events.k8s.io:events"
      needs: [create]
      purpose: publish_events

    - call: "Client.$(_)"
      each: {request: "", request_text: "", request_stream: "", request_status: "", request_events: "", send: "", connect: ""}
      raw: true
      purpose: raw_request

    - call: "K.owner_references_mut()"
      may: [delete]
      purpose: change_owners
