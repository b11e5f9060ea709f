"""What an image or a command may call a program."""

import posixpath
import re

from bot.evidence.go.modules import Module
from bot.limits import Unreadable
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree

_DOCKERFILE = re.compile(r"(?:^|/)(?:Docker|Container)file[^/]*$")
_BUILD = re.compile(r"\bgo build\b([^\n;&]*)")


def built_names(tree: Tree) -> dict[str, list[str]]:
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


def program_names(folder: str, module: Module, built: dict[str, list[str]], is_manager: bool) -> tuple[str, ...]:
    inside = folder[len(module.folder) :].strip("/")
    own = [part for part in inside.split("/") if part not in ("", "cmd", "main", "src")][-1:]
    names = [*own, *built.get(folder, ())]
    if not own or own[0] in ("manager", "operator", "controller", "controller-manager"):
        names.append(re.sub(r"/v\d+$", "", module.path).rpartition("/")[2])
        # The names that Kubebuilder's scaffold gives the binary and its image.
        names += ["manager", "controller"] if is_manager else []
    return tuple(dict.fromkeys(name for name in names if name and "$" not in name))
