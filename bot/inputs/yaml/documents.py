"""Finding the documents that matter in a file or a rendering, and parsing only those."""

import re
from collections.abc import Iterator

import yaml

from bot.base.limits import Budget, PastLimit, Unreadable
from bot.inputs.yaml.merged import Merger
from bot.inputs.yaml.nodes import compose, pairs
from bot.inputs.yaml.traced import Gap, Text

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

_KIND = re.compile(r"""^["']?kind["']?[ \t]*:[ \t]*([^#\n]*)""", re.MULTILINE)
_RBAC_VERSION = re.compile(r"""^apiVersion: *["']?rbac\.authorization\.k8s\.io/""", re.MULTILINE)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]\w\w")
_SCHEMA = re.compile(r"^( +)openAPIV3Schema:\n((?:\1 .*\n|\n)++)", re.MULTILINE)
_SPEC = re.compile(r"^spec:", re.MULTILINE)
_POD = re.compile(r"\b(?:containers|template|jobTemplate):|Deployment|StatefulSet|DaemonSet")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_PLACEHOLDERS = re.compile(r"^ *((?:<[^<>\s]*> *)++|\[\]|\{\}|null) *$", re.MULTILINE)
_DECORATION = re.compile(
    r"^( +)(?:labels|annotations):.*\n"
    r"(?:(?!(?!\1 ) *(?:rules|subjects|roleRef|aggregationRule|kind|apiVersion|metadata|spec|name|namespace):).*\n)*",
    re.MULTILINE,
)
_SIMPLE_LINE = re.compile(r" +(?:labels:|[\w./-]*aggregate[\w./-]*: [\w\"']+) *")


def without_schemas(text: str) -> str:
    """A CRD's schema is most of many a repository's YAML, and no role depends on it. Its lines stay, empty."""

    def blank(schema: re.Match[str]) -> str:
        return schema[0] if "{{" in schema[2] else f"{schema[1]}openAPIV3Schema:" + "\n" * schema[0].count("\n")

    return _SCHEMA.sub(blank, text) if "openAPIV3Schema:" in text else text


def _kinds(document: str) -> list[str]:
    return [kind.strip(" \t\"'") for kind in _KIND.findall(document)]


def other_kind(document: str, workloads: bool) -> bool:
    """Whether the document plainly says that it is something that we do not read."""
    kinds = _kinds(document)
    # A kind that a template fills in is none of ours if the document has a `spec` with no pod in it.
    podless = (
        bool(_SPEC.search(document)) and not RBAC_WORDS.search(document) and not (workloads and _POD.search(document))
    )
    return (
        bool(kinds)
        and not _RBAC_VERSION.search(document)
        and all(
            (kind.isalnum() or podless)
            and kind not in ROLES | BINDINGS | {"ServiceAccount", "ClusterServiceVersion", "Template"}
            and not kind.endswith("List")
            and not (workloads and kind in WORKLOADS)
            for kind in kinds
        )
    )


def read_documents(
    text: Text, merger: Merger, workloads: bool, budget: Budget | None
) -> Iterator[tuple[bool, Unreadable]]:
    """Merge each document that matters. Yields those that cannot be read, and whether they look like RBAC."""
    cuts = [0, *(index for found in SEPARATOR.finditer(text) for index in found.span()), len(text)]
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        plain = text[start:end]
        if not plain.strip():
            continue
        if other_kind(plain, workloads):
            # A custom resource, or a pod template in a ConfigMap, can run code under an account too.
            for found in ACCOUNT_USE.finditer(plain) if workloads else ():
                merger.note_account(_kinds(plain)[0], found[1], text.span_at(start + found.start())[1])
            continue
        document, gaps = _without_gaps(text.cut(start, end))
        if budget:
            budget.spend(len(document.spans) * 4 + len(document) // 16)
        try:
            roots = _parse(document) if "kind" in plain else []
        except Unreadable as error:
            spot = document.span_at(sum(len(line) + 1 for line in plain.split("\n")[: error.line - 1]))[1]
            trouble = next(
                (stamp.gap for *_, stamp in document.spans if stamp.gap and stamp.gap.kind == "trouble"), None
            )
            cause = Unreadable(trouble.text, *trouble.place[::-1]) if trouble else None
            if RBAC_WORDS.search(plain) or not WORKLOADS.isdisjoint(_kinds(plain)):
                yield bool(RBAC_WORDS.search(plain)), cause or Unreadable(str(error), spot.line, spot.path)
            continue
        mappings = [root for root in roots if isinstance(root, yaml.MappingNode)]
        for root in mappings:
            merger.add(document, root, gaps)
        version = _RBAC_VERSION.search(plain)
        if version and merger.active and not gaps and not any("kind" in pairs(root) for root in mappings):
            spot = document.span_at(version.start())[1]
            yield True, Unreadable("this document has no `kind`", spot.line, spot.path)
        for _, _, gap in gaps if not _KIND.search(plain) else ():
            if gap.kind == "trouble":  # A whole document that is not known could be anything.
                yield True, Unreadable(gap.text, gap.place.line, gap.place.path)


def _without_gaps(document: Text) -> tuple[Text, list[tuple[int, int, Gap]]]:
    """An unknown or empty value on a line of its own stands for whole lines of YAML, so it becomes a comment."""
    gaps = [
        (line.start(1), line.start(1) - line.start(), stamp.gap)
        for line in _PLACEHOLDERS.finditer(document)
        for _, _, stamp in document.spans_in(*line.span(1))
        if stamp.gap
    ]
    if not gaps:
        return document, gaps
    characters = list(document)
    for index, _, _ in gaps:
        characters[index] = "#"
    return Text("".join(characters), document.spans), gaps


def _parse(document: str) -> list[yaml.Node]:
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
        return compose(_DECORATION.sub(lambda block: "\n".join(map(_blank, block[0].split("\n"))), document))


def _blank(line: str) -> str:
    return line if _SIMPLE_LINE.fullmatch(line) else " " * len(line)
