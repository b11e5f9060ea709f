"""What one call of kubectl needs. A part of it that is not constant gives a doubt."""

import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from bot.base.prose import code
from bot.evidence.kubectl import table
from bot.evidence.kubectl.arguments import Arguments, split
from bot.evidence.kubectl.calls import Call
from bot.evidence.kubectl.shell import ANY_WORDS, Command
from bot.evidence.kubectl.table import Request, Row
from bot.model.kinds import Kind, default_plural
from bot.model.needs import Doubt, Need, Site
from bot.model.purpose import PLAIN_CALLS, Purpose
from bot.model.scripts import UNKNOWN, Script

_SELECTS = ("--selector", "--field-selector", "--all")
_TOP_LEVEL = re.compile(r"""^(apiVersion|kind): *["']?([^\s"']*)""", re.MULTILINE)
_VERSION = re.compile(r"v\d+(?:(?:alpha|beta)\d+)?(?:\.|$)")
_LABEL_OR_TAINT = re.compile(r".*[=:].*|.*-", re.DOTALL)
_EDITS_PAIRS = ("label", "annotate", "taint", "set")
_PURPOSES = {
    "log": Purpose.READ_LOGS,
    "exec": Purpose.RUN_IN_POD,
    "scale": Purpose.SCALING,
    "token": Purpose.REQUEST_TOKEN,
    "eviction": Purpose.EVICTION,
    "finalizers": Purpose.BLOCKING_OWNER_REFERENCE,
}


class _Given(Enum):
    """How a call says which objects it means."""

    NAMED = auto()
    SELECTED = auto()
    EITHER = auto()
    OWNER = auto()


class _Target(NamedTuple):
    type: str  # as in `pvc`, `Deployment.apps` or `widgets.v1.example.org`
    given: _Given


class Resources:
    """Finds a resource as kubectl does: by its plural, its kind or a short name, with or without its group."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self._by_name: dict[str, list[Kind]] = {}
        for kind in sorted(kinds, key=lambda kind: (kind.group == "extensions", kind.group != "")):
            for name in (kind.resource, kind.kind.lower()):
                self._by_name.setdefault(name, []).append(kind)

    def find(self, written: str) -> Kind | None:
        name, _, group = written.lower().partition(".")
        if version := _VERSION.match(group):
            group = group[version.end() :]
        for spelling in (table.SHORT_NAMES.get(name, name), default_plural(name)):
            for kind in self._by_name.get(spelling, ()):
                if not group or f"{kind.group}.".startswith(f"{group}."):
                    return kind
        return None


def requests(call: Call, resources: Resources, files: Mapping[str, list[Script]]) -> Iterator[Need | Doubt]:
    """`files` are the container's mounted ones, which `--filename` may name."""
    words = [word.text for word in call.command.words]
    place = call.command.words[0].origin.place
    site = Site(place.path, place.line, re.sub(f"{UNKNOWN}[{UNKNOWN}…]*", "…", " ".join(" ".join(words).split())))
    arguments = split(words[1:])
    row = _row(arguments)
    if row is None or "--raw" in arguments.flags or "--as" in arguments.flags:
        yield Doubt(site, "what this `kubectl` command sends is not known")
        return
    if row.doubt:
        yield Doubt(site, f"{code('kubectl ' + arguments.subcommand)} also asks for other kinds", row.doubt)
    if _only_prints(arguments) or not (row.sends or row.named):
        return
    for target in _targets(arguments, row, call.command, files):
        kind = None if UNKNOWN in target.type else resources.find(target.type)
        sent = list(_sent(_for_kind(row, kind, arguments), target.given, arguments, call.sure))
        if kind is None:
            yield _doubt(site, target, sent)
        for request in sent:
            if need := _need(request, kind, arguments, site):
                yield need


def _only_prints(arguments: Arguments) -> bool:
    reads_first = not arguments.subcommand.startswith("create") or "--from" in arguments.flags
    return arguments.has("--local") or (arguments.stays_local and not reads_first)


def _row(arguments: Arguments) -> Row | None:
    row = table.COMMANDS.get(arguments.subcommand)
    if row is None or (arguments.subcommand == "create" and arguments.operands):
        return None
    return next((variant for flag, variant in row.when.items() if arguments.has(flag)), row)


def _for_kind(row: Row, kind: Kind | None, arguments: Arguments) -> Row:
    lingers = kind is not None and kind.resource in table.LINGERING
    waits_by_default = arguments.subcommand == "delete" and "--wait" in row.when and not arguments.open_ended
    return row.when["--wait"] if lingers and waits_by_default else row


def _sent(row: Row, given: _Given, arguments: Arguments, sure: bool) -> Iterator[Request]:
    """Yield the row's requests. One that the call may not send is optional."""
    sure = sure and table.OTHER_IDENTITY.isdisjoint(arguments.flags) and not arguments.stays_local
    required = {
        _Given.NAMED: (*row.sends, *row.named),
        _Given.SELECTED: (*row.sends, *row.selected),
        _Given.EITHER: row.sends,
        _Given.OWNER: row.owner,
    }[given]
    for request in required:
        yield request if sure else request._replace(optional=True)
    possible = [*row.named, *row.selected] if given is _Given.EITHER else []
    if arguments.open_ended:  # It may hold any flag.
        for variant in table.COMMANDS[arguments.subcommand].when.values():
            possible += variant.sends
    yield from (request._replace(optional=True) for request in possible)


def _need(request: Request, kind: Kind | None, arguments: Arguments, site: Site) -> Need | None:
    if request.on and not request.on.startswith("/"):
        resource, _, group = request.on.partition(".")
    elif kind is None:
        return None
    else:
        group, resource = kind.group, kind.resource + request.on
        if "--subresource" in arguments.flags and request.verb != "list":
            resource += "/" + arguments.flags["--subresource"][-1]
    purpose = _PURPOSES.get(resource.partition("/")[2]) or PLAIN_CALLS[request.verb]
    if arguments.subcommand == "delete" and request.verb in ("get", "list", "watch"):
        purpose = purpose if arguments.has("--wait=false") else Purpose.DELETE_AND_WAIT
    optional = request.optional or UNKNOWN in resource
    need = Need(group, resource.replace(UNKNOWN, "*"), request.verb, site, purpose, _name(arguments), optional)
    lists_everywhere = request.verb == "list" and not request.on and arguments.has("--all-namespaces")
    return replace(need, all_namespaces=True) if lists_everywhere and kind and kind.namespaced else need


def _name(arguments: Arguments) -> str:
    return f"kubectl {arguments.subcommand}"


def _doubt(site: Site, target: _Target, sent: Sequence[Request]) -> Doubt:
    verbs = frozenset(request.verb for request in sent)
    if UNKNOWN in target.type or target.type == "all":
        return Doubt(site, "the kind that `kubectl` is given is not constant", verbs)
    return Doubt(site, f"{code(target.type)} names no kind that is known here", verbs, custom=True)


def _targets(arguments: Arguments, row: Row, command: Command, files: Mapping[str, list[Script]]) -> Iterator[_Target]:
    if "--filename" in arguments.flags or "--kustomize" in arguments.flags:
        for name in arguments.flags.get("--filename", [UNKNOWN]):
            types = _piped_types(command.stdin) if name == "-" else _file_types(name, files)
            yield from (_Target(found, _Given.NAMED) for found in types or [UNKNOWN])
        return
    operands = list(arguments.operands)
    if row.kind:
        yield _implied_target(arguments, row, row.kind)
    elif not operands:
        yield _Target(UNKNOWN, _Given.EITHER)
    elif "/" in operands[0]:
        for operand in operands:
            if not (arguments.subcommand.startswith(_EDITS_PAIRS) and _LABEL_OR_TAINT.fullmatch(operand)):
                yield _Target(operand.partition("/")[0], _Given.NAMED)
    else:
        given = _Given.EITHER if UNKNOWN in operands[0] else _given(arguments, operands[1:])
        yield from (_Target(written, given) for written in operands[0].split(","))


def _implied_target(arguments: Arguments, row: Row, kind: str) -> _Target:
    """Return the target of a subcommand that has a kind of its own. `logs deploy/web` names a pod by its owner."""
    written, slash, _ = "".join(arguments.operands[:1]).partition("/")
    if row.owner and slash and written.lower() not in ("po", "pod", "pods"):
        return _Target(written, _Given.OWNER)
    return _Target(kind, _given(arguments, arguments.operands))


def _given(arguments: Arguments, names: Sequence[str]) -> _Given:
    if any(arguments.has(flag) for flag in _SELECTS):
        return _Given.SELECTED
    if arguments.subcommand.startswith(_EDITS_PAIRS):
        names = [name for name in names if not _LABEL_OR_TAINT.fullmatch(name)]
    if any(name != ANY_WORDS for name in names):
        return _Given.NAMED
    return _Given.EITHER if names else _Given.SELECTED


def _piped_types(stdin: str | Command | None) -> list[str]:
    """Return the kinds of the manifests on a command's input, or none if they are not known."""
    while isinstance(stdin, Command):
        name, *rest = (word.text for word in stdin.words)
        if name == "cat" and not rest:
            stdin = stdin.stdin
        elif name == "echo" and len(rest) == 1:
            stdin = rest[0]
        elif posixpath.basename(name) == "kubectl" and (row := _row(printer := split(rest))):
            if "--filename" in printer.flags:
                return []
            return [target.type for target in _targets(printer, row, Command(stdin.words), {})]
        else:
            return []
    return _manifest_types(stdin or "")


def _file_types(name: str, files: Mapping[str, list[Script]]) -> list[str]:
    types = []
    for script in files.get(posixpath.normpath(name), ()):
        types += _manifest_types(script.text) or [UNKNOWN]
    return types


def _manifest_types(text: str) -> list[str]:
    """The shell may still have to fill in parts of the text, so its kinds are picked out by pattern."""
    types = []
    for document in re.split(r"(?m)^---.*$", textwrap.dedent(text)):
        fields = dict(_TOP_LEVEL.findall(document))
        written = f"{fields.get('kind')}.{fields.get('apiVersion', '').rpartition('/')[0]}"
        if len(fields) == 2 and re.fullmatch(r"[\w.-]+", written) and not fields["kind"].endswith("List"):
            types.append(written)
        elif document.strip():
            types.append(UNKNOWN)
    return types
