"""What struct literals, JSON and text say: roles that are bound or written, impersonation, owner references."""

import posixpath

from bot.base.limits import Unreadable
from bot.evidence.effects import Target
from bot.evidence.ledger import Ledger
from bot.evidence.roles import ROLES, RuleReader, WrittenRule, written_rbac
from bot.evidence.rust import language
from bot.evidence.rust.constants import Record, Value, field_name, values_of, whole_text
from bot.evidence.rust.ir import Expr
from bot.evidence.rust.modules import Routine, site_of
from bot.evidence.rust.reach import Reach
from bot.evidence.rust.trace import Closed, Trace
from bot.model.needs import Site
from bot.model.purpose import Purpose
from bot.trees.inputs import MANIFEST
from bot.trees.tree import Tree

_FIELDS = ("roleref", "rules", "blockownerdeletion", "impersonate", "impersonategroups", "serviceaccountname")


_NOT_CONSTANT = "a rule is written that is not a constant, and its writer must hold it"
_MOST_ITEMS = 50


class Records:
    """Make it once the requests are in the ledger: some facts matter only to a program that writes RBAC."""

    def __init__(self, reach: Reach, tree: Tree, ledger: Ledger) -> None:
        self._reach, self._tree, self._ledger = reach, tree, ledger
        self._written = written_rbac(ledger)
        self._writes_roles = not self._written.isdisjoint(ROLES)
        self._rule_reader = RuleReader(ledger, Purpose.WRITTEN_RULE, _NOT_CONSTANT, unknown="*")

    def read(self) -> None:
        for routine, trace in self._reach.traces.items():
            for record in trace.records:
                if _is_rule(record):
                    self._rules(record, routine)
                self._record(record, routine)
            self._texts(routine, trace)

    def _rules(self, record: Closed, routine: Routine) -> None:
        site = site_of(record.expr, routine.module.file)
        for value in values_of(record, self._reach, _is_constant):
            self._rule_reader.read(_rule(value), site, routine.function.name, self._writes_roles)

    def _record(self, record: Closed, routine: Routine) -> None:
        inits = {field_name(init.name): init for init in record.expr.parts}
        for key in _FIELDS:
            if key not in inits:
                continue
            site = site_of(inits[key], routine.module.file)
            for value in values_of(record._replace(expr=inits[key].parts[0]), self._reach, _is_constant):
                if key == "serviceaccountname":
                    self._ledger.add_pod_account(site, whole_text(value))
                elif not _is_absent(value):
                    self._field(_type_name(record), key, value, site)

    def _field(self, owner: str, key: str, value: Value, site: Site) -> None:
        if key == "roleref" and owner in ("RoleBinding", "ClusterRoleBinding", ""):
            fields = value.fields if isinstance(value, Record) else {}
            self._ledger.add_binding(site, whole_text(fields.get("kind")), whole_text(fields.get("name")))
        elif key == "rules" and owner in ("Role", "ClusterRole", ""):
            if self._writes_roles and not _is_list_of_records(value):
                why = "a role is written whose rules are not constants, and its writer must hold them all"
                self._ledger.add_doubt(site, why)
        elif key == "blockownerdeletion":
            why = "an owner reference blocks deletion, which some clusters allow only with this"
            self._ledger.add_doubt(site, why, ["update"], Target(resource="*/finalizers"))
        elif key.startswith("impersonate") and owner in ("AuthInfo", ""):
            names = _constants(value if isinstance(value, list) else [value])
            self._ledger.add_impersonation(site, ", ".join(names) if names else None)

    def _texts(self, routine: Routine, trace: Trace) -> None:
        file = routine.module.file
        for text in trace.texts:
            content = text.name if text.op == "text" else _included(text, file, self._tree)
            for telltale in language.TELLTALES:
                found = telltale.pattern.search(content) if content is not None else telltale.in_templates
                if found and (not telltale.writes or self._written.intersection(telltale.writes)):
                    about = Target(resource=telltale.resource)
                    self._ledger.add_doubt(site_of(text, file), telltale.why, telltale.verbs, about)
            if text.name.lower() in ("impersonate-user", "impersonate-group"):
                self._ledger.add_impersonation(site_of(text, file), f"the value of the {text.name} header")


def _type_name(record: Closed) -> str:
    """Return the name of a struct literal's type, or "" for a JSON object or an assignment."""
    return "".join(record.expr.type.path[-1:])


def _is_rule(record: Closed) -> bool:
    if name := _type_name(record):
        return name == "PolicyRule"
    return {"verbs", "resources"} <= {field_name(init.name) for init in record.expr.parts}


def _is_absent(value: Value) -> bool:
    return value == "false" or (isinstance(value, Record) and value.name == "None")


def _is_list_of_records(value: Value) -> bool:
    return isinstance(value, list) and all(isinstance(item, Record) for item in value)


def _is_constant(value: Value) -> bool:
    if isinstance(value, Record | list):
        return all(map(_is_constant, value.fields.values() if isinstance(value, Record) else value))
    return whole_text(value) is not None


def _included(macro: Expr, file: str, tree: Tree) -> str | None:
    """The manifest that `include_str!` brings in. None for what may be one, and cannot be read."""
    name = macro.parts[0].name if macro.parts[0].op == "text" else None
    if name is None or name.endswith(language.TEMPLATES):
        return None
    try:
        return tree.text(posixpath.join(posixpath.dirname(file), name)) if MANIFEST.search(name) else ""
    except Unreadable:
        return None


def _rule(value: Value) -> WrittenRule:
    fields = value.fields if isinstance(value, Record) else {}
    verbs, groups, resources, urls = (
        _constants(fields.get(key)) for key in ("verbs", "apigroups", "resources", "nonresourceurls")
    )
    if verbs and urls and not (groups and resources):
        return WrittenRule(verbs, (), (), urls)
    unknown = [None]
    return WrittenRule(verbs or unknown, groups or unknown, resources or unknown)


def _constants(value: Value) -> list[str]:
    """Return the texts of a short list of constants, and nothing for any other value."""
    if not isinstance(value, list) or len(value) > _MOST_ITEMS:
        return []
    texts = [whole_text(item) for item in value]
    return [] if None in texts else [str(text) for text in texts]
