"""One binary with several subcommands, of which a container runs one."""

import pytest

from tests.charts import audited, findings, reviewed
from tests.evidence.go.module import chart, operator

START = """
root := &cobra.Command{Use: "op"}
restore := &cobra.Command{Use: "restore", Run: func() { rebuild(r) }}
root.AddCommand(&cobra.Command{Use: "serve", Run: func() { serve(r) }}, restore)
"""
ITEMS = """
type step interface{ do(r *Reconciler) }
type unpack struct{}
func (unpack) do(r *Reconciler) { exec.Command("restic") }
func rebuild(r *Reconciler) { r.Delete(nil, &corev1.Pod{}); r.Create(nil, &corev1.Secret{}); each(r, unpack{}) }
func each(r *Reconciler, it step) { it.do(r) }
func serve(r *Reconciler) { r.Delete(nil, &corev1.Pod{}); each(r, nil); MORE }
"""


def running(arguments, rules, more="", start=""):
    files = operator(start=START + start, items=ITEMS.replace("MORE", more)) | chart(*rules)
    path = "chart/templates/manager.yaml"
    files[path] = files[path].replace("command: [/manager]", f"command: [/manager], args: [{arguments}]")
    return files


def verdicts(arguments, more="", start=""):
    files = running(arguments, ("pods delete", "secrets create", "nodes get"), more, start)
    (install,) = audited(files, evidence=True).installs
    return {change.permission.resource: install.usage.of(change.permission) for change in install.changes}


def test_the_cited_call_is_in_the_subcommand_that_runs():
    for started, other in (("serve", "rebuild"), ("restore", "serve")):
        assert f"`{other}`" not in verdicts(started)["pods"].reason


def test_a_grant_that_only_another_subcommand_needs_stays_used_and_says_so():
    secrets = verdicts("serve")["secrets"]
    assert secrets.usage == "used"
    assert "the subcommand `restore`, which is not run here" in secrets.reason
    assert "subcommand" not in verdicts("restore")["secrets"].reason


@pytest.mark.parametrize(("arguments", "reported"), [("serve", 0), ("restore", 1), ('"$(MODE)"', 1)])
def test_removing_a_grant_that_only_another_subcommand_needs(arguments, reported):
    base, head = running(arguments, ("pods delete", "secrets create")), running(arguments, ("pods delete",))
    assert len(findings(reviewed(base, head, evidence=True), "missing-permission")) == reported


def test_a_doubt_in_another_subcommand_does_not_count():
    assert verdicts("serve")["nodes"].usage == "unused"


@pytest.mark.parametrize(
    ("arguments", "more", "start"),
    [
        ("restore", "", ""),
        ("", "", ""),
        ('serve, "$(MODE)"', "", ""),
        ("serve", "each(r, unpack{})", ""),
        ("serve", "", "rebuild(r)"),
        ("serve", "", "restore.Run(nil, nil)"),
    ],
)
def test_it_counts_wherever_the_container_may_get_to_it(arguments, more, start):
    assert verdicts(arguments, more, start)["nodes"].usage == "unknown"


def test_only_the_subcommand_that_is_named_is_cited():
    rotate = 'root.AddCommand(&cobra.Command{Use: "rotate", Run: func() { r.Create(nil, &corev1.Secret{}) }})'
    secrets = verdicts("serve", start=rotate)["secrets"]
    assert len(secrets.sites) == 1
    assert "the subcommand `rotate`" in secrets.reason
