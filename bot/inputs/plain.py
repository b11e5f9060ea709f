"""Plain manifests: the YAML and JSON files that no other format claims."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from bot.base.limits import Unreadable
from bot.inputs.context import Claims, Values
from bot.inputs.large import manifest_text
from bot.inputs.layout import manifest_root
from bot.inputs.objects.read import Reader
from bot.inputs.yaml.documents import read_documents, without_schemas
from bot.inputs.yaml.merged import Merger, Slot
from bot.inputs.yaml.traced import Spot, of_file
from bot.model.rbac import FormatTraits, Install, InstallId, NotChecked, Ref
from bot.model.results import reused
from bot.trees.inputs import manifests
from bot.trees.tree import Tree

_RBAC_WORDS = re.compile(r"Role|verbs|roleRef|ServiceAccount")
_PATCH_STEP = re.compile(r"""\bop["']?: *["']?(?:add|replace)\b""")
_RBAC_PATCH = re.compile(r"""path["']?: *["']?/(?:rules|subjects|roleRef)(?:/[\w/-]*)?["']?,?$""", re.MULTILINE)


class Plain:
    """Each tree of manifests, such as `config/`, is an install."""

    traits = FormatTraits("plain", packaged=False, assembled=False, templated=False)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._manifests: dict[str, list[str]] = {}  # by root
        self._maybe_templates: set[str] = set()

    def discover(self, claims: Claims, ignores: Callable[[str], bool]) -> list[str]:
        self._maybe_templates = claims.if_templated
        for path in manifests(self._tree):
            if not (path in claims.files or ignores(path)):
                self._manifests.setdefault(manifest_root(self._tree, path), []).append(path)
        return list(self._manifests)

    def files(self, root: str, values: Values) -> set[str]:
        paths = self._manifests.get(root, [])
        link_targets = [self._tree.resolve(path) or path for path in paths if self._tree.entries[path].link]
        return {*paths, *link_targets}

    def read(self, root: str, values: Values, workloads: bool, changed: Collection[str]) -> Install:
        files = self.files(root, values)
        told = root, self._manifests.get(root), workloads, sorted(files & self._maybe_templates)
        fingerprint = self._tree.fingerprint(files)
        return reused(values.cache, "manifests", fingerprint, told, lambda: self._read(root, workloads))

    def _read(self, root: str, workloads: bool) -> Install:
        parsed: dict[str, str] = {}  # The reader looks up comments here.
        reader = Reader(parsed.__getitem__, None)
        real_paths = [self._tree.resolve(path) or path for path in self._manifests.get(root, ())]
        for path in dict.fromkeys(real_paths):
            try:
                content = without_schemas(manifest_text(self._tree, path, reader))
            except Unreadable as problem:
                reader.refuse(path, problem)
                continue
            if "{{" in content and path in self._maybe_templates:
                continue
            _note_json_patch(reader, path, content)
            if _worth_parsing(content, workloads):
                parsed[path] = content
                _read_file(reader, path, content, workloads)
        return _in_one_namespace(reader.install(InstallId(root, self.traits)))


def _note_json_patch(reader: Reader, path: str, content: str) -> None:
    if _PATCH_STEP.search(content) and (patch := _RBAC_PATCH.search(content)):
        line = content.count("\n", 0, patch.start()) + 1
        reason = "it edits a role or a binding, and no kustomization applies it"
        reader.not_checked.append(NotChecked(path, line, "this JSON patch", reason, frozenset({path})))


def _worth_parsing(content: str, workloads: bool) -> bool:
    if "kind" not in content and "rbac.authorization" not in content:
        return False
    return bool(_RBAC_WORDS.search(content)) or (workloads and ("containers" in content or "kubectl" in content))


def _read_file(reader: Reader, path: str, content: str, workloads: bool) -> None:
    documents = Slot(Spot(path, 1))
    merger = Merger(documents, 0, active=True)
    for holds_rbac, problem in read_documents(of_file(path, content), merger, workloads, None):
        if holds_rbac:
            reader.refuse(path, problem)
        else:
            reader.lose_workload(path, problem)
    reader.read(path, documents)


def _in_one_namespace(install: Install) -> Install:
    """Return the install with each account in the first namespace that it is named with.

    Plain manifests leave the namespace to kustomize or kubectl, so an account may be named with and without it.
    """
    accounts = [
        *(binding.subject for binding in install.bindings if binding.subject.kind == "ServiceAccount"),
        *(account.ref for account in install.accounts),
        *(workload.account for workload in install.workloads if workload.account),
    ]
    known = {ref.name: ref for ref in reversed(accounts) if ref.namespace}

    def placed(ref: Ref) -> Ref:
        return ref if ref.namespace or ref.kind != "ServiceAccount" else known.get(ref.name, ref)

    return replace(
        install,
        bindings=tuple(replace(binding, subject=placed(binding.subject)) for binding in install.bindings),
        accounts=tuple(replace(account, ref=placed(account.ref)) for account in install.accounts),
        workloads=tuple(replace(load, account=load.account and placed(load.account)) for load in install.workloads),
    )
