"""A kustomization's `helmCharts`. What each renders joins the build, so that patches and prefixes apply to it."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.helm.data import Map
from bot.inputs.helm.declared import ChartFile, Declared, inflate
from bot.inputs.helm.format import Helm
from bot.inputs.helm.values import load_file
from bot.inputs.kustomize.files import Files, objects
from bot.inputs.kustomize.nodes import Fields, Word, fault, parse_rendered, text, word, words
from bot.inputs.kustomize.resources import Resource
from bot.inputs.kustomize.state import State
from bot.inputs.kustomize.values import as_values
from bot.inputs.yaml.documents import document_ranges
from bot.model.charts import ChartRequest, NotFetched
from bot.model.rbac import InstallId


@dataclass(frozen=True)
class Inflation:
    declared: Declared
    home: str

    def apply(self, state: State) -> None:
        values = state.files.values
        if values is None:
            state.incomplete = True
            return
        install, rendered, loader = inflate(
            state.files.tree, self.declared, self.home, InstallId("", Helm.traits), values
        )
        state.files.adopt(loader.unpacked)
        state.foreign += install.foreign
        state.not_checked |= dict.fromkeys(install.not_checked)
        state.unread |= dict.fromkeys(fault(entry.reason, entry.place) for entry in install.unread)
        state.incomplete |= bool(install.unread or install.not_checked)
        for output in rendered:
            for start, end in document_ranges(output):
                with suppress(Unreadable):  # If it may hold RBAC, it is among the install's unread.
                    documents = objects(parse_rendered(output.cut(start, end)))
                    state.budget.spend(len(documents))
                    state.resources += [Resource.of(document) for document in documents if text(document, "kind")]


def declared_chart(files: Files, home: str, kustomization: Fields, entry: Fields) -> Declared:
    """`kustomization` has its keys in lower case. An entry may also be spelled as in `helmChartInflationGenerator`."""
    folder = posixpath.dirname(home)
    name = str(text(entry, "name") or text(entry, "chartName"))
    version = word(entry, "version") or word(entry, "chartVersion")
    release = str(text(entry, "releaseName") or "release-name")
    namespace = text(entry, "namespace") or text(entry, "releaseNamespace") or text(kustomization, "namespace")
    chart_home = text(kustomization, "helmglobals", "chartHome") or text(entry, "chartHome") or "charts"
    declared = Declared(
        what="the `helmCharts` entry " + code(f"{name} {version or ''}".strip()),
        key=name if release in (name, "release-name") else f"{release}.{name}",
        place=version.place if version else entry.place,
        release=release,
        namespace=str(namespace or "default"),
        source=_source(files, posixpath.join(folder, chart_home), entry, name, str(version or "")),
        api_versions=[str(one) for one in words(entry, "apiVersions")],
    )
    if isinstance(declared.source, str):
        declared.files.update(files.tree.below(declared.source))
    _add_values(declared, files, home, entry)
    return declared


def _source(files: Files, chart_home: str, entry: Fields, name: str, version: str) -> ChartRequest | str | NotFetched:
    """Kustomize pulls a chart only if its folder lacks it. A pulled version has a folder of its own."""
    repository = str(text(entry, "repo") or text(entry, "chartRepoUrl")).rstrip("/")
    local = files.locate(chart_home, f"{name}-{version}/{name}" if repository and version else name)
    if local is not None and posixpath.join(local, "Chart.yaml") in files.tree.entries:
        return local
    if repository:
        return ChartRequest(repository, name, version)
    return NotFetched("it has no `repo`, and is not in the repository", tried=False)


def _add_values(declared: Declared, files: Files, home: str, entry: Fields) -> None:
    def read(name: Word) -> Map:
        path = files.locate(posixpath.dirname(home), name)
        if path is not None:
            declared.files.add(path)
        if path is None or path not in files.tree.entries:
            declared.skip(name.place, f"the values file {code(name.partition('?')[0])}", "it is not in the repository")
            return Map()
        try:
            return load_file(path, files.tree.text(path))
        except Unreadable as problem:
            declared.unread.append(Unreadable(str(problem), problem.line, path))
            return Map()

    inline = as_values(entry.get("valuesInline") or entry.get("valuesLocal"))
    if inline:
        declared.files.add(home)
    name = word(entry, "valuesFile") or word(entry, "values")
    from_file = read(name) if name else ChartFile("values.yaml", entry.place, optional=True)
    mode = text(entry, "valuesMerge") if inline else ""
    orders: dict[str, list[Map | ChartFile]] = {"merge": [inline, from_file], "replace": [inline]}
    declared.values += orders.get(mode, [from_file, inline])
    declared.values += map(read, words(entry, "additionalValuesFiles"))
