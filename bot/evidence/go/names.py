"""What an image or a command may call a program."""

import posixpath
import re

from bot.base.limits import Unreadable
from bot.evidence.go.modules import Module
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

_DOCKERFILE = re.compile(r"(?:^|/)(?:Docker|Container)file[^/]*$")
_BUILD = re.compile(r"\bgo build\b([^\n;&]*)")
_GENERAL = ("manager", "operator", "controller", "controller-manager")


class Names:
    def __init__(self, tree: Tree, root: Module | None) -> None:
        self._built, self._root = _built_names(tree), root

    def of(self, folder: str, module: Module, is_manager: bool, is_only_client: bool) -> tuple[str, ...]:
        """As in `webhook`, `widgets-webhook`, and for the project's main program, `widgets`."""
        own = [part for part in folder.split("/") if part not in ("", "cmd", "main", "src")][-1:]
        projects = [_project(it) for it in (module, self._root) if it]
        names = [
            *own,
            *self._built.get(folder, ()),
            *(f"{project}-{name}" for project in projects[-1:] for name in own),
        ]
        is_main = is_only_client or not own or own[0] in _GENERAL
        heads_module = folder.removesuffix("cmd").strip("/") == module.folder
        names += projects if is_main else projects[:1] if heads_module else []
        if is_manager and (is_main or heads_module):
            names += ["manager", "controller"]  # what Kubebuilder's scaffold calls the binary and its image
        return tuple(dict.fromkeys(form for name in names for form in (name, name.lower()) if name and "$" not in name))


def _project(module: Module) -> str:
    return re.sub(r"/v\d+$", "", module.path).rpartition("/")[2]


def _built_names(tree: Tree) -> dict[str, list[str]]:
    """By the folder that a Dockerfile builds, the names that it gives the binary."""
    found: dict[str, list[str]] = {}
    for path in tree.paths:
        if "file" not in path or not _DOCKERFILE.search(path) or VENDORED.search(path):
            continue
        try:
            text = tree.text(path).replace("\\\n", " ")
        except Unreadable:
            continue
        for command in _BUILD.findall(text):
            words = command.replace("-o=", "-o ").split()
            if "-o" in words[:-1]:
                output = words.pop(words.index("-o") + 1).strip("\"'")
                target = words[-1] if words[-1].endswith(".go") or words[-1].startswith((".", "cmd")) else "."
                target = posixpath.dirname(target) if target.endswith(".go") else target
                for base in {"", posixpath.dirname(path)}:
                    folder = posixpath.normpath(posixpath.join(base, target))
                    found.setdefault("" if folder == "." else folder, []).append(posixpath.basename(output))
    return found
