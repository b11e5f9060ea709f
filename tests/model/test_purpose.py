import pytest

from bot.model.needs import Need, Site
from bot.model.purpose import Purpose

SITE = Site("main.go", 1, "")


def test_a_table_names_a_purpose_by_its_identifier():
    assert Purpose.named("server_side_apply") is Purpose.SERVER_SIDE_APPLY
    with pytest.raises(ValueError, match="'server-side apply' is not a purpose"):
        Purpose.named("server-side apply")


def test_a_need_is_direct_only_where_the_call_is_its_verb():
    assert Need("", "pods", "get", SITE, Purpose.GET).direct
    assert not Need("", "pods", "watch", SITE, Purpose.GET).direct
    assert not Need("", "pods", "get", SITE, Purpose.GET.through_cache).direct


def test_a_subject_is_one_code_span_in_the_words():
    need = Need("", "users", "impersonate", SITE, Purpose.IMPERSONATE, subject="{jo}`\n")
    assert need.purpose_words == "impersonating `{jo}'`"
