use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client};

pub async fn count_running(client: Client, namespace: &str, cache: &str) -> Result<usize, kube::Error> {
    let pods: Api<Pod> = Api::namespaced(client, namespace);
    let own = ListParams::default().labels(&format!("example.com/cache={cache}"));
    Ok(pods.list(&own.fields("status.phase=Running")).await?.items.len())
}
