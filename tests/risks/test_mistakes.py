"""What users supply is not judged as a mistake. What is merely misspelt is."""

import pytest

from tests.risks.manifests import findings, role, rule


@pytest.mark.parametrize(
    ("verb", "resource", "count"),
    [
        ("{{ required `Set it.` .Values.verb }}", "pods", 0),
        ("get", "{{ required `Set it.` .Values.resource }}", 0),
        ("get", "pods/{{ required `Set it.` .Values.below }}", 0),
        ("get", "<resource>", 0),
        ("get", "pods<", 1),
        ("gett", "pods", 1),
    ],
)
def test_only_a_known_word_can_be_a_mistake(verb, resource, count):
    assert len(findings("ineffective-rule", role(rule(verb, resource)))) == count
