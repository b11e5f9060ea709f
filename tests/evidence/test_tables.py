import pytest

from bot.evidence.effects import RECEIVER, Certainty, Effect, TargetPattern
from bot.evidence.tables import load_tables
from bot.model.purpose import Purpose


def table_with(folder, row):
    (folder / "kit.yaml").write_text(f"- library: kit\n  newest: v1.4\n  rows:\n    - {row}\n")
    (table,) = load_tables(folder)
    return table


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("K", TargetPattern()),
        ("K/status", TargetPattern(subresource="status")),
        ("K/{0}", TargetPattern(subresource=0)),
        ("K/{receiver}", TargetPattern(subresource=RECEIVER)),
        ("pods/log", TargetPattern("", "pods", "log")),
        ("apps:deployments", TargetPattern("apps", "deployments")),
        ("/metrics", TargetPattern(url="/metrics")),
    ],
)
def test_targets(text, pattern):
    assert TargetPattern.parse(text) == pattern


def test_a_row_has_an_effect_for_each_target_and_verb(tmp_path):
    (row,) = table_with(tmp_path, "{call: Save, target: [K, pods], needs: [patch], may: [create], purpose: patch}").rows
    own, pods = TargetPattern(), TargetPattern("", "pods")
    assert row.effects == (
        Effect("patch", own, Certainty.SURE, Purpose.PATCH),
        Effect("create", own, Certainty.POSSIBLE, Purpose.PATCH),
        Effect("patch", pods, Certainty.SURE, Purpose.PATCH),
        Effect("create", pods, Certainty.POSSIBLE, Purpose.PATCH),
    )


def test_each_repeats_a_row(tmp_path):
    table = table_with(tmp_path, "{call: $_it, each: {read: get, replace: update}, needs: [$], purpose: $}")
    assert [(row.calls, row.verbs, row.purpose) for row in table.rows] == [
        (("read_it",), ["get"], Purpose.GET),
        (("replace_it",), ["update"], Purpose.UPDATE),
    ]


def test_versions(tmp_path):
    table = table_with(tmp_path, "{call: Save, since: v1.2, before: v1.4}")
    versions = [(), (1, 1, 9), (1, 2), (1, 4, 7), (1, 10)]
    assert [table.rows[0].holds_for(version) for version in versions] == [True, False, True, False, False]
    assert [table.is_older_than(version) for version in versions] == [False, False, False, False, True]


@pytest.mark.parametrize(("row", "cause"), [("{call: A, need: [get]}", "need"), ("{call: A, purpose: fun}", "fun")])
def test_a_faulty_row_names_its_file_and_cause(tmp_path, row, cause):
    with pytest.raises(ValueError, match=f"kit.yaml.*'{cause}'"):
        table_with(tmp_path, row)
