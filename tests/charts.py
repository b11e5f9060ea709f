"""Small repositories from strings, and their reviews."""

from textwrap import dedent, indent

from bot.inputs.context import Values
from bot.inputs.formats import Catalog
from bot.review.flow import Options, audit, review
from bot.settings.file import read_settings
from bot.trees.tree import Entry, Tree, blob_hash

TEMPLATE = "chart/templates/role.yaml"
FIRST_RULE_LINE = 6


class Link(str):
    """A symlink to this target."""


def tree(files):
    """Path to content. A string is dedented, and loses a first empty line."""
    entries, blobs = {}, {}
    for path, content in files.items():
        raw = content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode()
        entries[path] = Entry(blob_hash(raw), len(raw), isinstance(content, Link))
        blobs[entries[path].blob] = raw
    return Tree(entries, blobs)


def write(folder, files):
    """The same files, on the disk."""
    whole = tree(files)
    for path, entry in whole.entries.items():
        target = folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        if entry.link:
            target.symlink_to(files[path])
        else:
            target.write_bytes(whole.blobs[entry.blob])
    return folder


def role(rules, name="op", kind="ClusterRole"):
    """A role whose rules start on line FIRST_RULE_LINE."""
    head = f"apiVersion: rbac.authorization.k8s.io/v1\nkind: {kind}\nmetadata:\n  name: {name}\nrules:\n"
    return head + indent(dedent(rules).strip("\n"), "  ") + "\n"


def rule(resource, *verbs, group=""):
    return f"- apiGroups: ['{group}']\n  resources: ['{resource}']\n  verbs: {list(verbs)}\n"


def chart(template, values="", **others):
    """The files of a chart in `chart/`. Each of `others` is a further template; `helpers` is `_helpers.tpl`."""
    files = {"chart/Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0\n", "chart/values.yaml": values}
    names = {name: "_helpers.tpl" if name == "helpers" else f"{name}.yaml" for name in others}
    return files | {TEMPLATE: template} | {f"chart/templates/{names[name]}": text for name, text in others.items()}


def read_installs(whole, values=None):
    """Every install that holds a role or a binding, or that could not be read."""
    catalog = Catalog(whole)
    installs = (catalog.read(install_id, values or Values()) for install_id in catalog.ids)
    return [install for install in installs if install.roles or install.bindings or install.unread]


def reviewed(base, head, evidence=False, sets=()):
    old = tree(base)
    return review(old, tree(head), Options(read_settings(old), evidence, Values(sets=tuple(sets))))


def audited(files, evidence=False, sets=(), paths=()):
    whole = tree(files)
    return audit(whole, Options(read_settings(whole), evidence, Values(sets=tuple(sets))), paths)


def permissions(result):
    return [change.permission for comparison in result.installs for change in comparison.changes]


def findings(result, check):
    return [finding for finding in result.findings if finding.check == check]
