"""The manual agrees with the product."""

import re

import pytest

from bot.base import limits
from tests.repositories import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_shows_what_the_example_gets():
    shown = re.findall(r"^> (.+)", (PROJECT / "README.md").read_text(), re.MULTILINE)
    posted = (PROJECT / "tests/snapshots/report/review.md").read_text()
    assert len(shown) > 5
    assert [line for line in shown if line not in posted] == []


LIMIT_ROWS = {
    "SEARCHED_BYTES": ("A YAML or JSON file that holds no RBAC", "{} MiB"),
    "FILE_BYTES": ("A file", "{} MiB"),
    "ARCHIVE_BYTES": ("A chart's archives", "{} MiB"),
    "ARCHIVE_FILES": ("A chart's archives", "{} files"),
    "IGNORE_PATTERNS": ("Patterns in `.helmignore`", "{}"),
    "PATTERN_LENGTH": ("Patterns in `.helmignore`", "{} characters"),
    "SUBCHARTS": ("Subcharts", "{}"),
    "INCLUDE_DEPTH": ("Include depth", "{}"),
    "TEMPLATE_BYTES": ("A template", "{} MiB"),
    "TEMPLATE_ACTIONS": ("A template", "{} actions"),
    "TEMPLATE_STEPS": ("Steps for one template", "{} at first"),
    "OVERRUNS": ("Steps for one template", "once {} templates"),
    "OUTPUT_BYTES": ("Output of one template", "{} MiB"),
    "RENDERINGS": ("Renderings of one template", "{}"),
    "YAML_DEPTH": ("YAML depth", "{}"),
    "YAML_NODES": ("Values in one YAML document", "{}"),
    "LOG_OBSERVATIONS": ("Different requests", "{}"),
    "LOG_STRAY_LINES": ("Lines before a file's first event", "{}"),
    "LOG_FIELD_VALUES": ("Values in one field of an event", "{}"),
    "OVERLAY_DEPTH": ("Kustomizations that include each other", "{} deep"),
    "OVERLAY_STEPS": ("Steps for one overlay", "{}"),
    "FETCH_INDEX_BYTES": ("An index", "{} MiB"),
    "FETCH_REPLY_BYTES": ("A manifest", "{} MiB"),
    "FETCH_BYTES": ("Charts fetched for one review", "{} MiB"),
    "FETCH_CHARTS": ("Charts fetched for one review", "{}"),
    "FETCH_DEPTH": ("Depth of fetched dependencies", "{}"),
    "FETCH_PAGES": ("Pages of tags", "{}"),
    "FETCH_REDIRECTS": ("Redirects of one request", "{}"),
    "FETCH_REQUEST_SECONDS": ("Time for one request", "{} seconds"),
    "FETCH_SECONDS": ("Time for the fetches of one review", "{} seconds"),
    "PERMISSIONS": ("Permissions in one install", "{}"),
}
"""For each limit: how its row in the manual begins, and how that row words the value."""


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_each_limit_is_stated_in_its_own_row(name):
    label, wording = LIMIT_ROWS[name]
    value = getattr(limits, name)
    stated = wording.format(value >> 20 if name.endswith("BYTES") else f"{value:,}")
    tables = "\n".join(page.read_text().partition("## Limits")[2] for page in PAGES)
    (cell,) = re.findall(rf"^\| {re.escape(label)}(?:,[^|]*)? \|( .* )\|$", tables, re.MULTILINE)
    assert re.search(rf" {re.escape(stated)}[,;]? ", cell)
