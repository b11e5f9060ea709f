"""A client that is handed to a library is a doubt only about what it can be used for."""

import pytest

from tests.evidence.go.test_rows import sent

READS = "? get *; list *; watch *"


@pytest.mark.parametrize(
    ("package", "body", "expected"),
    [
        ("sigs.k8s.io/scheduler-library/pkg/simulator", "simulator.NewReadonlyClient(ctrl.GetConfigOrDie())", READS),
        (
            "github.com/kubeflow/trainer/pkg/runtime/core",
            "core.New(ctx, r.Client, nil)",
            f"(create configmaps); (patch configmaps); (update trainer.kubeflow.org/trainjobs/finalizers) {READS}",
        ),
    ],
)
def test_what_a_library_can_send(package, body, expected):
    assert sent(body, package) == expected
