"""Analysis in a process of its own, with a cap on processor time and memory. Nothing outlives the one call."""

import asyncio
import gc
import multiprocessing
import os
import resource
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from bot.evidence.languages import LANGUAGES
from bot.github.errors import CannotReview, TryLater
from bot.server.admission import Admission, expected_memory

SECONDS = 120  # of processor time, so that a busy host fails no review
STALLED_SECONDS = 1800  # by the clock
MEMORY_BYTES = 2**30  # for one analysis
SHARED_BYTES = 320 * 2**20  # for all that run at once

# Forking the server itself would copy its threads' locks, and spawning would repeat every import.
_context = multiprocessing.get_context("forkserver")
_LAZILY_IMPORTED = [
    "bot.inputs.kustomize.build",
    "bot.inputs.kustomize.install",
    "bot.review.old_gaps",
    "bot.usage.judge",
    *(language.load for language in LANGUAGES),
]
_context.set_forkserver_preload(["bot.cli", "bot.github.analysis", "bot.github.results", __name__, *_LAZILY_IMPORTED])


class Sandbox:
    def __init__(
        self,
        seconds: float = SECONDS,
        memory: int = MEMORY_BYTES,
        stalled: float = STALLED_SECONDS,
        shared_memory: int = SHARED_BYTES,
    ) -> None:
        self._seconds, self._memory, self._stalled = seconds, memory, stalled
        self._admission = Admission(shared_memory)

    async def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        async with self._admission.room_for(expected_memory(arguments)):
            ours, theirs = _context.Pipe()
            process = _context.Process(target=_serve, args=(theirs, self._seconds, self._memory), daemon=True)
            try:
                async with asyncio.timeout(self._stalled):
                    result, error = await asyncio.to_thread(_call, process, ours, theirs, (function, arguments))
            except TimeoutError:
                raise TryLater("the host was too busy to finish the analysis") from None
            finally:
                if process.is_alive():
                    process.kill()
        if process.exitcode == -signal.SIGPROF:
            raise CannotReview(
                f"the analysis took longer than the limit of {self._seconds:g} seconds of processor time"
            )
        if error:
            raise error
        return result


def _call(process: BaseProcess, ours: Connection, theirs: Connection, call: object) -> tuple[Any, Exception | None]:
    with ours:
        try:
            with theirs:
                process.start()
            ours.send(call)
            outcome: tuple[Any, Exception | None] = ours.recv()
        except (EOFError, OSError):
            if process.pid:
                process.join()
            if process.exitcode in (-signal.SIGSEGV, -signal.SIGABRT):
                return None, CannotReview("the analysis crashed, most likely at its memory limit")
            return None, TryLater("the analysis process was stopped")
    return outcome


def _serve(connection: Connection, seconds: float, memory: int) -> None:
    # Ctrl-C reaches the whole process group, and the server decides what to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # On a busy machine, answering GitHub comes first.
    os.nice(10)
    # The kernel ends the process, even inside a parser, and even if its server has died.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    limits = {resource.RLIMIT_AS: memory, resource.RLIMIT_CORE: 0}
    for limit, most in limits.items():
        with suppress(ValueError):  # macOS has no limit on address space
            resource.setrlimit(limit, (most, resource.getrlimit(limit)[1]))
    # Nearly all that an analysis allocates lives until its end, and what the imports made is shared.
    gc.freeze()
    gc.set_threshold(200_000, 50, 100)
    error: Exception
    try:
        function, arguments = connection.recv()
        connection.send((function(*arguments), None))
        return
    except MemoryError:
        error = CannotReview(f"the analysis needed more than the limit of {memory >> 20} MiB of memory")
    except Exception:
        error = RuntimeError(traceback.format_exc())
    with suppress(OSError):
        connection.send((None, error))
