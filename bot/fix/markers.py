"""Carrying the changes to a generated role over to its `+kubebuilder:rbac` markers."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bot.base.grouping import grouped
from bot.base.prose import code
from bot.fix.parts import parts_of
from bot.fix.reading import Reading
from bot.fix.template import Splice, Template, Unsafe
from bot.fix.wording import bind_comment, comment_lines
from bot.inputs.markers import Marker, file_markers, markers_of, parse_marker, read_markers
from bot.model.rbac import Grant, Permission, Place, Role
from bot.model.wording import grants_of
from bot.trees.tree import decode

_FIELDS = ("groups", "resources", "verbs")
_ARGUMENT = re.compile(r"""(\w+)=((?:"[^"]*"|`[^`]*`|\{[^}]*\}|[^,"`{\s])*)""")


def needed_elsewhere(reading: Reading, unused: Collection[Permission]) -> set[Permission]:
    """Return those among the unused whose marker also generates a permission that stays."""
    generated: dict[tuple[Marker, Grant], list[Permission]] = {}
    for role, markers in generated_roles(reading).items():
        holders: dict[Grant, list[Permission]] = {}
        for held in role.permissions:
            for grant in held.grants:
                holders.setdefault(grant, []).append(held)
        for marker in markers:
            for grant in marker.grants:
                generated.setdefault((marker, grant), []).extend(holders.get(grant, ()))
    needed: set[Permission] = set()
    for permissions in generated.values():
        if any(held not in unused for held in permissions):
            needed.update(held for held in permissions if held in unused)
    return needed


def _marker_changes(before: Reading, after: Reading) -> tuple[dict[Marker, set[Grant]], dict[Marker, list[Grant]]]:
    """Return the grants that each marker loses, and those that need a new marker after it."""
    gone: dict[Marker, set[Grant]] = {}
    added: dict[Marker, list[Grant]] = {}
    now = {(role.place.path, role.ref): _generated_grants(role) for role in after.all_roles}
    for role, markers in generated_roles(before).items():
        had, has = _generated_grants(role), now[role.place.path, role.ref]
        lost = set(had).difference(has)
        marked: set[Grant] = set()
        for marker in markers:
            marked.update(marker.grants)
            if not lost.isdisjoint(marker.grants):
                gone.setdefault(marker, set()).update(lost)
        if new := [grant for grant in has if grant not in had and grant not in marked]:
            added[markers[-1]] = new
    return gone, added


def _generated_grants(role: Role) -> tuple[Grant, ...]:
    """Return what the role's own file grants. Overlays share that, and each patches in more."""
    own = [held for held in role.permissions if held.rule.path == role.place.path]
    return tuple(grant.written for grant in grants_of(own))


def marker_files(before: Reading, after: Reading) -> dict[str, bytes]:
    """Return the Go files from which controller-gen would write the roles of `after`."""
    gone, added = _marker_changes(before, after)
    emptied = {marker.place for marker, lost in gone.items() if lost.issuperset(marker.grants)}
    files = {}
    for path, markers in grouped(gone | added, lambda marker: marker.place.path).items():
        file = before.file(markers[0].place)
        splices = [narrowed(file, marker, gone[marker], emptied) for marker in markers if marker in gone]
        splices += [_bind_markers(file, marker, added[marker]) for marker in markers if marker in added]
        files[path] = file.encode(file.edited(splices))
        _confirm(path, before.tree.read(path), files[path], gone, added)
    return files


def generated_roles(reading: Reading) -> dict[Role, list[Marker]]:
    """Return each generated role, with the markers of the packages that it comes from."""
    markers = read_markers(reading.tree)
    roles = reading.all_roles
    return {role: markers_of(role, markers) for role in roles if any(held.marker for held in role.permissions)}


def narrowed(file: Template, marker: Marker, gone: Collection[Grant], emptied: Collection[Place] = ()) -> Splice:
    """Return the marker's line without these grants: as one marker, as several, or as none.

    Its comment goes with the last of the markers below it. `emptied` are the others that lose all of their grants.
    """
    line = file.lines[marker.place.line - 1]
    kept = [(str(grant.group), str(grant.resource), grant.verb) for grant in marker.grants if grant not in gone]
    parts = parts_of(kept)
    if parts:
        return Splice(line.start, line.end, "".join(_only(file.text[line.start : line.end], part) for part in parts))
    start = line.start
    is_last = all(below.place in emptied for below in markers_from(file, marker.place)[1:])
    while marker.comment and start and is_last:
        above = file.text[file.line(start - 1).start : start]
        if not above.lstrip().startswith("//") or "+kubebuilder" in above:
            break
        start -= len(above)
    return Splice(start, line.end)


def markers_from(file: Template, place: Place, comment: str = "") -> list[Marker]:
    """Return the marker and those directly below it, as they read with this comment above them."""
    lines = []
    for line in file.lines[place.line - 1 :]:
        text = file.text[line.start : line.end]
        if not parse_marker(text, place):
            break
        lines.append(text)
    markers = file_markers(place.path, "".join([comment, *lines]))
    return [replace(marker, place=place._replace(line=number)) for number, marker in enumerate(markers, place.line)]


def _only(line: str, part: Sequence[Collection[str]]) -> str:
    """Return the marker's line with only the groups, resources and verbs of this part."""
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
    """Raise `Unsafe` unless the new file's markers grant exactly what was intended."""
    expected = set()
    for marker in file_markers(path, decode(old)):
        kept = [grant for grant in marker.grants if grant not in gone.get(marker, ())]
        for grant in (*kept, *added.get(marker, ())):
            expected.add((marker.namespace, grant))
    actual = set()
    for marker in file_markers(path, decode(new)):
        for grant in marker.grants:
            actual.add((marker.namespace, grant))
    if actual != expected:
        raise Unsafe(f"the markers in {code(path)} did not read back as they were meant")
