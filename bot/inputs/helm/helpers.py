"""The named templates of a chart and its subcharts. A file is parsed only once something in it is called."""

import re
from collections.abc import Iterable
from functools import cached_property

from bot.base.limits import PastLimit, Unreadable
from bot.base.prose import code
from bot.inputs.helm.library import nodes
from bot.inputs.helm.syntax import Source, parse_file

_DEFINE = re.compile(r'\{\{-?\s*(?:define|block)\s+["`]([^"`]+)["`]')
_CALL = re.compile(r'\b(?:include|template)\s+["`]([^"`]+)["`]')


class Helpers:
    def __init__(self, files: Iterable[tuple[str, str, str]], complete: bool) -> None:
        """`files` are (name in the chart, path, content), in Helm's order: of two definitions, the last counts."""
        self._files = list(files)
        self.complete = complete  # False where a dependency is absent, and may define more
        self._found: dict[str, tuple[Source, nodes.ListNode] | Unreadable] = {}
        self.used: set[str] = set()  # the paths of the files that were looked in

    @cached_property
    def _definitions(self) -> dict[str, list[tuple[str, str, str]]]:
        """For each name, the files that may define it: (path, content, the text of that definition)."""
        definitions = {name: [(path, content, content)] for name, path, content in self._files}
        for _, path, content in self._files:
            defines = list(_DEFINE.finditer(content))
            for define, end in zip(defines, [*(found.start() for found in defines[1:]), len(content)], strict=False):
                definitions.setdefault(define[1], []).insert(0, (path, content, content[define.start() : end]))
        return definitions

    def find(self, name: str) -> tuple[Source, nodes.ListNode]:
        """Return the file that defines a named template, and its body. Raises `Unreadable` if there is none."""
        if name not in self._found:
            try:
                self._found[name] = self._parse(name)
            except Unreadable as error:
                self._found[name] = error
        self.used.update(path for path, _, _ in self._definitions.get(name, ()))
        found = self._found[name]
        if isinstance(found, Unreadable):
            raise found
        return found

    def _parse(self, name: str) -> tuple[Source, nodes.ListNode]:
        for path, content, definition in self._definitions.get(name, ()):
            source = parse_file(path, content)
            if name in source.defines:
                return source, source.defines[name]
            if definition is content and name.endswith(path.rpartition("/")[2]):
                return source, source.root
        raise Unreadable(f"the helper {code(name)} is not defined" + ("" if self.complete else " in this repository"))

    def adopt(self, source: Source) -> None:
        """Take in what a string given to `tpl` defines."""
        self._found.update({name: (source, body) for name, body in source.defines.items()})

    def refuse(self, name: str, error: PastLimit) -> None:
        """A helper that used up one template's steps is not run again for the next."""
        self._found[name] = error

    def reach(self, content: str) -> list[str]:
        """A template's text, then that of each helper that it names, directly or not."""
        texts, seen = [content], set()
        for text in texts:
            for name in _CALL.findall(text):
                if name not in seen:
                    seen.add(name)
                    texts.extend(definition for _, _, definition in self._definitions.get(name, ()))
        return texts
