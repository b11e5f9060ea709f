use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Cache", namespaced, status = "CacheStatus")]
pub struct CacheSpec {
    pub replicas: i32,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct CacheStatus {
    pub ready: usize,
}
