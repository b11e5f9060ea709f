"""What an analysis keeps for the next one saves work, and never changes a result."""

import pickle

import pytest

from bot.evidence.go import programs
from bot.github import results
from bot.github.cache import pack
from bot.github.results import PackedCache, call_with_cache
from bot.inputs.helm import format as helm
from bot.model.gates import DATA, TRUE, Input, Operation
from bot.model.packing import pickled
from bot.model.sending import ALWAYS_SENT
from bot.report.data import report
from bot.review.flow import Options, audit, review
from bot.trees.tree import Tree
from tests.evidence.go.module import API, WORKLOAD, chart, go_mod, role
from tests.evidence.repository import tree_of

IMPORTS = 'import ("flag"; "os/exec"; "sigs.k8s.io/controller-runtime/pkg/client"; corev1 "k8s.io/api/core/v1"; {})\n'
OWN = '"example.com/widget-operator/shared"; "example.com/widget-operator/later"; "example.com/widget-operator/api/v1"'
DELETES = "c.Delete(nil, &corev1.Pod{})"
CREATES = "c.Create(nil, &corev1.Secret{})"


def main(name, body=""):
    head = f"package main\n{IMPORTS.format(OWN)}"
    return {f"cmd/{name}/main.go": f"{head}func main() {{ var c client.Client; shared.Work(c); {body} }}\n"}


def package(name, body=""):
    return {f"{name}/work.go": f"package {name}\n{IMPORTS.format('')}func Work(c client.Client) {{ {body} }}\n"}


def agent(*rules):
    text = role(rules) + "---\n" + WORKLOAD
    return {"chart/templates/agent.yaml": text.replace("manager", "agent")}


GRANTED = "configmaps create"
START = (
    {"go.mod": go_mod(), "api/v1/types.go": API, "hack/run.sh": "date\n"}
    | package("shared", "c.Create(nil, &corev1.ConfigMap{})")
    | main("manager", 'exec.Command("run.sh"); later.Work(c); if *flag.Bool("all", false, "") { ' + DELETES + " }")
    | main("agent", "c.Delete(nil, &v1.Widget{})")
    | chart(GRANTED, "nodes get")
    | agent(GRANTED, "example.com/widgets delete")
)
CHARTS = [("top", "top"), ("top/charts/sub", "sub"), ("common", "common")]
CRD = "kind: CustomResourceDefinition\nspec:\n  group: example.com\n  names:\n    kind: Widget\n    plural: gizmos\n"


def audit_of(tree, cache):
    return report(audit(tree, Options(), (), cache))


def review_of(base, head, cache):
    return [finding.check for finding in review(base, head, Options(), cache).findings]


def run(function, *sides, kept=None):
    outcome = call_with_cache(function, tuple(map(tree_of, sides)), kept)
    return pickle.loads(outcome.result), outcome.kept


@pytest.fixture
def analysed(monkeypatch):
    """The folder of each program whose calls are followed."""
    folders, graph = [], programs.CallGraph
    monkeypatch.setattr(programs, "CallGraph", lambda main, *rest: folders.append(main.folder) or graph(main, *rest))
    return folders


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(package("shared", CREATES), id="an imported package"),
        pytest.param(package("later", CREATES), id="an import that was outside"),
        pytest.param(
            {"shared/more.go": package("shared", CREATES)["shared/work.go"].replace("Work", "init")}, id="new"
        ),
        pytest.param({"crds/widget.yaml": CRD}, id="a CRD"),
        pytest.param({"go.mod": go_mod(runtime="v0.99.0")}, id="a library's version"),
        pytest.param({"hack/run.sh": "kubectl get nodes\n"}, id="a script that the code starts"),
        pytest.param(agent(GRANTED), id="a template"),
        pytest.param({"deploy/role.yaml": role(["pods get"], "other")}, id="a manifest"),
    ],
)
def test_an_edit_gets_the_result_that_it_gets_with_no_cache(edit):
    start = START | ({} if "later/work.go" in edit else package("later"))
    before, kept = run(audit_of, start)
    after, _ = run(audit_of, start | edit, kept=kept)
    assert before != after == audit_of(tree_of(start | edit), None)


def test_nothing_is_read_again_until_its_own_files_change(analysed, monkeypatch):
    first, kept = run(audit_of, START)
    analysed.clear()
    monkeypatch.delattr(helm, "read_chart")
    assert (run(audit_of, START, kept=kept)[0], analysed) == (first, [])
    run(audit_of, START | main("agent", CREATES), kept=kept)
    assert analysed == ["cmd/agent"]


def test_a_subchart_is_read_again_when_its_local_dependency_changes():
    depends = "dependencies: [{name: common, version: 1.0.0, repository: 'file://../../../common'}]\n"
    files = {f"{folder}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n" for folder, name in CHARTS}
    files["top/charts/sub/Chart.yaml"] += depends
    _, kept = run(audit_of, files | {"common/templates/role.yaml": role(["pods get"])})
    after, _ = run(audit_of, files | {"common/templates/role.yaml": role(["nodes get"])}, kept=kept)
    assert "nodes" in str(after) and "pods" not in str(after)


def test_a_result_is_not_kept_while_a_file_is_yet_to_be_fetched():
    whole = tree_of(START)
    absent = {whole.entries[path].blob for path in ("shared/work.go", "chart/templates/agent.yaml")}
    partial = Tree(whole.entries, {blob: content for blob, content in whole.blobs.items() if blob not in absent})
    kept = call_with_cache(audit_of, (partial,), None).kept
    assert run(audit_of, START, kept=kept)[0] == audit_of(whole, None)


@pytest.mark.parametrize("dependencies", ["[]", "[{name: db, version: 1.0.0, repository: 'https://charts.example'}]"])
def test_the_base_is_analysed_only_for_the_programs_that_have_a_gap(analysed, dependencies):
    clean = START | main("manager")
    clean["chart/Chart.yaml"] += f"dependencies: {dependencies}\n"
    edit = package("shared", "c.Create(nil, &corev1.ConfigMap{}); println()")
    assert run(review_of, clean, clean | edit)[0] == []
    assert analysed == ["cmd/agent", "cmd/manager"]

    analysed.clear()
    in_debt = clean | main("manager", DELETES)
    assert run(review_of, in_debt, in_debt | edit)[0] == []
    assert analysed == ["cmd/agent", "cmd/manager", "cmd/manager"]
    assert run(review_of, in_debt, in_debt | main("agent", DELETES))[0] == ["missing-permission"]


def test_a_gate_comes_back_whole_however_deep_and_circular():
    gate = innermost = Operation("any", [TRUE, DATA, Input("flag", ("all",))])
    for _ in range(20_000):
        gate = Operation("not", [gate])
    innermost.parts.append(gate)
    cache = PackedCache({})
    cache["gate"] = gate, ALWAYS_SENT
    top, sending = PackedCache(cache.newest(2**20))["gate"]
    below = top
    for _ in range(20_000):
        (below,) = below.parts
    assert sending is ALWAYS_SENT
    assert below.parts == [TRUE, DATA, below.parts[2], top]
    assert below.parts[2].names == ("all",)


def test_what_was_used_last_is_kept_when_room_runs_out(monkeypatch):
    def store(key, cache):
        cache.setdefault(key, "value")

    monkeypatch.setattr(results, "KEPT_BYTES", len(pack(pickled("value"))) * 2 + 2)
    kept = None
    for key in "abac":
        kept = call_with_cache(store, (key,), kept).kept
    assert list(pickle.loads(kept)) == ["a", "c"]
