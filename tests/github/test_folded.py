"""Inline comments on a finding that stands for several rules."""

from tests.github.chart import rule, with_rules

FAMILY = rule("widgets", group="example.com"), rule("widgets/status", group="example.com")


def test_one_comment_serves_a_resource_and_its_subresources(server, repo):
    pull = repo.pull(with_rules(*FAMILY))
    server.deliver(pull.event())
    assert [comment["line"] for comment in pull.inline] == [12]
    assert pull.check["output"]["title"] == "1 warning"


def test_a_comment_on_each_part_stays_open_until_the_cause_is_fixed(server, repo):
    """Those are the comments that a version which does not fold has posted."""
    pull = repo.pull(with_rules(FAMILY[0]))
    server.deliver(pull.event())
    other = repo.pull(with_rules(FAMILY[1]))
    server.deliver(other.event())
    pull.inline.append(other.inline.pop())

    server.deliver(pull.push(with_rules(*FAMILY)))
    assert ["Fixed" in comment["body"] for comment in pull.inline] == [False, False]
    assert len(pull.reviews) == 1

    server.deliver(pull.push(with_rules(rule("widgets", comment="It runs them.", group="example.com"), FAMILY[1])))
    assert ["Fixed" in comment["body"] for comment in pull.inline] == [True, True]
