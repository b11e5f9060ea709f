"""A Flux `HelmRelease`, as helm-controller and source-controller read it."""

import posixpath

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.helm.declared import Assignment, ChartFile, Declared
from bot.inputs.kustomize.nodes import Fields, Word, at, is_true, mappings, text, word, words
from bot.inputs.kustomize.resources import Resource
from bot.inputs.kustomize.values import as_values, inline_values
from bot.inputs.releases.objects import VARIABLE, Surroundings, namespace_of, place_of, words_in
from bot.model.charts import ChartRequest, NotFetched

GROUP = "helm.toolkit.fluxcd.io"
SOURCES = "source.toolkit.fluxcd.io"


class HelmRelease:
    """`used` are the objects that decide what it installs."""

    def __init__(self, document: Fields, around: Surroundings) -> None:
        self._document, self._around = document, around
        self.used = [document]
        name, target = text(document, "metadata", "name"), text(document, "spec", "targetNamespace")
        self.declared = Declared(
            what=f"the Flux `HelmRelease` {code(name)}",
            key=str(name),
            place=document.place,
            release=str(text(document, "spec", "releaseName") or (f"{target}-{name}" if target else name)),
            namespace=str(target or namespace_of(document) or "default"),
            source=NotFetched("it names none", tried=False),
        )
        self._chart()
        self._values()
        if renderers := mappings(document, "spec", "postRenderers"):
            self.declared.skip(renderers[0].place, "the `postRenderers`", "they are not applied", renderers)

    def _chart(self) -> None:
        if isinstance(template := at(self._document, "spec", "chart", "spec"), Fields):
            self._from_template(template, self._document)
        elif isinstance(reference := at(self._document, "spec", "chartRef"), Fields):
            self.declared.place = reference.place
            source = self._source(reference, self._document, ("OCIRepository", "HelmChart"))
            if source and text(source, "kind") == "OCIRepository":
                self._from_registry(source)
            elif source and isinstance(template := source.get("spec"), Fields):
                self._from_template(template, source)

    def _from_template(self, template: Fields, owner: Fields) -> None:
        declared = self.declared
        declared.place = place_of(template, "version" if "version" in template else "chart")
        optional = is_true(template, "ignoreMissingValuesFiles")
        declared.defaults = [ChartFile(str(name), name.place, optional) for name in words(template, "valuesFiles")]
        name, version = str(text(template, "chart")), str(text(template, "version"))
        reference = at(template, "sourceRef")
        source = self._source(reference, owner, ("HelmRepository",)) if isinstance(reference, Fields) else None
        if source:
            self._ask(ChartRequest(str(text(source, "spec", "url")).rstrip("/"), name, version))
        else:
            declared.unjudged.append(template)

    def _from_registry(self, source: Fields) -> None:
        """A digest wins over a range, and that over a tag."""
        field = next((key for key in ("digest", "semver", "tag") if text(source, "spec", "ref", key)), "")
        wanted = str(text(source, "spec", "ref", field)) or "latest"
        repository, _, name = text(source, "spec", "url").rstrip("/").rpartition("/")
        self.declared.place = place_of(source, "spec", "ref", field)
        if text(source, "spec", "ref", "semverFilter") and field == "semver":
            self.declared.source = NotFetched("its `semverFilter` is not applied", tried=False)
            self.declared.unjudged.append(source.get("spec"))
        else:
            self._ask(ChartRequest(repository, name, *((wanted, "") if field == "semver" else ("", wanted))))

    def _ask(self, request: ChartRequest) -> None:
        self.declared.source = request
        if any(map(VARIABLE.search, request)):
            self.declared.source = NotFetched("a variable from the cluster decides which it is", tried=False)
            self.declared.unjudged.append(request)

    def _source(self, reference: Fields, owner: Fields, kinds: tuple[str, ...]) -> Fields | None:
        kind, name = text(reference, "kind"), text(reference, "name")
        named = f"the {code(kind)} {code(name)}"
        if kind not in kinds:
            self.declared.source = NotFetched(f"it comes from {named}, which is no chart repository", tried=False)
            return None
        found = self._find(kind, name, text(reference, "namespace") or namespace_of(owner))
        if found is None:
            self.declared.source = NotFetched(f"{named} is not in the repository", tried=False)
            return None
        self.used.append(found.document)
        return found.document

    def _find(self, kind: str, name: str, namespace: str) -> Resource | None:
        return self._around.find(kind, name, namespace, self._document.place.path)

    def _values(self) -> None:
        """Each entry of `valuesFrom` goes on top of the one before, then `values`, and last each `targetPath`."""
        for reference in mappings(self._document, "spec", "valuesFrom"):
            try:
                self._values_from(reference)
            except Unreadable as problem:
                self.declared.unread.append(problem)
        inline = at(self._document, "spec", "values")
        self.declared.values.append(as_values(inline))
        if variable := next(filter(VARIABLE.search, words_in(inline)), None):
            self.declared.skip(variable.place, "the variables in the values", "they come from the cluster")

    def _values_from(self, reference: Fields) -> None:
        declared = self.declared
        kind, name, key = (
            text(reference, "kind"),
            text(reference, "name"),
            text(reference, "valuesKey") or "values.yaml",
        )
        found = self._find(kind, name, namespace_of(self._document)) if kind == "ConfigMap" else None
        content = word(found.document, "data", key) if found else None
        target = text(reference, "targetPath")
        if found:
            self.used.append(found.document)
        if content and target:
            quoted = len(content) > 1 and content[0] == content[-1] and content[0] in "'\""
            value = content[1:-1] if quoted else str(content)
            declared.assignments.append(Assignment(str(target), value, content.place, as_string=quoted))
        elif content:
            declared.values.append(inline_values(content))
        elif found and not target and (path := self._generated_from(found.document, key)):
            declared.values.append(self._around.values_file(path, declared))
        else:
            what = f"the values in the {code(kind)} {code(name)}"
            declared.skip(reference.place, what, "they come from the cluster", reference)

    def _generated_from(self, config_map: Fields, key: str) -> str | None:
        """Return the file that a `configMapGenerator` puts under this key. What it makes has the entry's place."""
        files, home = self._around.files, config_map.place.path
        for document in files.documents(home):
            for entry in mappings(document, "configMapGenerator"):
                sources: list[Word] = words(entry, "files") if entry.place == config_map.place else []
                for source in sources:
                    named, _, name = source.rpartition("=")
                    if (named or posixpath.basename(name)) == key:
                        return files.locate(posixpath.dirname(home), name)
        return None
