"""The one thing that a fix adds: `bind` on a role whose permissions the operator held only to bind it."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.fix.edits import Addition, Edit, about
from bot.fix.reading import Reading
from bot.fix.remove import unused
from bot.fix.template import Splice, Unsafe
from bot.fix.wording import bind_comment, comment_lines
from bot.fix.written import WrittenRule, written_rule
from bot.model.rbac import Grant, Install, Permission, Ref, Role
from bot.usage.binds import bind_grant

_ROLE_NAME = re.compile(r"[A-Za-z0-9][\w.:-]*", re.ASCII)


class Bind(NamedTuple):
    edit: Edit
    replaces: list[Permission]


def binds(reading: Reading) -> Iterator[Bind]:
    verdicts = {held: verdict for held, verdict in unused(reading).items() if verdict.certain}
    for comparison, role in reading.roles:
        carried: dict[str, list[Permission]] = {}
        for held in role.permissions:
            for name in verdicts[held].bind_instead if held in verdicts else ():
                carried.setdefault(name, []).append(held)
        anchor = next(_anchors(reading, role), None) if carried else None
        for name, permissions in carried.items():
            if anchor and _ROLE_NAME.fullmatch(name):
                yield Bind(_edit(reading, comparison.head, role, anchor, name), permissions)


def _anchors(reading: Reading, role: Role) -> Iterator[WrittenRule]:
    """Rules that the role always has, the best place for a `bind` first: after another, or else at the end."""
    ranked = sorted(role.rules, key=lambda rule: any(held.verb == "bind" for held in rule.permissions))
    for rule in reversed(ranked):
        if any(set(held.condition) <= set(role.condition) for held in rule.permissions):
            try:
                yield written_rule(reading.file(rule.place), rule.place)
            except Unsafe:
                continue


def _edit(reading: Reading, install: Install, role: Role, anchor: WrittenRule, name: str) -> Edit:
    kinds = {other.ref.kind for other in install.roles if other.ref.name == name}
    bound = Ref("Role" if kinds == {"Role"} else "ClusterRole", name)
    grant, path = bind_grant(bound), anchor.place.path
    if anchor.siblings:
        text = anchor.joined(["", json.dumps({key: [value] for key, value in _fields(grant).items()})])
    else:
        indent = " " * anchor.source.lines[0].indent
        comment = [] if path in reading.generated else comment_lines(bind_comment([name]), f"{indent}# ")
        text = "".join(line + anchor.file.newline for line in [*comment, *_lines(anchor, grant)])
    addition = Addition(install.root, role.ref, grant, role.condition, role.active)
    return Edit(about("remove", role), {path: [Splice(anchor.end, anchor.end, text)]}, adds=(addition,))


def _fields(grant: Grant) -> dict[str, str | None]:
    return {"apiGroups": grant.group, "resources": grant.resource, "resourceNames": grant.name, "verbs": grant.verb}


def _lines(model: WrittenRule, grant: Grant) -> Iterator[str]:
    """The rule, in the list style and with the indentation of its neighbour."""
    indent, lists = " " * model.source.lines[0].indent, model.fields.get("verbs", [])
    in_block = [entry for found in lists if not found.flow for entry in found.entries]
    for index, (key, value) in enumerate(_fields(grant).items()):
        start = f"{indent}{'  ' if index else '- '}{key}:"
        if in_block:
            yield start
            # Without quotes, a name such as `true` or `1.0` is no string.
            plain = key != "resourceNames" or re.fullmatch(r"[a-z]\w*(?:-\w+)+", str(value))
            yield f"{' ' * model.source.line(in_block[0].start).indent}- {value if plain else json.dumps(value)}"
        else:
            yield f"{start} {json.dumps([value])}"
