"""Small repositories, written out in a test."""

from bot.evidence.source import read_source
from bot.trees.tree import Tree

PRELUDE = """\
use k8s_openapi::api::{apps::v1::Deployment, batch::v1::Job, core::v1::*, rbac::v1::*};
use kube::{Api, Client, api::{DynamicObject, ApiResource, GroupVersionKind, Patch}, runtime::{Controller, watcher}};
"""


def tree_of(files):
    return Tree().edited({path: text.encode() for path, text in files.items()})


def cargo(name="widget-operator", dependencies='kube = "3.0"'):
    return f'[package]\nname = "{name}"\n[dependencies]\nk8s-openapi = "0.27"\ntokio = "1"\n{dependencies}\n'


def crate(body, items="", **manifest):
    """A binary whose `main` has this body, on line 4, and a `client`."""
    main = f"{PRELUDE}async fn main() {{ let client = Client::try_default().await?;\n{body}\n}}\n{items}"
    return {"Cargo.toml": cargo(**manifest), "src/main.rs": main}


def program_of(files):
    (program,) = read_source(tree_of(files), {}).programs
    return program


def needs_of(program):
    """As in "get pods; (create apps/deployments)", where brackets mark what is optional."""
    optional = {}
    for need in program.needs:
        words = f"{need.verb} {need.url or '/'.join(filter(None, (need.group, need.resource)))}"
        optional[words] = optional.get(words, True) and need.optional
    return "; ".join(f"({words})" if optional[words] else words for words in sorted(optional))


def doubts_of(program):
    """As in "get *; * pods", where a star is any."""
    words = {
        f"{verb} {doubt.resource or ('custom' if doubt.custom else '*')}"
        for doubt in program.doubts
        for verb in doubt.verbs or "*"
    }
    return "; ".join(sorted(words))
