"""A container that is told its account's name is a doubt only if that name may reach a pod."""

import pytest

from tests.evidence.go.module import operator
from tests.usage.test_programs import MAKE, PROVED, running, usages

TOLD = "[{name: SERVICE_ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}]"
REVIEWS_ITSELF = 'kit.Log(os.Getenv("SERVICE_ACCOUNT"))'
LENT = ("used", "unknown")


def usages_with(account, items="", env=TOLD, more=()):
    pod = f"&corev1.Pod{{Spec: corev1.PodSpec{{ServiceAccountName: {account}}}}}"
    source = operator(f"r.Get(ctx, key, widget); r.Create(ctx, {pod})", items, REVIEWS_ITSELF)["cmd/main.go"]
    main = {"cmd/op/main.go": source.replace("import (", 'import ("flag"; "fmt"; "strings"')}
    return usages(MAKE | main | running(f"{{name: manager, image: a, command: [/manager], env: {env}}}") | dict(more))


@pytest.mark.parametrize(
    ("account", "items"),
    [
        ('"worker"', ""),
        ('widget.Name + "-worker"', ""),
        ("widget.Spec.Kind", ""),
        ('strings.ToLower(fmt.Sprintf("%s-%d", widget.GetName(), 2))', ""),
        ("(&appsv1.Deployment{}).Spec.Template.Spec.ServiceAccountName", ""),
        ('"worker"', 'type spec struct { Account string `json:"serviceAccountName"` }'),
    ],
)
def test_pods_whose_account_has_another_source(account, items):
    assert usages_with(account, items) == PROVED


@pytest.mark.parametrize(
    ("account", "items"),
    [
        ('os.Getenv("SERVICE_ACCOUNT")', ""),
        ('strings.TrimSpace("" + own)', 'var own = os.Getenv("SERVICE_ACCOUNT")'),
        ("own", 'var own = "worker"; func init() { flag.StringVar(&own, "service-account", own, "") }'),
        ("settings.Own", 'var settings struct { Own string `env:"SERVICE_ACCOUNT"` }'),
        ("kit.Account()", ""),
        ("kit.Settings().Name", ""),
        ("(&corev1.Pod{}).Spec.ServiceAccountName", ""),
        ('"worker"', "const pod = `spec:\n  serviceAccountName: {{ .Own }}`"),
        ('"worker"', 'var pod = map[string]any{"serviceAccountName": os.Getenv("SERVICE_ACCOUNT")}'),
    ],
)
def test_pods_that_may_get_the_name(account, items):
    assert usages_with(account, items) == LENT
    assert usages_with(account, items, env="[]") == PROVED


@pytest.mark.parametrize(("account", "expected"), [("{{ .Own }}", LENT), ("worker", PROVED)])
def test_an_embedded_template(account, expected):
    template = {"cmd/op/assets/pod.tmpl": f"spec:\n  serviceAccountName: {account}\n"}
    assert usages_with('"worker"', "//go:embed assets/pod.tmpl\nvar pod string", more=template) == expected
