"""Whether a container may start pods under its own account, whose needs its source does not show."""

import posixpath
import re

from bot.base.limits import Unreadable
from bot.model import cluster
from bot.model.needs import Program
from bot.model.rbac import Container, Ref
from bot.trees.tree import Tree

_ACCOUNT_SETTING = re.compile(r"service.?account|(?:^|[_-])sa(?:$|[_=-])", re.IGNORECASE)
_FILLED_IN = re.compile(
    r"""serviceAccount(?:Name)?(?:\\?["'])?:[ \t]*\\?["']?(?:\{\{|[$%`])|["']serviceAccount(?:Name)?["']"""
)
_JSON_TAG = re.compile(r'\b\w+:"serviceAccount(?:Name)?"')


def may_lend_account(container: Container, account: Ref, program: Program, tree: Tree) -> bool:
    if not _is_told_its_account(container, account) or not _starts_pods(program):
        return False
    return program.may_give_own_account or _fills_in_accounts(program, tree)


def _is_told_its_account(container: Container, account: Ref) -> bool:
    """Return whether a variable or an argument is about an account, and may hold the name of this one."""
    settings = [f"{name}={value}" for name, value in container.env.items()] + list(container.command)
    # `valueFrom` leaves no value. In a command, a `<fill-in>` is no `Placeholder`, so only its spelling tells.
    endings = (f"={account.name}", "serviceAccountName", "=", ">")
    return any(_ACCOUNT_SETTING.search(setting) and setting.endswith(endings) for setting in settings)


def _starts_pods(program: Program) -> bool:
    return any(need.verb == "create" and need.resource in cluster.WORKLOAD_RESOURCES for need in program.needs)


def _fills_in_accounts(program: Program, tree: Tree) -> bool:
    """Return whether it names an account in an untyped object, or in a template that it holds or can embed."""
    embedded: set[str] = set()
    for path in sorted(program.files):
        text = _text(tree, path)
        if _fills_in(text):
            return True
        if "//go:embed" in text:
            embedded.update(other for other in tree.below(posixpath.dirname(path)) if not other.endswith(".go"))
    return any(_fills_in(_text(tree, path)) for path in sorted(embedded))


def _fills_in(text: str) -> bool:
    return "serviceAccount" in text and bool(_FILLED_IN.search(_JSON_TAG.sub("", text)))


def _text(tree: Tree, path: str) -> str:
    try:
        return tree.text(path)
    except Unreadable:
        return ""
