"""Opens audit logs, plain or gzip. This reads the disk, so it is for the callers of a review."""

import gzip
import zlib
from collections.abc import Sequence
from io import BufferedIOBase
from pathlib import Path

from bot.base import limits
from bot.base.limits import Unreadable
from bot.evidence.auditlog.events import events
from bot.evidence.auditlog.tally import Tally
from bot.model.observations import Log, Vocabulary

_GZIP = b"\x1f\x8b"
_NO_LOG = "this is no audit log: it holds no `audit.k8s.io/v1` event, as JSON lines or an `EventList`"


def read_log(paths: Sequence[Path], vocabulary: Vocabulary) -> Log:
    """Return the files as one log. Raises `Unreadable`, with the path, for one that cannot be used."""
    tally = Tally(vocabulary)
    for path in {path.resolve(): path for path in paths}.values():
        try:
            with path.open("rb") as file:
                _add(gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file, tally)
        except OSError as error:
            raise Unreadable(error.strerror or str(error), path=str(path)) from None
        except Unreadable as problem:
            raise Unreadable(str(problem), path=str(path)) from None
    if not tally.events:
        raise Unreadable(_NO_LOG, path=str(paths[0]))
    if not tally.requests:
        cause = "no request in it has an answer; the audit policy must not omit the stage `ResponseComplete`"
        raise Unreadable(cause, path=str(paths[0]))
    return tally.log()


def _add(stream: BufferedIOBase, tally: Tally) -> None:
    """An empty file is no fault: rotation leaves one."""
    events_before, passed_over_before = tally.events, tally.passed_over
    try:
        for event in events(stream):
            tally.add(event)
            if tally.events == events_before and tally.passed_over - passed_over_before > limits.LOG_STRAY_LINES:
                break
    except (EOFError, gzip.BadGzipFile, zlib.error):  # The archive is cut or damaged from here on.
        tally.passed_over += 1
    if tally.events == events_before and tally.passed_over > passed_over_before:
        raise Unreadable(_NO_LOG)
