import asyncio
import time

from bot.server.admission import PROCESS_BYTES, Admission, expected_memory
from bot.server.sandbox import Sandbox
from bot.trees.tree import Tree

MIB = 2**20


class Analyses:
    """Each runs from when it is admitted until the test ends it."""

    def __init__(self, memory):
        self.admission, self.tasks, self.running = Admission(memory), {}, set()

    async def start(self, **needs):
        for name, memory in needs.items():
            self.tasks[name] = asyncio.create_task(self._run(name, memory))
        return await self._settled()

    async def end(self, name):
        self.tasks[name].cancel()
        self.running.discard(name)
        return await self._settled()

    async def _run(self, name, memory):
        async with self.admission.room_for(memory):
            self.running.add(name)
            await asyncio.Event().wait()

    async def _settled(self):
        for _ in range(5):
            await asyncio.sleep(0)
        return self.running


async def test_as_many_run_as_fit():
    analyses = Analyses(100)
    assert await analyses.start(a=20, b=20, c=20, d=20, e=20, f=20) == set("abcde")
    assert await analyses.end("b") == set("acdef")


async def test_one_that_needs_more_than_there_is_runs_alone():
    analyses = Analyses(100)
    assert await analyses.start(small=10, huge=500, later=10) == {"small"}
    assert await analyses.end("small") == {"huge"}
    assert await analyses.end("huge") == {"later"}


async def test_a_small_one_passes_only_into_memory_that_the_waiting_one_leaves_over():
    analyses = Analyses(100)
    assert await analyses.start(first=40, large=70, small=20, second_small=20) == {"first", "small"}
    assert await analyses.end("first") == {"large", "small"}
    assert await analyses.end("small") == {"large", "second_small"}


async def test_one_that_gives_up_waiting_holds_nobody_back():
    analyses = Analyses(100)
    assert await analyses.start(first=50, large=100, small=50) == {"first"}
    assert await analyses.end("large") == {"first", "small"}


def tree_with(path, size=MIB):
    return Tree().edited({path: b" " * size})


def test_source_that_is_parsed_weighs_most():
    source, manifest = (expected_memory([tree_with(path)]) for path in ("main.go", "role.yaml"))
    assert source > manifest > PROCESS_BYTES
    assert expected_memory([tree_with("vendor/example.com/api/v1/types.go")]) == manifest
    assert expected_memory([tree_with("main_test.go"), Tree(tree_with("main.go").entries)]) == PROCESS_BYTES
    assert expected_memory(["words", (tree_with("main.go"), tree_with("main.go"))]) == source


def period(_):
    start = time.time()
    time.sleep(0.2)
    return start, time.time()


async def test_the_sandbox_runs_two_large_analyses_one_after_the_other():
    large = tree_with("main.go")
    sandbox = Sandbox(shared_memory=2 * expected_memory([large]) - 1)
    first, second = await asyncio.gather(sandbox.run(period, large), sandbox.run(period, large))
    assert first[1] <= second[0]
