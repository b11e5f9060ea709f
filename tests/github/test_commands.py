import pytest

from bot.github.commands import MOST_COMMANDS, WINDOW_MINUTES, Allowance, Command, hint, parse


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/rbac", Command("help")),
        ("/RBAC Explain Secrets", Command("explain", ("Secrets",))),
        ("Why?\r\n/rbac explain secrets list\r\nThanks", Command("explain", ("secrets", "list"))),
        ("/rbac explain `pods/exec`", Command("explain", ("pods/exec",))),
        ("/rbac explain */scale *", Command("explain", ("*/scale", "*"))),
        ("> /rbac fix\n\n/rbac audit", Command("audit")),
        ("```\n/rbac fix\n```\n/rbac audit", Command("audit")),
        ("> /rbac fix", None),
        ("> They wrote:\n/rbac fix", None),
        ("~~~\n/rbac fix\n~~~", None),
        ("````\n```\n/rbac fix\n````", None),
        ("```\n/rbac fix", None),
        ("    /rbac fix", None),
        ("`/rbac fix`", None),
        ("`one\n/rbac fix\ntwo`", None),
        ("<!--\n/rbac fix\n-->", None),
        ("<pre>\n\n/rbac fix\n</pre>", None),
        ("Try /rbac fix", None),
        ("/rbac-bot fix", None),
        ("", None),
    ],
)
def test_parse(body, command):
    assert parse(body) == command


def test_a_hint_for_a_word_that_is_like_no_command():
    assert hint("@all`") == "`@all'` is not a command. `/rbac help` lists the commands."


def test_the_allowance_charges_a_comment_once_and_comes_back():
    now = [0]
    allowance = Allowance(lambda: now[0])
    verdicts = [allowance.spend(1, comment) for comment in range(MOST_COMMANDS + 2)]
    assert verdicts == ["answer"] * MOST_COMMANDS + ["warn", "ignore"]
    assert allowance.spend(1, 0) == "answer"
    now[0] = WINDOW_MINUTES * 60
    assert allowance.spend(1, 99) == "answer"
