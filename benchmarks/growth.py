"""How an audit's time and memory grow with ten times the rules, switches, charts and source files."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import RBAC_BOT, interleaved

EXAMPLE = Path(__file__).parent.parent / "examples/cache-operator"


def _append(path: Path, parts: list[str]) -> None:
    path.write_text(path.read_text() + "".join(parts))


def _rule(number: int) -> str:
    return f"  # Serve tenant {number}.\n  - apiGroups: [tenants.io]\n    resources: [t{number}s]\n    verbs: [get]\n"


def rules(folder: Path, size: int) -> None:
    _append(folder / "chart/templates/role.yaml", [_rule(n) for n in range(size)])


def switches(folder: Path, size: int) -> None:
    guarded = [f"{{{{- if .Values.s{n} }}}}\n{_rule(n)}{{{{- end }}}}\n" for n in range(size)]
    _append(folder / "chart/templates/role.yaml", guarded)
    _append(folder / "chart/values.yaml", [f"s{n}: {n % 2 == 0}\n" for n in range(size)])


def charts(folder: Path, size: int) -> None:
    for n in range(size - 1):
        shutil.copytree(folder / "chart", folder / f"chart{n}")


def sources(folder: Path, size: int) -> None:
    text = (folder / "src/restart.rs").read_text()
    for n in range(size):
        (folder / f"src/part{n}.rs").write_text("".join(text.replace("count_running", f"f{n}_{k}") for k in range(10)))
    _append(folder / "src/main.rs", [f"mod part{n};\n" for n in range(size)])


def main() -> None:
    cases: dict[Callable[[Path, int], None], int] = {rules: 200, switches: 200, charts: 20, sources: 100}
    for grow, small in cases.items():
        with tempfile.TemporaryDirectory() as home:
            commands = {}
            for size in (small, small * 10):
                folder = shutil.copytree(EXAMPLE, Path(home, str(size)))
                grow(folder, size)
                commands[f"{size:5} {grow.__name__}"] = [RBAC_BOT, "audit", "--repo", str(folder)]
            for name, cost in interleaved(commands, rounds=3).items():
                print(f"{name:22}{cost}")


if __name__ == "__main__":
    main()
