"""Helm's built-in objects, as `helm template` 4.2 gives them. Templates call these names."""

import base64
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bot.inputs.helm.data import Map
from bot.inputs.helm.printing import to_yaml
from bot.inputs.yaml.traced import PLAIN, Spot, Text, of_file

_API_VERSIONS = {
    "admissionregistration.k8s.io": "v1 v1alpha1 v1beta1",
    "apiextensions.k8s.io": "v1 v1beta1",
    "apps": "v1 v1beta1 v1beta2",
    "authentication.k8s.io": "v1 v1alpha1 v1beta1",
    "authorization.k8s.io": "v1 v1beta1",
    "autoscaling": "v1 v2",
    "batch": "v1 v1beta1",
    "certificates.k8s.io": "v1 v1alpha1 v1beta1",
    "coordination.k8s.io": "v1 v1alpha2 v1beta1",
    "discovery.k8s.io": "v1 v1beta1",
    "events.k8s.io": "v1 v1beta1",
    "extensions": "v1beta1",
    "flowcontrol.apiserver.k8s.io": "v1 v1beta1 v1beta2 v1beta3",
    "internal.apiserver.k8s.io": "v1alpha1",
    "networking.k8s.io": "v1 v1beta1",
    "node.k8s.io": "v1 v1alpha1 v1beta1",
    "policy": "v1 v1beta1",
    "rbac.authorization.k8s.io": "v1 v1alpha1 v1beta1",
    "resource.k8s.io": "v1 v1alpha3 v1beta1 v1beta2",
    "scheduling.k8s.io": "v1 v1alpha2 v1beta1",
    "storage.k8s.io": "v1 v1alpha1 v1beta1",
    "storagemigration.k8s.io": "v1beta1",
}


class APIVersions(list[str]):
    def Has(self, version: str) -> bool:
        return version in self


class KubeVersion:
    Major, Minor = "1", "36"
    Version = GitVersion = "v1.36.0"

    def String(self) -> str:
        return self.Version

    __str__ = String


class Files(Map):
    """The chart's own files, by name. Nothing else can be reached from here."""

    def __init__(self, paths: Mapping[str, str], read: Callable[[str], str]) -> None:
        super().__init__(dict.fromkeys(paths, ""))
        self._paths, self._read = paths, read

    def get(self, name: str, default: Any = None) -> Any:
        return of_file(self._paths[name], self._read(self._paths[name])) if name in self._paths else default

    def Get(self, name: str) -> Any:
        return self.get(name, "")

    GetBytes = Get

    def Glob(self, pattern: str) -> "Files":
        as_regex = {"**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", "[": "[", "]": "]", "-": "-"}
        as_regex[","] = "|" if "{" in pattern else ","
        parts = re.findall(r"\*+|.", pattern)
        if sum("*" in part for part in parts) > 4:
            raise TypeError("the pattern has more than 4 wildcards")
        try:
            glob = re.compile("".join(as_regex.get(part[:2], re.escape(part)) for part in parts))
        except re.error:
            raise TypeError("the pattern is not valid") from None
        return Files({name: path for name, path in self._paths.items() if glob.fullmatch(name)}, self._read)

    def Lines(self, name: str) -> list[Text]:
        text = self.get(name)
        return [text.cut(*line.span()) for line in re.finditer(r"(?m)^(?!\Z).*$", text)] if text else []

    def AsConfig(self) -> Text:
        return to_yaml({posixpath.basename(name): self.get(name) for name in self}, (Spot("", 1), PLAIN))

    def AsSecrets(self) -> Text:
        encoded = {posixpath.basename(name): base64.b64encode(self.get(name).encode()).decode() for name in self}
        return to_yaml(encoded, (Spot("", 1), PLAIN))


def release(name: str, namespace: str) -> Map:
    fields = {"Name": name, "Namespace": namespace, "Service": "Helm", "Revision": 1}
    return Map({**fields, "IsInstall": True, "IsUpgrade": False}, ".Release")


def capabilities(api_versions: Iterable[str]) -> Map:
    """Return `.Capabilities`, with these API versions beside Helm's own."""
    served = ["v1"]
    for group, versions in _API_VERSIONS.items():
        served += [f"{group}/{version}" for version in versions.split()]
    helm = Map({"Version": "v4.2.0"}, ".Capabilities.HelmVersion")
    fields = {"APIVersions": APIVersions([*served, *api_versions]), "KubeVersion": KubeVersion(), "HelmVersion": helm}
    return Map(fields, ".Capabilities")


def chart(metadata: Mapping[str, Any]) -> Map:
    """Chart.yaml under Go's field names."""
    fields = Map(dict.fromkeys(("Version", "AppVersion", "Description", "Type", "Home", "KubeVersion"), ""))
    for key, value in metadata.items():
        name = "APIVersion" if key == "apiVersion" else key[:1].upper() + key[1:]
        if isinstance(value, list):
            value = [chart(item) if isinstance(item, dict) else item for item in value]
        fields[name] = f"{value:g}" if isinstance(value, float) else value
    return fields
