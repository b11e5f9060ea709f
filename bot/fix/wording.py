"""A comment that says what permissions are for, from the kind, its owner and the controller. Or else none.

Each fact about a resource offers a sentence, which explains some of its verbs. The best are taken until every verb is
explained. A list of calls says nothing that the rule does not, so where a verb is left over there is no comment.
"""

import re
import textwrap
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any, NamedTuple

from bot.base.grouping import grouped
from bot.base.prose import code, series
from bot.fix.controllers import Controllers, Resource
from bot.inputs.yaml.comments import stems
from bot.model.needs import Need, Relation
from bot.model.purpose import Purpose
from bot.model.rbac import Permission

_WIDTH = 100
_MOST_OWNERS = 3
# A comment that starts with "Reconcile" would read as the documentation of the Go function below the markers.
_RECONCILED = "Watch and reconcile {things}."
_READS = ("get", "list", "watch")
# With no brace and no line end, nothing from the source can become a template action or YAML.
_UNSAFE = re.compile(r"[^\w .,:;'`()/*-]")
_IDENTIFIER_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z0-9]+")
_EMPTY_WORDS = frozenset(
    {"all", "exist", "if", "needed", "error", "err", "object", "resource", "reconcile", "once", "it"}
)


class _Offer(NamedTuple):
    """A sentence. `{things}` and `{thing}` are still open in it, so that resources with the same one can share it."""

    text: str
    verbs: Collection[str]
    always: bool = False  # worth saying though others explain its verbs


@cache
def _phrases() -> dict[str, Any]:
    return tomllib.loads(files("bot.fix").joinpath("phrases.toml").read_text(encoding="utf-8"))


@cache
def _by_purpose(section: str) -> dict[Purpose, str]:
    return {Purpose.named(identifier): text for identifier, text in _phrases()[section].items()}


def comment_lines(text: str, prefix: str) -> list[str]:
    """Return the text as wrapped comment lines. Each sentence starts a line."""
    wrapper = textwrap.TextWrapper(max(_WIDTH - len(prefix), 40), break_long_words=False, break_on_hyphens=False)
    lines = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z`])", text):
        safe = " ".join(_UNSAFE.sub(" ", sentence).split())
        lines += [prefix + line for line in wrapper.wrap(safe)]
    return lines


def bind_comment(roles: Iterable[str]) -> str:
    names = list(dict.fromkeys(map(code, roles)))
    whose = "those roles'" if names[1:] else "that role's"
    return f"Lets the operator bind {series(names)} without holding {whose} permissions."


def comment(
    needs: Mapping[Permission, Sequence[Need]], controllers: Controllers, path: str, repeated: bool = False
) -> str:
    """Return the comment for these permissions in the file at `path`, or "" if the purpose of any is not known.

    `repeated`: other markers grant the same, and give the reasons of their own controllers.
    """
    others: list[Permission] = []
    bound: list[str] = []
    for held, its_needs in needs.items():
        if held.verb == "bind" and held.names:
            roles = {need.subject for need in its_needs if need.purpose is Purpose.BIND_ROLE}
            bound += [name for name in held.names if name in roles]
        else:
            others.append(held)
    subjects: dict[str, list[_Subject]] = {}
    for alike in grouped(others, lambda held: held.target).values():
        its_needs = list(chain.from_iterable(needs[held] for held in alike))
        subject = _Subject(alike[0], its_needs, controllers, path, repeated)
        chosen = _chosen(subject.offers(), {held.verb for held in alike})
        if not chosen:
            return ""
        for text in chosen:
            subjects.setdefault(text, []).append(subject)
    sentences = [_said_of(text, alike) for text, alike in subjects.items()]
    return " ".join([*sentences, *([bind_comment(bound)] if bound else [])])


def _said_of(text: str, subjects: Sequence["_Subject"]) -> str:
    """Return one sentence for all the resources that share it."""
    singulars = _at_most_a_few(list(dict.fromkeys(subject.singular for subject in subjects)))
    text = text.replace("{things}", series((subject.plural for subject in subjects), most=6))
    return text.replace("{thing}'s", series(f"{name}'s" for name in singulars)).replace("{thing}", series(singulars))


def _at_most_a_few(kinds: list[str]) -> list[str]:
    return kinds if len(kinds) <= _MOST_OWNERS else ["custom resource"]


def _chosen(offers: Iterable[_Offer], verbs: set[str]) -> list[str]:
    """Return sentences that explain all the verbs, or none."""
    chosen, unexplained = [], set(verbs)
    for offer in offers:
        if offer.always or not unexplained.isdisjoint(offer.verbs):
            chosen.append(offer.text)
            unexplained.difference_update(offer.verbs)
    return [] if unexplained else chosen


class _Subject:
    """One resource of a rule, with the requests that the rule allows on it."""

    def __init__(
        self, held: Permission, needs: Sequence[Need], controllers: Controllers, path: str, repeated: bool
    ) -> None:
        name, _, self._subresource = str(held.url or held.resource).partition("/")
        self._target, self._resource = held.target, Resource(held.group, name)
        self._needs, self._controllers = needs, controllers
        self._local = controllers.at(path) if path.endswith(".go") else []  # A marker speaks for its own controller.
        self._only_local = repeated and self._local not in ([], [self._resource])
        kind = controllers.kind(self._resource)
        self.plural = (kind and kind.plural) or code(held.url or name)
        self.singular = kind.kind if kind else f"of the {self.plural}"

    def offers(self) -> Iterator[_Offer]:
        """Yield the sentences that hold, the best first."""
        explained: set[str] = set()
        for offer in chain(self._by_kind(), self._by_purposes("reasons"), self._watches()):
            explained.update(offer.verbs)
            yield offer
        yield from self._by_goal([need for need in self._needs if need.verb not in explained])
        yield from self._by_purposes("lesser_reasons")
        own = [need for need in self._needs if self._resource in self._controllers.served_by(need)]
        if not self._subresource:
            yield _Offer(_RECONCILED, {need.verb for need in own})

    def _by_kind(self) -> Iterator[_Offer]:
        verbs = {need.verb for need in self._needs}
        is_reconciled = self._controllers.reconciles(self._resource)
        if self._resource.name == "events" and "create" in verbs:
            yield _Offer("Report what the operator does as events.", ("create", "patch", "update"))
        elif self._subresource == "status" and is_reconciled:
            yield _Offer("Report each {thing}'s status.", verbs)
        elif not self._subresource:
            yield from self._by_ownership(is_reconciled)

    def _by_ownership(self, is_reconciled: bool) -> Iterator[_Offer]:
        owners = self._owners()
        in_its_owners_file = owners and self._local and self._local != [self._resource]
        if is_reconciled and not in_its_owners_file:
            yield _Offer(_RECONCILED, (*_READS, "update", "patch"))
        if owners:
            texts = _phrases()["owned"]
            verbs = {need.verb for need in self._needs} - {"escalate"}
            yield _Offer(self._filled(texts.get(self._target, texts["other"]), owners), verbs)

    def _owners(self) -> list[Resource]:
        creations = [need for need in self._needs if need.verb == "create" and not _has_own_reason(need)]
        if not creations:
            return []
        owners = self._nearest(self._controllers.owners(self._resource, creations))
        if not owners and all(map(self._controllers.is_in_shared_helper, creations)):
            return [one for one in self._served(self._needs) if one != self._resource]
        return owners

    def _by_purposes(self, section: str) -> Iterator[_Offer]:
        texts = _by_purpose(section)
        for purpose, needs in grouped(self._needs, lambda need: need.purpose).items():
            if purpose in texts:
                always = section == "reasons" and not all(need.optional for need in needs)
                yield _Offer(self._filled(texts[purpose]), {need.verb for need in needs}, always)

    def _watches(self) -> Iterator[_Offer]:
        watches = [need for need in self._needs if need.purpose is Purpose.CONTROLLER_WATCH]
        owned = [need for need in watches if need.relation is Relation.OWNED]
        if watchers := self._served(owned or watches):
            text = "Notice changes to {whose} {things}." if owned else "Notice changes to {things} that concern {each}."
            yield _Offer(self._filled(text, watchers), _READS)

    def _by_goal(self, needs: Sequence[Need]) -> Iterator[_Offer]:
        """Yield a sentence such as "Read and delete Pods to find peers." for each goal."""
        actions = _phrases()["actions"]
        calls = [need for need in needs if not _has_own_reason(need) and (self._subresource or need.verb) in actions]
        by_goal: dict[str, dict[str, list[Need]]] = {}
        for action, alike in grouped(calls, lambda need: actions[self._subresource or need.verb]).items():
            if goal := self._goal([need for need in alike if not need.optional] or alike):
                by_goal.setdefault(goal, {})[action] = alike
        for goal, done in by_goal.items():
            in_order = sorted(done, key=list(actions.values()).index)
            verbs = {need.verb for need in chain.from_iterable(done.values())}
            yield _Offer(f"{series(in_order).capitalize()} {{things}} to {goal}.", verbs)

    def _goal(self, needs: Sequence[Need]) -> str:
        """Return what the calls are for: their one function says it, or else the controllers that make them."""
        function, *others = {need.function for need in needs}
        if not others and (words := _telling_words(function, self.plural)):
            return words
        served = [one for one in self._served(needs) if self._subresource or one != self._resource]
        return self._filled("reconcile {each}", served) if served else ""

    def _served(self, needs: Iterable[Need]) -> list[Resource]:
        served = dict.fromkeys(chain.from_iterable(map(self._controllers.served_by, needs)))
        return self._nearest([one for one in served if self._controllers.kind(one)])

    def _nearest(self, resources: list[Resource]) -> list[Resource]:
        local = [resource for resource in resources if resource in self._local]
        return local if local or self._only_local else resources

    def _filled(self, text: str, owners: Sequence[Resource] = ()) -> str:
        names = _at_most_a_few(sorted({kind.kind for kind in map(self._controllers.kind, owners) if kind}))
        whose = series(f"{name}'s" for name in names)
        return text.format(each=f"each {series(names)}", whose=f"each {whose}", thing="{thing}", things="{things}")


def _has_own_reason(need: Need) -> bool:
    return need.purpose in _by_purpose("reasons") or need.purpose in _by_purpose("lesser_reasons")


def _telling_words(function: str, things: str) -> str:
    """Return "find peers" for `find_peers` or `findPeers`, and "" for a name that says no more than the call does."""
    verb, *rest = [word if word[1:2].isupper() else word.lower() for word in _IDENTIFIER_WORD.findall(function)] or [""]
    own = stems(" ".join([things, *_IDENTIFIER_WORD.findall(things)]))
    says_more = any(word not in own and word not in _EMPTY_WORDS for word in stems(" ".join(rest)))
    return " ".join([verb, *rest]) if says_more and verb in _phrases()["telling_verbs"].split() else ""
