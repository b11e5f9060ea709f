"""Helm's built-in objects, as `helm template` 4.2 gives them. Templates call these names."""

import base64
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from bot.base.limits import Budget
from bot.inputs.helm.coalesce import at
from bot.inputs.helm.data import Map, weigh
from bot.inputs.helm.patterns import glob
from bot.inputs.helm.printing import to_yaml
from bot.inputs.helm.values import scalar_text
from bot.inputs.yaml.traced import PLAIN, Spot, Text, join, of_file

_HELMS_FILES = ("Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json")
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


class ChartValues(Map):
    """`.Values`, which has methods that the tables in it do not."""

    def AsMap(self) -> Map:
        return self

    def Table(self, path: str) -> "ChartValues":
        found = at(self, path)
        if not isinstance(found, Map):
            raise TypeError(f"{path} is not a table")
        return ChartValues(found, found.path, found.symbols)

    def PathValue(self, path: str) -> Any:
        found = at(self, path)
        if found is None or isinstance(found, dict):
            raise TypeError(f"{path} is not a value")
        return found

    def YAML(self) -> Text:
        weigh(self, Budget())
        origin = (Spot("", 1), PLAIN)
        return join([to_yaml(self, origin), "\n"], origin)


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
        matches = glob(pattern).fullmatch
        return Files({name: path for name, path in self._paths.items() if matches(name)}, self._read)

    def Lines(self, name: str) -> list[Text]:
        text = self.get(name)
        return [text.cut(*line.span()) for line in re.finditer(r"(?m)^(?!\Z).*$", text)] if text else []

    def AsConfig(self) -> Text:
        return _as_config(tuple((name, path, self._read(path)) for name, path in self._paths.items()))

    def AsSecrets(self) -> Text:
        encoded = {posixpath.basename(name): base64.b64encode(self.get(name).encode()).decode() for name in self}
        return to_yaml(encoded, (Spot("", 1), PLAIN))


@lru_cache(maxsize=4)
def _as_config(files: tuple[tuple[str, str, str], ...]) -> Text:
    """Each file is a name, a path and its content. Every rendering, on both sides of a review, asks for the same."""
    texts = {posixpath.basename(name): of_file(path, content) for name, path, content in files}
    return to_yaml(texts, (Spot("", 1), PLAIN))


def files(paths: Mapping[str, str], read: Callable[[str], str], api_version: str) -> Files:
    """Return `.Files`, which lacks the templates and the files that Helm itself reads."""
    hidden = _HELMS_FILES if api_version == "v1" else (*_HELMS_FILES, "requirements.yaml", "requirements.lock")
    names = [name for name in paths if name not in hidden and not name.startswith("templates/")]
    return Files({name: paths[name] for name in names}, read)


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
        fields[name] = scalar_text(value) if isinstance(value, float) else value
    return fields
