import pytest

from bot.model.rbac import Place
from tests.charts import FIRST_RULE_LINE, TEMPLATE, chart, reviewed, role, rule
from tests.evidence.operators import applies, binding, call, operator, raised, workload
from tests.evidence.repository import crate

CHECK = "missing-permission"
PODS, READ, DELETE = rule("pods", "get"), call("Pod", "get"), call("Pod", "delete")


def test_a_pull_request_that_changes_only_source():
    (finding,) = raised(CHECK, operator(PODS, f"{READ}\n{DELETE}"), operator(PODS, READ))
    assert (finding.severity, finding.place) == ("error", Place("src/main.rs", 5))
    assert finding.message == (
        "The source needs `delete` on `pods`. `main` deletes them (`main.rs:5`). No role of `op` grants this, "
        "so the API server refuses the request. Add it to `op` in `chart/templates/role.yaml`."
    )


def test_a_new_call_that_is_allowed_gets_no_comment():
    assert reviewed(operator(PODS, READ), operator(PODS, READ + READ), evidence=True).quiet


def test_a_new_server_side_apply_is_told_of_create_too():
    (finding,) = raised(CHECK, operator(PODS, READ + applies("Secret")), operator(PODS, READ))
    assert [grant.verb for grant in finding.grants] == ["patch"]
    assert finding.detail.endswith("The same call can also need `create` on `secrets`.")


def test_a_removal_that_the_source_still_needs():
    (finding,) = raised(CHECK, operator(PODS, READ + DELETE), operator(rule("pods", "get", "delete"), READ + DELETE))
    assert (finding.severity, finding.place) == ("error", Place(TEMPLATE, FIRST_RULE_LINE))
    assert finding.title == "The source still needs `delete` on `pods`"


def test_a_removal_together_with_its_call():
    assert raised(CHECK, operator(PODS, READ), operator(rule("pods", "get", "delete"), READ + DELETE)) == []


def test_removing_the_create_of_a_server_side_apply_is_an_error():
    base, head = (operator(rule("pods", *verbs), applies("Pod")) for verbs in (["create", "patch"], ["patch"]))
    (finding,) = raised(CHECK, head, base)
    assert (finding.severity, finding.title) == ("error", "The source still needs `create` on `pods`")
    assert raised(CHECK, head) == []


def test_a_request_that_is_sent_only_sometimes_is_a_warning_when_its_grant_is_removed():
    runs = 'Api::<Pod>::all(client.clone()).entry("a").await?;'
    base, head = (operator(rule("pods", *verbs), runs) for verbs in (["create", "get"], ["get"]))
    (finding,) = raised(CHECK, head, base)
    assert (finding.severity, finding.title) == ("warning", "The source may still need `create` on `pods`")


def test_an_old_gap_is_for_the_audit():
    head = operator(PODS + rule("nodes", "get"), READ + DELETE)
    assert raised(CHECK, head, operator(PODS, READ + DELETE)) == []
    assert [finding.place.path for finding in raised(CHECK, head)] == [TEMPLATE]


GRANTED = rule("pods", "delete")
NEAR_MISSES = {
    "second role": {"second": role(GRANTED, "second"), "its": binding("second")},
    "branch that is off": {"second": "{{ if .Values.on }}\n" + role(GRANTED, "b") + "{{ end }}", "its": binding("b")},
    "wildcard": {"second": role(rule("*", "*"), "second"), "its": binding("second")},
    "named object": {"second": role(GRANTED + "  resourceNames: [one]", "second"), "its": binding("second")},
    "role from outside the chart": {"its": binding("edit")},
}


@pytest.mark.parametrize("templates", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_a_grant_from_anywhere_counts(templates):
    assert raised(CHECK, operator(PODS, READ + DELETE, **templates)) == []


def test_a_template_that_is_not_read_makes_it_a_warning():
    (finding,) = raised(CHECK, operator(PODS, READ + DELETE, second=role("{{ end }}", "second")))
    assert finding.severity == "warning"
    assert "`chart/templates/second.yaml` names or holds something that was not read" in finding.message


def test_every_account_may_ask_what_it_may_do():
    body = READ + call("k8s_openapi::api::authorization::v1::SelfSubjectAccessReview", "create")
    assert raised(CHECK, operator(PODS, body)) == []


@pytest.mark.parametrize(("role_file", "count"), [("config/rbac/role.yaml", 1), ("config/bundle.yaml", 0)])
def test_a_release_bundle_may_lag_behind_the_source(role_file, count):
    files = crate(READ + DELETE) | {"main.go": '// +kubebuilder:rbac:groups="",resources=pods,verbs=get\n'}
    files |= {"go.mod": "module acme.io/widget\n", "config/bundle.yaml": f"{workload()}---\n{binding('manager-role')}"}
    files[role_file] = f"{files.get(role_file, '')}---\n{role(PODS, 'manager-role')}"
    assert len(raised(CHECK, files)) == count


def test_a_chart_that_only_binds_roles_may_serve_this_account():
    companion = chart(role(GRANTED, "tenant"), binding=binding("tenant"))
    files = operator(PODS, READ + DELETE) | {f"tenant-{path}": text for path, text in companion.items()}
    assert raised(CHECK, files) == []


@pytest.mark.parametrize(("derive", "lacking"), [("clap::Subcommand", ["delete"]), ("Debug", [])])
def test_only_the_subcommand_that_the_container_runs_counts(derive, lacking):
    body = f"""match cli.command {{
        Some(Command::Run) => {{ {READ} {DELETE} }}
        Some(Command::Install {{ .. }}) => install().await,
    }}"""
    items = f"#[derive({derive})] enum Command {{ Run, Install {{ a: u8 }} }}"
    runs = workload("{name: main, image: 'acme/widget-operator:1', args: [run]}")
    files = operator(PODS, body, f"{items} async fn install() {{ {call('Namespace', 'create')} }}", deployment=runs)
    assert [grant.verb for finding in raised(CHECK, files) for grant in finding.grants] == lacking


@pytest.mark.parametrize("attribute", ["#[cfg(test)]", '#[cfg(feature = "extra")]'])
def test_code_that_may_not_be_built_lacks_nothing(attribute):
    assert raised(CHECK, operator(PODS, READ + "extra().await;", f"{attribute} async fn extra() {{ {DELETE} }}")) == []
