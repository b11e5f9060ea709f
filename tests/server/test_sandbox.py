import os
import signal
import threading
import time

import psutil
import pytest

from bot.github.errors import CannotReview, TryLater, cause
from bot.server.sandbox import Sandbox
from tests.server.process import until


async def test_each_call_has_a_process_of_its_own():
    sandbox = Sandbox()
    assert len({await sandbox.run(os.getpid), await sandbox.run(os.getpid), os.getpid()}) == 3


async def test_an_analysis_that_never_ends_is_ended():
    await Sandbox().run(os.getpid)
    with pytest.raises(CannotReview, match=r"longer than the limit of 0\.5 seconds of processor time"):
        await Sandbox(seconds=0.5).run(sum, range(10**15))
    with pytest.raises(TryLater, match="too busy"):
        await Sandbox(stalled=0.5).run(signal.pause)
    helpers = [child for child in psutil.Process().children() if "forkserver" in " ".join(child.cmdline())]
    assert helpers
    until(lambda: not any(helper.children() for helper in helpers), "the process to end")


async def test_time_without_the_processor_does_not_count():
    assert await Sandbox(seconds=0.5).run(time.sleep, 1) is None


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux limits a process's memory")
async def test_an_analysis_past_the_memory_cap_is_ended():
    with pytest.raises(CannotReview, match="1024 MiB of memory"):
        await Sandbox().run(bytearray, 2**30)


@pytest.mark.parametrize(("number", "error"), [(signal.SIGSEGV, CannotReview), (signal.SIGTERM, TryLater)])
async def test_a_crash_is_final_and_a_signal_from_the_host_is_not(number, error):
    with pytest.raises(error):
        await Sandbox().run(signal.raise_signal, number)


@pytest.mark.parametrize("call", [(int, "private words"), (threading.Lock,)])
async def test_an_internal_error_is_kept_for_the_log_and_not_shown(call):
    with pytest.raises(RuntimeError, match="Traceback") as raised:
        await Sandbox().run(*call)
    assert cause(raised.value) == "rbac-bot met an internal error, which is in its log"
