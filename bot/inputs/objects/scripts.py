"""A container's command line and mounted files, and the files of a ConfigMap, from merged documents."""

import posixpath
from collections.abc import Iterator, Sequence

from bot.base.conditions import Condition, both, implies, possible
from bot.inputs.yaml.merged import Scalar, Slot
from bot.inputs.yaml.traced import PLAIN, realign
from bot.model.rbac import is_unknown
from bot.model.scripts import UNKNOWN, ConfigFile, Launch, Mount, Origin, Script


def launch(container: Slot, pod: Slot, commands: Sequence[Slot]) -> Launch:
    """Return what the container starts with the words of these lists."""
    mounts = tuple(_mounts(container, pod))
    words: list[Slot] = []
    for command in commands:
        words += command.entries
    if not mounts and "kubectl" not in container.at("image").text and not any(map(_names_kubectl, words)):
        return Launch()
    lines = _command_lines(words)
    if any(command.own_gaps for command in commands):  # Users can add words, which makes one more branch.
        more = Script(UNKNOWN, (Origin(0, container.spot.place),))
        lines.append((more,))
    return Launch(tuple(lines), mounts, tuple(_variables(container)))


def config_files(document: Slot, name: str) -> Iterator[ConfigFile]:
    for key, slot in document.at("data").fields.items():
        for scalar in slot.scalars.values():
            yield ConfigFile(name, key, _script(scalar, slot))


def _names_kubectl(word: Slot) -> bool:
    return any("kubectl" in scalar.value for scalar in word.scalars.values())


def _command_lines(words: Sequence[Slot]) -> list[tuple[Script, ...]]:
    """Return the line that the values in force render, and one for each word that they do not."""
    scripts: dict[Scalar, Script] = {}
    for word in words:
        scripts.update({scalar: _script(scalar, word) for scalar in word.scalars.values()})
    in_force = [scalar for scalar in scripts if scalar.active]
    lines = [in_force] if in_force else []
    seen = set(in_force)
    for scalar in scripts:
        if scalar not in seen:
            lines.append(list(_line_with(scalar, words)))
            seen.update(lines[-1])
    return [tuple(scripts[scalar] for scalar in line) for line in lines]


def _line_with(wanted: Scalar, words: Sequence[Slot]) -> Iterator[Scalar]:
    for word in words:
        if word.scalars.get(wanted.value) is wanted:
            yield wanted
            continue
        # A script with a switch inside it is merged as one entry for each of its texts.
        if " " in wanted.value and any(scalar.spot == wanted.spot for scalar in word.scalars.values()):
            continue
        fitting = [scalar for scalar in word.scalars.values() if _goes_with(scalar, wanted.condition)]
        if fitting:
            yield fitting[0]
        elif implies(wanted.condition, word.condition):
            yield from list(word.scalars.values())[:1]


def _goes_with(scalar: Scalar, condition: Condition) -> bool:
    return possible(scalar.condition, condition) if scalar.active else implies(condition, scalar.condition)


def _script(scalar: Scalar, slot: Slot) -> Script:
    text = str.__str__(scalar.value)
    if scalar.written is None:
        return Script(text, (Origin(0, scalar.spot.place, scalar.condition, scalar.active),))
    origins = []
    for offset, spot, stamp in realign(text, [scalar.written], (scalar.spot, PLAIN)).spans:
        origins.append(Origin(offset, spot.place, both(slot.condition, stamp.condition), scalar.active))
    ends = [offset for offset, _, _ in scalar.written.spans[1:]] + [len(scalar.written)]
    for (start, _, stamp), end in zip(scalar.written.spans, ends, strict=True):
        if stamp.gap and (placeholder := scalar.written[start:end].strip().strip("\"'")):
            text = text.replace(placeholder, UNKNOWN * len(placeholder))
    return Script(text, tuple(origins))


def _variables(container: Slot) -> Iterator[tuple[str, str]]:
    for entry in container.at("env").entries:
        values = [scalar.value for scalar in entry.at("value").scalars.values()]
        is_constant = len(values) == 1 and not is_unknown(*values)
        yield str(entry.at("name").text), str(values[0]) if is_constant else UNKNOWN


def _mounts(container: Slot, pod: Slot) -> Iterator[Mount]:
    volumes: dict[str, list[Slot]] = {}
    for volume in pod.at("volumes").entries:
        for source in (volume, *volume.at("projected", "sources").entries):
            if "configMap" in source.fields:
                volumes.setdefault(volume.at("name").text, []).append(source.at("configMap"))
    for mount in container.at("volumeMounts").entries:
        for config_map in volumes.get(mount.at("name").text, ()):
            yield from _mounted(config_map, mount.at("mountPath").text, mount.at("subPath").text)


def _mounted(config_map: Slot, path: str, sub_path: str) -> Iterator[Mount]:
    keys = {item.at("path").text: item.at("key").text for item in config_map.at("items").entries}
    for name in config_map.at("name").scalars:
        if sub_path:
            yield Mount(str(name), path, keys.get(sub_path, sub_path))
        elif keys:
            yield from (Mount(str(name), posixpath.join(path, file), key) for file, key in keys.items())
        else:
            yield Mount(str(name), path)
