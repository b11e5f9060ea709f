"""Random rules in many styles, with what each grants under each position of the switches."""

from itertools import product

SWITCHES = ("a", "b")
_RESOURCES = ("pods", "configmaps", "services", "secrets", "nodes", "deployments")
_VERBS = ("get", "list", "watch", "patch", "delete", "approve")


def _condition(random, chance):
    """A switch and its position, or None."""
    return (random.choice(SWITCHES), random.random() < 0.7) if random.random() < chance else None


def _test(condition):
    return f"if {'' if condition[1] else 'not '}.Values.{condition[0]}"


def _list(random, key, values):
    """Its text, and each value with its condition. The first always holds, so that the list is never empty."""
    entries = [(value, _condition(random, 0.25 * bool(index))) for index, value in enumerate(values)]
    quote = random.choice(("", "'", '"'))
    words = [f"{quote}{value}{quote}" if value else '""' for value in values]
    if random.random() < 0.4:
        rest = (
            f"{{{{ {_test(when)} }}}}{word}, {{{{ end }}}}" if when else f"{word}, "
            for word, (_, when) in zip(words[1:], entries[1:], strict=True)
        )
        return [f"{key}: [{''.join(rest)}{words[0]}{random.choice(('', ','))}]"], entries
    indent, blocks = random.choice(("", "  ")), []
    for word, (_, when) in zip(words, entries, strict=True):
        block = [f"{indent}- {word}{random.choice(('', '', '', '  # Für später.'))}"]
        block = [f"{indent}# Asked for by the team.", *block] if random.random() < 0.1 else block
        blocks.append([f"{{{{- {_test(when)} }}}}", *block, "{{- end }}"] if when else block)
    random.shuffle(blocks)
    return [f"{key}:", *(line for block in blocks for line in block)], entries


def rule(random):
    """Its lines, and each group, resource and verb with the conditions that it needs."""
    wanted = {
        "apiGroups": random.choice(([""], [""], ["apps"], ["", "apps"])),
        "resources": random.sample(_RESOURCES, random.randint(1, 4)),
        "verbs": random.sample(_VERBS, random.randint(1, 4)),
    }
    lists = [_list(random, key, values) for key, values in wanted.items()]
    body = [line for text, _ in random.sample(lists, 3) for line in text]
    written = [f"- {body[0]}", *(f"  {line}" for line in body[1:])]
    written = [*random.choice(([], [], ["# Keeps the lights on."], [""], ["{{- /* Ask first. */}}"])), *written]
    when = _condition(random, 0.25)
    cells = [
        (tuple(value for value, _ in cell), [when, *(condition for _, condition in cell)])
        for cell in product(*(entries for _, entries in lists))
    ]
    return [f"{{{{- {_test(when)} }}}}", *written, "{{- end }}"] if when else written, cells


def granted(cells, positions):
    return {cell for cell, conditions in cells if all(positions[c[0]] == c[1] for c in conditions if c)}
