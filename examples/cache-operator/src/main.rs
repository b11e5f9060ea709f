mod cache;
mod reconcile;
mod restart;

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::apps::v1::StatefulSet;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client};

use crate::cache::Cache;

#[tokio::main]
async fn main() -> Result<(), kube::Error> {
    let client = Client::try_default().await?;
    Controller::new(Api::<Cache>::all(client.clone()), watcher::Config::default())
        .owns(Api::<StatefulSet>::all(client.clone()), watcher::Config::default())
        .run(reconcile::reconcile, reconcile::retry, Arc::new(client))
        .for_each(|_| async {})
        .await;
    Ok(())
}
