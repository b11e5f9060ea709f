use std::{sync::Arc, time::Duration};

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::ConfigMap};
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::{cache::Cache, restart};

pub async fn reconcile(cache: Arc<Cache>, client: Arc<Client>) -> Result<Action, kube::Error> {
    let client = Client::clone(&client);
    let (name, namespace) = (cache.name_any(), cache.namespace().unwrap_or_default());
    let params = PatchParams::apply("cache-operator");

    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"eviction": "lru"}});
    let config_maps: Api<ConfigMap> = Api::namespaced(client.clone(), &namespace);
    config_maps.patch(&name, &params, &Patch::Apply(settings)).await?;

    let labels = json!({"example.com/cache": name});
    let pod = json!({"containers": [{"name": "cache", "image": "cache:1.0"}]});
    let servers = json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "spec": {
            "replicas": cache.spec.replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    });
    let stateful_sets: Api<StatefulSet> = Api::namespaced(client.clone(), &namespace);
    stateful_sets.patch(&name, &params, &Patch::Apply(servers)).await?;

    let status = json!({"status": {"ready": restart::count_running(client.clone(), &namespace, &name).await?}});
    let caches: Api<Cache> = Api::namespaced(client, &namespace);
    caches.patch_status(&name, &PatchParams::default(), &Patch::Merge(status)).await?;
    Ok(Action::requeue(Duration::from_secs(300)))
}

pub fn retry(_cache: Arc<Cache>, _error: &kube::Error, _client: Arc<Client>) -> Action {
    Action::requeue(Duration::from_secs(10))
}
