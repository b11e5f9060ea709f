import pytest
import yaml

from tests.charts import TEMPLATE, role, rule
from tests.fix.program import DEPLOYMENT, fixed, operator, source, text
from tests.inputs.helm.real import helm_output

SPLIT = ("split",)
NEW = "chart/templates/role-workload.yaml"
OWN, WORKER = role(rule("pods", "get")), role(rule("pods", "get"), "worker")
NAMED = WORKER.replace("name: worker", "name: {{ $name }}")
IF, END = "{{- if .Values.on }}\n", "{{- end }}\n"
LICENCE = "# Copyright the authors.\n"
VARIABLES = '{{- $stem := "work" -}}\n{{- $other := 1 -}}\n{{- $name := print $stem "er" -}}\n'


@pytest.mark.parametrize(
    ("before", "stays", "moves"),
    [
        (f"{OWN}---\n# For the workers.\n{WORKER}", OWN, f"---\n# For the workers.\n{WORKER}"),
        (f"{WORKER}---\n{OWN}", OWN, f"---\n{WORKER}"),
        (f"{LICENCE}{WORKER}---\n{OWN}", LICENCE + OWN, f"{LICENCE}---\n{WORKER}"),
        (f"{IF}{OWN}---\n{WORKER}{END}", IF + OWN + END, f"{IF}---\n{WORKER}{END}"),
        (f"{OWN}{IF}---\n{WORKER}{END}", OWN, f"{IF}---\n{WORKER}{END}"),
        (f"{OWN}---\n{IF}{WORKER}{END}", f"{OWN}---\n", f"{IF}---\n{WORKER}{END}"),
        (
            f"{IF}{OWN}{{{{- else }}}}\n{OWN}---\n{WORKER}{END}",
            f"{IF}{OWN}{{{{- else }}}}\n{OWN}{END}",
            f"{IF}{{{{- else }}}}\n---\n{WORKER}{END}",
        ),
        (
            f"{VARIABLES}{OWN}---\n{NAMED}",
            VARIABLES + OWN,
            f'{{{{- $stem := "work" }}}}\n{{{{- $name := print $stem "er" }}}}\n---\n{NAMED}',
        ),
    ],
)
def test_the_workloads_role_moves_with_all_that_it_rests_on(before, stays, moves, tmp_path):
    files = operator(before, binds=True)
    result = fixed(files, SPLIT)
    assert (text(result), text(result, NEW)) == (stays, moves)
    assert [(move.role.name, move.source, move.target) for move in result.moves] == [("worker", TEMPLATE, NEW)]
    for switch in "on=true", "on=false":
        old, new = (
            sorted(
                str(document)
                for document in yaml.safe_load_all(helm_output(tmp_path / name, side, [switch]))
                if document
            )
            for name, side in (("old", files), ("new", files | result.files))
        )
        assert old == new
        assert old or switch == "on=false"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ('{{- range list "op" "worker" }}\n---\n' + OWN.replace("name: op", "name: {{ . }}") + END, "the same text"),
        (
            f'{{{{- $name := "worker" }}}}\n{IF}{{{{- $name = "worker" }}}}\n{END}{OWN}---\n{NAMED}',
            "it rests on a variable",
        ),
    ],
)
def test_what_cannot_be_moved_is_listed(template, cause):
    result = fixed(operator(template, binds=True), SPLIT)
    assert result.files == {}
    assert result.left[0].reason.startswith(f"Move it by hand: {cause}")


def test_a_name_that_is_taken_is_not_used():
    result = fixed(operator(f"{OWN}---\n{WORKER}", binds=True) | {NEW: "# Other.\n"}, SPLIT)
    assert sorted(result.files) == ["chart/templates/role-workload-2.yaml", TEMPLATE]


def test_a_role_that_the_operator_does_not_bind_stays():
    assert fixed(operator(f"{OWN}---\n{WORKER}"), SPLIT).files == {}


def test_a_kustomization_lists_the_new_file():
    listing = "resources:\n- operator.yaml\n- 'rbac/roles.yaml'  # Both.\n"
    files = {"deploy/kustomization.yaml": listing, "deploy/operator.yaml": DEPLOYMENT}
    result = fixed(source(binds=True) | files | {"deploy/rbac/roles.yaml": f"{OWN}---\n{WORKER}"}, SPLIT)
    assert text(result, "deploy/kustomization.yaml") == listing + "- 'rbac/roles-workload.yaml'\n"
    assert text(result, "deploy/rbac/roles-workload.yaml") == f"---\n{WORKER}"
