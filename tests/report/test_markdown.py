"""Text from a repository stays text, as a Markdown parser sees it."""

from random import Random

import pytest
from markdown_it import MarkdownIt

from bot.report import markdown
from tests.charts import chart, reviewed, role, rule

PARSER = MarkdownIt().enable(["table", "strikethrough"])
PIECES = [*"|`\\*_[]()<>!#~&$ a", "@someone", "#12", "https://example.com/x", "![x](y)", "<!--", "-->", "<img src=x>"]


def inline_tokens(text):
    return [child for token in PARSER.parse(text) for child in token.children or ()]


@pytest.mark.parametrize("seed", range(100))
def test_a_comment_and_a_name_stay_text(seed):
    random = Random(seed)
    comment, name = ("".join(random.choices(PIECES, k=12)) for _ in range(2))
    rules = f"# Because {comment}\n{rule('pods', 'get')}  resourceNames: ['{name}']"
    text = markdown.summary(reviewed({}, {"role.yaml": role(rules)}))
    tokens = inline_tokens(text)
    assert {token.type for token in tokens} <= {"text", "code_inline", "strong_open", "strong_close", "hardbreak"}
    outside_code = "\n".join(token.content for token in tokens if token.type == "text")
    assert "Because" in outside_code
    for live in (" @someone", " #12", " https://"):
        assert live not in outside_code
    assert "<!--" not in text
    cells = [token for token in PARSER.parse(text) if token.type == "inline"][-3:]
    assert (cells[1].content, cells[2].content[:7]) == ("Add", "Because")


@pytest.mark.parametrize("live", ["@someone", "#12", "https://example.com/x"])
def test_what_github_would_link_is_put_into_a_code_span(live):
    tokens = inline_tokens(markdown.text(f"Ask {live} first"))
    assert [(token.type, token.content) for token in tokens] == [
        ("text", "Ask "),
        ("code_inline", live),
        ("text", " first"),
    ]


def many(number):
    return chart(role("".join(f"# Reason {n}.\n{rule(f'thing{n}s', 'get', group='x.io')}" for n in range(number))))


def test_a_long_table_folds_below_its_first_rows():
    text = markdown.summary(reviewed({}, many(40)))
    assert text.index("Reason 0.") < text.index("<summary>25 more rows</summary>") < text.index("Reason 39.")


def test_a_summary_stays_within_its_budget_and_counts_the_rest():
    text = markdown.summary(reviewed({}, many(200)), budget=3000)
    assert (len(text.encode()) <= 3000, "left out for size" in text, text.count("</details>")) == (True, True, 1)


def test_rows_with_one_change_and_reason_are_merged():
    kept = "".join(rule(resource, "get") for resource in ("configmaps", "services"))
    text = markdown.summary(reviewed(chart(role(kept.replace("'get'", "'get', 'update'"))), chart(role(kept))))
    assert "| `update` on `configmaps` and `services` | Remove |" in text


def test_a_rule_that_only_gained_a_comment_has_a_row():
    rules = rule("pods", "get")
    text = markdown.summary(reviewed(chart(role(rules)), chart(role(f"# Report readiness.\n{rules}"))))
    assert "| `get` on `pods` | Document | Report readiness. |" in text


def test_a_switch_around_a_whole_role_is_one_row():
    text = role(rule("pods", "get") + rule("nodes", "list"))
    result = reviewed(chart(text), chart(f"{{{{ if .Values.a }}}}\n{text}{{{{ end }}}}", "a: true"))
    assert markdown.summary(result).endswith("| Every rule | Condition: now only if `.Values.a` |  |\n")


def test_a_long_group_is_named_once():
    rules = "- {apiGroups: [shop.example.com], resources: [carts, items, orders], verbs: [get]}"
    assert "`get` on `carts`, `items` and `orders` in `shop.example.com`" in markdown.summary(
        reviewed({}, chart(role(rules)))
    )
