"""What the command accepts."""

import argparse
import re
from pathlib import Path
from typing import NoReturn

from bot.inputs.context import Values

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"


class UsageError(Exception):
    """A wrong call or input. The message is one line."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def _release(name: str) -> str:
    if len(name) > 53 or not re.fullmatch(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", name):
        raise argparse.ArgumentTypeError("Helm takes up to 53 of a-z, 0-9, `-` and `.`, with a-z or 0-9 at each end")
    return name


def _namespace(name: str) -> str:
    if len(name) > 63 or not re.fullmatch(_DNS_LABEL, name):
        raise argparse.ArgumentTypeError("Kubernetes takes up to 63 of a-z, 0-9 and `-`, with a-z or 0-9 at each end")
    return name


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="rbac-bot", description="Reviews Kubernetes RBAC: what changed, why, and whether it is needed.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, formats: tuple[str, ...]) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        add = sub.add_argument
        add("--repo", type=Path, metavar="DIR", help="a git repository, bare or not, or a folder (default: this one)")
        add("--format", choices=formats, default="text", help="default: text")
        add("--settings", type=Path, metavar="FILE", help="in place of the repository's .github/rbac-bot.yml")
        add("--no-evidence", action="store_true", help="skip the source code: every usage is unknown")
        add("--set", action="append", default=[], metavar="NAME=VALUE", help="set a value, as in Helm")
        add("-f", "--values", action="append", default=[], type=Path, metavar="FILE", help="a values file, as in Helm")
        add("-a", "--api-versions", action="append", default=[], metavar="VERSION", help="one that the cluster serves")
        add("--release", type=_release, default=Values.release, metavar="NAME", help="as in Helm (default: release)")
        add(
            "-n",
            "--namespace",
            type=_namespace,
            default=Values.namespace,
            metavar="NS",
            help="as in Helm (default: default)",
        )
        add("--fetch", action="store_true", help="fetch charts from any source that the files name")
        if name != "fix":
            add("--active-only", action="store_true", help="only what the values in force render")
        add(
            "--audit-log",
            action="append",
            default=[],
            type=Path,
            metavar="FILE",
            help="an API server's audit log of a test run, plain or gzip; may be repeated",
        )
        if "sarif" in formats:
            levels = ("error", "warning", "note", "never")
            add(
                "--fail-on",
                choices=levels,
                help="the lowest severity that exits 1 (default: the settings', or warning)",
            )
        if name in ("audit", "explain"):
            add("--rev", metavar="REV", help="a git revision (default: the working tree)")
        return sub

    review = command("review", "show what a pull request would get", ("text", "markdown", "json", "sarif"))
    review.add_argument("base", metavar="BASE", help="a git revision, a folder or a packaged chart")
    review.add_argument("head", metavar="HEAD", nargs="?", help="another (default: the working tree)")
    audit = command("audit", "list and check every permission", ("text", "markdown", "json", "sarif"))
    audit.add_argument(
        "paths", metavar="PATH", nargs="*", help="report only on these files or folders; or one packaged chart"
    )
    explain = command("explain", "say who is granted something, and why", ("text", "markdown", "json"))
    explain.add_argument("resource", metavar="RESOURCE", nargs="?", help="a resource, a URL, a role or an account")
    explain.add_argument("verb", metavar="VERB", nargs="?")
    fix = command("fix", "remove, document and split rules in the working tree", ("text", "markdown", "json"))
    fix.add_argument("paths", metavar="PATH", nargs="*", help="edit only the roles in these files or folders")
    fix.add_argument("--dry-run", action="store_true", help="print the diff and write nothing")
    fix.add_argument("--only", action="append", default=[], metavar="STEP", help="remove, comment or split")
    purpose = "write .github/rbac-bot.yml for this repository"
    init = commands.add_parser("init", help=purpose, description="Write commented settings that fit the repository.")
    init.add_argument("--repo", type=Path, metavar="DIR", help="a checkout or a folder (default: this one)")
    commands.add_parser("serve", help="run the GitHub App", description="Run the GitHub App. See docs/service.md.")
    return top
