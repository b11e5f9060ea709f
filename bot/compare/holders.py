"""Who holds a role, in terms that can be compared between installs.

Two accounts are one holder if they have one name, allowing for a release's name or a prefix that the install applies,
or if they run the same program. A role that is generated from markers belongs to the program that has them.
"""

import posixpath
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from bot.base.grouping import grouped
from bot.base.memo import memoized
from bot.model import cluster
from bot.model.coverage import access, identity, same_namespace
from bot.model.rbac import Binding, Container, Install, Ref, Role, Workload, is_unknown, piece_of
from bot.model.usage import Usage


class Name(NamedTuple):
    """What an object is called once it is installed."""

    text: str
    around_release: tuple[str, str] | None = None  # what stands before and after the release's name, if that is in it

    def fits(self, text: str) -> bool:
        """Return whether some release would be given this name."""
        if self.around_release is None:
            return text == self.text
        before, after = self.around_release
        # Charts leave out the release's name where it is their own, and that makes `release-db` into `db`.
        if text == (before + after.removeprefix("-")).removesuffix("-"):
            return True
        return len(text) > len(before + after) and text.startswith(before) and text.endswith(after)


class Holder(NamedTuple):
    """A subject. A role that nothing binds stands for whoever binds it later."""

    kind: str
    name: Name
    namespace: str | None  # None where whoever installs it chooses
    programs: frozenset[Hashable] = frozenset()
    chart: str | None = None  # the chart whose release gives it its name or namespace

    @property
    def keys(self) -> set[Hashable]:
        """Two that are the same holder have one of these in common, so they serve as an index."""
        before, after = self.name.around_release or ("", self.name.text)
        words = [after.rpartition("-")[2] or before.partition("-")[0], self.name.text.partition("-")[0]]
        return {*words, *self.programs}


class Tenure(NamedTuple):
    """A holder, and where it holds a role."""

    holder: Holder
    cluster_wide: bool
    namespace: str | None = None  # None where whoever installs it chooses


def name_in(install: Install, text: str) -> Name:
    """Return a name that the install writes, with the place of the release's name in it."""
    found = install.release and re.search(rf"(?<![a-z0-9]){re.escape(install.release.name)}(?![a-z0-9])", text)
    if not found:
        return Name(text)
    if found[0] == text:  # It would fit every name.
        return _named_after_the_chart(install, text)
    return Name(text, (text[: found.start()], text[found.end() :]))


def same_name(one: Name, other: Name) -> bool:
    return one.fits(other.text) or other.fits(one.text)


def same_holder(one: Holder, other: Holder) -> bool:
    if not one.programs.isdisjoint(other.programs):
        return True
    if one.chart is not None and other.chart is not None and (one.chart, one.name) != (other.chart, other.name):
        return False  # Two charts are two releases.
    in_one_namespace = same_namespace(one.namespace, other.namespace)
    return one.kind == other.kind and in_one_namespace and same_name(one.name, other.name)


def same_tenures(ones: Sequence[Tenure], others: Sequence[Tenure]) -> bool:
    """Return whether both give a role to the same holders, at the same scope."""
    return bool(ones and others) and _all_among(ones, others) and _all_among(others, ones)


def holder_of(install: Install, usage: Usage, subject: Ref) -> Holder:
    subject = identity(subject)
    if subject.kind != "ServiceAccount":
        return Holder(subject.kind, Name(subject.name), None)
    programs: set[Hashable] = set(usage.programs.get(Ref(subject.kind, subject.name), ()))
    for workload in _workloads_by_account(install).get(subject.name, ()):
        programs.update(_image_and_command(workload.containers))
    holder = _named(install, subject)
    if install.release and _unnamed_accounts(install) == {subject.name}:
        holder = holder._replace(name=_named_after_the_chart(install, subject.name))
    return holder._replace(programs=frozenset(programs))


def tenure_of(install: Install, usage: Usage, binding: Binding) -> Tenure:
    namespace = None if binding.cluster_wide else _fixed(install, binding.ref.namespace)
    return Tenure(holder_of(install, usage, binding.subject), binding.cluster_wide, namespace)


def tenures_of(install: Install, usage: Usage, role: Role) -> list[Tenure]:
    """Return who holds the role with the values in force, or on any branch if nobody does."""
    bindings = access(install).reach(role)
    in_force = [binding for binding in bindings if binding.active] or bindings
    tenures = list(dict.fromkeys(tenure_of(install, usage, binding) for binding in in_force))
    if not tenures:
        later = _named(install, role.ref)
        tenures = [Tenure(later, role.ref.kind == "ClusterRole", later.namespace)]
    marked = usage.programs.get(role.ref)
    if marked and len(tenures) == 1 and tenures[0].holder.kind not in ("User", "Group"):
        holder = tenures[0].holder
        tenures = [tenures[0]._replace(holder=holder._replace(programs=holder.programs | marked))]
    for name in sorted({"view", "edit", "admin"} & access(install).aggregates(role).keys()):
        tenures.append(Tenure(Holder("ClusterRole", Name(name), None), cluster_wide=True))
    return tenures


def _named(install: Install, ref: Ref) -> Holder:
    name, namespace = name_in(install, ref.name), _fixed(install, ref.namespace)
    follows_release = install.release and (name.around_release or namespace is None)
    return Holder(ref.kind, name, namespace, chart=install.root if follows_release else None)


def _named_after_the_chart(install: Install, text: str) -> Name:
    """A release is most often named after its chart, and so is its main account."""
    return Name(posixpath.basename(install.root) or text)


@memoized
def _unnamed_accounts(install: Install) -> set[str]:
    """Return the bound accounts of whose name no part is known, as when an absent library chart gives it."""
    subjects = (binding.subject for binding in install.bindings if binding.subject.kind == "ServiceAccount")
    return {one.name for one in subjects if is_unknown(one.name) and re.fullmatch(r"<[^<>]*>", one.name)}


def _all_among(tenures: Sequence[Tenure], others: Sequence[Tenure]) -> bool:
    exact = set(others)
    for tenure in tenures:
        if tenure in exact:
            continue
        if not any(same_holder(tenure.holder, other.holder) and _same_scope(tenure, other) for other in others):
            return False
    return True


def _same_scope(one: Tenure, other: Tenure) -> bool:
    """A namespace that is chosen at install time is the holder's own, and so is not another that a file names."""
    if one.cluster_wide or other.cluster_wide:
        return one.cluster_wide == other.cluster_wide
    if one.namespace == other.namespace:
        return True
    at_home = all(tenure.namespace in (None, tenure.holder.namespace) for tenure in (one, other))
    return at_home and same_namespace(one.namespace, other.namespace)


def _fixed(install: Install, namespace: str | None) -> str | None:
    """Return the namespace, unless whoever installs chooses it."""
    is_releases = install.release is not None and namespace == install.release.namespace
    return None if is_releases or is_unknown(namespace) else namespace


@memoized
def _workloads_by_account(install: Install) -> dict[str | None, list[Workload]]:
    return grouped(install.workloads, lambda workload: workload.account.name if workload.account else None)


def _image_and_command(containers: Sequence[Container]) -> list[Hashable]:
    """Return what names the program of a pod's only container, where its source is not here to say.

    An image with no registry or folder, such as `controller`, is a stand-in. A shell or a tool runs anything.
    """
    running = [container for container in containers if container.active]
    if len(running) != 1:
        return []
    folder, _, name = running[0].image.partition("@")[0].rpartition("/")
    name = name.partition(":")[0]
    words = tuple(word for word in running[0].command if not word.startswith("-"))
    runs_anything = any(posixpath.basename(word) in (*cluster.SHELLS, *cluster.TOOLS) for word in (name, *words[:1]))
    is_supplied = is_unknown(piece_of(running[0].image, folder + name))
    return [] if not folder or runs_anything or is_supplied else [(folder, name, words)]
