"""Which unread parts a pull request answers for."""

import pytest

from bot.review.flow import Options, review
from bot.trees.tree import Tree

CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n- name: cache\n  version: 2.0.0\n"
BROKEN = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\nrules: 3\n"
EMPTY = BROKEN.replace("name: a", "name: b").replace("3", "[]")


def unread(files, edits):
    base = Tree().edited({path: text.encode() for path, text in files.items()})
    head = base.edited({path: text.encode() for path, text in edits.items()})
    return [entry.place.path for entry in review(base, head, Options()).unread]


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("description: Moves every line down.\n" + CHART, []),
        (CHART.replace("2.0.0", "2.1.0"), ["shop/Chart.yaml"]),
        (CHART.replace("cache", "queue"), ["shop/Chart.yaml"]),
    ],
)
def test_an_absent_dependency_is_known_by_name_and_version(edited, expected):
    files = {"shop/Chart.yaml": CHART, "shop/templates/role.yaml": EMPTY}
    assert unread(files, {"shop/Chart.yaml": edited}) == expected


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"deploy/b.yaml": EMPTY}, []),
        ({"deploy/b.yaml": BROKEN}, ["deploy/b.yaml"]),
        ({"deploy/a.yaml": BROKEN + "# Still broken.\n"}, ["deploy/a.yaml"]),
    ],
)
def test_a_broken_file_is_reported_only_when_it_changes(edits, expected):
    assert unread({"deploy/a.yaml": BROKEN}, edits) == expected
