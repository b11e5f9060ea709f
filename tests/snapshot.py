"""Compare what people read with a stored copy. `UPDATE_SNAPSHOTS=1` rewrites the copies."""

import os
from pathlib import Path


def assert_snapshot(name, text):
    path = Path(__file__).parent / "snapshots" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
