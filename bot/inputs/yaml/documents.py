"""Finding the documents that matter in a file or a rendering, and parsing only those."""

import re
from collections.abc import Iterator

import yaml

from bot.base.limits import Budget, PastLimit, Unreadable
from bot.inputs.yaml.merged import GapLine, Merger
from bot.inputs.yaml.nodes import compose, pairs
from bot.inputs.yaml.traced import Text

ROLES = frozenset({"Role", "ClusterRole"})
BINDINGS = frozenset({"RoleBinding", "ClusterRoleBinding"})
WORKLOADS = frozenset(
    {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob", "Pod"}
    | {"DeploymentConfig", "Rollout"}
)
RBAC_WORDS = re.compile(
    r"""kind["']?\s*:.{0,200}Role|\broleRef["']?\s*:|\bverbs["']?\s*:|^kind: *["']?ServiceAccount\b""", re.MULTILINE
)
ACCOUNT_USE = re.compile(r"""\bserviceAccount(?:Name)?["']?: +["']?([\w.{-]+)""")
SEPARATOR = re.compile(r"^---(?=\s|\Z|[A-Za-z#])", re.MULTILINE)

_READ_KINDS = ROLES | BINDINGS | {"ServiceAccount", "ClusterServiceVersion", "Template"}
_KIND = re.compile(r"""^["']?kind["']?[ \t]*:[ \t]*([^#\n]*)""", re.MULTILINE)
_RBAC_VERSION = re.compile(r"""^apiVersion: *["']?rbac\.authorization\.k8s\.io/""", re.MULTILINE)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]\w\w")
_SCHEMA = re.compile(r"^( +)openAPIV3Schema:\n((?:\1 .*\n|\n)++)", re.MULTILINE)
_SPEC = re.compile(r"^spec:", re.MULTILINE)
_POD = re.compile(r"\b(?:containers|template|jobTemplate):|Deployment|StatefulSet|DaemonSet")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_PLACEHOLDERS = re.compile(r"^ *((?:<[^<>\s]*> *)++|\[\]|\{\}|null) *$", re.MULTILINE)
_LABELS_OR_ANNOTATIONS = re.compile(
    r"^( +)(?:labels|annotations):.*\n"
    r"(?:(?!(?!\1 ) *(?:rules|subjects|roleRef|aggregationRule|kind|apiVersion|metadata|spec|name|namespace):).*\n)*",
    re.MULTILINE,
)
_AGGREGATION_LABEL = re.compile(r" +(?:labels:|[\w./-]*aggregate[\w./-]*: [\w\"']+) *")


def without_schemas(text: str) -> str:
    """Return the text with each CRD schema's lines left empty. Schemas are large, and no role depends on one."""

    def blank(schema: re.Match[str]) -> str:
        return schema[0] if "{{" in schema[2] else f"{schema[1]}openAPIV3Schema:" + "\n" * schema[0].count("\n")

    return _SCHEMA.sub(blank, text) if "openAPIV3Schema:" in text else text


def _kinds(document: str) -> list[str]:
    return [kind.strip(" \t\"'") for kind in _KIND.findall(document)]


def other_kind(document: str, workloads: bool) -> bool:
    """Whether the document plainly says that it is something that we do not read."""
    kinds = _kinds(document)
    if not kinds or _RBAC_VERSION.search(document):
        return False
    for kind in kinds:
        if kind in _READ_KINDS or kind.endswith("List") or (workloads and kind in WORKLOADS):
            return False
    if all(kind.isalnum() for kind in kinds):
        return True
    # A kind that a template fills in is none of ours if the document has a `spec` with no pod in it.
    if not _SPEC.search(document) or RBAC_WORDS.search(document):
        return False
    return not (workloads and _POD.search(document))


def read_documents(
    text: Text, merger: Merger, workloads: bool, budget: Budget | None
) -> Iterator[tuple[bool, Unreadable]]:
    """Merge each document that matters. For each that cannot be read, yield whether it looks like RBAC, and why."""
    for start, end in document_ranges(text):
        plain = text[start:end]
        if not plain.strip():
            continue
        if not other_kind(plain, workloads):
            yield from _read_document(text.cut(start, end), merger, budget)
        elif workloads:
            if _kinds(plain) == ["ConfigMap"] and "kubectl" in plain:  # A container may mount it as a script.
                yield from (found for found in _read_document(text.cut(start, end), merger, budget) if not found[0])
            # A custom resource, or a pod template in a ConfigMap, can run code under an account too.
            for found in ACCOUNT_USE.finditer(plain):
                merger.note_account(_kinds(plain)[0], found[1], text.spot_at(start + found.start()))


def document_ranges(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of what lies between the `---` lines."""
    start = 0
    for separator in SEPARATOR.finditer(text):
        yield start, separator.start()
        start = separator.end()
    yield start, len(text)


def _read_document(written: Text, merger: Merger, budget: Budget | None) -> Iterator[tuple[bool, Unreadable]]:
    """Merge one document. Yields as `read_documents` does."""
    document, gap_lines = _comment_out_gaps(written)
    if budget:
        budget.spend(len(document.spans) * 4 + len(document) // 16)
    try:
        roots = _parse(document) if "kind" in written else []
    except Unreadable as error:
        is_rbac = bool(RBAC_WORDS.search(written))
        if is_rbac or not WORKLOADS.isdisjoint(_kinds(written)):
            yield is_rbac, _root_cause(error, document)
        return
    mappings = [root for root in roots if isinstance(root, yaml.MappingNode)]
    for root in mappings:
        merger.add(document, root, gap_lines)
    if gap_lines:
        yield from _unknown_documents(written, gap_lines)
        return
    version = _RBAC_VERSION.search(written)
    if version and merger.active and not any("kind" in pairs(root) for root in mappings):
        spot = document.spot_at(version.start())
        yield True, Unreadable("this document has no `kind`", spot.line, spot.path)


def _unknown_documents(written: Text, gap_lines: list[GapLine]) -> Iterator[tuple[bool, Unreadable]]:
    """Yield each piece of text that could not be rendered, if the document has no kind: it could be anything."""
    if _KIND.search(written):
        return
    for _, _, gap in gap_lines:
        if gap.kind == "trouble":
            yield True, Unreadable(gap.text, gap.place.line, gap.place.path)


def _root_cause(error: Unreadable, document: Text) -> Unreadable:
    """Return why a document does not parse: a piece that could not be rendered, or else the error, at its source."""
    for _, _, stamp in document.spans:
        if stamp.gap and stamp.gap.kind == "trouble":
            return Unreadable(stamp.gap.text, stamp.gap.place.line, stamp.gap.place.path)
    lines_before = document.split("\n")[: error.line - 1]
    spot = document.spot_at(sum(len(line) + 1 for line in lines_before))
    return Unreadable(str(error), spot.line, spot.path)


def _comment_out_gaps(document: Text) -> tuple[Text, list[GapLine]]:
    """Return the document with each unknown or empty value that has a line to itself made a comment, and those lines.

    Such a value stands for whole lines of YAML, and its placeholder would not parse there.
    """
    gap_lines = []
    for line in _PLACEHOLDERS.finditer(document):
        for _, _, stamp in document.spans_in(*line.span(1)):
            if stamp.gap:
                gap_lines.append(GapLine(line.start(1), line.start(1) - line.start(), stamp.gap))
    if not gap_lines:
        return document, gap_lines
    characters = list(document)
    for gap_line in gap_lines:
        characters[gap_line.offset] = "#"
    return Text("".join(characters), document.spans), gap_lines


def _parse(document: str) -> list[yaml.Node]:
    """Return the root nodes of a document, which may be JSON."""
    if conflict := _CONFLICT.search(document):
        raise Unreadable("it holds an unresolved merge conflict", document.count("\n", 0, conflict.start()) + 1)
    if document.lstrip().startswith("{"):  # Unlike YAML, JSON may be indented with tabs and escape surrogates.
        document = _SURROGATE.sub(r"\\ufffd", document.replace("\t", " "))
    try:
        return compose(document)
    except PastLimit:
        raise
    except Unreadable:
        # Broken labels or annotations cost no rule. Blanking them keeps every index.
        return compose(_LABELS_OR_ANNOTATIONS.sub(lambda block: "\n".join(map(_blank, block[0].split("\n"))), document))


def _blank(line: str) -> str:
    """Return as many spaces, unless the line is needed for an aggregation label."""
    return line if _AGGREGATION_LABEL.fullmatch(line) else " " * len(line)
