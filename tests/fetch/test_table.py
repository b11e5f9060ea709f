"""The table of another project's role."""

from bot.inputs.context import Values
from bot.model.charts import ChartRequest, Charts, Fetched
from bot.report import markdown
from bot.review.flow import Options, review
from tests.charts import tree
from tests.fetch.servers import package
from tests.fetch.widget import FIRST, SECOND, dependency, widget

SOURCE = "https://charts.example"


def test_it_names_the_chart_once(tmp_path):
    answers = {
        ChartRequest(SOURCE, "widget", version): Fetched(
            version, package(tmp_path, widget(version, rules)).read_bytes()
        )
        for version, rules in (("1.0.0", FIRST), ("2.0.0", SECOND))
    }
    base, head = (tree(dependency(SOURCE, version)) for version in ("1.0.0", "2.0.0"))
    shown = markdown.summary(review(base, head, Options(values=Values(charts=Charts(answers)))))
    above, _, rows = shown.partition("| Rule |")
    assert "From `templates/role.yaml` of `widget 2.0.0`. What is removed was in" in above
    assert "| `get` on `endpoints` | Remove |  |" in rows
    assert "templates/role.yaml" not in rows
    assert "No reason given" not in rows
