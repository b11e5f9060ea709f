"""A client that is handed to a library is a doubt only about what it can be used for."""

import pytest

from tests.evidence.go.test_rows import sent

READS = "? get *; list *; watch *"
FAKE = "k8s.io/client-go/kubernetes/fake"


@pytest.mark.parametrize(
    ("package", "body", "expected"),
    [
        ("sigs.k8s.io/scheduler-library/pkg/simulator", "simulator.NewReadonlyClient(ctrl.GetConfigOrDie())", READS),
        (
            "github.com/kubeflow/trainer/pkg/runtime/core",
            "core.New(ctx, r.Client, nil)",
            f"(create configmaps); (patch configmaps); (update trainer.kubeflow.org/trainjobs/finalizers) {READS}",
        ),
        (FAKE, "var c kubernetes.Interface = fake.NewSimpleClientset(); kit.Sync(c)", ""),
        (FAKE, "var c kubernetes.Interface = fake.NewClientset(); c = cs; kit.Sync(c)", "? * *"),
        (
            "k8s.io/client-go/informers/core/v1",
            'made := v1.NewSecretInformer(cs, "", 0, nil); made.GetIndexer(); made.Run(nil)',
            "list secrets; watch secrets",
        ),
    ],
)
def test_what_a_library_can_send(package, body, expected):
    assert sent(body, package) == expected
