"""The sentences that say why a permission is used, unused or in doubt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from bot.base.prose import code, count, series
from bot.model import cluster
from bot.model.kinds import Kind
from bot.model.needs import Doubt, Need, Program, Site
from bot.model.phrase import Phrase
from bot.model.purpose import OWNER_ADMISSION, Purpose
from bot.model.rbac import Container, Grant, Permission, Ref, Workload
from bot.model.wording import named

if TYPE_CHECKING:  # The checks import this module, and a review without evidence need not load the rest.
    from bot.usage.binds import BoundRole
    from bot.usage.requests import Requests

UNBOUND = "Nothing in this install is bound to the role, so its users are not known."
AGGREGATED_OUTSIDE = "The role is aggregated into one outside this install, whose users are not known."
SUPPLIED_BY_USERS = "What this grants depends on a value that users supply."
NOT_FOR_THIS_CODE = "This repository's code does not need it."
UNTRACED_URL = "Requests to plain URLs are not traced."
UNTRACED_KUBELET = "The kubelet asks about this when it is called directly, and such calls are not traced."
UNTRACED_IMPERSONATION = "No code sets up impersonation, but a kubeconfig or a header can."
INCLUDES_ADMISSION_VERBS = "This includes verbs that admission asks about, which no call shows."
WHERE_ADMISSION_ASKS = "on clusters that enforce owner references, as OpenShift does"
ONLY_ADMISSION_ASKS = f"No such request is sent: only admission asks for it, {WHERE_ADMISSION_ASKS}."

_NO_PUT = "Nothing sends a PUT."
_READS = ("get", "list", "watch")


class _VerbWords(NamedTuple):
    on_many: str
    passive: str


_WORDS = {
    "get": _VerbWords("fetches them by name", "fetched by name"),
    "list": _VerbWords("lists them", "listed"),
    "watch": _VerbWords("watches them", "watched"),
    "create": _VerbWords("creates them", "created"),
    "update": _VerbWords("replaces them", "replaced"),
    "patch": _VerbWords("patches them", "patched"),
    "delete": _VerbWords("deletes them", "deleted"),
    "deletecollection": _VerbWords("deletes them in bulk", "deleted in bulk"),
}


class WhyUnused(NamedTuple):
    text: str
    sites: tuple[Site, ...] = ()
    shared_text: str | None = None  # `text` with a call cited that serves all kinds, so that rows of a table merge
    shared_site: Site | None = None  # that call
    phrase: Phrase | None = None  # the part of `text` that other kinds can share


def cite(site: Site) -> str:
    return f"({code(site.short)})"


def why_used(needs: Sequence[Need]) -> str:
    """As in "`restart` lists them (`restart.rs:8`)." and "Needed for server-side apply in `apply` (`apply.rs:41`)."."""
    firsts: dict[tuple[Purpose, str], Need] = {}
    for need in needs:
        firsts.setdefault((need.purpose, need.subject), need)
    shown = sorted(list(firsts.values())[:2], key=lambda need: not need.direct)
    sentences = [_what_it_does(need) for need in shown if need.direct]
    if purposes := [f"{need.purpose_words}{_inside(need)} {cite(need.site)}" for need in shown if not need.direct]:
        sentences.append(f"{'Also needed' if sentences else 'Needed'} for {' and for '.join(purposes)}.")
    if others := len({need.site for need in needs} - {need.site for need in shown}):
        sentences[-1] = f"{sentences[-1][:-2]}, and {count(others, 'more call')})."
    return " ".join(sentences)


def _what_it_does(need: Need) -> str:
    action = _WORDS[need.verb].on_many
    if str(need.resource).endswith("/status"):
        action = action.replace("them", "the status")
    return f"{code(need.function) if need.function else 'The code'} {action} {cite(need.site)}."


def only_other_subcommands(names: Iterable[str]) -> str:
    return f"That code belongs to the subcommand {series(map(code, sorted(names)), 'or')}, which is not run here."


def only_admission_asks(needs: Sequence[Need]) -> bool:
    """Return whether all of these needs come of owner references, and none of a request with that verb."""
    return bool(needs) and all(need.purpose in OWNER_ADMISSION for need in needs)


def why_unused(permission: Permission, requests: Requests, kinds: Sequence[Kind]) -> WhyUnused:
    """Where it can, one sentence serves all the verbs of a kind, so that their rows in a table merge."""
    verb = permission.verb
    if verb == "bind":
        return WhyUnused("No code creates a binding to " + ("this role." if permission.names else "a role."))
    if asked := cluster.ADMISSION_SUBRESOURCES.get(str(permission.resource)):
        return WhyUnused(f"No request is for it, and OpenShift's admission asks only about {series(map(code, asked))}.")
    if verb == "escalate":
        return WhyUnused("No code writes a role.")
    own = sorted(requests.on_resource.get((permission.group, permission.resource), ()), key=lambda n: n.optional)
    if "*" in (permission.group, permission.resource):
        own = [need for need in requests.allowed_by(replace(permission, verb="*")) if need.verb in _WORDS]
    status = requests.on_resource.get((permission.group, f"{permission.resource}/status"))
    if status and verb in ("patch", "update") and not any(need.verb in ("patch", "update") for need in own):
        site = status[0].site
        phrase = Phrase("Only the status is changed {cited}, and that is a subresource with its own rule.", "", site)
        return WhyUnused(phrase.text, (site,), phrase=phrase)
    if str(permission.resource).endswith("/finalizers"):
        if verb in ("update", "*"):
            return WhyUnused(
                "No owner reference blocks its deletion, and editing a finalizer takes only the object itself."
            )
        return WhyUnused("The API server asks about no verb on `finalizers` but `update`.")
    return _other_verbs(permission, own, requests, kinds) if own else _untouched(permission, requests, kinds)


def _untouched(permission: Permission, requests: Requests, kinds: Sequence[Kind]) -> WhyUnused:
    elsewhere = [need for need in requests.needs if need.resource == permission.resource]
    if elsewhere:
        site = elsewhere[0].site
        used, granted = (code(group) if group else "the core group" for group in (elsewhere[0].group, permission.group))
        return WhyUnused(
            f"The code uses {code(permission.resource)} in {used} {cite(site)}, not in {granted}.", (site,)
        )
    things = _plural(permission, kinds)
    for verb in sorted(cluster.REQUEST_VERBS):
        if doubt := requests.doubt_about(replace(permission, verb=verb)):
            template = "No code names {any_of_them}. A call whose kind is not known {cited} takes only other verbs."
            phrase = Phrase(template, things, doubt.site)
            return WhyUnused(phrase.text, (doubt.site,), phrase=phrase)
    phrase = Phrase("No code touches {any_of_them}.", things)
    return WhyUnused(phrase.text, phrase=phrase)


def _other_verbs(permission: Permission, own: Sequence[Need], requests: Requests, kinds: Sequence[Kind]) -> WhyUnused:
    """Say what the code does to the resource instead. `own` are its requests on that resource."""
    verb, things = permission.verb, _plural(permission, kinds)
    is_subresource = "/" in str(permission.resource)
    verbs_sent = {need.verb for need in own if need.purpose not in OWNER_ADMISSION} or {need.verb for need in own}
    if verb == "update" and (applies := _for_purpose(own, Purpose.SERVER_SIDE_APPLY)):
        site = applies[0].site
        typical = _typical(_for_purpose(requests.needs, Purpose.SERVER_SIDE_APPLY))
        return WhyUnused(_writes_apply(site), (site,), shared_text=_writes_apply(typical), shared_site=typical)
    only_listed = verb == "watch" and "list" in verbs_sent and not is_subresource
    if only_listed and _for_purpose(requests.needs, Purpose.CONTROLLER_WATCH):
        site = next(need.site for need in own if need.verb == "list")
        return WhyUnused(f"{things} are listed {cite(site)}, but no controller owns or watches them.", (site,))
    if verb == "get" and (watches := [need for need in own if need.verb == "watch"]):
        site = watches[0].site
        phrase = Phrase("The code gets {things} from a watch {cited}, which takes `list` and `watch`.", things, site)
        return WhyUnused(f"{phrase.text} Nothing fetches one by name.", (site,), phrase=phrase)
    return _only_these_verbs(permission, things, verbs_sent, own[0].site)


def _only_these_verbs(permission: Permission, things: str, verbs_sent: set[str], site: Site) -> WhyUnused:
    """The sentence says what is done, so it is the same for every verb that is not."""
    done = [words.passive for verb, words in _WORDS.items() if verb in verbs_sent]
    if verbs_sent.issuperset(_READS):
        done[: len(_READS)] = ["read"]
    no_put = f" {_NO_PUT}" if permission.verb == "update" and "patch" in verbs_sent else ""
    subresource = str(permission.resource).partition("/")[2]
    phrase = Phrase(f"{{things}} {{be}} only {series(done)} {{cited}}.", things, site, is_plural=not subresource)
    shared = phrase._replace(things="The status").text + no_put if subresource == "status" else None
    return WhyUnused(phrase.text + no_put, (site,), shared_text=shared, phrase=phrase)


def _writes_apply(site: Site) -> str:
    return f"Writes go through server-side apply {cite(site)}, which takes `create` and `patch`. {_NO_PUT}"


def _for_purpose(needs: Iterable[Need], purpose: Purpose) -> list[Need]:
    return [need for need in needs if need.purpose is purpose]


def _inside(need: Need) -> str:
    return f" in {code(need.function)}" if need.function not in ("", "main") else ""


def why_doubted(doubt: Doubt) -> str:
    return f"Cannot tell: {doubt.why.rstrip('.')} {cite(doubt.site)}."


def why_bind(bound: BoundRole, permission: Permission) -> str:
    role = "this role" if len(permission.names) == 1 else code(bound.use.name)
    binds = f"The operator binds {role} {cite(bound.use.site)}"
    if not bound.lacking:
        return f"{binds}."
    return f"{binds} but {lacks(bound.lacking)}, so without `bind` the API server refuses the binding."


def lacks(grants: Iterable[Grant]) -> str:
    return f"does not hold its grants on {series((code(grant.target) for grant in grants), 'or', most=5)}"


def binds_unknown_role(bound: BoundRole) -> str:
    role = f"{code(bound.use.name)}, whose rules are" if bound.role else "a role whose name is"
    return f"Cannot tell: the operator binds {role} not known {cite(bound.use.site)}, and may need this to do so."


def only_lets_it_bind(bound_roles: Iterable[BoundRole]) -> str:
    roles = series(f"{code(bound.use.name)} {cite(bound.use.site)}" for bound in bound_roles)
    return f"It only lets the operator bind {roles}, so `bind` on that role must replace it."


def bound_for_other_pods(site: Site) -> str:
    return f"The operator binds this role {cite(site)} for other pods, whose needs its source does not show."


def account_given_to_pods(site: Site) -> str:
    return f"The operator gives the role's account to other pods {cite(site)}."


def unread_container(container: Container, workload: Workload) -> str:
    if container.image == workload.ref.kind:  # an object of another kind, which stands in for what it runs
        where = f"{code(workload.ref.kind)} in {code(workload.ref.name)}"
        return f"The {where} also names the role's account, and what runs under it there was not read."
    return f"The role also serves {_container(container, workload)}, which runs code that was not read."


def undecided_program(container: Container, workload: Workload, programs: Sequence[Program]) -> str:
    folders = series((code(program.folder or ".") for program in programs), "or", most=4)
    return (
        f"The {_container(container, workload)} may run {folders}, and no build file decides. "
        f"Name its folder in the settings, as in {code(f'programs: {{{container.name}: FOLDER}}')}."
    )


def no_program_in(folder: str, container: Container) -> str:
    return (
        f"The setting `programs` gives {code(container.name)} the folder {code(folder or '.')}, which has no program."
    )


def told_its_account(container: Container, workload: Workload) -> str:
    return f"The {_container(container, workload)} is told its account's name, and may start pods under it."


def subject_without_workload(subject: Ref) -> str:
    return f"The role serves {named(subject)}, which no workload here runs as."


def unreadable_pods(workload: Workload) -> str:
    return f"The pods of {named(workload.ref)} cannot be read, and may run under the role's account."


def unread_file(path: str) -> str:
    return f"{code(path)} was not read, and may give the role to another workload."


def untraced_subresource(subresource: str) -> str:
    return f"No call shows {code(subresource)}: admission or a proxy may ask about such a subresource."


def untraced_verb(verb: str) -> str:
    return f"No call shows {code(verb)}: it is not a request, but a question that admission can ask."


def newer_library(library: str) -> str:
    return f"This may not hold for {code(library)}."


def added_container(value: str) -> str:
    return f"A container added through {code(value)} may need it."


def _container(container: Container, workload: Workload) -> str:
    return f"container {code(container.name)} of {named(workload.ref)}"


def _typical(needs: Iterable[Need]) -> Site:
    """The first site in the file that has most of them."""
    sites = sorted({need.site for need in needs})
    busiest = Counter(site.path for site in sites).most_common(1)[0][0]
    return next(site for site in sites if site.path == busiest)


def _plural(permission: Permission, kinds: Sequence[Kind]) -> str:
    """The rule's own words stand in where the kind is unknown."""
    own = (kind.plural for kind in kinds if (kind.group, kind.resource) == (permission.group, permission.resource))
    return next(own, None) or code(permission.target)
