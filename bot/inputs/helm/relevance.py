"""Which templates are worth rendering, and which are worth rendering on every branch. Most yield no RBAC."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.inputs.yaml.documents import ACCOUNT_USE, RBAC_WORDS, SEPARATOR, WORKLOADS, other_kind

_SILENT = re.compile(
    r"\{\{-?\s*(?:/\*.*?(?:\*/\s*-?\}\}|\Z)|(?:(?:if|else|end|with|range|fail)\b|\$\w*\s*:?=).*?(?:\}\}|\Z))|#.*?$",
    re.S | re.M,
)
_OPENS_DOCUMENT = re.compile(r"^(?:---|kind:)|\\n---", re.MULTILINE)
_KIND = r"Role(?:Binding)?\b|\bServiceAccount\b"
_RBAC = re.compile(rf"{_KIND}|\b(?:verbs|roleRef|subjects|aggregationRule)\b|rbac\.authorization")
_RBAC_KIND = re.compile(_KIND)
_HIDDEN = re.compile(r"\.Files\b|\bb(?:64|32)dec\b|\b(?:include|template)\s+[($.](?!.{0,200}sha\d+sum)")
_SCRIPT = re.compile(r"kubectl|\.(?:ba)?sh\b(?!/)|\.AsConfig\b")
_OUTLINE = re.compile(r"kind:|containers:|serviceAccount(?:Name)?:|helm\.sh/hook")
_WORKLOAD = re.compile(rf"kind:.{{0,200}}(?:{'|'.join(WORKLOADS)})\b|containers:")


def worth_rendering(texts: Sequence[str], workloads: bool) -> bool:
    """False only when each document plainly is of another kind. `texts` are the template's, then its helpers'."""
    documents = [document for document in SEPARATOR.split(texts[0]) if _SILENT.sub("", document).strip()]
    if workloads and (any(map(ACCOUNT_USE.search, texts)) or _may_hold_script(texts)):
        return True
    return not all(other_kind(document, workloads) for document in documents) or any(
        _OPENS_DOCUMENT.search(text) and not other_kind(text, workloads) for text in texts[1:]
    )


def opens_documents(values: Any) -> bool:
    """Whether a value could end the document of any template that prints it, and begin a role."""
    return any(SEPARATOR.search(text) and RBAC_WORDS.search(text) for text in strings(values))


def worth_exploring(texts: Sequence[str], data: Sequence[str], workloads: bool) -> bool:
    """Whether an arm that is off could yield what we read. `data` are the values' strings, and their helpers."""
    return worth_rendering(texts, workloads) and (
        any(_RBAC.search(text) or _HIDDEN.search(text) for text in texts)
        or any(map(_RBAC_KIND.search, data))
        or (workloads and (may_run_pods([*texts, *data]) or any(map(ACCOUNT_USE.search, texts))))
        or (workloads and _may_hold_script(texts))
    )


def may_hold_rbac(texts: Sequence[str], data: Sequence[str]) -> bool:
    """Whether it matters that this template cannot be read."""
    return any(map(RBAC_WORDS.search, texts)) or (
        not other_kind(texts[0], workloads=False) and worth_exploring(texts, data, workloads=False)
    )


def only_outline_matters(texts: Sequence[str], data: Sequence[str]) -> bool:
    """Whether a template has no RBAC and no script, so that with no program its containers are of no interest."""
    if _may_hold_script(texts) or any("kubectl" in _SILENT.sub("", text) for text in texts if "kubectl" in text):
        return False
    return not worth_exploring(texts, data, workloads=False)


def shapes_outline(texts: Sequence[str]) -> bool:
    """Whether an arm can print a workload, its account or its hook annotations. `texts` include its helpers'."""
    return any(map(_OUTLINE.search, texts))


def _may_hold_script(texts: Sequence[str]) -> bool:
    return "ConfigMap" in texts[0] and any(map(_SCRIPT.search, texts))


def may_run_pods(texts: Sequence[str]) -> bool:
    return any(map(_WORKLOAD.search, texts))


def strings(value: Any) -> Iterator[str]:
    """Yield each string in a value, at any depth. Keys are left out."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)
