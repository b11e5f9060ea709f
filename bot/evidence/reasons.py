"""The sentences that say why a permission is used, unused or in doubt."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bot.evidence.binds import Bound
from bot.evidence.facts import Doubt, Need, Site
from bot.evidence.requests import Requests
from bot.prose import code, count, series
from bot.rbac.kinds import Kind
from bot.rbac.model import Grant, Permission

_APPLY = "server-side apply"
_NOTHING = {
    "get": "Nothing fetches one by name.",
    "list": "Nothing lists it.",
    "create": "Nothing creates one.",
    "update": "Nothing sends a PUT.",
    "patch": "Nothing patches one.",
    "delete": "Nothing deletes one.",
    "deletecollection": "Nothing deletes a whole collection.",
}


def cite(site: Site) -> str:
    return f"({code(site.short)})"


def needed_for(needs: Sequence[Need]) -> str:
    """As in "server-side apply (`controller.rs:412`) and 2 more calls"."""
    firsts: dict[str, Site] = {}
    for need in needs:
        firsts.setdefault(need.why, need.site)
    shown = list(firsts.items())[:2]
    others = len({need.site for need in needs} - {site for _, site in shown})
    return series([*(f"{why} {cite(site)}" for why, site in shown), *([count(others, "more call")] if others else [])])


def why_unused(permission: Permission, requests: Requests, kinds: Sequence[Kind]) -> tuple[str, tuple[Site, ...]]:
    """Where one site speaks for many kinds it is the one cited, so that their rows in a table merge."""
    verb = permission.verb
    own = sorted(requests.on_resource.get((permission.group, permission.resource), ()), key=lambda n: n.optional)
    status = requests.on_resource.get((permission.group, f"{permission.resource}/status"))
    if verb == "bind":
        return "No code creates a binding to " + ("this role." if permission.names else "a role."), ()
    if verb == "escalate":
        return "No code writes a role.", ()
    if status and verb in ("patch", "update") and not any(need.verb in ("patch", "update") for need in own):
        site = status[0].site
        return f"Only the status is written {cite(site)}, and that is a subresource with its own rule.", (site,)
    if not own:
        return f"No code touches {_plural(permission, kinds)}.", ()
    if verb == "update" and any(_APPLY in need.why for need in own):
        site = _typical(need for need in requests.needs if _APPLY in need.why)
        return f"Writes go through {_APPLY} {cite(site)}, which takes `create` and `patch`. {_NOTHING[verb]}", (site,)
    if verb == "watch":
        watches = [need for need in requests.needs if need.verb == "watch"]
        if not watches:
            return "The program watches nothing.", ()
        site = _typical([need for need in watches if "controller" in need.why] or watches)
        return f"The controller neither owns nor watches this kind {cite(site)}.", (site,)
    site = own[0].site
    verbs = series(map(code, sorted({need.verb for need in own})))
    return f"The code needs only {verbs} on this kind {cite(site)}. {_NOTHING.get(verb, '')}".strip(), (site,)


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
    """As in "Jobs" and "NetworkPolicies", or the rule's own words where the kind is unknown or has a namesake."""
    named = [kind for kind in kinds if kind.resource == permission.resource]
    own = [kind for kind in named if kind.group == permission.group]
    if not own or not own[0].resource.startswith(own[0].kind[:-1].lower()) or permission.resource == "events":
        return code(permission.target) + (" in the core group" if own and not permission.group else "")
    stem = own[0].kind[:-1]
    return stem + own[0].resource[len(stem) :]
