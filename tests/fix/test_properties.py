import re
import subprocess
from itertools import product
from random import Random

import pytest
import yaml

from tests.charts import TEMPLATE, role, rule, write
from tests.fix import generate
from tests.fix.program import NEEDS, fixed, operator, text
from tests.inputs.helm.real import helm_output


def drawn(seed, count):
    random = Random(seed)
    rules = [generate.rule(random) for _ in range(count)]
    return "\n".join(line for written, _ in rules for line in written), [cell for _, cells in rules for cell in cells]


@pytest.mark.parametrize("seed", range(12))
def test_helm_renders_valid_rules_that_grant_exactly_what_is_needed_or_unknown_on_every_branch(seed, tmp_path):
    rules, cells = drawn(seed, 8)
    files = operator(role(rules))
    result = fixed(files)
    left = {grant[:3] for entry in result.left if entry.step == "remove" for grant in entry.grants}
    for positions in (dict(zip(generate.SWITCHES, on, strict=True)) for on in product((True, False), repeat=2)):
        output = helm_output(tmp_path, files | result.files, [f"{k}={str(v).lower()}" for k, v in positions.items()])
        (rendered,) = (doc["rules"] or [] for doc in yaml.safe_load_all(output) if doc["kind"] == "ClusterRole")
        lists = [(one["apiGroups"], one["resources"], one["verbs"]) for one in rendered]
        assert lists
        assert all(all(three) for three in lists)
        before, after = generate.granted(cells, positions), {cell for three in lists for cell in product(*three)}
        wanted = {cell for cell in before if cell[2] in {"approve", *NEEDS.get(cell[:2], ())}}
        assert wanted <= after <= wanted | (left & before)
    assert not left


@pytest.mark.parametrize("seed", range(100, 115))
def test_other_bytes_are_kept_however_the_file_is_saved(seed):
    above = "# Für später.  \n\n{{/* A note. */}}\n"
    first, last = (
        f"#   Held   dear.\t\n{rule(resource, 'get')}".replace(": [", ":   [ ") for resource in ("pods", "services")
    )
    template = above + role(f"{first}{drawn(seed, 3)[0]}\n{last}")
    plain = text(fixed(operator(template)))
    assert plain.startswith(above + role(first))
    assert plain.endswith(role(last).partition("rules:\n")[2])
    # Every word outside a comment was there before, but for those of a guard.
    words = [set(re.findall(r"\w+", re.sub("#.*", "", side))) for side in (template, plain)]
    assert words[1] - words[0] <= {"and", "or", "not"}

    def saved(content):
        return b"\xef\xbb\xbf" + content.rstrip("\n").replace("\n", "\r\n").encode().replace(b"A note", b"A n\xf6te")

    assert fixed(operator(saved(template))).files == {TEMPLATE: saved(plain)}


@pytest.mark.parametrize("name", ["role.yaml", 'a "rôle" file.yaml'])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_git_applies_the_diff(name, newline, tmp_path):
    template = f"{role(drawn(7, 3)[0])}---\n{role(rule('pods', 'get'), 'worker')}"
    files = operator("", binds=True) | {f"chart/templates/{name}": template.rstrip().replace("\n", newline).encode()}
    result = fixed(files)
    write(tmp_path, files)
    subprocess.run(["git", "apply"], input=result.diff.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert len(result.files) == 2
    assert {path: (tmp_path / path).read_bytes() for path in result.files} == result.files
