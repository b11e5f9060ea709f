"""Permissions that no request needs, and that admission asks for on some clusters."""

from tests.charts import audited, findings, reviewed
from tests.evidence.go.module import chart, operator
from tests.evidence.go.test_reviews import BASE, READS, usages

ADOPTS = READS + "s := &corev1.Secret{}\ncontrollerutil.SetOwnerReference(widget, s, nil)\nr.Update(ctx, s)\n"
DELETES = ADOPTS + "r.Delete(ctx, s)"


def reason_to_delete(body):
    (install,) = audited(operator(body) | chart(BASE, "secrets update,delete"), evidence=True).installs
    (permission,) = (change.permission for change in install.changes if change.permission.verb == "delete")
    return install.usage.of(permission).reason


def test_a_need_that_only_admission_makes_says_so():
    assert "only admission asks for it" in reason_to_delete(ADOPTS)
    assert "admission" not in reason_to_delete(DELETES)


def test_a_finding_tells_a_request_from_what_admission_asks():
    def message(body):
        head = operator(body) | chart(BASE, "secrets update,delete")
        (finding,) = findings(reviewed(operator(READS) | chart(BASE), head, evidence=True), "undocumented-rule")
        return finding.message

    assert "Only admission asks for `delete`" in message(ADOPTS)
    assert "The source needs it in" in message(ADOPTS)
    assert "admission" not in message(DELETES)


def test_a_verb_that_admission_never_asks_about_is_unused():
    files = operator(READS) | chart(BASE, "endpoints/restricted create,get", "pods/other get")
    found = usages(audited(files, evidence=True))
    assert found["endpoints/restricted get"] == "unused"
    assert found["endpoints/restricted create"] == found["pods/other get"] == "unknown"


def test_an_applied_owner_reference_may_block_deletion():
    def finalizers(blocks):
        files = operator(f"{READS}metav1ac.OwnerReference().WithName(key.Name).WithBlockOwnerDeletion({blocks})")
        library = 'import (metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"'
        files["cmd/main.go"] = files["cmd/main.go"].replace("import (", library)
        found = usages(audited(files | chart(BASE, "example.com/widgets/finalizers update"), evidence=True))
        return found["widgets/finalizers update"]

    assert (finalizers("true"), finalizers("false")) == ("unknown", "unused")
