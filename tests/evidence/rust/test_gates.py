"""When a request is sent goes by where each condition's value comes from, and by what the container is told."""

import pytest

from bot.model.rbac import Container
from bot.model.sending import When
from bot.model.words import Told, Word
from bot.usage.deciding import Decider
from tests.evidence.operators import call
from tests.evidence.repository import crate, program_of

JOB = call("Job", "create")
ALWAYS, RESOURCES, UNTRACED = When.ALWAYS, When.SOME_RESOURCES, When.UNTRACED
CLUSTERS, OFF = When.SOME_CLUSTERS, When.NOT_PASSED
ITEMS = """
#[derive(CustomResource, Deserialize)] #[kube(group = "example.com", kind = "Widget")]
struct WidgetSpec { exposed: bool, backup: Option<Backup> }
#[derive(clap::Parser)] struct Args {
    #[arg(long, short)] jobs: bool,
    /// Help.
    #[arg(long = "run-mode", env = "MODE", default_value = "pods")] mode: String,
    #[arg(long, default_value_t = true, action = ArgAction::Set)] sweep: bool,
    #[arg(long, env)] job_image: Option<String>,
    #[arg(long, value_enum, default_value_t = Kind::PlainPods)] kind: Kind,
    #[arg(long, default_value_t = 0)] workers: u8,
    #[arg(long, alias = "make")] kinds: Vec<String>,
    #[arg(long = "no-batch", action = ArgAction::SetFalse)] batch: bool,
}
struct Context { client: Client, on: bool }
fn switch(name: &str) -> bool { std::env::var(name).map(|value| value != "false").unwrap_or(true) }
async fn make<K>(client: Client, object: K) { Api::<K>::all(client).create(&pp, &object).await?; }
"""


def when(body, on="false", told="", items=""):
    """When Jobs are created by a reconciler with this body. `on` fills `ctx.on` at the start."""
    start = f"let args = Args::parse(); let ctx = Context {{ client, on: {on} }}; serve(reconcile, ctx);"
    reconcile = f"async fn reconcile(widget: Arc<Widget>, ctx: Arc<Context>) {{ let client = ctx.client; {body} }}"
    return sent(crate(start, f"{ITEMS}{reconcile}{items}"), told)


def sent(files, told):
    variables = tuple((word.split("=")[0], Word(word.split("=")[1])) for word in told.split() if word[0].isupper())
    arguments = tuple(Word(word) for word in told.split() if not word[0].isupper())
    decider = Decider(Container("main", "", told=Told(arguments, variables)))
    needs = [need for need in program_of(files).needs if need.resource == "jobs" and not need.optional]
    assert needs, "the request for Jobs was not found"
    return min((sending.when for need in needs if (sending := decider.sending(need.gate))), default=None)


POD = 'Api::<Pod>::all(client.clone()).get("a").await'
REVIEW = "Api::<k8s_openapi::api::authorization::v1::SelfSubjectAccessReview>::all(client).create(&pp, &x).await?"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (JOB, ALWAYS),
        (f"if {POD}.is_err() {{ {JOB} }}", ALWAYS),
        (f"match {POD} {{ Ok(_) => {{}}, Err(Error::Api(e)) if e.code == 404 => {{ {JOB} }} }}", ALWAYS),
        (f"let enabled = {POD}?.spec.is_some(); if enabled {{ {JOB} }}", ALWAYS),
        (f"for name in names() {{ if name.is_empty() {{ continue; }} {JOB} }}", ALWAYS),
        (f"if helper().is_err() {{ {JOB} }}", ALWAYS),
        (f"if widget.spec.exposed {{ {JOB} }}", RESOURCES),
        (f"if let Some(backup) = &widget.spec.backup {{ {JOB} }}", RESOURCES),
        (f"let Some(backup) = &widget.spec.backup else {{ return Ok(()) }}; {JOB}", RESOURCES),
        (f"if !widget.spec.exposed {{ return Err(Error::Hidden); }} {JOB}", ALWAYS),
        (f'if client.list_api_group_resources("batch/v1").await.is_ok() {{ {JOB} }}', CLUSTERS),
        (f"if {REVIEW}.status.unwrap().allowed {{ {JOB} }}", CLUSTERS),
        (f"match {JOB[:-2]} {{ Err(Error::Api(e)) if e.code == 403 => {{}}, other => other? }}", CLUSTERS),
        (f"match {POD} {{ Err(Error::Api(e)) if e.code == 403 => {{}}, _ => {{}} }} {JOB}", ALWAYS),
    ],
)
def test_errors_and_objects_are_no_switch_but_a_field_of_the_resource_is(body, expected):
    assert when(body, items="fn helper() -> Result<bool> { step()?; Ok(true) }") is expected


@pytest.mark.parametrize(
    "body",
    [
        f"if ctx.on {{ {JOB} }}",
        f"if !ctx.on {{ }} else {{ {JOB} }}",
        f"if !ctx.on {{ return Ok(()); }} {JOB}",
        f"match ctx.on {{ false => {{}}, _ => {{ {JOB} }} }}",
        f"let Context {{ on, .. }} = ctx; if on && ready() {{ {JOB} }}",
        f"let mut wanted = false; if ctx.on {{ wanted = true; }} if wanted {{ {JOB} }}",
        f"loop {{ if !ctx.on {{ break; }} {JOB} }}",
        f"ctx.on.then(|| async {{ {JOB} }});",
        f"if let Some(count) = ctx.on.then_some(1) {{ {JOB} }}",
        f"if matches!(ctx.on, true) {{ {JOB} }}",
        "run(client, ctx.on).await;",
        "make(client, Pod::default()).await; if ctx.on { make(client, Job::default()).await; }",
    ],
)
def test_each_way_to_put_code_behind_a_flag(body):
    items = f"async fn run(client: Client, wanted: bool) {{ if wanted {{ {JOB} }} }}" * body.startswith("run")
    assert [when(body, "args.jobs", told, items) for told in ("", "--jobs")] == [OFF, ALWAYS]


@pytest.mark.parametrize(
    ("value", "off", "on"),
    [
        ("args.jobs", "--jobs-too", "-j"),
        ('args.mode == "jobs"', "", "--run-mode jobs"),
        ('args.mode == "jobs"', "MODE=jobs --run-mode=pods", "MODE=jobs"),
        ("args.sweep", "--sweep false", ""),
        ("args.job_image.is_some()", "", "JOB_IMAGE=busybox"),
        ("args.kind != Kind::PlainPods", "", "--kind=batch-jobs"),
        ("match args.kind { Kind::BatchJobs => true, _ => false }", "", "--kind=batch-jobs"),
        ("matches!(args.kind, Kind::BatchJobs)", "", "--kind=batch-jobs"),
        ('matches!(std::env::var("JOBS").as_deref(), Ok("1" | "yes"))', "JOBS=no", "JOBS=yes"),
        ('args.mode.to_lowercase() != "off"', "MODE=Off", ""),
        ('args.mode.eq_ignore_ascii_case("Jobs")', "", "MODE=JOBS"),
        ('args.mode.starts_with("job")', "MODE=cronjobs", "--runMode=jobs"),
        ('args.kinds.contains(&"jobs".to_string())', "--kinds=cronjobs", "--make=jobs --kinds=pods"),
        ("args.batch", "--no-batch", ""),
        ("args.workers > 1", "--workers=1", "--workers=2"),
        ("args.workers > 0", "--workers=0", "--workers=2"),
        ('std::env::var("JOBS").is_ok()', "", "JOBS=false"),
        ('std::env::var("JOBS").unwrap_or_default() == "yes"', "JOBS=no", "JOBS=yes"),
        ('switch("PODS") && switch("JOBS")', "JOBS=false", "OTHER=false"),
    ],
)
def test_a_default_is_set_against_what_the_container_is_told(value, off, on):
    assert [when(f"if ctx.on {{ {JOB} }}", value, told) for told in (off, on)] == [OFF, ALWAYS]


@pytest.mark.parametrize("value", ["kit::wanted()", 'kit::load("a.toml")?.jobs', "kit::is_wanted(args.mode)"])
def test_a_value_that_is_not_traced_is_undecided(value):
    assert when(f"if ctx.on {{ {JOB} }}", value) is UNTRACED


@pytest.mark.parametrize("test", ["*ON.get().unwrap()", 'cfg!(feature = "jobs")'])
def test_a_static_or_a_feature_of_the_build_is_no_data(test):
    assert when(f"if {test} {{ {JOB} }}", items="static ON: OnceLock<bool> = OnceLock::new();") is UNTRACED


@pytest.mark.parametrize(("told", "expected"), [("run", ALWAYS), ("", ALWAYS), ("crd", OFF)])
def test_with_no_subcommand_named_the_only_one_that_sends_requests_runs(told, expected):
    options = "#[derive(Parser)] struct Options { #[command(subcommand)] command: kit::Command }"
    body = f"let o: Options = parse(); match o.command {{ Command::Crd => print(), Command::Run(_) => {{ {JOB} }} }}"
    assert sent(crate(body, options), told) is expected


def test_a_long_chain_of_calls_and_of_exits_keeps_its_gate():
    chain = "".join(f"async fn f{n}(c: Client) {{ f{n + 1}(c).await; f0(c).await; }}" for n in range(1200))
    items = f"{chain} async fn f1200(client: Client) {{ {'if done() { return; }' * 1200} {JOB} }}"
    assert [when("if ctx.on { f0(client).await }", "args.jobs", told, items) for told in ("", "-j")] == [OFF, ALWAYS]
