"""An Argo CD `Application`, as its repo server reads the sources that are charts."""

import posixpath
import re

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.helm.declared import Assignment, ChartFile, Declared
from bot.inputs.kustomize.nodes import Fields, Word, at, is_true, mappings, text, word, words
from bot.inputs.kustomize.values import as_values, inline_values
from bot.inputs.releases.objects import Surroundings, place_of
from bot.model.charts import ChartRequest

GROUP = "argoproj.io"
_FIXED_REVISION = re.compile(r"v?\d+\.\d+\.\d+\S*|[0-9a-f]{7,40}")


def releases_of(document: Fields, around: Surroundings) -> list[Declared]:
    """Return a release for each source that is a chart. With `sources`, Argo CD does not look at `source`."""
    single = at(document, "spec", "source")
    sources = mappings(document, "spec", "sources") or ([single] if isinstance(single, Fields) else [])
    charts = [source for source in sources if _request(source)]
    found = [_release(document, source, sources, around) for source in charts]
    if len(found) > 1:
        for declared in found:
            declared.key += f".{declared.source[1]}"
    for source in sources:
        if found and not _request(source) and (text(source, "path") or not text(source, "ref")):
            found[0].skip(source.place, "a source that is no chart", "what it installs was not read", source)
    return found


def _request(source: Fields) -> ChartRequest | None:
    """A chart's repository with no scheme is an OCI registry. With `oci://`, the address may be the chart's own."""
    url, name = str(text(source, "repoURL")).rstrip("/"), str(text(source, "chart"))
    version = str(text(source, "targetRevision"))
    if url.startswith("oci://") and "helm" in source and not name:
        url, _, name = url.rpartition("/")
    elif url.startswith("oci://") and url.endswith(f"/{name}"):
        url = url.removesuffix(f"/{name}")
    if not name:
        return None
    url = url if "://" in url else f"oci://{url}"
    return ChartRequest(url, name, "", version) if version.startswith("sha256:") else ChartRequest(url, name, version)


def _release(document: Fields, source: Fields, sources: list[Fields], around: Surroundings) -> Declared:
    name, helm, request = text(document, "metadata", "name"), source.get("helm"), _request(source)
    assert request is not None
    declared = Declared(
        what=f"the Argo CD `Application` {code(name)}",
        key=str(name),
        place=place_of(source, "targetRevision"),
        release=str(text(helm, "releaseName") or name),
        namespace=str(text(helm, "namespace") or text(document, "spec", "destination", "namespace") or "default"),
        source=request,
        api_versions=[str(version) for version in words(helm, "apiVersions")],
    )
    for file in words(helm, "valueFiles"):
        _value_file(declared, file, sources, around, is_true(helm, "ignoreMissingValueFiles"))
    if isinstance(at(helm, "valuesObject"), Fields):  # It takes the place of `values`.
        declared.values.append(as_values(at(helm, "valuesObject")))
    elif inline := word(helm, "values"):
        try:
            declared.values.append(inline_values(inline))
        except Unreadable as problem:
            declared.unread.append(problem)
    for parameter in mappings(helm, "parameters"):
        _parameter(declared, parameter)
    if from_files := mappings(helm, "fileParameters"):
        declared.skip(from_files[0].place, "the `fileParameters`", "they are not read", from_files)
    return declared


def _value_file(declared: Declared, file: Word, sources: list[Fields], around: Surroundings, optional: bool) -> None:
    """`$name/path` lies in another source. That is taken to be this repository, if it has the file."""
    if not file.startswith("$") and "://" not in file:
        declared.values.append(ChartFile(file.lstrip("/"), file.place, optional))
        return
    ref, _, name = file[1:].partition("/")
    source = next((source for source in sources if text(source, "ref") == ref), None)
    path = around.files.locate("", posixpath.normpath(name))
    if path is not None:
        declared.files.add(path)
    what = f"the values file {code(file[:200].partition('?')[0])}"
    if source is None or path is None or path not in around.files.tree.entries:
        declared.skip(file.place, what, "it is not in the repository", source)
    elif _FIXED_REVISION.fullmatch(text(source, "targetRevision")):
        declared.skip(file.place, what, "it is read from a fixed revision", source)
    else:
        declared.values.append(around.values_file(path, declared))


def _parameter(declared: Declared, parameter: Fields) -> None:
    """Argo CD escapes the commas of a value, unless it is a list in braces."""
    value, place = str(text(parameter, "value")), place_of(parameter, "value")
    if re.search(r"\$\{?ARGOCD_", value):
        declared.skip(place, f"the parameter {code(text(parameter, 'name'))}", "it comes from the cluster")
    if not (value.startswith("{") and value.endswith("}")):
        value = re.sub(r"(?<!\\),", r"\\,", value)
    declared.assignments.append(
        Assignment(str(text(parameter, "name")), value, place, is_true(parameter, "forceString"))
    )
