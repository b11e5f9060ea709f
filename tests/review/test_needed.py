"""`explanations: unless-used`."""

import pytest

from tests.charts import reviewed
from tests.review.test_causes import SETTINGS, loud, operator

CALLS = {
    "list": 'cs.CoreV1().{}("").List(ctx, opts)',
    "update": 'cs.CoreV1().{}("").Update(ctx, object, opts)',
    "create": 'cs.CoreV1().{}("").Create(ctx, object, opts)',
    "delete": 'cs.CoreV1().{}("").Delete(ctx, "name", opts)',
}


def failing(kind, calls, *rules, explanations="unless-used", evidence=True):
    body = "\n".join(["r.Get(ctx, key, widget)", *(CALLS[call].format(kind) for call in calls), ""])
    settings = {SETTINGS: f"explanations: {explanations}"}
    result = reviewed(operator() | settings, operator(*rules, body=body) | settings, evidence)
    assert result.findings
    return sorted({finding.check for finding in loud(result)})


def test_a_call_is_reason_enough_only_with_the_setting_and_the_source():
    needed = "Services", ["list"], "services list"
    assert failing(*needed) == []
    assert failing(*needed, explanations="required") == failing(*needed, evidence=False) == ["undocumented-rule"]


def test_a_risk_still_needs_its_comment():
    assert failing("Secrets", ["list"], "secrets list") == ["sensitive-access"]


@pytest.mark.parametrize(
    ("calls", "verbs", "is_spare"),
    [
        (["list"], "get,list,watch", True),
        (["update"], "patch,update", True),
        (["create", "delete"], "create,delete,patch", True),
        (["create"], "create,patch", False),
        (["list"], "delete,list", False),
        (["update"], "list,update", False),
    ],
)
def test_an_unused_verb_fails_only_if_it_allows_more_than_the_needed_ones(calls, verbs, is_spare):
    rule = f"persistentvolumeclaims {verbs}"
    assert failing("PersistentVolumeClaims", calls, rule) == (
        [] if is_spare else ["undocumented-rule", "unused-permission"]
    )
    assert "unused-permission" in failing("PersistentVolumeClaims", calls, rule, explanations="required")


def test_a_risky_verb_is_never_spare():
    assert "unused-permission" in failing("Secrets", ["list"], "secrets list,watch")


def test_what_only_admission_asks_about_goes_with_its_resource():
    assert failing("Endpoints", ["list"], "endpoints list", "endpoints/restricted list") == []
    assert failing("Endpoints", ["list"], "endpoints list", "endpoints/restricted create")
