"""`fix` in a chart with a fetched dependency."""

from tests.charts import role, rule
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
