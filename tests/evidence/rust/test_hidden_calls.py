"""However a call is hidden, its permission is never called unused."""

import random
import re

import pytest

from tests.charts import rule
from tests.evidence.operators import call, operator, usages
from tests.evidence.repository import cargo, crate, program_of

PODS = rule("pods", "get", "delete")
API = "Api::<Pod>::all(c.clone())"
DROP = ".delete(n, &dp).await"
CALL = API + DROP
GENERIC = f"async fn drop_one<K>(c: Client) {{ Api::<K>::all(c){DROP}; }}"
BY_VALUE = f"async fn drop_it<K>(c: Client, o: &K) {{ Api::<K>::all(c){DROP}; }}"
CLEAN = f"trait T {{ async fn clean(c: Client) {{ Api::<Self>::all(c){DROP}; }} }} impl T for Pod {{}}"
DYNAMIC = f"Api::<DynamicObject>::all_with(c, &ar){DROP};"

HIDDEN = {
    "function call syntax": (f"Api::delete(&{API}, n, &dp).await;", ""),
    "qualified function call syntax": (f"<Api<Pod>>::delete(&{API}, n, &dp).await;", ""),
    "method as a value": (f"let f = Api::<Pod>::delete; f(&{API}, n, &dp).await;", ""),
    "future awaited later": (f"let api = {API}; let later = api.delete(n, &dp); later.await;", ""),
    "future of an unknown receiver": ("futures.push(apis.pods.delete(n, &dp));", ""),
    "closure parameter": (f"let f = |api| async move {{ api{DROP} }}; f({API});", ""),
    "spawned task": (f"tokio::spawn(async move {{ loop {{ {CALL}; }} }});", ""),
    "let else": (f"let Ok(x) = {CALL} else {{ return }};", ""),
    "let chain": (f"if let Some(a) = b && let Ok(x) = {CALL} {{}}", ""),
    "match guard": (f"match a {{ _ if {CALL}.is_ok() => {{}} }}", ""),
    "labelled block": (f"'a: {{ break 'a {CALL}; }}", ""),
    "async closure": (f"run(async || {{ {CALL} }});", ""),
    "assertion": (f"assert!({CALL}.is_ok());", ""),
    "blocking inside a log line": (f'info!("{{:?}}", block_on({API}.delete(n, &dp)));', ""),
    "field of a log line": (f'info!(result = ?{CALL}, "gone");', ""),
    "value in json": (f'json!({{"a": [{CALL}]}});', ""),
    "repeated vec": (f"vec![{CALL}; 3];", ""),
    "own macro with a type": ("go!(Pod);", f"macro_rules! go {{ ($k:ty) => {{ Api::<$k>::all(c){DROP} }} }}"),
    "own macro that calls a generic": (
        "drop_one::<Job>(c).await; go!(Pod);",
        GENERIC + "macro_rules! go { ($k:ty) => { drop_one::<$k>(c).await } }",
    ),
    "own macro given a function": (
        "go!(drop_one, Pod);",
        GENERIC + "macro_rules! go { ($f:ident, $k:ty) => { $f::<$k>(c).await } }",
    ),
    "impl written by a macro": (
        "Pod::clean(c).await;",
        f"macro_rules! a {{ ($k:ty) => {{ impl T for $k {{"
        f"async fn clean(c: Client) {{ Api::<$k>::all(c){DROP} }} }} }} }} a!(Pod);",
    ),
    "trait object": (
        "for step in steps { step.run().await; }",
        f"trait Step {{ async fn run(&self); }} struct A; impl Step for A {{ async fn run(&self) {{ {CALL}; }} }}",
    ),
    "default method of a trait": (
        "Job::clean(c).await; Pod::clean(c).await;",
        CLEAN,
    ),
    "default method through a qualified path": (
        "Job::clean(c).await; <Pod as T>::clean(c).await;",
        CLEAN,
    ),
    "default method through the trait's name": (
        "Job::default().clean(c).await; T::clean(&Pod::default(), c).await;",
        f"trait T {{ async fn clean(&self, c: Client) {{ Api::<Self>::all(c){DROP}; }} }}",
    ),
    "extension of Api": (
        f"{API}.purge().await;",
        f"impl<K> Purge for Api<K> {{ async fn purge(&self) {{ self{DROP}; }} }}",
    ),
    "extension of Client": (
        "c.purge::<Pod>().await;",
        f"impl Purge for Client {{ async fn purge<K>(&self) {{ Api::<K>::all(self){DROP}; }} }}",
    ),
    "extension with a library's name": (
        "client.get::<Pod>(a, b).await;",
        f"trait X {{}} impl X for Client {{ async fn get<K>(&self, a: A, b: B) {{ Api::<K>::all(self){DROP}; }} }}",
    ),
    "Drop": (
        "Guard;",
        f"struct Guard; impl Drop for Guard {{ fn drop(&mut self) {{ block_on({API}.delete(n, &dp)); }} }}",
    ),
    "handler of a router": (
        "Router::new().route(p, post(handle));",
        f"async fn handle(State(c): State<Client>) {{ {CALL}; }}",
    ),
    "table of functions": (
        "for f in STEPS { f(c).await; }",
        "const STEPS: [Step; 2] = [drop_one::<Job>, drop_one::<Pod>];" + GENERIC,
    ),
    "static Api": (f"PODS.get().unwrap(){DROP};", "static PODS: OnceLock<Api<Pod>> = OnceLock::new();"),
    "map of Apis": (f"let m: HashMap<String, Api<Pod>> = x(); m[n]{DROP};", ""),
    "entry of a map of Apis": (f"let m: HashMap<String, Api<Pod>> = x(); m.get(n).unwrap(){DROP};", ""),
    "zipped": (f"let jobs: Vec<Api<Job>> = x(); for (_, api) in jobs.iter().zip(pods) {{ api{DROP}; }}", ""),
    "mapped to another kind": (
        "let jobs: Vec<Job> = x(); for pod in jobs.iter().map(to_pod) { drop_it(c, pod).await; }",
        BY_VALUE,
    ),
    "converted": ("let job = Job::default(); drop_it(c, &job.into()).await;", BY_VALUE),
    "field of another kind": ("let job = Job::default(); drop_it(c, &job.pod).await;", BY_VALUE),
    "iterator of the repository": (
        "for pod in Pods::new().iter() { drop_it(c, pod).await; }",
        "struct Pods;" + BY_VALUE,
    ),
    "reassigned under a shadow": (f"let api = Api::<Job>::all(c); let api = {API}; api{DROP};", ""),
    "shadowed in a macro's arm": (f"let api = Api::<Job>::all(c); select! {{ api = next() => {{ api{DROP}; }} }}", ""),
    "shadowed by a slice pattern": (f"let api = Api::<Job>::all(c); let [api, ..] = x(); api{DROP};", ""),
    "alias behind a cfg": (
        f"Api::<Kind>::all(c){DROP};",
        '#[cfg(feature = "a")] type Kind = Pod; #[cfg(not(feature = "a"))] type Kind = Job;',
    ),
    "import behind a cfg": (
        f"Api::<Kind>::all(c){DROP};",
        '#[cfg(feature = "a")] use Job as Kind; #[cfg(not(feature = "a"))] use Pod as Kind;',
    ),
    "module behind a cfg": (
        "a::go().await;",
        f"#[cfg(unix)] mod a {{ use super::*; pub async fn go() {{ drop_one::<Pod>(c).await }} }}"
        f"#[cfg(windows)] mod a {{ use super::*; pub async fn go() {{ drop_one::<Job>(c).await }} }} {GENERIC}",
    ),
    "default type argument": (
        "Cleaner::new().go().await;",
        f"struct Cleaner<K = Pod>(Api<K>); impl<K> Cleaner<K> {{ async fn go(&self) {{ self.0{DROP}; }} }}",
    ),
    "lifetime and constant arguments": (
        "go::<'static, 3, Pod>(c).await;",
        f"async fn go<'a, const N: usize, K>(c: Client) {{ Api::<K>::all(c){DROP}; }}",
    ),
    "second type argument": ("go::<Job, Pod>(c).await;", f"async fn go<A, B>(c: Client) {{ Api::<B>::all(c){DROP}; }}"),
    "dynamic kind that is changed": (
        f"let mut ar = ApiResource::erase::<Job>(&()); ar.plural = p; {DYNAMIC}",
        "",
    ),
    "dynamic kind from a branch": (
        f"let ar = if a {{ ApiResource::erase::<Job>(&()) }} else {{ b }}; {DYNAMIC}",
        "",
    ),
    "dynamic kind with a field replaced": (
        f"let ar = ApiResource {{ plural, ..ApiResource::erase::<Job>(&()) }}; {DYNAMIC}",
        "",
    ),
    "dynamic kind looked up from another": (
        f'let ar = other::child_of(&GroupVersionKind::gvk("batch", "v1", "Job")); {DYNAMIC}',
        "",
    ),
    "request built by kube": ("client.request_status::<Pod>(kube::core::Request::new(url).delete(n, &dp)?).await;", ""),
    "request whose method is set": (
        'client.request(http::Request::builder().method("DELETE").uri("/api/v1/namespaces/a/pods/b").body(b)?).await;',
        "",
    ),
    "renamed Api": (f"Handle::<Pod>::all(c){DROP};", "use kube::Api as Handle;"),
    "renamed helper": (
        f"remove({API}, n, &dp).await;",
        "use kube::runtime::wait::delete::delete_and_finalize as remove;",
    ),
    "helper from a glob": (f"delete_and_finalize({API}, n, &dp).await;", "use kube::runtime::wait::delete::*;"),
    "subprocess from a glob": ('Command::new("kubectl").spawn();', "use std::process::*;"),
    "not only for tests": ("", f'#[cfg(any(test, feature = "a"))] async fn go() {{ {CALL}; }}'),
    "attribute that starts like a test": ("go().await;", f"#[test_log::traced] async fn go() {{ {CALL}; }}"),
    "after a test module": ("go().await;", f"#[cfg(test)] mod tests {{}} async fn go() {{ {CALL}; }}"),
}


@pytest.mark.parametrize(("body", "items"), HIDDEN.values(), ids=HIDDEN)
def test_a_hidden_call_is_used_or_unknown(body, items):
    files = operator(PODS, f"{call('Pod', 'get')} let c = client.clone(); {body}", items)
    found = usages(files | {"Cargo.toml": cargo(dependencies='kube = "3"\nhttp = "1"\nother = "1"')})
    assert found["get pods"] == "used"
    assert found["delete pods"] != "unused"


def test_a_crate_that_starts_programs_may_run_kubectl():
    files = operator(PODS, call("Pod", "get")) | {"Cargo.toml": cargo(dependencies='kube = "3"\nduct = "1"')}
    assert usages(files) == {"get pods": "used", "delete pods": "unknown"}


def test_source_that_is_cut_about_at_random_never_crashes_the_reader():
    chance, pieces = random.Random(1), list(HIDDEN.values())
    for _ in range(300):
        bodies, items = zip(*chance.sample(pieces, 4), strict=True)
        files = crate(" ".join(bodies), " ".join(items))
        words = re.findall(r"\w+|::|\W", files["src/main.rs"])
        for _ in range(chance.randrange(1, 6)):
            words[chance.randrange(len(words))] = chance.choice(["", *words])
        assert program_of(files | {"src/main.rs": "".join(words)}).names == ("widget-operator",)
