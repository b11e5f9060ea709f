"""The feature gates of Kubernetes' and OpenTelemetry's libraries."""

import re
from collections.abc import Callable
from functools import cached_property

from bot.evidence.go import nodes as go
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.lookups import Lookups, package_of
from bot.evidence.go.statics import LibraryMember, argument
from bot.model.gates import (
    FALSE,
    TRUE,
    Input,
    Value,
)

_KUBERNETES_GATES = re.compile(r"k8s\.io/(?:component-base/featuregate|apiserver/pkg/util/feature)$")
_TELEMETRY_GATES = "go.opentelemetry.io/collector/featuregate"


class FeatureGates:
    def __init__(self, constants: Constants, trace: Callable[[Origin], Value]) -> None:
        self._flow, self._find, self._trace = constants.flow, Lookups(constants), trace

    def read_by(self, here: Origin, call: go.Call, target: LibraryMember) -> Value | None:
        """Return the gate that a library's call asks about, if it is one that the program declares."""
        if _KUBERNETES_GATES.match(package_of(target)) and target.name == "Enabled":
            return self._feature(here.at(argument(call, 0)))
        if package_of(target) == _TELEMETRY_GATES and target.name == "IsEnabled":
            return self._telemetry_feature(here, call)
        return None

    def _feature(self, name: Origin) -> Value | None:
        text = self._find.text(name)
        if text is None or text not in self._feature_defaults:
            return None
        return Input("feature", (text,), self._feature_defaults[text], is_boolean=True)

    @cached_property
    def _feature_defaults(self) -> dict[str, Value]:
        """Return the default of each gate in a map of `FeatureSpec`s. Of versioned specs, the last holds."""
        found: dict[str, Value] = {}
        for here, literal in self._find.literals(_KUBERNETES_GATES):
            if not isinstance(literal.type, go.ContainerType) or literal.type.key is None:
                continue
            for key, spec in literal.items:
                if isinstance(spec, go.Literal) and spec.items and isinstance(spec.items[-1][1], go.Literal):
                    spec = spec.items[-1][1]
                if isinstance(spec, go.Literal) and (name := self._find.text(here.at(key))):
                    default = spec.field("Default")
                    found[name] = self._trace(here.at(default)) if default else FALSE
                    if (stage := getattr(spec.field("PreRelease"), "name", "")) in ("Alpha", "Beta"):
                        found[name] = Input("feature", (f"All{stage}",), found[name], is_boolean=True)
        return found

    def _telemetry_feature(self, here: Origin, call: go.Call) -> Value | None:
        ends = self._flow.origins(here.at(argument(call, -1)))
        registered = ends[0].expr
        if len(ends) > 1 or not isinstance(registered, go.Call) or len(registered.arguments) < 2:
            return None
        name, stage = self._find.text(ends[0].at(registered.arguments[0])), registered.arguments[1]
        if name is None or not isinstance(stage, go.Select):
            return None
        return Input("feature", (name,), TRUE if stage.name in ("StageBeta", "StageStable") else FALSE, is_boolean=True)
