"""Tokens, retries and rate limits, with the real client against the fake GitHub."""

import asyncio
import time

import aiohttp
import pytest
from gidgethub import BadRequest

from bot.github.client import TRIES, web_url
from bot.github.commands import Allowance
from bot.github.errors import ATTEMPTS, CannotReview, TryLater
from bot.github.events import Job
from bot.github.work import work
from tests.github.chart import CHART, UNDOCUMENTED, assert_one_review
from tests.github.fake.hub import Hub

MINT = ("POST", "apps/create-installation-access-token")


def review_job(pull, **fields):
    return Job("review", "guid", pull.repo.installation, pull.repo.name, pull.number, pull.head, **fields)


async def test_one_token_serves_until_github_rejects_it(hub, repo, remote):
    await asyncio.gather(*(remote.tip("main") for _ in range(5)))
    assert repo.requests.count(MINT) == 1
    hub.tokens.clear()
    assert await remote.tip("main") == repo.branches["main"]
    assert repo.requests.count(MINT) == 2


async def test_a_token_near_its_end_is_replaced_before_use(hub, repo, remote, monkeypatch):
    monkeypatch.setattr(hub, "token_life", 60)
    await remote.tip("main")
    await remote.tip("main")
    assert repo.requests == [MINT, ("GET", "git/get-ref")] * 2


@pytest.mark.parametrize("status", [500, 520])
async def test_a_read_is_retried_a_bounded_number_of_times(repo, remote, status):
    repo.trap("git/get-ref", status, times=2 * TRIES - 1)
    with pytest.raises(TryLater, match=str(status)):
        await remote.tip("main")
    assert await remote.tip("main") == repo.branches["main"]


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"retry-after": "30"}, "Slow down", 30),
        (403, {"retry-after": "90"}, "Slow down", 90),
        (403, {"x-ratelimit-remaining": "0"}, "API rate limit exceeded", 1000),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (429, {}, "Slow down", 60),
    ],
)
async def test_a_rate_limit_names_its_wait_and_stops_further_requests(repo, remote, status, headers, message, seconds):
    reset = {"x-ratelimit-reset": str(int(time.time()) + 1000)}
    repo.trap("git/get-ref", status, headers=headers | reset, message=message)
    for _ in range(2):
        with pytest.raises(TryLater) as raised:
            await remote.tip("main")
        assert seconds / 2 < raised.value.seconds <= seconds
    assert repo.requests.count(("GET", "git/get-ref")) == 1


async def test_a_missing_permission_is_not_a_rate_limit(repo, remote):
    del repo.permissions["contents"]
    with pytest.raises(BadRequest, match="not accessible"):
        await remote.tip("main")


async def test_the_token_is_not_sent_to_another_origin(hub, repo, remote):
    with pytest.raises(CannotReview, match="another host"):
        await remote.github.getitem(hub.api_url.replace("127.0.0.1", "localhost") + "/app")
    assert repo.requests == []


async def test_when_github_keeps_failing_the_last_attempt_fails_the_check(app, repo):
    pull = repo.pull(UNDOCUMENTED)
    repo.trap("git/get-tree", 502, times=2 * TRIES)
    for attempt, conclusion in (0, None), (ATTEMPTS - 1, "failure"):
        with pytest.raises(TryLater):
            await work(app, Allowance(), review_job(pull, attempt=attempt))
        assert pull.check["conclusion"] == conclusion
    assert "status 502" in pull.check["output"]["summary"]


async def test_an_api_with_no_path_prefix_as_on_github_com(tmp_path):
    with Hub(tmp_path, prefix="") as hub:
        pull = hub.repo(CHART).pull(UNDOCUMENTED)
        async with aiohttp.ClientSession() as session:
            await work(hub.app(session), Allowance(), review_job(pull))
    assert_one_review(pull)
    assert hub.violations == []


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.example.com:8443/api/v3", "https://api.example.com:8443"),
        ("https://api.example.ghe.com", "https://example.ghe.com"),
    ],
)
def test_web_url(api, site):
    assert web_url(api) == site
