"""Two files with one name."""

import pytest

from bot.model.needs import Site
from bot.report import markdown
from bot.report.filenames import FileNames
from bot.report.page import Prose
from bot.report.terminal import Terminal
from tests.charts import reviewed, role, rule

PATHS = ["main.go", "cmd/main.go", "a/x/setup.go", "b/x/setup.go", "b/y/setup.go", "a/job.go", "src/crd/mod.rs"]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("a/job.go", "job.go"),
        ("main.go", "main.go"),
        ("cmd/main.go", "cmd/main.go"),
        ("b/y/setup.go", "y/setup.go"),
        ("b/x/setup.go", "b/x/setup.go"),
        ("src/crd/mod.rs", "crd/mod.rs"),
    ],
)
def test_a_name_has_as_many_folders_as_it_needs(path, name):
    assert FileNames(PATHS).of(Site(path, 3, "")) == f"{name}:3"


def test_findings_in_two_files_of_one_name_differ_and_keep_their_links():
    head = {"one/role.yaml": role(rule("pods", "get")), "two/role.yaml": role(rule("services", "get"), "other")}
    shown = markdown.summary(reviewed({}, head), markdown.Links("https://example.com"))
    for path in head:
        assert f"[`{path}:6`](https://example.com/{path}#L6)" in shown


def test_a_terminal_tells_a_file_from_one_that_the_report_does_not_cite():
    said = Prose("It lists them (`setup.go:3`), unlike `setup.go:9`.", [Site("b/y/setup.go", 3, "")])
    shown = Terminal(lambda place: "", names=FileNames(PATHS)).render([said])
    assert shown == "It lists them (`y/setup.go:3`), unlike `setup.go:9`.\n"
