"""One cause is one finding, and one comment explains it."""

import pytest

from bot.github.accept import _exceptions
from bot.report import data, sarif
from bot.review.acceptance import Acceptance, digests_of, with_acceptances
from tests.charts import TEMPLATE, audited, chart, findings, reviewed, role, rule, tree
from tests.evidence.go import module as go
from tests.fix import test_markers

GROUP = "example.com"
PARTS = ("gears", "levers", "springs")
SETTINGS = ".github/rbac-bot.yml"
MAIN, GENERATED = "cmd/main.go", "config/rbac/role.yaml"


def loud(result):
    return [finding for finding in result.findings if finding.severity != "note"]


def review_of(before, after, settings=""):
    return reviewed(*(chart(role(rules)) | {SETTINGS: settings} for rules in (before, after)))


def parts(*verbs, comment=""):
    return comment + "".join(rule(name, *verbs, group=GROUP) for name in PARTS)


OLD, WATCHING = parts("list"), parts("list", "watch")
FAMILY = rule("widgets/status", "patch", group=GROUP) + rule("widgets", "list", group=GROUP)


def test_one_verb_in_many_rules_is_one_finding_that_names_each_place():
    [finding] = data.report(review_of(OLD, WATCHING))["findings"]
    assert (finding["check"], finding["line"]) == ("unexplained-addition", 8)
    assert [place["line"] for place in finding["also"]] == [11, 14]
    assert [grant["resource"] for grant in finding["permissions"]] == list(PARTS)
    assert finding["message"] == (
        "`watch` on `gears`, `levers` and `springs` in `example.com` has no explanation. Say why `op` needs it, in one "
        f"comment on this rule. This finding also covers `{TEMPLATE}:11` and `{TEMPLATE}:14`."
    )


def test_one_comment_explains_it():
    assert not review_of(OLD, parts("list", "watch", comment="# The cache needs it.\n")).findings


def test_other_verbs_and_other_roles_are_other_causes():
    old = rule("pods", "list") + rule("services", "list")
    new = "# The cache needs it.\n" + rule("pods", "list", "watch") + rule("services", "list", "patch")
    assert [finding.grants[0].verb for finding in loud(review_of(old, new))] == ["patch"]

    def roles(*verbs, comment=""):
        return chart(role(comment + rule("pods", *verbs)), other=role(rule("services", *verbs), "other"))

    assert len(reviewed(roles("list"), roles("list", "watch")).findings) == 2
    assert len(reviewed(roles("list"), roles("list", "watch", comment="# For the cache.\n")).findings) == 1


def test_one_subresource_in_many_rules_is_one_finding():
    new = OLD
    for name in PARTS:
        new = new.replace(f"['{name}']", f"['{name}', '{name}/status']")
    assert [len(finding.parts) for finding in review_of(OLD, new).findings] == [3]


def test_a_rule_that_loses_its_names_is_not_the_same_addition():
    old = rule("pods", "list") + rule("services", "get") + "  resourceNames: [web]\n"
    new = "# Follow one restart.\n" + rule("pods", "list", "get") + rule("services", "get")
    assert [finding.title for finding in review_of(old, new).findings] == [
        "`get` on `services` lost its `resourceNames` with no explanation"
    ]


def test_a_comment_is_not_taken_by_a_rule_that_denies_the_verb():
    def rules(*verbs, comment=""):
        return comment + rule("pods", *verbs) + "# Polled for ports, never watched.\n" + rule("services", *verbs)

    result = review_of(rules("list"), rules("list", "watch", comment="# The cache needs it.\n"))
    assert [finding.grants[0].resource for finding in loud(result)] == ["services"]


def test_a_resource_and_its_subresources_are_one_finding_on_the_resource():
    family, other = review_of(OLD, OLD + FAMILY + rule("services", "list")).findings
    assert (family.place.line, [place.line for place in family.also]) == (18, [15])
    assert family.title.startswith("The rules for `list` on `example.com/widgets`; `patch` on")
    assert not other.parts


def test_a_comment_on_the_resource_explains_its_subresources_in_an_audit_too():
    explained = (
        rule("widgets/status", "patch", group=GROUP) + "# It runs them.\n" + rule("widgets", "list", group=GROUP)
    )
    assert not review_of(OLD, OLD + explained).findings
    assert not audited(chart(role(explained))).findings
    assert len(audited(chart(role(FAMILY))).findings) == 2


def test_a_comment_does_not_explain_another_rule_on_the_same_resource():
    new = "# Count the servers.\n" + rule("services", "list") + rule("services", "delete")
    assert [finding.grants[0].verb for finding in review_of(OLD, OLD + new).findings] == ["delete"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OLD, OLD + "# Count the servers.\n" + rule("pods", "list") + rule("pods/exec", "create")),
        (
            rule("pods", "get") + rule("secrets", "create"),
            "# The cache needs it.\n" + rule("pods", "get", "list") + rule("secrets", "create", "list"),
        ),
    ],
)
def test_a_risk_takes_no_comment_from_its_neighbour_and_is_the_only_warning(before, after):
    result = review_of(before, after)
    assert [finding.check for finding in loud(result)] == ["sensitive-access"]
    assert [finding.severity for finding in result.findings if "explanation" in finding.title] == ["note"]


@pytest.mark.parametrize(
    ("added", "settings"),
    [
        (rule("pods/exec", "create"), "checks: {sensitive-access: off}"),
        (rule("users", "impersonate"), ""),
        ("- {apiGroups: [''], resources: [secrets, services], verbs: [list]}", ""),
    ],
)
def test_a_request_that_no_risk_makes_in_full_stays_a_warning(added, settings):
    [request] = findings(review_of(OLD, OLD + added, settings), "undocumented-rule")
    assert request.severity == "warning"


@pytest.mark.parametrize(("had", "added", "severity"), [("create", "get", "note"), ("get", "create", "warning")])
def test_a_websocket_adds_nothing_to_a_shell(had, added, severity):
    [risk] = findings(review_of(rule("pods/exec", had), rule("pods/exec", had, added)), "sensitive-access")
    assert risk.severity == severity


def test_an_exception_takes_its_rule_out_of_the_finding():
    settings = "exceptions: [{check: unexplained-addition, role: op, resource: levers, reason: Agreed.}]"
    result = review_of(OLD, WATCHING, settings)
    assert [grant.resource for grant in result.findings[0].grants] == ["gears", "springs"]
    assert [finding.grants[0].resource for finding in result.accepted] == ["levers"]


def test_an_acceptance_covers_every_part_and_no_further_one():
    more = rule("pods", "list")
    result = review_of(OLD + more, WATCHING + more)
    check, head = "unexplained-addition", tree({})
    acceptance = Acceptance(check, "lead", "a" * 40, "Agreed", digests_of(result, check, head))
    accepted = with_acceptances(result, [acceptance], head)
    assert (len(accepted.findings), len(accepted.accepted)) == (0, 3)
    assert with_acceptances(
        review_of(OLD + more, WATCHING + rule("pods", "list", "watch")), [acceptance], head
    ).findings


def test_the_exceptions_that_an_acceptance_offers_cover_both_checks_of_a_finding():
    old = rule("gears/status", "patch", group=GROUP)
    new = old.replace("']\n  verbs", "', 'widgets/status']\n  verbs") + rule("widgets", "list", group=GROUP)
    [finding] = review_of(old, new).findings
    offered = _exceptions([finding], "Agreed.")
    assert {entry["check"] for entry in offered} == {"undocumented-rule", "unexplained-addition"}
    assert not review_of(old, new, f"exceptions: {offered}").findings


def test_sarif_has_one_result_that_goes_on_from_its_first_part():
    def results(after):
        return sarif.report(review_of(OLD, after))["runs"][0]["results"]

    [folded], [alone] = results(WATCHING), results(OLD.replace("['list']", "['list', 'watch']", 1))
    assert folded["partialFingerprints"] == alone["partialFingerprints"]
    assert [place["physicalLocation"]["region"]["startLine"] for place in folded["relatedLocations"]] == [11, 14]


def operator(*rules, body="r.Get(ctx, key, widget)\n", comment=""):
    """An operator with these rules in its markers, its generated role and its chart."""
    markers = comment
    for row in rules:
        target, verbs = row.split()
        group, _, resource = target.partition("/") if "." in target else ("core", "", target)
        markers += f"// +kubebuilder:rbac:groups={group},resources={resource},verbs={verbs.replace(',', ';')}\n"
    own = "example.com/widgets get,list,watch"
    items = f"// It runs them.\n// +kubebuilder:rbac:groups={GROUP},resources=widgets,verbs=get;list;watch\n\n{markers}"
    return go.operator(body, items) | go.chart(own, *rules) | go.config(own, *rules)


def test_the_unused_parts_of_a_resource_are_one_finding_for_the_markers_and_the_chart():
    head = operator("example.com/mice list", "example.com/mice/status patch", comment="// For a later release.\n")
    [finding] = loud(reviewed(operator(), head, evidence=True))
    assert finding.title == "Nothing needs `list` on `example.com/mice`; `patch` on `example.com/mice/status`"
    assert "Remove them from these markers" in finding.detail
    assert [place.path for place in finding.also] == [MAIN, TEMPLATE, TEMPLATE, GENERATED, GENERATED]


def test_all_that_a_pull_request_leaves_without_a_use_is_one_finding():
    calls = 'cs.CoreV1().Pods("").List(ctx, opts)\ncs.CoreV1().Services("").List(ctx, opts)\n'
    base = operator("pods list", "services list", "nodes get", body=f"r.Get(ctx, key, widget)\n{calls}")
    [finding] = findings(reviewed(base, operator("pods list", "services list"), evidence=True), "unused-permission")
    assert finding.title == "Nothing needs `list` on `pods` and `services`"


@pytest.mark.parametrize(
    ("rules", "requests"), [(["acme.io/bolts list", "acme.io/nuts get"], 1), (["pods list", "services get"], 2)]
)
def test_a_run_of_markers_on_one_named_group_is_one_request(rules, requests):
    assert len(findings(reviewed(operator(), operator(*rules), evidence=True), "undocumented-rule")) == requests
    explained = operator(*rules, comment="// Hold the frame together.\n")
    assert len(findings(reviewed(operator(), explained, evidence=True), "undocumented-rule")) == requests - 1


LISTING = 'r.Get(ctx, key, widget)\ncs.CoreV1().Services("").List(ctx, opts)\n'


def explained_in(place, files):
    sign, text = ("//", "// +kubebuilder:rbac:groups=core") if place == MAIN else ("#", '- apiGroups:\n  - ""')
    return files | {place: files[place].replace(text, f"{sign} Find free ports.\n{text}")}


def test_a_marker_its_generated_role_and_the_chart_are_one_finding_that_names_them():
    [finding] = reviewed(operator(), operator("services list", body=LISTING), evidence=True).findings
    assert [place.path for place in (finding.place, *finding.also)] == [MAIN, TEMPLATE, GENERATED]


@pytest.mark.parametrize("place", [MAIN, GENERATED, TEMPLATE])
def test_a_comment_in_any_of_the_three_explains_them_all(place):
    head = explained_in(place, operator("services list", body=LISTING))
    assert not reviewed(operator(), head, evidence=True).findings


def test_a_role_with_a_comment_is_kept_by_hand_and_is_still_a_copy():
    base = operator("services list", body=LISTING)
    head = operator("services list", "apps.io/gears get", body=LISTING)
    result = reviewed(explained_in(GENERATED, base), explained_in(GENERATED, head), evidence=True)
    [finding] = findings(result, "undocumented-rule")
    assert {place.path for place in (finding.place, *finding.also)} == {TEMPLATE, GENERATED}


@pytest.mark.parametrize("heading", ["", "# Edited by the platform team.\n"])
def test_a_marker_takes_no_comment_from_one_that_is_generated_into_the_same_rule(heading):
    old, first, second = (test_markers.marker(name, "create") for name in ("events", "configmaps", "services"))
    old = old.replace("create", "get;list;watch")
    base = test_markers.project(old, events="get list watch")

    def review(comment):
        markers = f"{old}\n\n// Publish the peers.\n{first}\n\n{comment}{second}"
        head = test_markers.project(markers, configmaps="create", events="get list watch")
        head[GENERATED] = heading + head[GENERATED].replace("  - configmaps\n", "  - configmaps\n  - services\n")
        return reviewed(base, head, evidence=True)

    [finding] = review("").findings
    assert finding.title == "The rule for `create` on `services` has no explanation"
    assert not review("// Give each peer an address.\n").findings
