"""RBAC inside something else: a task, a ConfigMap, another controller's object, values for a chart that is elsewhere.

It is only recognised, since what becomes of it is up to another tool.
"""

import re
from collections.abc import Iterator

from bot.base.prose import code
from bot.inputs.foreign import Foreign, content_of, deployers, documents

_RBAC_VERSION = re.compile(r"""[ -]*+(apiVersion): *["']?rbac\.authorization\.k8s\.io/""")
_GRANTING = re.compile(r"^[ -]*+(?:rules|roleRef):", re.MULTILINE)
_API_GROUPS = re.compile(r"[ {-]*+(apiGroups):")
_VERBS = re.compile(r"\bverbs:")
_KIND = re.compile(r"""^kind: *["']?(\w+)""", re.MULTILINE)
_READ_KINDS = ("List", "Role", "RoleBinding", "Transformer")  # by how they end
_JSON_PATCH = re.compile(r"^[ {-]*+op:", re.MULTILINE)
_REASON = "rbac-bot does not know what is made of it"


def nested(path: str, text: str) -> Iterator[Foreign]:
    """Yield each role or binding below the top of a document, and each rule in a document that has no kind."""
    if "rbac.authorization" not in text and "apiGroups" not in text:
        return
    for lines, document in documents(text):
        kind = _KIND.search(document)
        if kind and (kind[1] == "Template" or kind[1].endswith(_READ_KINDS)):
            continue
        if _JSON_PATCH.search(document) or _is_indented(document) or any(deployers(path, document)):
            continue
        blocks = list(_mappings(document, _RBAC_VERSION, _GRANTING))
        if not blocks and not kind:
            blocks = list(_mappings(document, _API_GROUPS, _VERBS))
        what = f"RBAC inside this {code(kind[1])}" if kind else "RBAC in a file that is no manifest"
        for index, block in blocks:
            yield Foreign(lines.start + index, lines, what, _REASON, content_of(block))


def _is_indented(document: str) -> bool:
    """A manifest may be indented as a whole."""
    return not re.search(r"^(?!---)\S", document, re.MULTILINE)


def _mappings(document: str, key: re.Pattern[str], holding: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Yield the line from 0 and the text of each inner mapping with the key. It goes by indents, also in strings."""
    lines = document.split("\n")
    end = 0
    for index, line in enumerate(lines):
        found = key.match(line) if index >= end else None
        if not found or not (column := found.start(1)):
            continue
        start = index
        while start > end and _is_within(lines[start], column):
            start -= 1
        end = index + 1
        while end < len(lines) and _is_within(lines[end], column):
            end += 1
        block = "\n".join(lines[start:end])
        if holding.search(block):
            yield index, block


def _is_within(line: str, column: int) -> bool:
    return not line[:column].strip()
