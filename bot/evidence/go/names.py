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
    """The names of a repository's programs. `root` is the module at its top, if there is one."""

    def __init__(self, tree: Tree, root: Module | None) -> None:
        self._built, self._root = _built_names(tree), root

    def of(self, folder: str, module: Module, is_manager: bool, is_only_client: bool) -> tuple[str, ...]:
        """Return names such as `webhook`, `widgets-webhook`, and for the project's main program, `widgets`."""
        own = _own_name(folder)
        module_name = _project(module)
        project_name = _project(self._root or module)
        names = [own, *self._built.get(folder, ())]
        if own:
            names.append(f"{project_name}-{own}")

        is_main = is_only_client or not own or own in _GENERAL
        heads_module = folder.removesuffix("cmd").strip("/") == module.folder
        if is_main:
            names += [module_name, project_name]
        elif heads_module:
            names.append(module_name)
        if is_manager and (is_main or heads_module):
            names += ["manager", "controller"]  # what Kubebuilder's scaffold calls the binary and its image

        spellings = []
        for name in names:
            if name and "$" not in name:  # a Dockerfile's variable is not known
                spellings += [name, name.lower()]
        return tuple(dict.fromkeys(spellings))


def _own_name(folder: str) -> str:
    """Return the last part of a folder that tells programs apart, or an empty string."""
    parts = [part for part in folder.split("/") if part not in ("", "cmd", "main", "src")]
    return parts[-1] if parts else ""


def _project(module: Module) -> str:
    """Return `widgets` for the module `example.com/widgets/v2`."""
    return re.sub(r"/v\d+$", "", module.path).rpartition("/")[2]


def _built_names(tree: Tree) -> dict[str, list[str]]:
    """Return, by the folder that a Dockerfile builds, the names that it gives the binary."""
    found: dict[str, list[str]] = {}
    for path in tree.paths:
        if "file" not in path or not _DOCKERFILE.search(path) or VENDORED.search(path):
            continue
        try:
            text = tree.text(path).replace("\\\n", " ")
        except Unreadable:
            continue
        for command in _BUILD.findall(text):
            if build := _read_build(command):
                binary, target = build
                for context in {"", posixpath.dirname(path)}:  # the Dockerfile does not say which it is built in
                    folder = posixpath.normpath(posixpath.join(context, target))
                    found.setdefault("" if folder == "." else folder, []).append(binary)
    return found


def _read_build(arguments: str) -> tuple[str, str] | None:
    """Return the binary's name and the folder built, from the arguments of `go build`. None without `-o`."""
    words = arguments.replace("-o=", "-o ").split()
    if "-o" not in words[:-1]:
        return None
    output = words.pop(words.index("-o") + 1).strip("\"'")
    binary, target = posixpath.basename(output), words[-1]
    if target.endswith(".go"):
        return binary, posixpath.dirname(target)
    return binary, target if target.startswith((".", "cmd")) else "."
