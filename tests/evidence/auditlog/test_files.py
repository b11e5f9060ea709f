import codecs
import gzip
import json

import pytest

from bot.base import limits
from bot.base.limits import Unreadable
from bot.evidence.auditlog.files import read_log
from bot.model.observations import Vocabulary
from tests.evidence.auditlog.logs import event, lines

NAMES = Vocabulary(accounts=frozenset({"op"}))
EVENTS = [event("get", "pods", name="a"), event("get", "pods", name="b", time="10:05:00"), event("list", "nodes")]
AS_LIST = {"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "metadata": {}, "items": EVENTS}
LARGE = {"responseObject": {"items": [{"data": "x" * 1000}] * 2000}}


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{index}.log" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(paths, NAMES)

    return read


def counts(log):
    return {f"{found.request.grant.verb} {found.request.grant.target}": found.count for found in log.observations}


LAYOUTS = {
    "lines": lines(EVENTS),
    "no last line end": lines(EVENTS).rstrip(),
    "CRLF and blank lines": "\r\n" + lines(EVENTS).replace("\n", "\r\n\r\n"),
    "BOM": codecs.BOM_UTF8 + lines(EVENTS).encode(),
    "gzip": gzip.compress(lines(EVENTS).encode()),
    "list": json.dumps(AS_LIST),
    "a list on each line": lines(AS_LIST | {"items": [one]} for one in EVENTS),
    "indented list": json.dumps(AS_LIST, indent=2, sort_keys=True),
    "indented list with a BOM": codecs.BOM_UTF8 + json.dumps(AS_LIST, indent=2).encode(),
    "indented list in gzip": gzip.compress(json.dumps(AS_LIST, indent=2).encode()),
    "indented events": "\n".join(json.dumps(one, indent=2) for one in EVENTS),
    "array": json.dumps(EVENTS, indent=2),
    "a very long event": lines([EVENTS[0] | LARGE, *EVENTS[1:]]),
    "a very long list": json.dumps(AS_LIST | {"items": [one | LARGE for one in EVENTS]}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same(read, layout):
    log = read(LAYOUTS[layout])
    assert (counts(log), log.passed_over, log.span.seconds) == ({"get pods": 2, "list nodes": 1}, 0, 300)


STRAYS = {
    "cut": lines(EVENTS)[:70],
    "text": "I0105 10:00:00 started",
    "other JSON": '{"level": "info"}',
    "a number": "3",
    "deep": "[" * 100_000,
    "cut and long": json.dumps(EVENTS[0] | LARGE)[:-50],
    "a field of another type": json.dumps(EVENTS[0] | {"objectRef": {"resource": "pods", "name": ["a"]}}),
    "no time": json.dumps(EVENTS[0] | {"requestReceivedTimestamp": "noon"}),
}


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize("position", [0, 1, 3])
def test_a_stray_line_is_counted_and_costs_no_other(read, stray, position):
    log = read(f"{lines(EVENTS[:position])}{STRAYS[stray]}\n{lines(EVENTS[position:])}")
    assert (counts(log), log.passed_over) == ({"get pods": 2, "list nodes": 1}, 1)


def test_a_cut_list_keeps_its_whole_events(read):
    log = read(json.dumps(AS_LIST, indent=1)[:-60])
    assert (counts(log), log.passed_over) == ({"get pods": 2}, 1)


def test_a_cut_archive_keeps_what_came_before(read):
    log = read(gzip.compress(lines(event("get", "pods") for _ in range(5000)).encode())[:-200])
    assert 4000 < counts(log)["get pods"] < 5000
    assert log.passed_over == 1


@pytest.mark.parametrize(
    "content",
    ["", "kind: Policy\n", '{"kind": "PodList", "items": [{"kind": "Pod"}]}', b"\x1f\x8bnot gzip", b"\x00\xff" * 9000],
    ids=["empty", "YAML", "another list", "broken archive", "binary"],
)
def test_what_is_no_audit_log_is_refused(read, content):
    with pytest.raises(Unreadable, match="this is no audit log"):
        read(content)


def test_one_wrong_file_among_several_is_named_and_an_empty_one_is_no_fault(read):
    assert read("", lines(EVENTS)).requests == 3
    with pytest.raises(Unreadable) as caught:
        read(lines(EVENTS), "hello\n")
    assert caught.value.path.endswith("1.log")


def test_a_request_counts_once_whatever_its_stages_and_files(read):
    watch, get = event("watch", "pods"), event("get", "pods")
    received = [{**one, "stage": "RequestReceived", "annotations": {}} for one in (watch, get)]
    still_open = event("watch", "pods", stage="ResponseStarted")
    log = read(lines([watch, get]), lines([*received, watch | {"stage": "ResponseStarted"}, still_open]))
    assert counts(log) == {"watch pods": 2, "get pods": 1}


def test_a_log_with_no_answers_names_the_policy(read):
    with pytest.raises(Unreadable, match="ResponseComplete"):
        read(lines([event("get", "pods", stage="RequestReceived")]))


def test_names_that_no_install_tells_apart_are_one_observation(read):
    log = read(lines(event("get", "pods", name=f"pod-{index}", namespace=f"test-{index}") for index in range(50)))
    assert [found.count for found in log.observations] == [50]


def test_too_many_different_requests_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "LOG_OBSERVATIONS", 2)
    assert len(read(lines(EVENTS)).observations) == 2
    with pytest.raises(Unreadable, match="limit of 2 different requests"):
        read(lines([*EVENTS, event("get", "secrets")]))


def test_utf_16_is_refused_and_not_read_in_part(read):
    with pytest.raises(Unreadable, match="save it as UTF-8"):
        read(lines(EVENTS).encode("utf-16"))
