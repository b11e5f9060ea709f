"""An audit log in a review: the names to tally it by, and its evidence on every install."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bot.base.prose import code
from bot.model.comparison import Comparison
from bot.model.observations import Log, Vocabulary
from bot.model.rbac import Grant, Install, Ref
from bot.review.revision import Options, Revision
from bot.trees.tree import Tree
from bot.usage.logged_access import LoggedAccess, accounts_of
from bot.usage.observed import spare_copies, with_log

_RELEASE_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
_MOST_GUESSES = 20


def vocabulary(trees: Sequence[Tree], options: Options) -> Vocabulary:
    """Return the names that the installs of these trees tell apart. Raises `ChartsWanted`."""
    refs: set[Ref] = set()
    objects: set[str] = set()
    for tree in trees:
        for install in _installs(tree, options):
            own, others = accounts_of(install)
            refs.update(own, others, (role.ref for role in install.roles))
            refs.update(binding.ref for binding in install.bindings)
            for permission in install.permissions:
                objects.update(permission.names)
    options.values.charts.stop_if_wanted()  # before the log is read, which a pipe allows only once
    return Vocabulary(
        accounts=frozenset(ref.name for ref in refs if ref.kind == "ServiceAccount"),
        roles=frozenset(ref.name for ref in refs if ref.kind in ("Role", "ClusterRole")),
        namespaces=frozenset(ref.namespace for ref in refs if ref.namespace),
        objects=frozenset(objects),
    )


def with_better_options(log: Log, tree: Tree, options: Options) -> Log:
    """Return the log. If none of its accounts is the tree's, it names a release and a namespace that give one."""
    installs = _installs(tree, options)
    if _matches(installs, log.senders):
        return log
    for release, sender in list(_guesses(installs, log, options.values.release))[:_MOST_GUESSES]:
        values = replace(options.values, release=release, namespace=str(sender.namespace))
        if _matches(_installs(tree, replace(options, values=values)), [sender]):
            return replace(log, better_options=code(f"--release {release} --namespace {sender.namespace}"))
    return log


def with_logged_evidence(comparisons: list[Comparison], log: Log | None) -> list[Comparison]:
    """Return the comparisons with the log's evidence. What it shows in use in one is unused in none."""
    if log is None:
        return comparisons
    logged = [with_log(comparison, log) for comparison in comparisons]
    overruled: set[Grant] = set()
    for comparison in logged:
        for permission in comparison.usage.log.overruled:
            overruled.update(permission.grants)
    return [spare_copies(comparison, overruled) for comparison in logged]


def _installs(tree: Tree, options: Options) -> list[Install]:
    revision = Revision(tree, options, {})
    return revision.installs(revision.install_ids)


def _matches(installs: Sequence[Install], senders: Collection[Ref]) -> bool:
    return any(any(map(LoggedAccess(install, ()).account, senders)) for install in installs)


def _guesses(installs: Sequence[Install], log: Log, release: str) -> Iterator[tuple[str, Ref]]:
    """Yield each release that may give one of the log's accounts its name, the likeliest first.

    A chart puts the release into the name, or uses the release alone where that already holds the chart's name.
    """
    written: set[str] = set()
    for install in installs:
        written.update(account.name for account in accounts_of(install)[0])
    senders = sorted(log.senders, key=lambda sender: (sender.namespace == "kube-system", -log.senders[sender]))
    for sender in senders:
        for name in sorted(written):
            before, found, after = name.partition(release)
            if sender.name == name:
                yield release, sender
            elif found and sender.name.startswith(before) and sender.name.endswith(after):
                yield from _valid([sender.name.removeprefix(before).removesuffix(after)], sender)
    for sender in senders:
        words = sender.name.split("-")
        yield from _valid(["-".join(words[:length]) for length in range(len(words), 0, -1)], sender)


def _valid(releases: Sequence[str], sender: Ref) -> Iterator[tuple[str, Ref]]:
    return ((release, sender) for release in releases if _RELEASE_NAME.fullmatch(release))
