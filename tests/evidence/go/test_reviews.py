"""A Kubebuilder operator from end to end."""

from tests.charts import audited, findings, reviewed
from tests.evidence.go.module import chart, config, operator

READS = "r.Get(ctx, key, widget)\n"
BASE = "example.com/widgets get,list,watch"
MARKER = "// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch\n"
JOBS = "// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=create\n"
CREATES = READS + "r.Create(ctx, &batchv1.Job{})"


def usages(result):
    found = {}
    for install in result.installs:
        for change in install.changes:
            permission = change.permission
            found[f"{permission.resource} {permission.verb}"] = install.usage.of(permission).usage
    return found


def line_at(files, place):
    return files[place.path].split("\n")[place.line - 1].strip()


def test_an_audit_tells_used_from_unused_and_unknown():
    files = operator(READS + "r.Delete(ctx, kit.Decode())") | config(BASE, "batch/jobs create,delete")
    assert usages(audited(files, evidence=True)) == {
        **dict.fromkeys(("widgets get", "widgets list", "widgets watch"), "used"),
        "jobs create": "unused",
        "jobs delete": "unknown",
    }


def test_a_marker_is_no_evidence_and_takes_the_finding():
    files = operator(READS, MARKER + JOBS) | config(BASE, "batch/jobs create")
    (finding,) = findings(audited(files, evidence=True), "unused-permission")
    assert line_at(files, finding.place) == JOBS.strip()


def test_a_new_marker_needs_a_comment_beside_it():
    base = operator(READS, MARKER) | config(BASE)
    head = operator(CREATES, f"{MARKER}\n{JOBS}") | config(BASE, "batch/jobs create")
    (finding,) = findings(reviewed(base, head, evidence=True), "undocumented-rule")
    assert line_at(head, finding.place) == JOBS.strip()
    head |= operator(CREATES, f"{MARKER}\n// Each backup runs once, to its end.\n{JOBS}")
    assert not reviewed(base, head, evidence=True).fails("warning")


def test_a_chart_that_drifts_from_the_markers_is_caught_through_the_calls():
    base = operator(READS, MARKER) | config(BASE) | chart(BASE)
    head = base | operator(CREATES, MARKER + JOBS) | config(BASE, "batch/jobs create")
    (finding,) = findings(reviewed(base, head, evidence=True), "missing-permission")
    assert finding.install == "chart"
    assert [line_at(head, site) for site in finding.sites] == ["r.Create(ctx, &batchv1.Job{})"]


def test_a_change_to_source_alone_hears_only_of_what_it_newly_lacks():
    debt = "r.Delete(ctx, &corev1.Pod{})\n"
    base = operator(debt + READS) | config(BASE, "secrets get")
    (finding,) = reviewed(base, base | operator(debt + CREATES), evidence=True).findings
    assert (finding.check, [grant.resource for grant in finding.grants]) == ("missing-permission", ["jobs"])
    assert reviewed(base, base | operator(debt + READS + "print()"), evidence=True).quiet


def test_removing_what_the_source_needs_is_an_error():
    base = operator(READS) | config(BASE)
    (finding,) = reviewed(base, base | config("example.com/widgets get,list"), evidence=True).findings
    assert (finding.check, finding.severity, finding.grants[0].verb) == ("missing-permission", "error", "watch")


def test_impersonation_shows_its_call_site_and_identity():
    statement = 'ctrl.GetConfigOrDie().Impersonate = rest.ImpersonationConfig{UserName: "auditor"}'
    files = operator(READS + statement) | config(BASE, "users impersonate")
    (finding,) = findings(audited(files, evidence=True), "impersonation")
    assert "`auditor`" in finding.message
    assert [line_at(files, site) for site in finding.sites] == [statement]


def test_a_newer_library_makes_unused_a_note():
    result = audited(operator(READS, runtime="v0.99.0") | config(BASE, "batch/jobs create"), evidence=True)
    assert [finding.severity for finding in findings(result, "unused-permission")] == ["note"]
    assert [notice for notice in result.notices if "controller-runtime v0.99.0" in notice]


def test_past_the_limit_one_line_says_why_all_is_unknown():
    big = {f"{name}/a.go": b"/" * 6 * 2**20 for name in "abc"}
    result = audited(operator(READS) | config(BASE) | big, evidence=True)
    assert set(usages(result).values()) == {"unknown"}
    assert result.notices == ("Usage is unknown, as the Go source is larger than the limit of 16 MiB.",)


def test_a_doubt_about_a_kind_is_none_about_subresources_and_the_reverse():
    roles = config(BASE, "pods get", "pods/log get", "nodes/proxy get")
    any_kind = usages(audited(operator(READS + "r.Get(ctx, key, kit.Decode())") | roles, evidence=True))
    assert (any_kind["pods get"], any_kind["pods/log get"]) == ("unknown", "unused")
    body = READS + "r.SubResource(key.Name).Get(ctx, &corev1.Pod{}, nil)"
    any_below = usages(audited(operator(body) | roles, evidence=True))
    assert (any_below["pods/log get"], any_below["nodes/proxy get"]) == ("unknown", "unused")
