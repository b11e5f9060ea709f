"""`wrong-subject`: for some release or values, a binding misses the account that the chart makes or uses."""

from collections.abc import Hashable, Iterator
from itertools import product
from typing import NamedTuple, TypeAlias

from bot.base.conditions import ALWAYS, Condition, possible
from bot.base.grouping import grouped
from bot.base.prose import code
from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.coverage import identity
from bot.model.findings import Finding
from bot.model.rbac import Account, Binding, Install, Place, Ref, Workload, is_unknown
from bot.model.trials import RELEASE_NAMESPACE, Trial
from bot.model.wording import named
from bot.risks.reach import switched_off

_Holder: TypeAlias = Account | Workload
_Documents: TypeAlias = tuple[Place | None, Place | None]  # of a binding and a holder, the same in every rendering


class _Miss(NamedTuple):
    binding: Binding  # as the values in force render it
    subject: Ref  # what it names where it misses
    holder: _Holder  # as rendered there
    trial: Trial | None = None  # what makes the difference
    in_force: bool = True  # it misses with the values in force; otherwise in the trial

    @property
    def keys(self) -> set[Hashable]:
        """What finds the same miss in another revision, where either the binding or its role may be renamed."""
        cause = self.trial and self.trial.changed
        return {(self.binding.ref, cause), (self.binding.role, self.binding.subject, cause)}


def wrong_subject(comparison: Comparison) -> Iterator[Finding]:
    """One finding for each binding. The API server accepts it, and the workload runs without the role."""
    known: set[Hashable] = set()
    for miss in _misses(comparison.base):
        known |= miss.keys
    reported = set()
    for miss in _misses(comparison.head):
        if known.isdisjoint(miss.keys) and miss.binding.document not in reported:
            reported.add(miss.binding.document)
            yield _finding(miss)


def _misses(install: Install) -> Iterator[_Miss]:
    """Yield each binding that meets an account in one rendering, and misses it in another."""
    if not install.format.templated:
        return
    whole = _Rendering(install)
    for trial in install.trials:
        usual, tried = _Rendering(install, trial.usual_condition), _Rendering(trial.install, trial.condition)
        # A value that moves only a subject, or only some workloads, is there to let users bring another account.
        moved = usual.accounts_unlike(tried)
        for documents, (binding, holder) in usual.meetings.items():
            is_own = trial.of_release or _account(holder) in moved
            if is_own and (missed := tried.miss(documents, binding.active and holder.active)):
                yield _Miss(binding, identity(missed[0].subject), missed[1], trial, in_force=False)
        for documents, (binding, holder) in tried.meetings.items():
            if missed := usual.miss(documents, binding.active and holder.active):
                is_own = trial.of_release or _account(missed[1]) in moved
                if is_own and not whole.knows(missed[0].subject):
                    yield _Miss(missed[0], identity(missed[0].subject), missed[1], trial)
    yield from whole.namesakes()


class _Rendering:
    """Which bindings name the account of which documents, while a condition holds."""

    def __init__(self, install: Install, given: Condition = ALWAYS) -> None:
        self._given = given
        bindings = [one for one in install.bindings if identity(one.subject).kind == "ServiceAccount"]
        holders: list[_Holder] = [*install.accounts, *(load for load in install.workloads if load.account)]
        self._bindings = grouped(bindings, lambda binding: binding.document)
        self._holders = grouped(holders, _document)
        self._by_account = grouped(holders, _account)
        self._accounts = install.accounts
        self.meetings: dict[_Documents, tuple[Binding, _Holder]] = {}
        for binding in sorted(bindings, key=lambda binding: not binding.active):
            for holder in self._by_account.get(identity(binding.subject), ()):
                if self._together(binding, holder):
                    self.meetings.setdefault((binding.document, _document(holder)), (binding, holder))

    def _together(self, binding: Binding, holder: _Holder) -> bool:
        return (binding.active and holder.active) or possible(self._given, binding.condition, holder.condition)

    def knows(self, subject: Ref) -> bool:
        """Return whether the chart makes or uses this account."""
        return identity(subject) in self._by_account

    def accounts_unlike(self, other: "_Rendering") -> set[Ref]:
        """Return the accounts that the other rendering makes under another name, or that all their workloads leave."""
        found = set()
        for ref, holders in self._by_account.items():
            accounts = [one for one in holders if isinstance(one, Account)]
            workloads = [one for one in holders if isinstance(one, Workload)]
            is_renamed = any(other._has_moved(one) for one in accounts)
            if is_renamed or (workloads and all(other._has_moved(one) for one in workloads)):
                found.add(ref)
        return found

    def _has_moved(self, holder: _Holder) -> bool:
        """Return whether the holder of another rendering is in this one too, with another account."""
        here = [one for one in self._holders.get(_document(holder), ()) if possible(one.condition, self._given)]
        return bool(here) and all(_account(one) != _account(holder) for one in here)

    def miss(self, documents: _Documents, active: bool) -> tuple[Binding, _Holder] | None:
        """Return the two if both are rendered and never meet. With `active`, only what is in force counts."""
        if documents in self.meetings and not active:
            return None
        pairs = []
        for binding, holder in product(self._bindings.get(documents[0], ()), self._holders.get(documents[1], ())):
            if (binding.active and holder.active) if active else self._together(binding, holder):
                subject, account = identity(binding.subject), _account(holder)
                if subject == account or is_unknown(*subject, *account):
                    return None
                pairs.append((binding, holder))
        # Of several subjects, the one that was meant has the account's name, or else its namespace.
        return max(pairs, key=_likeness, default=None)

    def namesakes(self) -> Iterator[_Miss]:
        """Yield each subject that has the name of one of the chart's accounts, in a namespace where it has none."""
        by_name = grouped(self._accounts, lambda account: account.ref.name)
        bound = {(binding.role, _account(holder)) for binding, holder in self.meetings.values()}
        for bindings in self._bindings.values():
            for binding in bindings:
                subject = identity(binding.subject)
                accounts = [one for one in by_name.get(subject.name, ()) if self._together(binding, one)]
                if not accounts or self.knows(subject) or any((binding.role, one.ref) in bound for one in accounts):
                    continue
                if not is_unknown(subject.namespace, *(one.ref.namespace for one in accounts)):
                    yield _Miss(binding, subject, accounts[0])


def _document(holder: _Holder) -> Place | None:
    return holder.document if isinstance(holder, Account) else holder.place


def _account(holder: _Holder) -> Ref:
    account = holder.ref if isinstance(holder, Account) else holder.account
    assert account
    return account


def _likeness(pair: tuple[Binding, _Holder]) -> tuple[bool, bool]:
    subject, account = identity(pair[0].subject), _account(pair[1])
    return subject.name == account.name, subject.namespace == account.namespace


def _finding(miss: _Miss) -> Finding:
    binding, subject, holder, trial, in_force = miss
    account = _account(holder)
    part = "name" if subject.name != account.name else "namespace"
    user = "the chart makes" if isinstance(holder, Account) else f"{named(holder.ref)} runs as"
    where = _document(holder)
    assert where
    title = f"{named(binding.ref)} misses its ServiceAccount"
    if trial and not in_force:
        title += f" {_when(trial)}"
    sentences = [
        f"{'It' if in_force or not trial else f'With {code(trial.option)}, it'} names {_in_namespace(subject)}, "
        f"but {user} {_in_namespace(account)} ({code(f'{where.path}:{where.line}')}).",
        f"They agree with {code(trial.option)}." if trial and in_force else "",
        "The API server accepts such a binding, and the workload runs without the role.",
        f"Write the same expression for the {part} in both places.",
        switched_off(binding.condition, binding.active),
    ]
    # A name that is all one value has its place in a values file, and the fault is the template's.
    place = binding.document if binding.document and binding.document.path != binding.place.path else binding.place
    return CHECK.finding(
        place,
        title,
        " ".join(filter(None, sentences)),
        role=binding.role,
        subject=binding.subject,
        rule=place,
    )


def _when(trial: Trial) -> str:
    if trial.of_release:
        return "in another namespace" if trial.changed == RELEASE_NAMESPACE else "under another release name"
    return f"when {code(trial.changed)} is {'changed' if trial.was_set else 'set'}"


def _in_namespace(account: Ref) -> str:
    return f"{code(account.name)} in {code(account.namespace)}"


CHECK = Check("wrong-subject", wrong_subject, severity="warning", superseded_by="dangling-reference")
