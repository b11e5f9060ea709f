"""Collects what a language's reader finds in one program."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from bot.evidence.effects import Effect, Target
from bot.model.gates import FALSE, TRUE, Value, any_of
from bot.model.needs import Doubt, Impersonation, Need, Program, RoleUse, Site
from bot.model.sending import ALWAYS_SENT, Sending

_Fact = TypeVar("_Fact", Need, Doubt, RoleUse, Impersonation)
ANYTHING = Target()


class Ledger:
    """Each dict is a set that keeps the order in which its facts were found."""

    def __init__(self) -> None:
        self.needs: dict[Need, None] = {}
        self._gate_of: dict[Need, Value] = {}
        self.doubts: dict[Doubt, None] = {}
        self.binds: dict[RoleUse, None] = {}
        self.passes_on: dict[Need, None] = {}
        self.impersonations: dict[Impersonation, None] = {}
        self.pod_accounts: dict[tuple[str, Site], None] = {}

    def add_need(
        self,
        site: Site,
        function: str,
        effect: Effect,
        target: Target = ANYTHING,
        gate: Value = TRUE,
        given: str | None = None,
        sending: Sending = ALWAYS_SENT,
        expects_refusal: bool = False,
        elsewhere: Value = FALSE,
    ) -> None:
        """Note a request. `target` is what the effect's pattern was resolved to; an effect on a URL has none."""
        need = Need(
            target.group,
            target.resource,
            effect.verb,
            site,
            effect.purpose,
            function,
            optional=not effect.is_sure,
            url=effect.target.url,
            given=given,
            gate=gate,
            elsewhere=elsewhere,
            expects_refusal=expects_refusal,
            sending=sending,
            relation=effect.relation,
        )
        if need in self._gate_of:  # another way to the same request
            self.needs.pop(need)
            need = replace(need, gate=any_of([self._gate_of[need], gate]))
        self._gate_of[need] = need.gate
        self.needs[need] = None

    def add_doubt(
        self,
        site: Site,
        why: str,
        verbs: Iterable[str] | None = None,
        about: Target = ANYTHING,
        subresources: bool = True,
    ) -> None:
        """Note code that may send these verbs, or with None, any."""
        limited = None if verbs is None else frozenset(verbs)
        self.doubts[Doubt(site, why, limited, about.group, about.resource, about.custom, subresources)] = None

    def add_binding(self, site: Site, kind: str | None, name: str | None) -> None:
        """Note that the program binds a role. What is not a constant is None."""
        self.binds[RoleUse(kind, name, site)] = None

    def add_impersonation(self, site: Site, identity: str | None) -> None:
        """Note that the program acts as another. An identity that is not a constant is None."""
        if identity is None:
            identity = "an identity chosen at run time"
        self.impersonations[Impersonation(site, identity)] = None

    def add_pod_account(self, site: Site, name: str | None) -> None:
        """Note the account that the program gives to a pod, if its name is a constant."""
        if name:
            self.pod_accounts[name, site] = None

    def fill(self, program: Program) -> Program:
        """Return the program with these facts, in the order of the source."""
        return replace(
            program,
            needs=_by_site(self.needs),
            doubts=_by_site(self.doubts),
            binds=_by_site(self.binds),
            passes_on=_by_site(self.passes_on),
            impersonations=_by_site(self.impersonations),
            pod_accounts=tuple(self.pod_accounts),
        )


def _by_site(facts: Iterable[_Fact]) -> tuple[_Fact, ...]:
    return tuple(sorted(facts, key=lambda fact: fact.site))
