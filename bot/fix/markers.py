"""Carrying the changes to a generated role over to its `+kubebuilder:rbac` markers."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.fix.parts import parts_of
from bot.fix.reading import Reading
from bot.fix.template import Splice, Template, Unsafe
from bot.fix.wording import bind_comment, comment_lines
from bot.inputs.markers import Marker, file_markers, markers_of, parse_marker, read_markers
from bot.model.rbac import Grant, Permission, Role
from bot.model.wording import grants_of
from bot.trees.tree import decode

_FIELDS = ("groups", "resources", "verbs")
_ARGUMENT = re.compile(r"""(\w+)=((?:"[^"]*"|`[^`]*`|\{[^}]*\}|[^,"`{\s])*)""")


def needed_elsewhere(reading: Reading, unused: Collection[Permission]) -> set[Permission]:
    """Those among the unused whose marker also generates a permission that stays."""
    yields: dict[tuple[Marker, Grant], list[Permission]] = {}
    for role, markers in _sources(reading).items():
        holders = grouped(((grant, held) for held in role.permissions for grant in held.grants), lambda pair: pair[0])
        for marker in markers:
            for grant in marker.grants:
                yields.setdefault((marker, grant), []).extend(held for _, held in holders.get(grant, ()))
    return {
        held
        for shared in yields.values()
        if not all(held in unused for held in shared)
        for held in shared
        if held in unused
    }


def marker_files(before: Reading, after: Reading) -> dict[str, bytes]:
    """The Go files from which controller-gen would write the roles of `after`."""
    now = {(role.place.path, role.ref): role for install in after.installs.values() for role in install.roles}
    gone: dict[Marker, set[Grant]] = {}
    added: dict[Marker, list[Grant]] = {}
    for role, markers in _sources(before).items():
        had, has = grants_of(role.permissions), grants_of(now[role.place.path, role.ref].permissions)
        lost, claimed = set(had).difference(has), {grant for marker in markers for grant in marker.grants}
        gone |= {marker: gone.get(marker, set()) | lost for marker in markers if not lost.isdisjoint(marker.grants)}
        if new := [grant for grant in has if grant not in had and grant not in claimed]:
            added[markers[-1]] = new
    files = {}
    for path, markers in grouped(gone | added, lambda marker: marker.place.path).items():
        file = before.file(markers[0].place)
        splices = [narrowed(file, marker, gone[marker]) for marker in markers if marker in gone]
        splices += [_bind_markers(file, marker, added[marker]) for marker in markers if marker in added]
        files[path] = file.encode(file.edited(splices))
        _confirm(path, before.tree.read(path), files[path], gone, added)
    return files


def _sources(reading: Reading) -> dict[Role, list[Marker]]:
    """Each generated role, with the markers of the packages that it comes from."""
    markers = read_markers(reading.tree) if reading.generated else []
    roles = (role for install in reading.installs.values() for role in install.roles)
    return {role: markers_of(role, markers) for role in roles if any(held.marker for held in role.permissions)}


def narrowed(file: Template, marker: Marker, gone: Collection[Grant]) -> Splice:
    """The marker's line without these grants: as one marker, as several, or as none."""
    line = file.lines[marker.place.line - 1]
    kept = [(str(grant.group), str(grant.resource), grant.verb) for grant in marker.grants if grant not in gone]
    parts = parts_of(kept)
    if parts:
        return Splice(line.start, line.end, "".join(_only(file.text[line.start : line.end], part) for part in parts))
    start = line.start
    below = file.text[line.end : file.line(line.end).end]
    while marker.comment and start and not parse_marker(below, marker.place):
        above = file.text[file.line(start - 1).start : start]
        if not above.lstrip().startswith("//") or "+kubebuilder" in above:
            break
        start -= len(above)
    return Splice(start, line.end)


def _only(line: str, part: Sequence[Collection[str]]) -> str:
    wanted = dict(zip(_FIELDS, part, strict=True))

    def thinned(argument: re.Match[str]) -> str:
        name, text = argument.groups()
        braced = text.startswith("{")
        words = re.split("[;,]", text.strip("{}"))
        kept = [word for word in words if _value(name, word) in wanted.get(name, ())]
        if name not in wanted or kept == words:
            return argument[0]
        return f"{name}={{{','.join(kept).strip()}}}" if braced else f"{name}={';'.join(kept)}"

    return _ARGUMENT.sub(thinned, line)


def _value(name: str, word: str) -> str:
    value = word.strip().strip('"`')
    return "" if (name, value) == ("groups", "core") else value


def _bind_markers(file: Template, neighbour: Marker, grants: Iterable[Grant]) -> Splice:
    line = file.lines[neighbour.place.line - 1]
    lead = file.text[line.start : line.end].partition("+")[0]
    namespace = f",namespace={neighbour.namespace}" if neighbour.namespace else ""
    lines = []
    for grant in grants:
        arguments = f'groups={grant.group},resources={grant.resource},resourceNames="{grant.name}",verbs={grant.verb}'
        lines += [
            *comment_lines(bind_comment([str(grant.name)]), f"{lead.rstrip()} "),
            f"{lead}+kubebuilder:rbac:{arguments}{namespace}",
        ]
    return Splice(line.end, line.end, "".join(one + file.newline for one in lines))


def _confirm(
    path: str, old: bytes, new: bytes, gone: dict[Marker, set[Grant]], added: dict[Marker, list[Grant]]
) -> None:
    def intended(marker: Marker) -> Iterator[Grant]:
        yield from (grant for grant in marker.grants if grant not in gone.get(marker, ()))
        yield from added.get(marker, ())

    expected = {(marker.namespace, grant) for marker in file_markers(path, decode(old)) for grant in intended(marker)}
    if expected != {(marker.namespace, grant) for marker in file_markers(path, decode(new)) for grant in marker.grants}:
        raise Unsafe(f"the markers in {code(path)} did not read back as they were meant")
