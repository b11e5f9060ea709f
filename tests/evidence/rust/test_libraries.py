"""What each library's calls need."""

import pytest

from tests.evidence.repository import crate, doubts_of, needs_of, program_of

KUBE = {
    "pods.replace(n, &pp, &pod).await": "update pods",
    "pods.delete_collection(&dp, &lp).await": "deletecollection pods",
    "pods.patch(n, &pp, &Patch::Merge(x)).await": "patch pods",
    "let patch = Patch::Apply(x); pods.patch(n, &pp, &patch).await": "(create pods); patch pods",
    "pods.patch_status(n, &pp, &Patch::Apply(x)).await": "patch pods/status",
    "pods.replace_ephemeral_containers(n, &pp, x).await": "update pods/ephemeralcontainers",
    'pods.create_subresource("binding", n, &pp, x).await': "create pods/binding",
    "pods.entry(n).await": "(create pods); get pods; (update pods)",
    "pods.logs(n, &lp).await": "get pods/log",
    "pods.evict(n, &ep).await": "create pods/eviction",
    "pods.exec(n, command, &ap).await": "create pods/exec; get pods/exec",
    "pods.portforward(n, ports).await": "create pods/portforward; get pods/portforward",
    "pods.get(n).await; Api::<k8s_openapi::api::coordination::v1::Lease>::all(client).replace(n, &pp, &l).await": (
        "(create coordination.k8s.io/leases); get pods; update coordination.k8s.io/leases"
    ),
    "watcher(pods, config)": "list pods; watch pods",
    "watcher(pods, config.streaming_lists())": "(list pods); watch pods",
    "Controller::new(pods, c).shutdown_on_signal().owns(Api::<Job>::all(client), c)": (
        "list batch/jobs; list pods; watch batch/jobs; watch pods"
    ),
    "Controller::new(pods, c).with_config(c).run(reconcile, retry, Arc::new(client))": "list pods; watch pods",
    "kube::runtime::finalizer(&pods, name, pod, |event| async {}).await": "patch pods",
    "pods.get(n).await; kube::runtime::events::Recorder::new(client, r).publish(e, o).await": (
        "create events.k8s.io/events; get pods; patch events.k8s.io/events"
    ),
    "pods.get(n).await; client.apiserver_version().await; kube::Discovery::new(client).run().await": "get pods",
    'client.request(http::Request::get(format!("/api/v1/namespaces/{ns}/pods/{n}/proxy/x")).body(b)?).await': (
        "get pods/proxy"
    ),
    'client.request(http::Request::get("/api/v1/pods?limit=1").body(b)?).await': "list pods",
}


@pytest.mark.parametrize(("call", "needs"), KUBE.items())
def test_kube(call, needs):
    body = f"let pods: Api<Pod> = Api::all(client.clone()); {call};"
    program = program_of(crate(body, dependencies='kube = "3"\nhttp = "1"'))
    assert (needs_of(program), doubts_of(program)) == (needs, "")


def test_a_patch_of_unknown_form_may_create():
    program = program_of(crate("Api::<Pod>::all(client).patch(n, &pp, &chosen).await;"))
    assert (needs_of(program), doubts_of(program)) == ("patch pods", "create pods; patch pods")


def stackable(body, version="0.108.0"):
    main = f"""
        use stackable_operator::{{builder::configmap::ConfigMapBuilder, cluster_resources::*}};
        use stackable_operator::{{commons::rbac::build_rbac_resources, k8s_openapi::api::core::v1::Secret, v2}};
        const APP: &str = "widget";
        stackable_operator::constant!(PRODUCT: ProductName = APP);
        async fn main() {{ run(todo!(), todo!()).await }}
        async fn run(client: &stackable_operator::client::Client, mut all: ClusterResources<'_>) {{ {body}; }}
    """
    dependency = f'stackable-operator = {{ git = "x", tag = "stackable-operator-{version}" }}'
    return program_of(crate("", dependencies=dependency) | {"src/main.rs": main})


STACKABLE = {
    "client.get_opt::<Secret>(n, ns).await": "get secrets",
    "client.apply_patch(scope, &Secret::default(), x).await": "(create secrets); patch secrets",
    "client.apply_patch_status(scope, &Secret::default(), x).await": "patch secrets/status",
    "all.add(client, ConfigMapBuilder::new().metadata(m).build()?).await": (
        "create configmaps; (get configmaps); patch configmaps"
    ),
    "all.add(client, Secret::default()).await; all.delete_orphaned_resources(client).await": (
        "create secrets; delete secrets; (get secrets); (list secrets); patch secrets"
    ),
    "ClusterResourceApplyStrategy::from(operation); all.add(client, Secret::default()).await": (
        "create secrets; get secrets; patch secrets"
    ),
    "all.delete_orphaned_resources(client).await": "",
    "config.add(key, value); address.resolve(host, port)": "",
    "details.resolve_class(client).await": "get authentication.stackable.tech/authenticationclasses",
    "either.resolve(client, ns).await": "(get s3.stackable.tech/s3buckets); (get s3.stackable.tech/s3connections)",
    "meta.ownerreference_from_resource(&Secret::default(), Some(true), None)": "(update secrets/finalizers)",
    "meta.ownerreference_from_resource(&Secret::default(), None, Some(true))": "",
    "client.get_feature_gates().await": "get /metrics",
}


@pytest.mark.parametrize(("call", "needs"), STACKABLE.items())
def test_stackable(call, needs):
    program = stackable(call)
    assert (needs_of(program), doubts_of(program)) == (needs, "")


@pytest.mark.parametrize(
    ("binding", "role"),
    [
        ("build_rbac_resources(owner, APP, labels)?.1", "widget-clusterrole"),
        ("build_rbac_resources(owner, &name, labels)?.1", None),
        ("v2::rbac::build_role_binding(o, &v2::Names { product_name: PRODUCT.clone() }, l)", "widget-clusterrole"),
    ],
)
def test_helpers_name_the_bound_role(binding, role):
    assert [use.name for use in stackable(f"all.add(client, {binding}).await").binds] == [role]


def test_a_library_can_spell_a_name():
    name = "v2::ResourceNames { product_name: PRODUCT.clone() }.cluster_role_name().to_string()"
    kind = "stackable_operator::k8s_openapi::api::rbac::v1::RoleBinding"
    program = stackable(f"all.add(client, {kind} {{ role_ref: RoleRef {{ name: {name} }} }}).await")
    assert [use.name for use in program.binds] == ["widget-clusterrole"]


@pytest.mark.parametrize(
    ("version", "needs", "doubts", "newer"),
    [
        ("0.108.0", "", "* *", ()),
        ("0.116.9", "create secrets; (delete secrets); get secrets", "", ()),
        ("0.117.0", "create secrets; (delete secrets); get secrets", "", ("stackable-operator 0.117.0",)),
    ],
)
def test_rows_are_chosen_by_version(version, needs, doubts, newer):
    program = stackable("stackable_operator::create_random_secret_if_not_exists(n, k, 8, o, client).await", version)
    assert (needs_of(program), doubts_of(program), program.newer_libraries) == (needs, doubts, newer)


def test_the_lock_file_outranks_the_manifest():
    lock = '[[package]]\nname = "kube"\nversion = "9.1.0"\n'
    assert program_of(crate("") | {"Cargo.lock": lock}).newer_libraries == ("kube 9.1.0",)


@pytest.mark.parametrize(
    ("call", "its_dependency", "doubts"),
    [
        ("runtime::start().await;", "kube", "* *"),
        ("runtime::start().await;", "serde", ""),
        ("runtime::start().await;", "middle", "* *"),
        ("runtime::A::new();", "kube", ""),
        ("runtime::A::new(client);", "kube", "* *"),
        ("runtime::A::new(client);", "serde", ""),
        ("router.serve(client);", "kube", "* *"),
        ("router.serve(client);", "serde", ""),
    ],
)
def test_only_a_crate_that_is_built_with_a_client_is_a_doubt(call, its_dependency, doubts):
    lock = f'[[package]]\nname = "runtime"\nversion = "1.0.0"\ndependencies = [\n "{its_dependency}",\n]\n'
    lock += '[[package]]\nname = "middle"\nversion = "1.0.0"\ndependencies = [\n "kube 3.0.0",\n]\n'
    files = crate(call, dependencies='kube = "3"\nruntime = "1"') | {"Cargo.lock": lock}
    assert doubts_of(program_of(files)) == doubts
