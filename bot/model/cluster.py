"""The facts of `cluster.toml`."""

import tomllib
from pathlib import Path

from bot.model.purpose import Purpose
from bot.model.rbac import Grant

_FACTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

RBAC = "rbac.authorization.k8s.io"
ROLES = ("roles", "clusterroles")
BINDINGS = ("rolebindings", "clusterrolebindings")
WRITES = ("create", "update", "patch")
REQUEST_VERBS = frozenset[str](_FACTS["request_verbs"])
ADMISSION_RESOURCES = frozenset[str](_FACTS["admission_resources"])
ADMISSION_SUBRESOURCES: dict[str, list[str]] = _FACTS["admission_subresources"]
KUBELET_RESOURCES = frozenset[str](_FACTS["kubelet_resources"])
WORKLOAD_RESOURCES = frozenset[str](_FACTS["workload_resources"])
COMMON_NAMES = frozenset[str](_FACTS["common_names"])
SHELLS = frozenset[str](_FACTS["shells"])
INTERPRETERS = frozenset[str](_FACTS["interpreters"])
TOOLS = frozenset[str](_FACTS["tools"])
LAUNCHERS = frozenset[str](_FACTS["launchers"])
EVERYONE = frozenset(Grant(*row) for row in _FACTS["everyone"])
BUILTIN_ROLES: dict[str, list[Grant]] = {
    name: [Grant(*row) for row in rows] for name, rows in _FACTS["builtin_roles"].items()
}
SIDECARS: dict[str, tuple[Purpose, list[Grant]]] = {
    image: (Purpose.named(sidecar["purpose"]), [Grant(*row) for row in sidecar["needs"]])
    for image, sidecar in _FACTS["sidecars"].items()
}
