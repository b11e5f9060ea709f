"""`fix` in a chart with a fetched dependency."""

import pytest

from bot.fix.suggest import suggestions
from bot.inputs.context import Values
from bot.model.charts import ChartRequest, Charts, Fetched
from bot.review.flow import Options, review
from tests.charts import role, rule, tree
from tests.fetch.widget import allowing, dependency
from tests.fix.program import operator


def test_fix_asks_for_comments_on_the_values_and_not_on_the_chart(command, site):
    values = "widget:\n  rules:\n    - {apiGroups: [''], resources: [services], verbs: [get]}\n"
    files = dependency(site.stable, "2.0.0", values) | allowing(site.stable)
    said = command("fix", "--dry-run", "--repo", files, form="markdown")
    assert "`services`" in said
    assert "`secrets`" not in said


def test_fix_edits_a_chart_that_has_a_fetched_dependency(command, site):
    own = operator(role(rule("pods", "list") + rule("endpoints", "delete")))
    metadata = dependency(site.stable, "2.0.0")["app/Chart.yaml"]
    files = own | {"chart/Chart.yaml": metadata} | allowing(site.stable)
    assert "-    verbs: ['delete']" in command("fix", "--dry-run", "--only", "remove", "--repo", files, form="text")


@pytest.mark.parametrize("release", ["release", "e2e"])
def test_a_review_of_such_a_chart_has_suggestions(packages, release):
    url = "https://charts.example.com"
    metadata = {"chart/Chart.yaml": dependency(url, "2.0.0")["app/Chart.yaml"]}
    other = role(rule("pods", "get"), "{{ .Release.Name }}-other")
    old, new = (
        tree(operator(role(rule("pods", "list") + more), other=other) | metadata)
        for more in ("", "# Tidy up after a failover.\n" + rule("endpoints", "delete"))
    )
    charts = Charts(
        {ChartRequest(url, "widget", "2.0.0"): Fetched("2.0.0", (packages / "widget-2.0.0.tgz").read_bytes())}
    )
    result = review(old, new, Options(values=Values(charts=charts, release=release)))
    assert [finding.check for finding in suggestions(new, result)] == ["unused-permission"]
