"""What a program hands to others or takes on: rules in roles, bindings, accounts of pods, and impersonation."""

from itertools import product

from bot.evidence.go import nodes as go
from bot.evidence.go.applied import RBAC_BUILDERS, Chain, rbac_chains
from bot.evidence.go.constants import Constants
from bot.evidence.go.flow import Origin
from bot.evidence.go.ledger import GoLedger, Spot
from bot.evidence.go.packages import Func, Named
from bot.evidence.go.pod_accounts import ACCOUNT_FIELDS
from bot.evidence.go.statics import LibraryMember
from bot.evidence.go.summaries import FunctionSummary
from bot.evidence.roles import BINDINGS, ROLES, RuleReader, WrittenRule, may_write
from bot.model import cluster
from bot.model.purpose import Purpose

_IDENTITY = ("UserName", "Groups", "UID", "Impersonate", "ImpersonateGroups")
_RULE_FIELDS = ("Verbs", "APIGroups", "Resources", "NonResourceURLs")


class Grants:
    def __init__(self, constants: Constants, ledger: GoLedger) -> None:
        self.constants, self.ledger = constants, ledger
        self._rules = RuleReader(ledger, Purpose.WRITTEN_ROLE)
        self._builders = {func for func, _, _ in constants.flow.graph.bodies_calling(_may_set_field)}

    def read(self, func: Func, summary: FunctionSummary) -> None:
        """Call it once the requests are in the ledger: a rule matters only to a program that can write a role."""
        for literal in func.function.body.literals:
            whole, spot = self.constants.statics.type_of(literal, func.source), Spot(func, literal.span, False)
            if not isinstance(whole, Named) or not literal.items:
                continue
            if self._is_rbac(whole, "PolicyRule", "PolicyRuleApplyConfiguration") and may_write(self.ledger, ROLES):
                self._rule(spot, literal)
            elif self._is_rbac(whole, "RoleRef") and may_write(self.ledger, BINDINGS):
                kinds, names = self._texts(spot, literal.field("Kind")), self._texts(spot, literal.field("Name"))
                for kind, role in product(kinds, names):
                    self.ledger.add_binding(spot.site, kind or None, role or None)
        for owner, name, value, span in summary.library_writes:
            self._setting(Spot(func, span, False), owner, name, value)
        if func in self._builders:
            self._read_builders(func, summary)

    def _read_builders(self, func: Func, summary: FunctionSummary) -> None:
        for call, target in summary.library_calls:
            if target.name.removeprefix("With") in ACCOUNT_FIELDS and call.arguments:
                self._setting(Spot(func, call.span, False), None, target.name.removeprefix("With"), call.arguments[0])
        for chain in rbac_chains(summary):
            self._applied(Spot(func, chain.span, False), chain)

    def _applied(self, spot: Spot, chain: Chain) -> None:
        def texts(field: str) -> list[str | None]:
            found: list[str | None] = [] if chain.is_whole else [None]
            for value in chain.fields.get(field, ()):
                found += self._texts(spot, value)
            return found

        if chain.kind == "PolicyRule" and may_write(self.ledger, ROLES):
            rule = WrittenRule(*map(texts, _RULE_FIELDS))
            self._rules.read(rule, spot.site, spot.func.function.name, writes_roles=True)
        elif chain.kind == "RoleRef" and may_write(self.ledger, BINDINGS):
            for kind, role in product(texts("Kind") or [None], texts("Name") or [None]):
                self.ledger.add_binding(spot.site, kind or None, role or None)
        elif "Rules" in chain.fields and may_write(self.ledger, ROLES):
            for value in chain.fields["Rules"]:
                self._rule_list(spot, value)

    def _setting(self, spot: Spot, owner: object, name: str, value: go.Expr) -> None:
        if name in ACCOUNT_FIELDS:
            for account in self._texts(spot, value):
                self.ledger.add_pod_account(spot.site, account)
        if not isinstance(owner, Named):
            return
        if owner.name in ("ImpersonationConfig", "AuthInfo") and name in _IDENTITY and "k8s.io/" in owner.package:
            identities = self._texts(spot, value)
            for identity in [None] if None in identities else identities:
                self.ledger.add_impersonation(spot.site, identity)
        elif self._is_rbac(owner, "Role", "ClusterRole") and name == "Rules" and may_write(self.ledger, ROLES):
            self._rule_list(spot, value)

    def _rule_list(self, spot: Spot, value: go.Expr) -> None:
        """Note a doubt unless all of a role's rules come from literals, which are read where they stand."""
        why = "a role is written with rules that are not known, and its writer must hold them"
        if isinstance(value, go.Literal) and not value.items:
            return
        for end in self.constants.flow.origins(spot.value(value)):
            if not isinstance(end.expr, go.Literal | go.Overwritten) and not (
                _is_copied(end.expr) or self._is_built(end)
            ):
                self.ledger.doubt(spot, why)

    def _is_built(self, end: Origin) -> bool:
        """Return whether a rule is the result of a builder's call, whose chain is read where it stands."""
        target = self.constants.statics.target(end.expr, end.source) if isinstance(end.expr, go.Call) else None
        return isinstance(target, LibraryMember) and target.owner.package.startswith(RBAC_BUILDERS)

    def _rule(self, spot: Spot, literal: go.Literal) -> None:
        values = [literal.field(name) for name in _RULE_FIELDS]
        rule = WrittenRule(*(self._texts(spot, value) if value else [] for value in values))
        self._rules.read(rule, spot.site, spot.func.function.name, writes_roles=True)

    def _texts(self, spot: Spot, value: go.Expr | None) -> list[str | None]:
        return self.constants.texts(spot.value(value))

    def _is_rbac(self, whole: Named, *names: str) -> bool:
        return whole.name in names and self.constants.resources.group_of(whole.package) == cluster.RBAC


def _may_set_field(method: str) -> bool:
    return method.startswith("With") or method in ACCOUNT_FIELDS


def _is_copied(expr: go.Expr) -> bool:
    """As in `found.Rules = wanted.Rules`: the other role's rules are read where they are set."""
    return isinstance(expr, go.Select) and expr.name == "Rules" and not isinstance(expr.operand, go.Select)
