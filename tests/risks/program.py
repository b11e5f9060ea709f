"""A small kube-rs operator that runs as the ServiceAccount `op` of a chart."""

from tests.evidence.operators import workload
from tests.risks.manifests import account

CARGO = '[package]\nname = "widget-operator"\n[dependencies]\nk8s-openapi = "0.27"\nkube = "3.0"\n'
IMPORTS = """\
use k8s_openapi::api::{batch::v1::Job, core::v1::*, rbac::v1::*};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client, api::Patch, runtime::{Controller, watcher}};
"""
DEPLOYMENT = "---\n" + workload("{name: op, image: 'example.com/widget-operator:1'}")


def operator(body):
    """The files beside the chart's roles. `body` is on line 6 of `main.rs`, and has a `client`."""
    main = f"{IMPORTS}async fn main() {{\nlet client = Client::try_default().await?;\n{body}\n}}\n"
    return {"Cargo.toml": CARGO, "src/main.rs": main, "chart/templates/operator.yaml": account("op") + DEPLOYMENT}


def binds(name):
    """Rust that binds this ClusterRole."""
    role = f'RoleRef {{ kind: "ClusterRole".into(), name: "{name}".into(), ..Default::default() }}'
    binding = f"RoleBinding {{ role_ref: {role}, ..Default::default() }}"
    return f"Api::<RoleBinding>::default_namespaced(client.clone()).create(&params, &{binding}).await?;"
