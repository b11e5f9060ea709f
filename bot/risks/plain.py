"""What a grant allows, in plain words."""

from collections.abc import Sequence

from bot.base.prose import code, series
from bot.model.findings import SEVERITIES
from bot.model.kinds import builtin_kinds
from bot.model.rbac import Grant
from bot.risks.assess import everything
from bot.risks.mistakes import catalogue
from bot.risks.table import abilities, is_wildcard, matches

_VERBS = {
    "get": "Read {} one at a time",
    "list": "List {}, with their full contents",
    "watch": "Follow every change to {}, with their full contents",
    "create": "Create {}",
    "update": "Replace {}",
    "patch": "Change parts of {}",
    "delete": "Delete {} one at a time",
    "deletecollection": "Delete all {} in one request",
    "use": "Run pods under {}",
    "bind": "Bind {} without holding what they grant",
    "escalate": "Write permissions that it does not hold into {}",
    "impersonate": "Act as {}",
    "approve": "Approve certificate requests for {}",
    "sign": "Sign certificates as {}",
    "*": "Do anything with {}",
}
_IN_A_SERIES = {
    "get": "read",
    "list": "list",
    "watch": "watch",
    "create": "create",
    "update": "replace",
    "patch": "patch",
    "delete": "delete",
}
# For these the subresource says what happens, whichever verb asks.
_ACTIONS = {
    "exec": "Run commands in {}",
    "attach": "Attach to the processes of {}",
    "portforward": "Open ports of {}",
    "proxy": "Send requests through the API server to {}",
    "log": "Read the logs of {}",
    "eviction": "Evict {}",
    "token": "Mint tokens for {}",
    "finalizers": "Make objects that block the deletion of the {} that own them",
}
_PARTS = {"status": "the status", "scale": "the replica count"}


def allows(grant: Grant, called: str = "") -> str:
    """Whole sentences. They hold wherever the grant is bound, and say nothing of its scope.

    `called` stands in for the name of its resource.
    """
    if mistake := catalogue(()).mistake(grant, in_role=False):
        return f"Nothing: {mistake.problem}. {mistake.advice}"
    if grant.url is not None:
        method = "any request" if grant.verb == "*" else f"{grant.verb.upper()} requests"
        return f"Send {method} to {'any path' if grant.url == '*' else code(grant.url)} on the API server."
    if everything(grant):
        return "Do anything, as cluster-admin can."
    rows = [risk for risk, _ in matches(grant) if risk.concerns(grant.name)]
    rows.sort(key=lambda risk: SEVERITIES.index(risk.severity))
    if is_wildcard(grant):
        more = [f"That lets it {abilities(rows, 4)}."] if rows else []
    else:
        # The reason for a row that needs a second grant, or that names make milder, would not be true of this one.
        more = [risk.why for risk in rows if not (risk.together or risk.unless or (grant.name and risk.named))]
    return " ".join(dict.fromkeys(filter(None, [f"{_action(grant, called)}.", *more])))


def in_one_sentence(grants: Sequence[Grant], called: str = "") -> dict[Grant, str]:
    """Return one sentence for those of the grants, all on one thing, that differ only in an everyday verb."""
    by_verb = {grant.verb: grant for grant in grants if not catalogue(()).mistake(grant, in_role=False)}
    verbs = [verb for verb in _IN_A_SERIES if verb in by_verb]
    parent, _, below = str(grants[0].resource).partition("/")
    if len(verbs) < 2 or grants[0].url or below in _ACTIONS:
        return {}
    things = _part(below, called or _things(grants[0], parent))
    contents = ", with their full contents" if verbs[-1] in ("list", "watch") else ""
    sentence = f"{series(_IN_A_SERIES[verb] for verb in verbs).capitalize()} {things}{contents}."
    return {by_verb[verb]: sentence for verb in verbs}


def _part(subresource: str, things: str) -> str:
    return f"{_PARTS.get(subresource, code(subresource))} of {things}" if subresource else things


def _action(grant: Grant, called: str) -> str:
    parent, _, below = str(grant.resource).partition("/")
    things = called or _things(grant, parent)
    if below in _ACTIONS and (grant.verb in _VERBS):
        return _ACTIONS[below].format(things)
    things = _part(below, things)
    template = _VERBS.get(grant.verb)
    if template is None:
        return f"Pass a check for {code(grant.verb)} on {things}"
    return (template.removesuffix(" one at a time") if below or grant.name else template).format(things)


def _things(grant: Grant, resource: str) -> str:
    plurals = (kind.plural for kind in builtin_kinds() if (kind.group, kind.resource) == (grant.group, resource))
    things = next(plurals, None)
    if not things:
        things = "resources of any kind" if resource == "*" else code(resource)
        things += {"*": " in any API group", "": " in the core group" if resource == "*" else ""}.get(
            str(grant.group), f" in {code(grant.group)}"
        )
    return f"{things} named {code(grant.name)}" if grant.name else things
