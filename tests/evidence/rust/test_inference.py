"""Where the kind of a call comes from."""

import pytest

from tests.evidence.repository import crate, doubts_of, needs_of, program_of

GET = '.get("a").await?;'
WIDGET = '#[derive(CustomResource)] #[kube(group = "acme.io", version = "v1", kind = "Widget")] struct Spec {}'

GUARD = "use kube::core::DeserializeGuard;"

RESOLVED = {
    "turbofish": (f"Api::<Pod>::all(client){GET}", "", "get pods"),
    "annotation": (f"let api: Api<Pod> = Api::all(client); api{GET}", "", "get pods"),
    "later argument": ("let api = Api::all(client); api.create(&pp, &Secret::default()).await?;", "", "create secrets"),
    "result": ('let pod: Option<Pod> = Api::all(client).get_opt("a").await?;', "", "get pods"),
    "parameter": ("read(&Api::all(client)).await;", f"async fn read(api: &Api<Pod>) {{ api{GET} }}", "get pods"),
    "return type": (f"pods(client){GET}", "fn pods(c: Client) -> Api<Pod> { Api::all(c) }", "get pods"),
    "enclosing return type": (
        "pod(client).await;",
        'async fn pod(c: Client) -> Result<Pod, Error> { Ok(Api::all(c).get("a").await?) }',
        "get pods",
    ),
    "alias": (f"Pods::all(client){GET}", "type Pods = Api<Pod>;", "get pods"),
    "generic alias": (
        "Api::all(client).create(&pp, &build()?).await;",
        "type Outcome<T> = std::result::Result<T, Error>; fn build() -> Outcome<Service> { todo!() }",
        "create services",
    ),
    "renamed import": (f"Api::<P>::all(client){GET}", "use k8s_openapi::api::core::v1::Pod as P;", "get pods"),
    "import in a function": (
        f"use k8s_openapi::api::events::v1::Event; Api::<Event>::all(client){GET}",
        "",
        "get events.k8s.io/events",
    ),
    "namesake from a glob": (f"Api::<Event>::all(client){GET}", "", "get events"),
    "field": (
        "run(todo!()).await;",
        f"struct Ctx {{ pods: Api<Pod>, jobs: Api<Job> }} async fn run(ctx: Arc<Ctx>) {{ ctx.pods{GET} }}",
        "get pods",
    ),
    "destructured field": (
        "run(todo!()).await;",
        f"struct Ctx {{ pods: Api<Pod> }} async fn run(ctx: Ctx) {{ let Ctx {{ pods }} = ctx; pods{GET} }}",
        "get pods",
    ),
    "newtype": (f"Pods(Api::all(client)).0{GET}", "struct Pods(Api<Pod>);", "get pods"),
    "deref": (
        f"Pods(Api::all(client)){GET}",
        "struct Pods(Api<Pod>); impl Deref for Pods { type Target = Api<Pod>; }",
        "get pods",
    ),
    "tuple and loop": (
        "let (_, all) = build(); for one in all.iter() { Api::all(client).create(&pp, one).await; }",
        "fn build() -> (Secret, Vec<Service>) { todo!() }",
        "create services",
    ),
    "closure of an iterator": (
        "build().iter().map(|one| async { Api::all(client).create(&pp, one).await });",
        "fn build() -> Vec<Service> { todo!() }",
        "create services",
    ),
    "variant": (
        "apply(client, todo!()).await;",
        "enum Child { A(Service), B { job: Job } } async fn apply(c: Client, child: Child) { match child {"
        "Child::A(x) => { Api::all(c).create(&pp, &x).await; }"
        "Child::B { job } => { Api::all(c).create(&pp, &job).await; } } }",
        "create batch/jobs; create services",
    ),
    "shadowing ends with its block": (
        f"let api = Api::<Pod>::all(client); {{ let api = Api::<Job>::all(client); api.list(&lp).await; }} api{GET}",
        "",
        "get pods; list batch/jobs",
    ),
    "generic function": (
        "outer::<Pod>(client).await; outer::<Job>(client).await;",
        f"async fn outer<T>(c: Client) {{ inner(Api::<T>::all(c)).await }} async fn inner<K>(a: Api<K>) {{ a{GET} }}",
        "get batch/jobs; get pods",
    ),
    "generic struct": (
        "Reader::<Pod>::new().read().await;",
        f"struct Reader<K> {{ api: Api<K> }} impl<K> Reader<K> {{ async fn read(&self) {{ self.api{GET} }} }}",
        "get pods",
    ),
    "blanket trait": (
        "Secret::default().save(client).await;",
        "trait Save { async fn save(&self, c: Client); }"
        "impl<K: Resource> Save for K { async fn save(&self, c: Client) { Api::all(c).create(&pp, self).await; } }",
        "create secrets",
    ),
    "associated type": (
        "read::<Batch>(client).await;",
        "struct Batch; impl Flavour for Batch { type Kind = Job; }"
        f"async fn read<F: Flavour>(c: Client) {{ Api::<F::Kind>::all(c){GET} }}",
        "get batch/jobs",
    ),
    "derived kind": (f"Api::<DeserializeGuard<Widget>>::all(client){GET}", WIDGET + GUARD, "get acme.io/widgets"),
    "derived plural": (
        f"Api::<Proxy>::all(client){GET}",
        '#[kube(group = "acme.io", kind = "Proxy", doc = "plural = \\"no\\"")] struct ProxySpec;',
        "get acme.io/proxies",
    ),
    "own kind with a built-in name": (
        f"Api::<Service>::all(client){GET}",
        '#[kube(group = "acme.io", kind = "Service", plural = "svcs")] struct Spec;',
        "get acme.io/svcs",
    ),
    "versioned kind": (
        f"Api::<v1alpha1::Box2>::all(client){GET}",
        'mod versioned { #[versioned(crd(group = "acme.io"))] pub struct Box2Spec {} }',
        "get acme.io/box2s",
    ),
    "inherited kind": (
        f"Api::<Ca>::all(client){GET}",
        "#[derive(Resource)] #[resource(inherit = ConfigMap)] struct Ca {}",
        "get configmaps",
    ),
    "constant dynamic kind": (
        'let ar = ApiResource::from_gvk(&GroupVersionKind::gvk("acme.io", "v1", KIND));'
        f"let api: Api<DynamicObject> = Api::all_with(client, &ar); api{GET}",
        'const KIND: &str = "Policy";',
        "get acme.io/policies",
    ),
    "erased kind": (
        f"Api::<DynamicObject>::all_with(client, &ApiResource::erase::<Job>(&())){GET}",
        "",
        "get batch/jobs",
    ),
    "dynamic kind from each caller": (
        'read(client, "A").await; read(client, "B").await;',
        'async fn read(c: Client, kind: &str) { let gvk = GroupVersionKind::gvk("a.io", "v1", kind);'
        f"Api::<DynamicObject>::all_with(c, &ApiResource::from_gvk(&gvk)){GET} }}",
        "(get a.io/as); (get a.io/bs)",
    ),
    "trait in brackets": (
        "serve(todo!()).await;",
        "async fn serve(s: &(impl Store + Send)) { s.load_all().await; } trait Store { async fn load_all(&self); }"
        f"struct S(Api<Pod>); impl Store for S {{ async fn load_all(&self) {{ self.0{GET} }} }}",
        "get pods",
    ),
    "own method on a type that was misjudged": (
        "std::Thing::new().load_all().await;",
        f"struct S(Api<Pod>); impl S {{ async fn load_all(&self) {{ self.0{GET} }} }}",
        "(get pods)",
    ),
    "kind from a caller that may not be built": (
        "read::<Pod>(client).await; extra().await;",
        '#[cfg(feature = "a")] async fn extra() { read::<Job>(c).await }'
        f"async fn read<K>(c: Client) {{ Api::<K>::all(c){GET} }}",
        "(get batch/jobs); get pods",
    ),
    "join": ('let a = Api::<Pod>::all(client); tokio::try_join!(a.get("a"), a.list(&lp));', "", "get pods; list pods"),
    "select": (
        'let a = Api::<Pod>::all(client); tokio::select! { x = a.get("a") => {} _ = stop() => a.list(&lp).await, }',
        "",
        "get pods; list pods",
    ),
    "statements in a macro": (
        f"try_stream! {{ let a = Api::<Pod>::all(c); let pod = a{GET} yield pod; }}",
        "",
        "get pods",
    ),
    "text replaced in a macro": ("", 'lazy_static! { static ref A: B = { let a = b; a.replace("x", "y") }; }', ""),
    "awaited namesake of a method far away": (
        "query.execute(&pool).await;",
        f"mod far {{ impl Shell {{ async fn execute(&self, a: u8) {{ Api::<Pod>::all(c){GET} }} }} }}",
        "(get pods)",
    ),
    "awaited method of the same module": (
        "object.reconcile(1).await;",
        f"impl Widget {{ async fn reconcile(&self, a: u8) {{ Api::<Pod>::all(c){GET} }} }}",
        "get pods",
    ),
    "logged": ('info!("{:?}", Api::<Pod>::all(client).list(&lp).await);', "", "list pods"),
    "a map is not an Api": ('labels.get("a"); builder.add(a, b); std::Store::new().get("a").await;', "", ""),
    "own method with a library's name": (
        'Cache::new().get("a").await;',
        "struct Cache; impl Cache { async fn get(&self, key: &str) {} }",
        "",
    ),
}


@pytest.mark.parametrize(("body", "items", "needs"), RESOLVED.values(), ids=RESOLVED)
def test_kind_is_resolved(body, items, needs):
    program = program_of(crate(body, items))
    assert (needs_of(program), doubts_of(program)) == (needs, "")


DOUBTED = {
    "awaited on an unknown receiver": (f"mystery(){GET}", "", "get *"),
    "kind never named": (f"Api::all(client){GET}", "", "get *"),
    "status of a kind never named": ("Api::all(client).patch_status(n, &pp, &p).await;", "", "patch */status"),
    "client handed to another crate": ("helper::run(client.clone());", "", "* *"),
    "client inside a wrapper": ("helper::run(Some(Arc::new(client)));", "", "* *"),
    "client in another crate's struct": ("helper::Options { client };", "", "* *"),
    "client handed to a macro": ("elect!(client);", "", "* *"),
    "client in a field of an unknown owner": ("helper::run(x.kube);", "struct Ctx { kube: Client }", "* *"),
    "Api handed to another crate": ("helper::run(Api::<Pod>::all(client));", "", "* pods"),
    "method that no table has": ("Api::<Pod>::all(client).resize_all().await;", "", "* pods"),
    "Api whose use is not found": ("queue.push(Api::<Pod>::all(client));", "", "* pods"),
    "generic function passed as a value": (
        "read::<Pod>(client).await; register(read);",
        f"async fn read<K>(c: Client) {{ Api::<K>::all(c){GET} }}",
        "get *",
    ),
    "trait object": (
        "apply(client, todo!()).await;",
        "async fn apply(c: Client, object: &impl Resource) { Api::all(c).create(&pp, object).await; }",
        "create *",
    ),
    "dynamic kind from a variable": (f"Api::<DynamicObject>::all_with(client, &found){GET}", "", "get *"),
    "dynamic kind that changes": (
        'let mut gvk = GroupVersionKind::gvk("a.io", "v1", "A"); gvk.kind = other;'
        f"Api::<DynamicObject>::all_with(client, &ApiResource::from_gvk(&gvk)){GET}",
        "",
        "get *",
    ),
    "kind of another crate": (f"Api::<gateway::Route>::all(client){GET}", "", "get custom"),
    "built-in name from another crate": (f"Api::<reexports::Pod>::all(client){GET}", "", "get *"),
    "Resource written by hand": (f"Api::<Own>::all(client){GET}", "struct Own; impl Resource for Own {}", "get *"),
    "call in a macro's body": ("", "macro_rules! drop_it { ($a:expr) => { $a.delete(n, &dp).await } }", "delete *"),
    "method named by a macro": ("", "macro_rules! call { ($a:expr, $m:ident) => { $a.$m().await } }", "* *"),
    "function that nothing calls": ("", f"async fn idle(api: Api<Pod>) {{ api{GET} }}", "get pods"),
    "watcher that nothing starts": ("", "fn idle(api: Api<Pod>) { watcher(api, c); }", "list pods; watch pods"),
    "dynamic kind from a caller that is not seen": (
        "read(client, &ApiResource::erase::<Job>(&())).await; register(read);",
        f"async fn read(c: Client, kind: &ApiResource) {{ Api::<DynamicObject>::all_with(c, kind){GET} }}",
        "get *",
    ),
    "call inside a syntax error": ("let a: $ = x.delete(n, &dp).await $;", "", "delete *"),
    "subprocess": ('std::process::Command::new("kubectl").spawn();', "", "* *"),
    "token read by hand": ('read("/var/run/secrets/kubernetes.io/serviceaccount/token");', "", "* *"),
    "raw request": ("client.request::<Value>(request).await;", "", "* *"),
    "module that is not there": ("", "mod generated;", "* *"),
    "modules behind a macro": ("", "cfg_if! { if #[cfg(unix)] { mod unix; } }", "* *"),
    "broken syntax": ("", "fn ( {{ ] impl", "* *"),
    "deep nesting": ("(" * 3000 + "client.list(a, b).await" + ")" * 3000, "", "* *; list *"),
    "long chain": ("client" + ".clone()" * 5000 + ";", "", "* *"),
    "nested macros": ("a!(" * 500 + "client" + ")" * 500, "", "* *"),
    "nested modules": ("", "mod a {" * 500 + "}" * 500, "* *"),
    "nested functions": ("", "fn a() { {{{{{{{{" * 300 + "}}}}}}}} }" * 300 + "mod gone;", "* *"),
}


@pytest.mark.parametrize(("body", "items", "doubts"), DOUBTED.values(), ids=DOUBTED)
def test_what_is_not_resolved_is_a_doubt(body, items, doubts):
    files = crate(body, items, dependencies='kube = "3"\nhelper = "1"\ngateway = "1"\nreexports = "1"')
    assert doubts_of(program_of(files)) == doubts


CIRCULAR = {
    "aliases": ("let a: A = b; a.go();", "type A = (B, B); type B = (A, A);"),
    "imports": ("x::y(); y();", "use self::x as y; use self::y as x; use self::x::*; use self::y::*;"),
    "globs": ("a::f(); g();", "mod a { pub use super::b::*; } mod b { pub use super::a::*; } use a::*; use b::*;"),
    "constants": ("RoleRef { name: A }; x.role_ref = A;", "const A: &str = B; const B: &str = A;"),
    "doubling tuples": ("let a = (x, x);" + "let a = (a, a);" * 200 + "drop(a); other(a);", ""),
    "type that holds itself": ("let mut a = x(); a = (a, a); other(a);", ""),
    "associated types": ("let a: <S as T>::A = b; f::<S>();", "struct S; impl T for S { type A = Self::A; }"),
}


@pytest.mark.parametrize(("body", "items"), CIRCULAR.values(), ids=CIRCULAR)
def test_circular_code_does_not_hide_a_call(body, items):
    assert needs_of(program_of(crate(f"{body} Api::<Pod>::all(client){GET}", items))) == "get pods"
