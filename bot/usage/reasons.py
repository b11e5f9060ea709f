"""The sentences that say why a permission is used, unused or in doubt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from bot.base.prose import code, count, series
from bot.model.kinds import Kind
from bot.model.needs import Doubt, Need, Site
from bot.model.purpose import OWNER_ADMISSION, Purpose
from bot.model.rbac import Grant, Permission

if TYPE_CHECKING:  # The checks import this module, and a review without evidence need not load the rest.
    from bot.usage.binds import Bound
    from bot.usage.requests import Requests

_WRITES_APPLY = "Writes go through server-side apply"
_NO_PUT = "Nothing sends a PUT."
_FEW_VERBS = 3
# What a function does to objects, what it does to one, and what is done to them.
_WORDS = {
    "get": ("fetches them by name", "fetches one by name", "fetched by name"),
    "list": ("lists them", "lists them", "listed"),
    "watch": ("watches them", "watches them", "watched"),
    "create": ("creates them", "creates one", "created"),
    "update": ("replaces them", "sends a PUT", "replaced"),
    "patch": ("patches them", "patches one", "patched"),
    "delete": ("deletes them", "deletes one", "deleted"),
    "deletecollection": ("deletes them in bulk", "deletes a whole collection", "deleted in bulk"),
}
_Cited: TypeAlias = tuple[str, tuple[Site, ...]]


def cite(site: Site) -> str:
    return f"({code(site.short)})"


def why_used(needs: Sequence[Need]) -> str:
    """As in "`restart` lists them (`restart.rs:8`)." and "Needed for server-side apply in `apply` (`apply.rs:41`)."."""
    firsts: dict[tuple[Purpose, str], Need] = {}
    for need in needs:
        firsts.setdefault((need.purpose, need.subject), need)
    shown = sorted(list(firsts.values())[:2], key=lambda need: not need.direct)
    sentences = [
        f"{code(need.function) if need.function else 'The code'} {_WORDS[need.verb][0]} {cite(need.site)}."
        for need in shown
        if need.direct
    ]
    if purposes := [f"{need.purpose_words}{_inside(need)} {cite(need.site)}" for need in shown if not need.direct]:
        sentences.append(f"{'Also needed' if sentences else 'Needed'} for {' and for '.join(purposes)}.")
    if others := len({need.site for need in needs} - {need.site for need in shown}):
        sentences[-1] = f"{sentences[-1][:-2]}, and {count(others, 'more call')})."
    return " ".join(sentences)


def why_unused(permission: Permission, requests: Requests, kinds: Sequence[Kind]) -> _Cited:
    """Where it can, one sentence serves all the verbs of a kind, so that their rows in a table merge."""
    verb = permission.verb
    if verb == "bind":
        return "No code creates a binding to " + ("this role." if permission.names else "a role."), ()
    if verb == "escalate":
        return "No code writes a role.", ()
    own = sorted(requests.on_resource.get((permission.group, permission.resource), ()), key=lambda n: n.optional)
    status = requests.on_resource.get((permission.group, f"{permission.resource}/status"))
    if status and verb in ("patch", "update") and not any(need.verb in ("patch", "update") for need in own):
        site = status[0].site
        return f"Only the status is written {cite(site)}, and that is a subresource with its own rule.", (site,)
    if str(permission.resource).endswith("/finalizers"):
        if verb in ("update", "*"):
            return "No owner reference blocks its deletion, and editing a finalizer takes only the object itself.", ()
        return "The API server asks about no verb on `finalizers` but `update`.", ()
    return _other_verbs(permission, own, requests, kinds) if own else _untouched(permission, requests, kinds)


def shared(reason: str, sites: tuple[Site, ...], requests: Requests) -> _Cited:
    """The reason with the program's typical server-side apply cited, in place of this kind's own."""
    if not reason.startswith(_WRITES_APPLY):
        return reason, sites
    site = _typical(need for need in requests.needs if need.purpose is Purpose.SERVER_SIDE_APPLY)
    return reason.replace(cite(sites[0]), cite(site), 1), tuple(dict.fromkeys((*sites, site)))


def _untouched(permission: Permission, requests: Requests, kinds: Sequence[Kind]) -> _Cited:
    elsewhere = [need for need in requests.needs if need.resource == permission.resource]
    if elsewhere:
        site = elsewhere[0].site
        used, granted = (code(group) if group else "the core group" for group in (elsewhere[0].group, permission.group))
        return f"The code uses {code(permission.resource)} in {used} {cite(site)}, not in {granted}.", (site,)
    return f"No code touches {_plural(permission, kinds)}.", ()


def _other_verbs(permission: Permission, own: Sequence[Need], requests: Requests, kinds: Sequence[Kind]) -> _Cited:
    verb, things, site = permission.verb, _plural(permission, kinds), own[0].site
    controlled = [need for need in requests.needs if need.purpose is Purpose.CONTROLLER_WATCH]
    whole = "/" not in str(permission.resource)
    if verb == "update" and any(need.purpose is Purpose.SERVER_SIDE_APPLY for need in own):
        site = next(need.site for need in own if need.purpose is Purpose.SERVER_SIDE_APPLY)
        return f"{_WRITES_APPLY} {cite(site)}, which takes `create` and `patch`. {_NO_PUT}", (site,)
    sent = [need for need in own if need.purpose not in OWNER_ADMISSION] or own
    done = [words[2] for used, words in _WORDS.items() if any(need.verb == used for need in sent)]
    if verb == "watch" and whole and controlled and "listed" in done:
        site = _typical(controlled)
        return f"The controller neither owns nor watches this kind {cite(site)}.", (site,)
    if verb == "get" and (watches := [need for need in own if need.verb == "watch"]):
        site = watches[0].site
        reason = f"The code gets {things} from a watch {cite(site)}, which takes `list` and `watch`."
        return f"{reason} Nothing fetches one by name.", (site,)
    if len(done) > _FEW_VERBS and verb in _WORDS:
        return f"Of the calls on {things} {cite(site)}, none {_WORDS[verb][1]}.", (site,)
    reason = f"{things} {'are' if whole else 'is'} only {series(done)} {cite(site)}."
    return (f"{reason} {_NO_PUT}" if verb == "update" and "patched" in done else reason), (site,)


def _inside(need: Need) -> str:
    return f" in {code(need.function)}" if need.function not in ("", "main") else ""


def why_doubted(doubt: Doubt) -> str:
    return f"Cannot tell: {doubt.why.rstrip('.')} {cite(doubt.site)}."


def why_bind(bound: Bound, role: str) -> str:
    binds = f"The operator binds {role} {cite(bound.use.site)}"
    if not bound.lacking:
        return f"{binds}."
    return f"{binds} but {lacks(bound.lacking)}, so without `bind` the API server refuses the binding."


def lacks(grants: Iterable[Grant]) -> str:
    return f"does not hold its grants on {series((code(grant.target) for grant in grants), 'or', most=5)}"


def _typical(needs: Iterable[Need]) -> Site:
    """The first site in the file that has most of them."""
    sites = sorted({need.site for need in needs})
    busiest = Counter(site.path for site in sites).most_common(1)[0][0]
    return next(site for site in sites if site.path == busiest)


def _plural(permission: Permission, kinds: Sequence[Kind]) -> str:
    """The rule's own words stand in where the kind is unknown."""
    own = (kind.plural for kind in kinds if (kind.group, kind.resource) == (permission.group, permission.resource))
    return next(own, None) or code(permission.target)
