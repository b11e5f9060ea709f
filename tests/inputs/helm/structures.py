"""Seeded charts whose structure varies: subcharts, aliases, conditions, tags, imports, nulls and ignored files.

Each chart has one role, which spells out the values and the helper that the chart sees.
"""

import json
from random import Random

from tests.charts import role

KEYS = ("a", "b", "out")
IGNORED = ("spare.*", "templates/[^r]*.yaml", "/charts/*/values.yaml", "data/", "*.txt", "[a-d]ata/?.txt")
REPORT = role(
    """
    - apiGroups: [""]
      resources: [{{ include "who" . }}]
      verbs: [get]
      resourceNames:
      - {{ toJson .Values | replace "\\"" "" | quote }}
      - {{ range $name, $_ := .Files }}{{ $name }}+{{ end }}{{ .Chart.Version }}
      - {{ keys .Subcharts | sortAlpha | join "+" | printf "below+%s" }}
    """,
    "{{ .Template.Name }}",
)


def table(random, depth):
    choices = [True, False, None, "word", ["item"]]
    return {
        key: table(random, depth - 1) if depth and random.random() < 0.5 else random.choice(choices)
        for key in random.sample(KEYS, random.randint(0, len(KEYS)))
    }


def values(random, names):
    """Values for a chart whose subcharts may go by these names."""
    made = table(random, 2)
    optional = {
        "enabled": random.choice([True, False, False, "no"]),
        "global": table(random, 1),
        "tags": {tag: random.random() < 0.4 for tag in random.sample("xy", random.randint(1, 2))},
        "exports": {"data": table(random, 1)},
    }
    optional |= {name: values(random, ()) for name in names}
    return made | {key: value for key, value in optional.items() if random.random() < 0.5}


def dependency(random, name, version, alias):
    key = alias or name
    optional = {
        "condition": random.choice([f"{key}.enabled", f"none,{key}.enabled", "none, a", "global.a,b", "a.b"]),
        "tags": random.sample("xy", random.randint(1, 2)),
        "import-values": random.sample(
            ["data", *({"child": "out", "parent": parent} for parent in (".", "a", "b.out", "global"))], 2
        ),
    }
    entry = {"name": name, "version": random.choice([version, version, f"~{version}", f"{version[0]}.x", "9.9.9"])}
    if alias:
        entry |= {"alias": alias, "version": version}
    return entry | {field: value for field, value in optional.items() if random.random() < 0.5}


def chart_files(random, folder, name, version="1.0.0", below=(("one", "two"), ("low",))):
    files, entries = {}, []
    for sub in below[0] if below else ():
        files |= chart_files(random, f"{folder}/charts/{sub}", sub, below=below[1:])
        entries.append(dependency(random, sub, "1.0.0", random.choice([None, None, f"{sub}-alias"])))
        if sub == "one" and random.random() < 0.3:
            files |= chart_files(random, f"{folder}/charts/newer", sub, "2.0.0", ())
            entries[-1]["version"] = "1.0.0"
            entries.append(dependency(random, sub, "2.0.0", "newer"))
        elif random.random() < 0.2:
            entries.pop()
    metadata = {"apiVersion": "v2", "name": name, "version": version}
    if entries and random.random() < 0.2:
        files[f"{folder}/requirements.yaml"] = json.dumps({"dependencies": entries})
    elif entries:
        metadata["dependencies"] = entries
    names = [entry.get("alias", entry["name"]) for entry in entries]
    if name != "top" or random.random() < 0.2:
        files[f"{folder}/templates/_who.tpl"] = f'{{{{ define "who" }}}}{name}{version}{{{{ end }}}}'
    return files | {
        f"{folder}/Chart.yaml": json.dumps(metadata),
        f"{folder}/values.yaml": "\n---\n".join(json.dumps(values(random, names)) for _ in range(random.randint(1, 2))),
        f"{folder}/.helmignore": random.choice(IGNORED),
        f"{folder}/data/a.txt": "a",
        f"{folder}/templates/role.yaml": REPORT,
        f"{folder}/templates/{random.choice(['spare', '.spare'])}.yaml": REPORT,
    }


def generated_structure(seed):
    """Return a chart's files, and values for a user to give it."""
    random = Random(seed)
    files = chart_files(random, "chart", "top")
    files["chart/charts/base/Chart.yaml"] = "apiVersion: v2\nname: base\nversion: 1.0.0\n"
    files["chart/charts/base/templates/deep/er/than/all/_who.tpl"] = '{{ define "who" }}base{{ end }}'
    return files, json.dumps(values(random, ("one", "two", "one-alias")))
