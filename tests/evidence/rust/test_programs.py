"""Which code belongs to which program, and what its literals say."""

import pickle

import pytest

from bot.evidence.rust import budget
from bot.evidence.source import read_source
from bot.model.needs import Site
from tests.evidence.repository import PRELUDE, cargo, crate, doubts_of, needs_of, program_of, tree_of


def reader(name, kind):
    return f'{PRELUDE}pub async fn {name}() {{ Api::<{kind}>::all(client).get("a").await; }}\n'


WORKSPACE = {
    "Cargo.toml": '[workspace]\n[workspace.dependencies]\nk8s = { package = "kube", version = "3" }\n',
    "shared/Cargo.toml": cargo("widget-shared"),
    "shared/src/lib.rs": 'mod pods; #[path = "other/place.rs"] pub mod jobs; pub use pods::*;',
    "shared/src/pods/mod.rs": reader("pods", "Pod"),
    "shared/src/other/place.rs": reader("jobs", "Job"),
    "operator/Cargo.toml": cargo("operator", 'widget-shared = { path = "../shared" }\nk8s.workspace = true')
    + '[[bin]]\nname = "widgetd"\npath = "src/main.rs"\n',
    "operator/src/main.rs": "async fn main() { widget_shared::pods().await; }",
    "operator/src/stray.rs": reader("main", "Secret"),
    "operator/src/bin/cleanup.rs": "use widget_shared::jobs::jobs; async fn main() { jobs().await; }",
    "operator/tests/e2e.rs": reader("main", "Secret"),
    "tests/harness/Cargo.toml": cargo("harness"),
    "tests/harness/src/main.rs": reader("main", "Secret"),
}


def test_each_binary_has_what_it_reaches():
    programs = read_source(tree_of(WORKSPACE), {}).programs
    assert {program.names: (needs_of(program), doubts_of(program)) for program in programs} == {
        ("widgetd",): ("get pods", "get jobs"),
        ("cleanup",): ("get batch/jobs", "get pods"),
    }


def test_a_second_reading_needs_no_source_file():
    tree, cache = tree_of(WORKSPACE), {}
    first = read_source(tree, cache)
    blobs = {blob: content for blob, content in tree.blobs.items() if blob not in cache}
    assert len(blobs) < len(tree.blobs)
    assert read_source(type(tree)(tree.entries, blobs), pickle.loads(pickle.dumps(cache))) == first


@pytest.mark.parametrize(
    ("attribute", "needs"),
    [
        ("", "get pods"),
        ("#[cfg(not(test))]", "get pods"),
        ('#[cfg(feature = "extra")]', "(get pods)"),
        ('#[cfg(any(test, feature = "extra"))]', "(get pods)"),
        ('#[cfg(feature = "usual")]', "get pods"),
        ('#[cfg(not(feature = "usual"))]', "(get pods)"),
        ("#[cfg(test)]", ""),
        ('#[cfg(all(feature = "extra", test))]', ""),
    ],
)
def test_test_code_is_left_out_and_gated_code_is_optional(attribute, needs):
    files = crate("inner::run().await;", f"{attribute} mod inner;") | {"src/inner.rs": reader("run", "Pod")}
    files["Cargo.toml"] += '[features]\ndefault = ["bundle"]\nbundle = ["usual"]\n'
    assert needs_of(program_of(files)) == needs


def test_a_need_knows_its_line_and_function():
    (need,) = program_of(crate('Api::<Pod>::all(client)\n    .get("a")\n    .await;')).needs
    assert (need.site, need.function) == (Site("src/main.rs", 5, 'Api::<Pod>::all(client).get("a")'), "main")


@pytest.mark.parametrize(
    "files",
    [
        crate("", "mod big;") | {"src/big.rs": " " * (budget.CODE_BYTES + 1)},
        crate("", dependencies='other-client = "1"'),
        crate("", 'include!("more.rs");'),
    ],
    ids=["huge file", "no known library", "included file"],
)
def test_a_program_that_is_not_read_whole_may_need_anything(files):
    assert doubts_of(program_of(files)) == "* *"


def test_comments_do_not_count_towards_the_size_of_a_file():
    big = ("/// " + "words " * 200 + "\n") * 1000 + reader("run", "Pod")
    program = program_of(crate("big::run().await;", "mod big;") | {"src/big.rs": big})
    assert (needs_of(program), doubts_of(program)) == ("get pods", "")


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        (crate("") | {f"src/m{n}.rs": f"// {n}" + " " * 2**20 for n in range(12)}, "12 MiB"),
        (crate('r#" ' * 100_000), "1,500,000 steps"),
        (crate("x.go_on().await;" * 2000, "impl S { async fn go_on(self) {} }" * 2000), "1,500,000 steps"),
    ],
    ids=["bytes", "strings left open", "namesakes"],
)
def test_a_program_past_a_limit_is_refused(files, limit):
    program = program_of(files)
    assert (program.needs, doubts_of(program)) == ((), "* *")
    assert limit in program.notice


def test_files_with_a_bom_and_crlf_give_the_same_program():
    files = crate('Api::<Pod>::all(client)\n    .get("a")\n    .await;')
    files["Cargo.lock"] = '[[package]]\nname = "kube"\nversion = "9.1.0"\n'
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
    assert program_of(saved) == program_of(files)


@pytest.mark.parametrize("manifest", ["[package", "package = 1", '[package]\nname = ["a"]'])
def test_a_broken_manifest_has_no_program(manifest):
    assert read_source(tree_of(crate("") | {"Cargo.toml": manifest}), {}).programs == ()


BIND = "Api::<RoleBinding>::all(client).create(&pp, &binding).await;"
WRITE = "Api::<Role>::all(client).create(&pp, &role).await;"


@pytest.mark.parametrize(
    ("body", "binds"),
    [
        (
            f'RoleBinding {{ role_ref: RoleRef {{ kind: "Role".into(), name: NAME.to_string() }} }}; {BIND}',
            [("Role", "a")],
        ),
        (
            f'json!({{"roleRef": {{"kind": "ClusterRole", "name": format!("{{NAME}}-b")}}}}); {BIND}',
            [("ClusterRole", "a-b")],
        ),
        (f'binding.role_ref = RoleRef {{ kind: "Role".into(), name: format!("{{}}-b", x) }}; {BIND}', [("Role", None)]),
        ('RoleBinding { role_ref: RoleRef { kind: "Role".into(), name: NAME.into() } };', []),
        (f"AwsAssociation {{ role_ref: arn }}; {BIND}", []),
        (f'bound("a"); bound(&format!("{{NAME}}2")); {BIND}', [("Role", "a-b"), ("Role", "a2-b")]),
        (f'bound("a"); bound(chosen); {BIND}', [("Role", "a-b"), ("Role", None)]),
        (f'bound("a"); names.map(bound); {BIND}', [("Role", None)]),
        (f"binding.role_ref.name = chosen; {BIND}", [(None, None)]),
    ],
)
def test_role_references(body, binds):
    items = """const NAME: &str = "a";
        fn bound(x: &str) { RoleBinding { role_ref: RoleRef { kind: "Role".into(), name: format!("{x}-b") } } }"""
    assert [(use.kind, use.name) for use in program_of(crate(body, items)).binds] == binds


RULE = 'PolicyRule {{ api_groups: Some(vec!["".into()]), resources: Some(vec!["pods".into()]), verbs: {} }}'


@pytest.mark.parametrize(
    ("rules", "verbs", "doubts"),
    [
        ("vec![" + RULE.format('["get", "list"].map(String::from).to_vec()') + "]", ["get", "list"], ""),
        ("vec![" + RULE.format("chosen") + "]", [], "* pods"),
        ("spec.rules.clone()", [], "* *"),
    ],
)
def test_rules_that_are_passed_on(rules, verbs, doubts):
    program = program_of(crate(f"let role = Role {{ rules: Some({rules}) }}; {WRITE}"))
    assert ([need.verb for need in program.passes_on], doubts_of(program)) == (verbs, doubts)


@pytest.mark.parametrize(
    ("resource", "write", "doubts"), [("*", WRITE, [({"get"}, "*")]), ("pods", WRITE, []), ("*", "", [])]
)
def test_a_wildcard_in_a_written_rule_is_a_doubt(resource, write, doubts):
    rule = RULE.format('vec!["get".into()]').replace("pods", resource)
    program = program_of(crate(f"let role = Role {{ rules: Some(vec![{rule}]) }}; {write}"))
    assert [(need.verb, need.resource) for need in program.passes_on] == [("get", resource)]
    assert [(doubt.verbs, doubt.resource) for doubt in program.doubts] == doubts


def test_rules_that_are_added_to_later_are_not_constants():
    role = "let mut role = Role { rules: Some(vec![" + RULE.format('vec!["get".into()]') + "]) };"
    assert doubts_of(program_of(crate(f"{role} role.rules.as_mut().unwrap().extend(more); {WRITE}"))) == "* *"


@pytest.mark.parametrize(
    ("included", "doubts"),
    [("kind: RoleBinding\nroleRef: {}", "* *"), ("sinks: []", ""), (None, "* *; update */finalizers")],
)
def test_an_included_manifest_may_bind_anything(included, doubts):
    files = crate(f'include_str!("a.yaml"); {BIND}') | ({"src/a.yaml": included} if included else {})
    assert doubts_of(program_of(files)) == doubts


@pytest.mark.parametrize(
    ("value", "doubts"), [("Some(true)", "update */finalizers"), ("Some(false)", ""), ("None", "")]
)
def test_an_owner_reference_that_blocks(value, doubts):
    assert doubts_of(program_of(crate(f"OwnerReference {{ block_owner_deletion: {value} }};"))) == doubts


@pytest.mark.parametrize(
    ("body", "identities"),
    [
        ('config.auth_info.impersonate = Some("admin".into());', ["admin"]),
        ('kube::config::AuthInfo { impersonate_groups: Some(vec!["a".into(), "b".into()]) };', ["a, b"]),
        ("config.auth_info.impersonate = Some(user);", ["an identity chosen at run time"]),
        ("config.auth_info.impersonate = None;", []),
    ],
)
def test_impersonation(body, identities):
    assert [found.identity for found in program_of(crate(body)).impersonations] == identities
