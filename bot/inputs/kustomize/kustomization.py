"""One kustomization file: what it lists, the steps that it takes, and what of it cannot be followed."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.kustomize.charts import Inflation, declared_chart
from bot.inputs.kustomize.fields import folded, read_fields, unknown_fields
from bot.inputs.kustomize.files import Files, objects
from bot.inputs.kustomize.nodes import Fields, Node, Word, at, fault, is_true, items, mappings, text, word, words
from bot.inputs.kustomize.patches import Patch
from bot.inputs.kustomize.replacements import Replacements
from bot.inputs.kustomize.state import Step, field_specs
from bot.inputs.kustomize.transformers import Affix, Generator, Image, Metadata, Namespace, metadata_specs
from bot.model.rbac import NotChecked, Place
from bot.trees.inputs import KUSTOMIZATIONS

_REMOTE = re.compile(r"[a-z][a-z0-9+]*(?:://|::)|[\w.-]+@[\w.-]+[:/]|[\w-]+(?:\.[\w-]+)+[:/]|.*\?(?:ref|version)=")
_TEMPLATED = re.compile(r"\{\{|\{%")
_MOST_NAME = 200
_HARMLESS = ("ReplicaCountTransformer", "HashTransformer", "SortOrderTransformer")


@dataclass(frozen=True)
class Entry:
    """A resource file or the folder of another kustomization."""

    path: str
    is_folder: bool
    place: Place


@dataclass
class Kustomization:
    path: str
    is_component: bool = False
    resources: list[Entry] = field(default_factory=list)
    generators: list[Step] = field(default_factory=list)
    components: list[Entry] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    configurations: list[str] = field(default_factory=list)
    variables: list[Fields] = field(default_factory=list)
    files: set[str] = field(default_factory=set)  # all that it names, there or not, but for other kustomizations'
    plugin_folders: list[str] = field(default_factory=list)  # kustomizations that only list its transformers
    incomplete: bool = False  # it may have objects that are not read
    has_charts: bool = False
    unread: list[Unreadable] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)

    @property
    def folders(self) -> list[str]:
        """The kustomizations that it includes."""
        return [entry.path for entry in (*self.resources, *self.components) if entry.is_folder]


def paths_in(folder: str) -> list[str]:
    """Return each path that the folder's kustomization could have."""
    return [posixpath.join(folder, name) for name in KUSTOMIZATIONS]


def load(files: Files, folder: str) -> Kustomization | None:
    """Return the folder's kustomization, if it has one."""
    present = [path for path in paths_in(folder) if path in files.tree.entries]
    if not present:
        return None
    real_path = files.tree.resolve(present[0]) or present[0]
    found = Kustomization(real_path, files={*present, real_path})
    try:
        if len(present) > 1:
            raise fault("its folder has another kustomization, and kustomize reads only one", Place(present[1], 1))
        fields = read_fields(files, real_path)
        if "fluxcd.io/" in text(fields, "apiversion"):  # Flux has a kind of this name. It is a manifest like any other.
            return None
        _Loader(files, folder, found).read(fields)
    except Unreadable as problem:
        found.incomplete = True
        if files.is_available(real_path) and _TEMPLATED.search(files.text(real_path)):
            reason = "it is a template for another tool"
            found.not_checked.append(NotChecked(real_path, None, "this kustomization", reason, frozenset({real_path})))
        else:
            found.unread.append(problem)
    return found


class _Loader:
    def __init__(self, files: Files, folder: str, found: Kustomization) -> None:
        self.files, self.folder, self.found = files, folder, found

    def read(self, document: Fields) -> None:
        found = self.found
        for key in unknown_fields(document):
            self._skip(key.place, f"the field {code(key.written)}", "kustomize 5 has none of that name")
        found.is_component = text(document, "kind") == "Component"
        found.resources += self._entries([*words(document, "resources"), *words(document, "bases")], "resource")
        found.components += self._entries(words(document, "components"), "component")
        found.configurations += filter(None, [self._file(name, "file") for name in words(document, "configurations")])
        found.variables += mappings(document, "vars")
        self._generators(document)
        self._charts(document)
        found.steps += self._steps(document)
        for plugin in self._plugins(words(document, "transformers")):
            found.steps += self._transformer(plugin)

    def _skip(self, place: Place, what: str, reason: str, *inputs: str) -> None:
        self.found.not_checked.append(NotChecked(*place, what, reason, frozenset(inputs)))

    def _entries(self, names: list[Word], noun: str) -> Iterator[Entry]:
        tree = self.files.tree
        for name in names:
            path = self.files.locate(self.folder, name)
            if path is not None and any(one in tree.entries for one in paths_in(path)):
                yield Entry(path, True, name.place)
            elif file := self._file(name, noun):
                yield Entry(file, False, name.place)
            else:
                self.found.incomplete = True
                self.found.files.update(paths_in(path) if path is not None else ())

    def _file(self, name: Word, noun: str) -> str | None:
        """Return the file that an entry names. One that is not there may be made or fetched before a build."""
        path = self.files.locate(self.folder, name)
        if path is not None:
            self.found.files.update((path, posixpath.normpath(posixpath.join(self.folder, name))))
        if path in self.files.tree.entries:
            return path
        shown = code(name[:_MOST_NAME])
        if _REMOTE.match(name):
            self._skip(name.place, f"the remote {noun} {shown}", "it is not fetched")
        elif path is not None and self.files.tree.below(path):
            self._skip(name.place, f"the {noun} {shown}", "that folder has no kustomization")
        else:
            self._skip(name.place, f"the {noun} {shown}", "it is not in the repository")
        return None

    def _generators(self, document: Fields) -> None:
        never_hashed = is_true(folded(document.get("generatoroptions")), "disableNameSuffixHash")
        for kind in "ConfigMap", "Secret":
            for entry in mappings(folded(document.get(f"{kind.lower()}generator"))):
                self._generator(kind, entry, never_hashed)
        for plugin in self._plugins(words(document, "generators")):
            kind = text(plugin, "kind")
            if text(plugin, "apiVersion") == "builtin" and kind in ("ConfigMapGenerator", "SecretGenerator"):
                entry = plugin.with_field("name", at(plugin, "metadata", "name"))
                entry = entry.with_field("namespace", at(plugin, "metadata", "namespace"))
                self._generator(kind.removesuffix("Generator"), entry, never_hashed=False)
            else:
                self._plugin_not_run(plugin, "generator")
                self.found.incomplete = True

    def _generator(self, kind: str, entry: Fields, never_hashed: bool) -> None:
        names = [*words(entry, "envs"), *filter(None, [word(entry, "env")])] if kind == "ConfigMap" else []
        env_files = [path for name in names if (path := self.files.locate(self.folder, name))]
        self.found.files.update(env_files)
        hashed = not (never_hashed or is_true(entry, "options", "disableNameSuffixHash"))
        self.found.generators.append(Generator(kind, entry, hashed, env_files))

    def _charts(self, document: Fields) -> None:
        for entry in [*mappings(document, "helmcharts"), *mappings(document, "helmchartinflationgenerator")]:
            declared = declared_chart(self.files, self.found.path, document, entry)
            self.found.files |= declared.files
            self.found.generators.append(Inflation(declared, self.found.path))
            self.found.has_charts = True

    def _steps(self, document: Fields) -> Iterator[Step]:
        """Yield the steps in kustomize's order, which is not that of the file."""
        for entry in [*words(document, "patchesstrategicmerge"), *items(folded(document.get("patches")))]:
            yield from self._patch(entry)
        if namespace := word(document, "namespace"):
            yield Namespace(namespace)
        if prefix := text(document, "nameprefix"):
            yield Affix(prefix=prefix)
        if suffix := text(document, "namesuffix"):
            yield Affix(suffix=suffix)
        yield from _metadata_steps(document)
        for entry in items(folded(document.get("patchesjson6902"))):
            yield from self._patch(entry, renames=False)
        for key in "images", "imagetags":
            yield from map(Image, mappings(folded(document.get(key))))
        yield from self._replacements(mappings(folded(document.get("replacements"), depth=7)))

    def _patch(self, entry: Node, renames: bool = True) -> Iterator[Step]:
        """An entry is a mapping. In the older spellings, it is a file's name or the patch itself."""
        if isinstance(entry, Word):
            entry = Fields(entry.place, [("patch" if _is_inline(entry) else "path", entry)])
        if not isinstance(entry, Fields):
            return
        name, inline = word(entry, "path"), word(entry, "patch") or word(entry, "jsonOp")
        path = self._file(name, "patch") if name else None
        target = entry.get("target")
        if not name and not inline:
            self.found.unread.append(fault("this patch has neither a `path` nor a `patch`", entry.place))
        if path or inline:
            selector = target if isinstance(target, Fields) else None
            yield Patch(entry.place, path, inline, selector, entry.get("options"), renames)

    def _replacements(self, entries: list[Fields]) -> Iterator[Step]:
        for entry in entries:
            name = word(entry, "path")
            if name is None:
                yield Replacements(entry)
            elif path := self._file(name, "file"):
                yield Replacements(entry, path)

    def _plugins(self, names: list[Word]) -> Iterator[Fields]:
        """Yield the configuration of each transformer or generator: inline, in a file, or listed in a folder."""
        for name in names:
            if _is_inline(name):
                yield from objects(self.files.inline(name))
                continue
            for entry in self._entries([name], "plugin"):
                for path in self._listed_plugins(entry) if entry.is_folder else [entry.path]:
                    yield from objects(self.files.documents(path))

    def _listed_plugins(self, entry: Entry) -> list[str]:
        self.found.plugin_folders.append(entry.path)
        path = next(one for one in paths_in(entry.path) if one in self.files.tree.entries)
        document = read_fields(self.files, path)
        inner = _Loader(self.files, entry.path, self.found)
        listed = list(inner._entries(words(document, "resources"), "plugin"))
        self.found.files.add(path)
        # A namespace given to plugins changes only the one that sets a namespace.
        texts = [self.files.text(one.path) for one in listed if self.files.is_available(one.path)]
        harmless = set() if any("NamespaceTransformer" in content for content in texts) else {"namespace"}
        if document.keys() - {"apiversion", "kind", "resources", *harmless} or any(one.is_folder for one in listed):
            self._skip(entry.place, f"the plugins in {code(entry.path)}", "only the files that it lists are read", path)
        return [one.path for one in listed if not one.is_folder]

    def _transformer(self, plugin: Fields) -> Iterator[Step]:
        kind = text(plugin, "kind") if text(plugin, "apiVersion") == "builtin" else ""
        specs = field_specs(plugin, "fieldSpecs")
        if kind in ("PatchTransformer", "PatchJson6902Transformer"):
            yield from self._patch(plugin, renames=kind == "PatchTransformer")
        elif kind == "PatchStrategicMergeTransformer":
            for entry in [*words(plugin, "paths"), word(plugin, "patches")]:
                yield from self._patch(entry)
        elif kind == "ReplacementTransformer":
            yield from self._replacements(mappings(plugin, "replacements"))
        elif kind in ("PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer"):
            yield Affix(text(plugin, "prefix"), text(plugin, "suffix"), specs)
        elif kind == "NamespaceTransformer":
            if namespace := word(plugin, "metadata", "namespace"):
                subjects = text(plugin, "setRoleBindingSubjects") or "defaultOnly"
                yield Namespace(namespace, specs, is_true(plugin, "unsetOnly"), subjects)
        elif kind in ("LabelTransformer", "AnnotationsTransformer", "ImageTagTransformer"):
            given = next(filter(None, map(plugin.get, ("labels", "annotations", "imageTag"))), None)
            if isinstance(given, Fields):
                yield Image(given) if kind == "ImageTagTransformer" else Metadata(given, specs)
        elif kind not in _HARMLESS:
            self._plugin_not_run(plugin, "transformer")

    def _plugin_not_run(self, plugin: Fields, noun: str) -> None:
        self._skip(plugin.place, f"the {noun} {code(text(plugin, 'kind'))}", "plugins are not run", plugin.place.path)


def _is_inline(entry: str) -> bool:
    return "\n" in entry.strip() or entry.lstrip().startswith("{")


def _metadata_steps(document: Fields) -> Iterator[Step]:
    for entry in mappings(folded(document.get("labels"))):
        pairs, selectors = entry.get("pairs"), is_true(entry, "includeSelectors")
        specs = metadata_specs("labels", selectors or is_true(entry, "includeTemplates"), selectors)
        if isinstance(pairs, Fields):
            yield Metadata(pairs, [*specs, *field_specs(entry, "fields")], "commonLabels" if selectors else "")
    for key, name in ("commonLabels", "labels"), ("commonAnnotations", "annotations"):
        pairs = document.get(key.lower())
        if isinstance(pairs, Fields):
            yield Metadata(pairs, metadata_specs(name, templates=True, selectors=name == "labels"), key)
