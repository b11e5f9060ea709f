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
    """Yield an edit for each `bind` that can replace unused permissions."""
    verdicts = {held: verdict for held, verdict in unused(reading).items() if verdict.certain}
    for comparison, role in reading.roles:
        held_to_bind: dict[str, list[Permission]] = {}
        for held in role.permissions:
            if held in verdicts:
                for name in verdicts[held].bind_instead:
                    held_to_bind.setdefault(name, []).append(held)
        anchor = next(_anchors(reading, role), None) if held_to_bind else None
        for name, permissions in held_to_bind.items():
            if anchor and _ROLE_NAME.fullmatch(name):
                yield Bind(_edit(reading, comparison.head, role, anchor, name), permissions)


def _anchors(reading: Reading, role: Role) -> Iterator[WrittenRule]:
    """Yield the rules that the role always has, best place for a `bind` first: another `bind`, or else the last."""
    ranked = sorted(role.rules, key=lambda rule: any(held.verb == "bind" for held in rule.permissions))
    for rule in reversed(ranked):
        if any(set(held.condition) <= set(role.condition) for held in rule.permissions):
            try:
                yield written_rule(reading.file(rule.place), rule.place)
            except Unsafe:
                continue


def _edit(reading: Reading, install: Install, role: Role, anchor: WrittenRule, name: str) -> Edit:
    """Return the edit that grants `bind` on the role `name`, in a new rule after `anchor`."""
    kinds = {other.ref.kind for other in install.roles if other.ref.name == name}
    bound = Ref("Role" if kinds == {"Role"} else "ClusterRole", name)
    grant, path = bind_grant(bound), anchor.place.path
    if anchor.siblings:
        text = anchor.joined(["", json.dumps({key: [value] for key, value in _fields(grant).items()})])
    else:
        indent = " " * anchor.source.lines[0].indent
        comment = [] if path in reading.built else comment_lines(bind_comment([name]), f"{indent}# ")
        text = "".join(line + anchor.file.newline for line in [*comment, *_lines(anchor, grant)])
    addition = Addition(install.root, role.ref, grant, role.condition, role.active)
    return Edit(about("remove", role), {path: [Splice(anchor.end, anchor.end, text)]}, adds=(addition,))


def _fields(grant: Grant) -> dict[str, str | None]:
    return {"apiGroups": grant.group, "resources": grant.resource, "resourceNames": grant.name, "verbs": grant.verb}


def _lines(model: WrittenRule, grant: Grant) -> Iterator[str]:
    """Yield the lines of a rule for the grant, in the list style and with the indentation of `model`."""
    indent, lists = " " * model.source.lines[0].indent, model.fields.get("verbs", [])
    in_block = next((found.entries for found in lists if found.entries and not found.flow), ())
    for index, (key, value) in enumerate(_fields(grant).items()):
        start = f"{indent}{'  ' if index else '- '}{key}:"
        if in_block:
            yield start
            # Without quotes, a name such as `true` or `1.0` is no string.
            plain = key != "resourceNames" or re.fullmatch(r"[a-z]\w*(?:-\w+)+", str(value))
            yield f"{' ' * model.source.line(in_block[0].start).indent}- {value if plain else json.dumps(value)}"
        else:
            yield f"{start} {json.dumps([value])}"
