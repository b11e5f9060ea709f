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


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_each_limit_is_stated(name):
    value, table = getattr(limits, name), (PROJECT / "docs/charts.md").read_text().partition("## Limits")[2]
    assert (f" {value >> 20} MiB" if name.endswith("BYTES") else f" {value:,} ") in table
