"""Overlays as their users meet them: in reviews, audits and fixes."""

import pickle

import pytest

from bot.base import limits
from bot.github.markers import fingerprints
from bot.report.data import report
from tests.charts import audited, findings, reviewed
from tests.inputs.kustomize.real import account, binding, deployment, dumped, role, rule

BASE = dumped(
    {
        "deploy/base/kustomization.yaml": "resources: [role.yaml, rest.yaml]\n",
        "deploy/base/role.yaml": role(),
        "deploy/base/rest.yaml": (account(), binding(), deployment()),
    }
)
OVERLAYS = BASE | {
    f"deploy/{name}/kustomization.yaml": f"resources: [../base]\nnamePrefix: {name}-\nnamespace: {name}\n"
    for name in ("dev", "prod")
}
PROD = "deploy/prod/kustomization.yaml"
WIDER = dumped({"deploy/base/role.yaml": role(rules=[rule("pods", "get"), rule("services", "*")])})
ADMIN = dumped({"deploy/prod/admin.yaml": binding("admin", to=("ClusterRole", "cluster-admin"))})
ADD_RULE = """\
patches:
  - target: {kind: ClusterRole}
    patch: |-
      # Find the peers.
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [endpoints]
          verbs: [list]
"""


def with_prod(more, files=OVERLAYS):
    return files | {PROD: files[PROD] + more}


def listing(name, files):
    return files | {PROD: files[PROD].replace("../base", f"../base, {name}")}


def checks(result):
    return [finding.check for finding in result.findings if finding.severity != "note"]


def installed(change):
    return [(entry["install"], entry["role"]["name"]) for entry in change["installed"]]


def test_a_rule_of_a_base_is_one_change_and_one_finding():
    result = reviewed(OVERLAYS, OVERLAYS | WIDER)
    (change,) = report(result)["changes"]
    assert change["role"] == {"kind": "ClusterRole", "name": "reader", "namespace": None}
    assert installed(change) == [("deploy/dev", "dev-reader"), ("deploy/prod", "prod-reader")]
    assert len(findings(result, "wildcard")) == 1
    assert len(checks(result)) == len(set(checks(result)))
    assert report(pickle.loads(pickle.dumps(result))) == report(result)


def test_a_patch_belongs_to_its_overlay_and_is_explained_there():
    result = reviewed(OVERLAYS, with_prod(ADD_RULE))
    (change,) = report(result)["changes"]
    assert (change["path"], change["line"], change["comment"]) == (PROD, 13, "Find the peers.")
    assert installed(change) == [("deploy/prod", "prod-reader")]
    assert checks(result) == []
    assert checks(reviewed(OVERLAYS, with_prod(ADD_RULE.replace("# Find the peers.", "")))) == ["undocumented-rule"]


@pytest.mark.parametrize("style", [">-\n      ", ""])
def test_a_folded_patch_keeps_its_lines(style):
    quote = "" if style else "'"
    text = f'{style}{quote}[{{"op": "add",\n      "path": "/rules/0/resources/-",\n      "value": "nodes"}}]{quote}'
    head = with_prod(f"patches:\n  - target: {{kind: ClusterRole}}\n    patch: {text}\n")
    (change,) = report(reviewed(OVERLAYS, head))["changes"]
    assert (change["resource"], change["path"]) == ("nodes", PROD)
    assert "nodes" in head[PROD].split("\n")[change["line"] - 1]


def test_a_file_saved_on_windows_reads_the_same():
    files = with_prod(ADD_RULE)
    saved = {path: ("\ufeff" + text.replace("\n", "\r\n")).encode() for path, text in files.items()}
    assert report(audited(saved)) == report(audited(files))


def test_switching_a_file_on_is_a_change_and_switching_it_off_raises_nothing():
    off = OVERLAYS | ADMIN
    on = listing("admin.yaml", off)
    switched_on, switched_off = reviewed(off, on), reviewed(on, off)
    assert checks(switched_on) == ["admin-binding"]
    assert [entry["change"] for entry in report(switched_on)["bindings"]] == ["added"]
    assert checks(switched_off) == []
    assert [entry["change"] for entry in report(switched_off)["bindings"]] == ["removed"]


def test_switching_a_component_on_is_a_change():
    off = OVERLAYS | {"deploy/peers/kustomization.yaml": "kind: Component\n" + ADD_RULE}
    (change,) = report(reviewed(off, with_prod("components: [../peers]\n", off)))["changes"]
    assert (change["change"], change["path"]) == ("added", "deploy/peers/kustomization.yaml")


def test_including_another_install_removes_nothing():
    extra = dumped({"deploy/extra/kustomization.yaml": "resources: [r.yaml]\n", "deploy/extra/r.yaml": role("extra")})
    off = OVERLAYS | extra
    on = listing("../extra", off)
    assert [change["change"] for change in report(reviewed(off, on))["changes"]] == ["added"]
    assert [change["change"] for change in report(reviewed(on, off))["changes"]] == ["removed"]


def test_an_unlisted_file_is_reviewed_and_said_to_be_not_installed():
    result = reviewed(OVERLAYS, OVERLAYS | ADMIN)
    assert checks(result) == ["admin-binding"]
    assert result.notices == ("`deploy/prod/admin.yaml` is not installed: no kustomization lists it.",)
    assert reviewed(OVERLAYS, OVERLAYS | {"other/admin.yaml": ADMIN["deploy/prod/admin.yaml"]}).notices == ()


def test_a_new_overlay_answers_only_for_what_it_adds():
    both = OVERLAYS | WIDER
    one = {path: text for path, text in both.items() if path != PROD}
    assert reviewed(one, both).quiet
    assert reviewed(both, one).quiet
    assert reviewed(BASE | WIDER, both).quiet
    assert [change["resource"] for change in report(reviewed(one, with_prod(ADD_RULE, both)))["changes"]] == [
        "endpoints"
    ]
    assert checks(reviewed(one | ADMIN, listing("admin.yaml", both | ADMIN))) == ["admin-binding"]


def test_adopting_kustomize_or_moving_an_overlay_changes_nothing():
    plain = {path: text for path, text in (BASE | WIDER).items() if "kustomization" not in path}
    assert reviewed(plain, BASE | WIDER).quiet
    assert reviewed(BASE | WIDER, plain).quiet
    patched = with_prod(ADD_RULE, OVERLAYS | WIDER)
    assert reviewed(patched, {path.replace("prod/", "live/"): text for path, text in patched.items()}).quiet


def test_a_test_that_includes_an_overlay_does_not_hide_it():
    files = BASE | {"test/e2e/kustomization.yaml": "resources: [../../deploy/base]\n"}
    result = reviewed(files, files | WIDER)
    assert "wildcard" in checks(result)
    assert result.not_checked == ()


def test_an_audit_makes_an_install_of_the_base_that_it_is_given():
    (held,) = report(audited(OVERLAYS, paths=["deploy/base"]))["permissions"]
    assert ("deploy/base", "reader") in installed(held)
    (held,) = report(audited(OVERLAYS, paths=["deploy/prod"]))["permissions"]
    assert installed(held) == [("deploy/prod", "prod-reader")]


@pytest.mark.parametrize(("name", "standing"), [("reader", 0), ("*-reader", 0), ("prod-reader", 1), ("other", 1)])
def test_an_exception_takes_the_written_or_the_installed_name(name, standing):
    files = OVERLAYS | {".github/rbac-bot.yml": f"exceptions: [{{check: wildcard, role: '{name}', reason: Agreed.}}]"}
    result = reviewed(files, files | WIDER)
    assert len(findings(result, "wildcard")) == standing
    assert bool(result.accepted) == (name != "other")


def test_a_fingerprint_is_that_of_the_same_files_as_plain_manifests():
    def posted(files):
        files = {path.replace("deploy/", "config/"): text for path, text in files.items()}
        return fingerprints(findings(audited(files), "wildcard") + findings(audited(files), "admin-binding"))

    built = listing("admin.yaml", OVERLAYS | WIDER | ADMIN)
    plain = {path: text for path, text in built.items() if "kustomization" not in path}
    assert len(posted(plain)) == 2
    assert posted(built) == posted(plain)


@pytest.mark.parametrize(
    ("more", "what"),
    [
        ("bases: ['https://example.org/x.git//y?ref=v1']", "the remote resource `https://example.org/x.git//y?ref=v1`"),
        ("components: [github.com/a/b/c]", "the remote component `github.com/a/b/c`"),
        ("patchs: [{path: p.yaml}]", "the field `patchs`"),
        ("bases: [made-later.yaml]", "the resource `made-later.yaml`"),
        ("helmCharts: [{name: db, version: 1.2.3}]", "the `helmCharts` entry `db 1.2.3`"),
        ("generators: ['{apiVersion: x/v1, kind: Roles}']", "the generator `Roles`"),
        ("transformers: ['{apiVersion: x/v1, kind: Edit}']", "the transformer `Edit`"),
    ],
)
def test_what_cannot_be_built_is_named_and_the_rest_is_read(more, what):
    head = with_prod(more + "\n")
    result = reviewed(OVERLAYS, head | WIDER)
    assert [entry.what for entry in result.not_checked] == [what]
    assert result.unread == ()
    assert "wildcard" in checks(result)
    assert reviewed(head, head | WIDER).not_checked == ()


def test_a_patch_of_a_remote_role_is_read_as_far_as_it_can_be():
    remote = {"deploy/kustomization.yaml": "resources: [github.com/a/b]\npatches: [{path: p.yaml}]\n"}
    before, after = (dumped(remote | {"deploy/p.yaml": role(rules=[rule("pods", verb)])}) for verb in ("get", "*"))
    result = reviewed(before, after)
    assert "wildcard" in checks(result)
    assert [(entry.path, entry.what) for entry in result.not_checked] == [("deploy/p.yaml", "this patch")]


def test_a_broken_patch_costs_only_its_overlay():
    result = reviewed(OVERLAYS, with_prod(ADD_RULE.replace("/rules/-", "/rules/7")) | WIDER)
    assert [(entry.place, entry.reason[:26]) for entry in result.unread] == [((PROD, 8), "this patch cannot `add` at")]
    assert "wildcard" in checks(result)


def test_an_audit_of_an_overlay_names_what_its_base_lacks():
    base = {
        "deploy/base/kustomization.yaml": "resources: [role.yaml, github.com/a/b]",
        "deploy/base/role.yaml": "verbs: [",
    }
    result = audited(OVERLAYS | base, paths=["deploy/prod"])
    assert [entry.place.path for entry in result.unread] == ["deploy/base/role.yaml"]
    assert [entry.path for entry in result.not_checked] == ["deploy/base/kustomization.yaml"]


def test_a_large_resource_with_no_rbac_fails_nothing():
    large = "kind: CustomResourceDefinition\n" + "# A line.\n" * (limits.FILE_BYTES // 9)
    result = audited(listing("crds.yaml", OVERLAYS | {"deploy/prod/crds.yaml": large.encode()}))
    assert (result.unread, len(report(result)["permissions"])) == ((), 1)


def test_a_folder_of_plugins_is_named_only_if_its_own_steps_may_change_them():
    plugin = {"deploy/tags/tag.yaml": "{apiVersion: builtin, kind: ImageTagTransformer, imageTag: {name: a}}"}
    for more, named in ("namespace: a", 0), ("patches: [{path: tag.yaml}]", 1):
        files = OVERLAYS | plugin | {"deploy/tags/kustomization.yaml": f"resources: [tag.yaml]\n{more}"}
        assert len(audited(with_prod("transformers: [../tags]\n", files)).not_checked) == named


def test_a_flux_object_in_a_file_of_that_name_is_a_manifest():
    flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n---\n" + ADMIN["deploy/prod/admin.yaml"]
    assert checks(audited({"flux/kustomization.yaml": flux})) == ["admin-binding"]


def test_a_broken_kustomization_removes_nothing():
    result = reviewed(OVERLAYS, with_prod("patches: [\n"))
    assert [entry.place.path for entry in result.unread] == [PROD]
    assert report(result)["changes"] == report(result)["bindings"] == []


def chain(length, entries):
    files = {f"k{index}/kustomization.yaml": f"resources: {[f'../k{index + 1}'] * entries}" for index in range(length)}
    return files | {f"k{length}/kustomization.yaml": "resources: [../deploy/base]"} | BASE


DOUBLING = "      - {op: copy, from: /rules, path: /rules/-}\n" * 40


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (chain(limits.OVERLAY_DEPTH, 1), "deeper than the limit"),
        (chain(30, 2), "steps"),
        (with_prod(ADD_RULE + DOUBLING), "steps"),
        (
            {"a/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "bases: [../a, ../deploy/base]"}
            | BASE,
            "itself",
        ),
    ],
)
def test_past_a_limit_an_overlay_is_unread(files, reason):
    (entry,) = audited(files).unread
    assert reason in entry.reason


def test_within_the_limit_on_depth_it_is_read():
    result = audited(chain(limits.OVERLAY_DEPTH - 2, 1))
    assert (result.unread, len(report(result)["permissions"])) == ((), 1)
