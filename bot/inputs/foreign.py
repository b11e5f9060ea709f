"""Files that can decide access, in a language that is not read. They are only recognised."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from bot.base.limits import Unreadable
from bot.base.prose import code
from bot.inputs.yaml.documents import document_ranges, other_kind
from bot.inputs.yaml.nodes import compose, pairs
from bot.trees.inputs import GENERATORS, MANIFEST, TEMPLATE

_RBAC = re.compile(
    r"rbac\.authorization|cluster_?role|role_?binding|role_?ref|policy_?rule|kubernetes_role|\bverbs\b|withVerbs", re.I
)
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")
_QUOTED = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
_ROLE_OR_BINDING = re.compile(r"""\bkind["']?: *["']?(?:Cluster)?Role(?:Binding)?\b""")
_GRANTING = re.compile(r"^( *+)(?:rules|roleRef):.*(?:\n(?:\1[ -].*|\s*?$))*+", re.MULTILINE)
_VARIABLE = r"\$(?:\{[A-Za-z_][^{}\n]*\}|[A-Z_][A-Z0-9_]*\b)"
_ANY_SLOT = re.compile(rf"\{{\{{|{_VARIABLE}")
# Outside quotes, these keep a document from being YAML, or give it another shape.
_RESHAPING_SLOT = re.compile(
    rf"\{{%|\{{\{{|^ *(?:- +|subjects: +)?{_VARIABLE} *$|^[^\[{{\n]*+[\[{{].*\$\{{", re.MULTILINE
)
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_TOP_LEVEL = re.compile(r"""^(apiVersion|kind): *["']?([\w./-]+)""", re.MULTILINE)

# The kinds with which a controller installs what is written elsewhere, by API group.
_DEPLOYERS = {
    "helm.toolkit.fluxcd.io": ("Flux", {"HelmRelease"}),
    "helm.fluxcd.io": ("Flux", {"HelmRelease"}),
    "kustomize.toolkit.fluxcd.io": ("Flux", {"Kustomization"}),
    "source.toolkit.fluxcd.io": ("Flux", {"HelmChart", "OCIRepository", "GitRepository"}),
    "argoproj.io": ("Argo CD", {"Application", "ApplicationSet"}),
}


class Foreign(NamedTuple):
    """A file or a document that is not judged. `content` is equal where nothing but comments changed."""

    line: int
    lines: range
    what: str
    reason: str
    content: str


def templates(path: str, text: str) -> Iterator[Foreign]:
    """Yield the RBAC that only a tool other than Helm or Kustomize would make into manifests."""
    if MANIFEST.search(path):
        if "Role" in text and (_ANY_SLOT.search(text) or "{%" in text):
            yield from _templated_documents(text)
    elif TEMPLATE.search(path) and (found := _RBAC.search(text)):
        language = GENERATORS.get(posixpath.splitext(path)[1].lower()) or _language(text)
        lines = range(1, text.count("\n") + 2)
        yield _template(text.count("\n", 0, found.start()) + 1, lines, language, text)


def _templated_documents(text: str) -> Iterator[Foreign]:
    """A variable that only fills in a name or a namespace costs nothing, since the document is read as it stands."""
    for lines, document in documents(text):
        if not _ROLE_OR_BINDING.search(document) or other_kind(document, False) or _CONFLICT.search(document):
            continue
        slots = [_RESHAPING_SLOT.search(_QUOTED.sub(lambda quoted: '"' * len(quoted[0]), document))]
        slots += [_ANY_SLOT.search(document, *block.span()) for block in _GRANTING.finditer(document)]
        if starts := [slot.start() for slot in slots if slot]:
            yield _template(lines.start + document.count("\n", 0, min(starts)), lines, _language(document), document)


def _template(line: int, lines: range, language: str, text: str) -> Foreign:
    return Foreign(line, lines, f"RBAC in {language}", "rbac-bot does not evaluate it", content_of(text))


def _language(text: str) -> str:
    if "{%" in text:
        return GENERATORS[".j2"]
    return GENERATORS[".envsubst"] if "{{" not in text and _ANY_SLOT.search(text) else "a template"


def deployers(path: str, text: str) -> Iterator[Foreign]:
    """Yield each object with which Flux or Argo CD installs something."""
    if not (MANIFEST.search(path) or TEMPLATE.search(path)) or not any(group in text for group in _DEPLOYERS):
        return
    for lines, document in documents(text):
        if "openAPIV3Schema" in document or not any(group in document for group in _DEPLOYERS):
            continue
        for line, version, kind, name in _objects(document):
            tool, kinds = _DEPLOYERS.get(version.partition("/")[0], ("", set()))
            if kind in kinds:
                what = f"the {tool} {code(kind)} {code(name)}" if name else f"an unnamed {tool} {code(kind)}"
                yield Foreign(lines.start + line, lines, what, "what it installs was not read", content_of(document))


def _objects(document: str) -> Iterator[tuple[int, str, str, str]]:
    """Yield the line from 0, `apiVersion`, kind and name of the document, or of each item if it is a list."""
    try:
        nodes = compose(document.replace("\t", " "))
    except Unreadable:  # It may be a template.
        fields = dict(_TOP_LEVEL.findall(document))
        yield (
            document.count("\n", 0, document.find("kind:") + 1),
            fields.get("apiVersion", ""),
            fields.get("kind", ""),
            "",
        )
        return
    for node in nodes:
        if isinstance(items := _field(node, "items"), yaml.SequenceNode):
            nodes += items.value
        if kind := _field(node, "kind"):
            name = _field(_field(node, "metadata"), "name")
            yield kind.start_mark.line, _text(_field(node, "apiVersion")), _text(kind), _text(name)


def _field(node: yaml.Node | None, key: str) -> yaml.Node | None:
    fields = pairs(node) if isinstance(node, yaml.MappingNode) else {}
    return fields[key][1] if key in fields else None


def _text(node: yaml.Node | None) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


def documents(text: str) -> Iterator[tuple[range, str]]:
    """Yield each document without its comments, and the lines that it has."""
    first = 1
    for start, end in document_ranges(text):
        last = first + text.count("\n", start, end)
        yield range(first, last + 1), "\n".join(map(_without_comment, text[start:end].split("\n")))
        first = last


def _without_comment(line: str) -> str:
    comment = "#" in line and _COMMENT.search(_QUOTED.sub(lambda quoted: '"' * len(quoted[0]), line))
    return line[: comment.start()] if comment else line


def content_of(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())
