"""Random role templates, in the ways that people write them."""

from itertools import count
from random import Random

import yaml

SWITCHES = ("a", "b", "c", "d")
MODES = ("x", "y", "z")
VERBS = ("get", "list", "watch", "create", "patch", "delete")


class BlockDumper(yaml.SafeDumper):
    def represent_scalar(self, tag, value, style=None):
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


class Generator:
    def __init__(self, seed, plain):
        self.plain = plain  # Each test is then a formula over the values themselves, with no function between.
        self.random = Random(seed)
        self.numbers = count()
        self.prefix = f"s{seed}"
        self.values = {}
        self.helpers = []

    def name(self):
        return f"{self.prefix}n{next(self.numbers)}"

    def pick(self, *makers):
        return self.random.choice(makers)()

    def test(self, depth=2):
        def joined(word):
            return f"{word} ({self.test(depth - 1)}) ({self.test(depth - 1)})"

        switch, mode = self.random.choice(SWITCHES), self.random.choice(MODES)
        simple = [
            f"$.Values.{switch}",
            f"not $.Values.{switch}",
            f'eq $.Values.mode "{mode}"',
            f'ne $.Values.mode "{mode}"',
            f"$.Values.{switch} | default false",
            f'eq (toString $.Values.{switch}) "true"',
            f'has $.Values.mode (list "{mode}" "z")',
        ][: 5 if self.plain else None]
        if not depth or self.random.random() < 0.6:
            return self.random.choice(simple)
        helpers = [] if self.plain else [lambda: self.helper_test(depth - 1)]
        return self.pick(lambda: joined("and"), lambda: joined("or"), *helpers)

    def helper_test(self, depth):
        name = self.define(f"{{{{- if {self.test(depth)} -}}}}true{{{{- end -}}}}")
        return self.random.choice([f'include "{name}" $', f'eq (include "{name}" $) "true"'])

    def define(self, body):
        name = self.name()
        self.helpers.append(f'{{{{- define "{name}" -}}}}\n{body}\n{{{{- end }}}}\n')
        return name

    def value(self, data):
        name = self.name()
        self.values[name] = data
        return f"$.Values.{name}"

    def branch(self, arm):
        text = f"{{{{- if {self.test()} }}}}\n{arm()}"
        if self.random.random() < 0.2:
            text += f"\n{{{{- else if {self.test()} }}}}\n{arm()}"
        if self.random.random() < 0.4:
            text += f"\n{{{{- else }}}}\n{arm()}"
        return text + "\n{{- end }}"

    def verbs(self):
        first, second, third = self.random.sample(VERBS, 3)
        variable = f"${self.name()}"
        return self.pick(
            lambda: f"  verbs: [{first}, {second}]",
            lambda: f"  verbs:\n  - {first}\n" + self.branch(lambda: f"  - {self.random.choice(VERBS)}"),
            lambda: f"  verbs: [{first}{{{{ if {self.test()} }}}}, {second}{{{{ end }}}}]",
            lambda: f"  verbs: {{{{ toJson {self.value([first, second])} }}}}",
            lambda: f'  verbs: [{{{{ ternary "{first}" "{second}" (not (not ({self.test()}))) }}}}]',
            lambda: (
                f'{{{{- {variable} := list "{first}" }}}}\n'
                + self.branch(lambda: f'{{{{- {variable} = append {variable} "{self.random.choice(VERBS)}" }}}}')
                + f"\n  verbs: {{{{- toYaml {variable} | nindent 2 }}}}"
            ),
            lambda: (
                f'{{{{- {variable} := "{first}" }}}}\n'
                + self.branch(lambda: f'{{{{- {variable} = "{self.random.choice([second, third])}" }}}}')
                + f"\n  verbs: [{{{{ {variable} | quote }}}}]"
            ),
        )

    def rule(self, resource=None):
        resources = self.pick(
            lambda: f" [{resource or self.name()}]",
            lambda: f"\n  - {resource or self.name()}\n" + self.branch(lambda: f"  - {self.name()}"),
        )
        names = self.branch(lambda: f"  resourceNames: [{self.name()}]") if self.random.random() < 0.15 else ""
        return f'- apiGroups: [""]\n  resources:{resources}\n{self.verbs()}\n{names}'.rstrip()

    def data(self):
        return [
            {"apiGroups": [""], "resources": [self.name()], "verbs": self.random.sample(VERBS, 2)}
            for _ in range(self.random.randrange(3))
        ]

    def rules(self, depth=3):
        def inner():
            return self.rules(depth - 1)

        makers = [
            self.rule,
            lambda: f"{{{{- with {self.value(self.data())} }}}}\n{{{{ toYaml . }}}}\n{{{{- end }}}}",
            lambda: (
                f"{{{{- range {self.value([self.name(), self.name()])} }}}}\n{self.rule('{{ . }}')}\n{{{{- end }}}}"
            ),
        ]
        deeper = [
            lambda: self.branch(inner),
            lambda: self.branch(inner),
            lambda: f'{{{{ include "{self.define(chr(10) + inner())}" $ }}}}',
            lambda: f'{{{{ include "{self.define(self.rule())}" $ | fromYamlArray | toYaml }}}}',
            lambda: f"{{{{ tpl {self.value(self.rule())} $ }}}}",
        ]
        return "\n".join(self.pick(*makers, *(deeper if depth else ())) for _ in range(self.random.randint(1, 2)))

    def role(self):
        kind = self.pick(
            lambda: "ClusterRole",
            lambda: f"{{{{ if {self.test()} }}}}Cluster{{{{ end }}}}Role",
            lambda: f"{{{{ if {self.test()} }}}}Role{{{{ else }}}}ClusterRole{{{{ end }}}}",
        )
        head = f"---\napiVersion: rbac.authorization.k8s.io/v1\nkind: {kind}\nmetadata:\n  name: {self.name()}"
        return f"{head}\nrules:\n{self.rules()}"


def generated_chart(seeds, plain=False):
    """One template for each seed, so that one run of helm serves them all."""
    files = {"chart/Chart.yaml": "apiVersion: v2\nname: demo\nversion: 1.0.0\n"}
    values = {"a": True, "b": False, "c": True, "d": False, "mode": "x"}
    for seed in seeds:
        generator = Generator(seed, plain)
        role = generator.branch(generator.role) if seed % 3 == 0 else generator.role()
        files[f"chart/templates/{seed}.yaml"] = role + "\n"
        files[f"chart/templates/_{seed}.tpl"] = "".join(generator.helpers)
        values |= generator.values
    return files | {"chart/values.yaml": yaml.dump(values, Dumper=BlockDumper)}
