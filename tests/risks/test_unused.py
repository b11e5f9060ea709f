"""A comment lowers a risk, unless the source says that nothing needs the grant."""

from tests.charts import chart, findings, reviewed, role, rule
from tests.evidence.operators import call, operator, raised

MAPS = "# Read the settings.\n" + rule("configmaps", "get")
SECRETS = MAPS + "# Find the servers' certificates.\n" + rule("secrets", "list")
READ = call("ConfigMap", "get")


def test_a_comment_does_not_lower_a_risk_that_is_unused():
    (finding,) = raised("sensitive-access", operator(SECRETS, READ), operator(MAPS, READ))
    assert finding.severity == "warning"
    assert "no comment lowers this" in finding.detail
    assert "say why" not in finding.detail


def test_it_lowers_one_that_is_used():
    (finding,) = raised("sensitive-access", operator(SECRETS, READ + call("Secret", "list")), operator(MAPS, READ))
    assert finding.severity == "note"


def test_it_lowers_one_on_which_there_is_no_verdict():
    (finding,) = findings(reviewed(chart(role(MAPS)), chart(role(SECRETS))), "sensitive-access")
    assert finding.severity == "note"
