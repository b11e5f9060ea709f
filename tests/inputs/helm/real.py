"""What helm itself renders, and what we read, in one form."""

import subprocess

import yaml

from bot.inputs.context import Values
from tests import oracles
from tests.charts import read_installs, tree, write


def helm_output(folder, files, sets=()):
    write(folder, files)
    options = [word for value in sets for word in ("--set", value)]
    command = [oracles.program("helm"), "template", "release", folder / "chart", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def granted_in(documents):
    return {
        (role["kind"], role["metadata"]["name"], group, resource, verb, name)
        for role in documents
        if role and role["kind"] in ("Role", "ClusterRole")
        for rule in role.get("rules") or ()
        for group in rule["apiGroups"]
        for resource in rule["resources"] or ()
        for verb in rule["verbs"] or ()
        for name in rule.get("resourceNames") or [None]
    }


def helm_grants(folder, files, sets=()):
    return granted_in(yaml.safe_load_all(helm_output(folder, files, sets)))


def install(files, sets=()):
    (found,) = read_installs(tree(files), Values(sets=tuple(sets)))
    return found


def grants(permissions):
    return {(held.role.kind, held.role.name, *grant[:4]) for held in permissions for grant in held.grants}


def active_grants(found):
    return grants(held for held in found.permissions if held.active)
