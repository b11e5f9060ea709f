"""The fake GitHub is as strict as the real one."""

import pytest
from gidgethub import BadRequest

from tests.github.chart import ROLE, UNDOCUMENTED
from tests.github.fake import contract
from tests.github.fake.operations import OPERATIONS


def test_each_route_is_one_of_githubs():
    described = contract.rest().operations
    for name, operation in OPERATIONS.items():
        method, path, about = described[name]
        assert (operation.method, operation.path, str(operation.status) in about["responses"]) == (method, path, True)


def test_a_payload_is_checked():
    contract.webhooks()
    with pytest.raises(AssertionError, match="number"):
        contract.payload("pull_request", {"action": "opened", "number": "one"})


async def test_a_misspelt_field_is_noticed(hub, repo, remote):
    contract.rest()
    repo.pull(UNDOCUMENTED)
    await remote.github.post(f"{remote.api}/issues/1/comments", data={"body": "x", "bdoy": "x"})
    assert "bdoy" in hub.violations.pop()


async def test_one_bad_anchor_refuses_the_whole_review(hub, repo, remote):
    pull = repo.pull(UNDOCUMENTED)
    comments = [{"path": ROLE, "line": line, "side": "RIGHT", "body": "x"} for line in (12, 1)]
    review = {"commit_id": pull.head, "event": "COMMENT", "body": "x", "comments": comments}
    with pytest.raises(BadRequest):
        await remote.github.post(f"{remote.api}/pulls/1/reviews", data=review)
    assert (pull.inline, hub.violations.pop()) == ([], f"bad anchor {ROLE}:1-1")
