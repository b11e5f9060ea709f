"""Which changes to a release could part a binding from its account, and so are worth a second rendering.

An account is named in up to three places: its own document, a binding's subject, and a workload. Where all of them
read the same inputs, they agree in every release. Where one reads an input that another does not, that input is changed
and their files are rendered again. The checks compare the two renderings, so they report only what was seen.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from bot.base.grouping import grouped
from bot.inputs.context import Values
from bot.inputs.objects.workloads import account_of, pod_spec
from bot.inputs.yaml.documents import WORKLOADS
from bot.inputs.yaml.merged import Slot
from bot.model.rbac import Place
from bot.model.trials import RELEASE_NAME, RELEASE_NAMESPACE

_MOST_TRIALS = 16
_INPUT = re.compile(r"\.Release\.Name(?:space)?|\.Values(?:\.[A-Za-z_][\w-]*)+")
_ONE_PER_CLUSTER = re.compile(r"""^kind: *["']?(?:CustomResourceDefinition|APIService)\b""", re.MULTILINE)
_FILES = re.compile(r'\.Files\.(?:Get|Glob|Lines) +(?:\(printf +)?"([^"\n]{1,200})"')


class Wanted(NamedTuple):
    changed: str  # as in `Trial`
    value: str
    was_set: bool
    paths: frozenset[str]


class _Mention(NamedTuple):
    part: Literal["account", "subject", "workload"]
    path: str
    name: str
    inputs: frozenset[str]  # of the name and the namespace


class Mentions:
    """The places where one chart names accounts."""

    def __init__(self) -> None:
        self._mentions: list[_Mention] = []
        self._fixed_names: set[str] = set()  # files with a ClusterRoleBinding whose name seems to ignore the release

    def note(self, path: str, documents: Slot, by_line: Mapping[Place, set[str]]) -> None:
        """Add those of one template. `by_line` is what each of its lines reads."""
        for document in documents.entries:
            kinds = {scalar.value for scalar in document.at("kind").scalars.values()}
            name = document.at("metadata", "name")
            home = _namespace_inputs(document.at("metadata"), by_line, frozenset({RELEASE_NAMESPACE}))
            if "ServiceAccount" in kinds:
                self._mentions.append(_Mention("account", path, name.text, _inputs(name, by_line) | home))
            if kinds & WORKLOADS and (account := account_of(pod_spec(document))).scalars:
                self._mentions.append(_Mention("workload", path, account.text, _inputs(account, by_line) | home))
            if "ClusterRoleBinding" in kinds and _inputs(name, by_line).isdisjoint({RELEASE_NAME, RELEASE_NAMESPACE}):
                self._fixed_names.add(path)
            for subject in document.at("subjects").entries:
                if subject.at("kind").text == "ServiceAccount":
                    inputs = _inputs(subject.at("name"), by_line) | _namespace_inputs(subject, by_line, home)
                    self._mentions.append(_Mention("subject", path, subject.at("name").text, inputs))

    def wanted(self, values: Values, in_force: Any, chart_name: str, once_per_cluster: bool) -> list[Wanted]:
        """Return the trials to run, the release's first. `in_force` is the chart's `.Values`."""
        current = {RELEASE_NAME: values.release, RELEASE_NAMESPACE: values.namespace}

        def value_of(changed: str) -> Any:
            return current.get(changed) or _look_up(in_force, changed)

        paths: dict[tuple[str, str], set[str]] = {}
        for changed, mentions in self._disagreements():
            paths.setdefault((changed, _another(value_of(changed))), set()).update(one.path for one in mentions)
        if self._fixed_names and not once_per_cluster:
            for changed, value in current.items():
                paths.setdefault((changed, _another(value)), set()).update(self._fixed_names)
        for changed, value, mentions in self._reunions(chart_name):
            if value != (value_of(changed) or ""):
                paths.setdefault((changed, value), set()).update(one.path for one in mentions)
        found = []
        for (changed, value), its_paths in sorted(paths.items()):
            if isinstance(value_of(changed), str | None):
                found.append(Wanted(changed, value, bool(value_of(changed)), frozenset(its_paths)))
        return found[:_MOST_TRIALS]

    def _disagreements(self) -> Iterator[tuple[str, list[_Mention]]]:
        """Yield each input that only some mentions of one name read, unless it is a value that only subjects read."""
        for mentions in grouped(self._mentions, lambda mention: mention.name).values():
            parts = {mention.part for mention in mentions}
            if "subject" not in parts or len(parts) < 2:
                continue
            shared = frozenset.intersection(*(mention.inputs for mention in mentions))
            for mention in mentions:
                for changed in mention.inputs - shared:
                    if mention.part != "subject" or changed in (RELEASE_NAME, RELEASE_NAMESPACE):
                        yield changed, mentions

    def _reunions(self, chart_name: str) -> Iterator[tuple[str, str, list[_Mention]]]:
        """Yield the changes under which a subject that names none of the chart's accounts might name one."""
        accounts = [mention for mention in self._mentions if mention.part == "account"]
        known = {mention.name for mention in self._mentions if mention.part != "subject"}
        strays = []
        for mention in self._mentions:
            if mention.name not in known and (RELEASE_NAME in mention.inputs or chart_name in mention.name):
                strays.append(mention)
        if not strays:
            return
        for account in accounts:
            for changed in account.inputs:
                if changed == RELEASE_NAME:  # The usual `fullname` helper is then the release's name alone.
                    yield changed, chart_name, [account, *strays]
                elif changed != RELEASE_NAMESPACE:
                    yield changed, "", [account, *strays]


def is_once_per_cluster(templates: Iterable[str], files: Mapping[str, Any]) -> bool:
    """Return whether the templates make a CRD or an APIService, whose name allows only one release.

    `files` are the chart's other files by name, which a template can print.
    """
    patterns: set[str] = set()
    for template in templates:
        if _ONE_PER_CLUSTER.search(template):
            return True
        patterns.update(re.sub(r"%[sv]|\{.*\}|\*\*/", "*", pattern) for pattern in _FILES.findall(template))
    printed = (name for name in files if any(fnmatchcase(name, pattern) for pattern in patterns))
    return any(_ONE_PER_CLUSTER.search(files.get(name, "")) for name in printed)


def _inputs(slot: Slot, by_line: Mapping[Place, set[str]]) -> frozenset[str]:
    read = set(by_line.get(slot.spot.place, ())) if slot.conditions else set()
    for scalar in slot.scalars.values():
        read.update(by_line.get(scalar.spot.place, ()))
        if scalar.gap:
            read.add(scalar.gap.text)
    return frozenset(symbol for symbol in read if _INPUT.fullmatch(symbol))


def _namespace_inputs(owner: Slot, by_line: Mapping[Place, set[str]], fallback: frozenset[str]) -> frozenset[str]:
    slot = owner.at("namespace")
    is_written = any(scalar.value and not scalar.gap for scalar in slot.scalars.values())
    return _inputs(slot, by_line) | (frozenset() if is_written else fallback)


def _look_up(values: Any, symbol: str) -> Any:
    for key in symbol.split(".")[2:]:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _another(value: Any) -> str:
    return "another" if value == "other" else "other"
