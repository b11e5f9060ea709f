use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, ListParams};
use kube::{Api, Client, ResourceExt};

pub async fn count_running(client: Client, namespace: &str, cache: &str) -> Result<usize, kube::Error> {
    let pods: Api<Pod> = Api::namespaced(client, namespace);
    let own = ListParams::default().labels(&format!("example.com/cache={cache}"));
    for stuck in pods.list(&own.clone().fields("status.phase=Unknown")).await? {
        pods.delete(&stuck.name_any(), &DeleteParams::default()).await?;
    }
    Ok(pods.list(&own.fields("status.phase=Running")).await?.items.len())
}
