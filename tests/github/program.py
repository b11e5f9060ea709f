"""The small chart, with a Rust program that reads Pods and one ConfigMap."""

from tests.github.chart import CHART

MAIN = "src/main.rs"
MAIN_TEXT = """\
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{Api, Client};

#[tokio::main]
async fn main() -> Result<(), kube::Error> {
    let client = Client::try_default().await?;
    let pods: Api<Pod> = Api::all(client.clone());
    pods.list(&Default::default()).await?;
    pods.get("leader").await?;
    load_settings(client).await
}

async fn load_settings(client: Client) -> Result<(), kube::Error> {
    let config_maps: Api<ConfigMap> = Api::default_namespaced(client);
    config_maps.get("settings").await?;
    Ok(())
}
"""
OPERATOR = CHART | {
    MAIN: MAIN_TEXT,
    "Cargo.toml": """\
[package]
name = "operator"
version = "1.0.0"
edition = "2021"

[dependencies]
k8s-openapi = "0.25"
kube = "1.1"
tokio = "1"
""",
    "chart/templates/deployment.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  template:
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: example.com/operator:1.0.0
""",
}
