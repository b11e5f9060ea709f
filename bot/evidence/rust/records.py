"""What struct literals, JSON and text say: roles that are bound or written, impersonation, owner references."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from bot.base.limits import Unreadable
from bot.evidence.rust import language
from bot.evidence.rust.constants import Record, Value, field_name, values_of, whole_text
from bot.evidence.rust.ir import Expr
from bot.evidence.rust.modules import Routine, site_of
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.trace import Trace
from bot.model import cluster
from bot.model.needs import Doubt, Impersonation, Need, RoleUse, Site
from bot.model.purpose import Purpose
from bot.trees.inputs import MANIFEST
from bot.trees.tree import Tree


class PodAccount(NamedTuple):
    name: str
    site: Site


Fact: TypeAlias = Need | Doubt | RoleUse | Impersonation | PodAccount

_FIELDS = ("roleref", "rules", "blockownerdeletion", "impersonate", "impersonategroups", "serviceaccountname")


def from_records(routine: Routine, trace: Trace, reach: Reach, written: set[str | None]) -> Iterator[Fact]:
    """`written` are the RBAC resources that the program writes. A `Need` here is a rule that it passes on."""
    for record in trace.records:
        name = "".join(record.expr.type.path[-1:])
        inits = {field_name(init.name): init for init in record.expr.parts}
        if name == "PolicyRule" or (not name and {"verbs", "resources"} <= inits.keys()):
            for rule in values_of(record, reach, _is_constant):
                yield from _rule(rule, site_of(record.expr, routine.module.file), routine, written)
        for key in filter(inits.__contains__, _FIELDS):
            for value in values_of(record._replace(expr=inits[key].parts[0]), reach, _is_constant):
                yield from _field(name, key, value, site_of(inits[key], routine.module.file), written)


def _is_constant(value: Value) -> bool:
    if isinstance(value, Record | list):
        return all(map(_is_constant, value.fields.values() if isinstance(value, Record) else value))
    return whole_text(value) is not None


def from_texts(routine: Routine, trace: Trace, tree: Tree, written: set[str | None]) -> Iterator[Fact]:
    file = routine.module.file
    for text in trace.texts:
        content = text.name if text.op == "text" else _included(text, file, tree)
        for telltale in language.TELLTALES:
            found = telltale.pattern.search(content) if content is not None else telltale.in_templates
            if found and (not telltale.writes or written & set(telltale.writes)):
                yield Doubt(site_of(text, file), telltale.why, telltale.verbs, resource=telltale.resource)
        if text.name.lower() in ("impersonate-user", "impersonate-group"):
            yield Impersonation(site_of(text, file), f"the value of the {text.name} header")


def _included(macro: Expr, file: str, tree: Tree) -> str | None:
    """The manifest that `include_str!` brings in. None for what may be one, and cannot be read."""
    name = macro.parts[0].name if macro.parts[0].op == "text" else None
    if name is None or name.endswith(language.TEMPLATES):
        return None
    try:
        return tree.text(posixpath.join(posixpath.dirname(file), name)) if MANIFEST.search(name) else ""
    except Unreadable:
        return None


def _field(owner: str, key: str, value: Value, site: Site, written: set[str | None]) -> Iterator[Fact]:
    absent = value == "false" or (isinstance(value, Record) and value.name == "None")
    if key == "serviceaccountname":
        if name := whole_text(value):
            yield PodAccount(name, site)
    elif key == "roleref" and not absent and owner in ("RoleBinding", "ClusterRoleBinding", ""):
        fields = value.fields if isinstance(value, Record) else {}
        yield RoleUse(whole_text(fields.get("kind")), whole_text(fields.get("name")), site)
    elif key == "rules" and owner in ("Role", "ClusterRole", "") and written & {"roles", "clusterroles"}:
        if not absent and not (isinstance(value, list) and all(isinstance(rule, Record) for rule in value)):
            yield Doubt(site, "a role is written whose rules are not constants, and its writer must hold them all")
    elif key == "blockownerdeletion" and not absent:
        why = "an owner reference blocks deletion, which some clusters allow only with this"
        yield Doubt(site, why, frozenset({"update"}), resource="*/finalizers")
    elif key.startswith("impersonate") and not absent and owner in ("AuthInfo", ""):
        names = _texts(value if isinstance(value, list) else [value])
        yield Impersonation(site, ", ".join(names) if names else "an identity chosen at run time")


def _rule(rule: Value, site: Site, routine: Routine, written: set[str | None]) -> Iterator[Fact]:
    fields = rule.fields if isinstance(rule, Record) else {}
    groups, resources, verbs = (_texts(fields.get(key)) for key in ("apigroups", "resources", "verbs"))
    function = routine.function.name
    if groups and resources and verbs:
        for group, resource, verb in product(groups, resources, verbs):
            yield Need(group, resource, verb, site, Purpose.WRITTEN_RULE, function, optional=True)
    elif verbs and (urls := _texts(fields.get("nonresourceurls"))):
        yield from (
            Need(None, None, verb, site, Purpose.WRITTEN_RULE, function, True, url)
            for url, verb in product(urls, verbs)
        )
    elif written & {"roles", "clusterroles"}:
        why = "a rule is written that is not a constant, and its writer must hold it"
        for pair in product(groups or ["*"], resources or ["*"]):
            yield Doubt(site, why, frozenset(verbs) if verbs else None, *pair)


def _texts(value: Value) -> Sequence[str] | None:
    texts = [whole_text(item) for item in value[:50]] if isinstance(value, list) and len(value) <= 50 else [None]
    return None if None in texts else [str(text) for text in texts]


def written_rbac(needs: Sequence[Need]) -> set[str | None]:
    return {need.resource for need in needs if need.group == cluster.RBAC and need.verb in cluster.WRITES}
