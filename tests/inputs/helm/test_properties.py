"""Generated charts, against helm under every setting of their switches."""

from itertools import product

import pytest

from bot.base.conditions import holds
from tests.inputs.helm.generate import MODES, SWITCHES, generated_chart
from tests.inputs.helm.real import active_grants, grants, helm_grants, install

SETTINGS = [
    (*(f"{name}={on}" for name, on in zip(SWITCHES, positions, strict=True)), f"mode={mode}")
    for positions in product(("true", "false"), repeat=len(SWITCHES))
    for mode in MODES
]
FILES = generated_chart(range(60))


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    by_setting = {sets: helm_grants(folder, FILES, sets) for sets in SETTINGS}
    assert set().union(*by_setting.values())
    return by_setting


@pytest.mark.parametrize("sets", SETTINGS[::7])
def test_active_permissions_equal_helms(rendered, sets):
    assert active_grants(install(FILES, sets)) == rendered[sets]


def test_whatever_helm_can_render_is_listed(rendered):
    found = install(FILES)
    assert not found.unread
    assert set().union(*rendered.values()) - grants(found.permissions) == set()


def test_each_verb_is_on_its_line():
    permissions = list(install(FILES).permissions)
    assert permissions
    for held in permissions:
        assert held.verb in FILES[held.place.path].split("\n")[held.place.line - 1], held.place


def test_each_condition_holds_just_when_helm_renders_it(tmp_path):
    files = generated_chart(range(100, 160), plain=True)
    permissions = list(install(files).permissions)
    assert permissions
    for sets in SETTINGS[::5]:
        given = dict(entry.split("=") for entry in sets)
        setting = {f".Values.{name}": {None: given[name] == "true"} for name in SWITCHES}
        setting[".Values.mode"] = {mode: mode == given["mode"] for mode in MODES}
        assert grants(held for held in permissions if holds(held.condition, setting)) == helm_grants(
            tmp_path, files, sets
        )
