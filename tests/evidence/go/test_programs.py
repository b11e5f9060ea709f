"""Which files make a program, what it is called, the parse cache and the limits."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.evidence.go import nodes as go
from bot.evidence.go import packages, programs, syntax
from bot.evidence.source import read_source
from tests.evidence.go.module import go_mod, operator, summary
from tests.evidence.repository import doubts_of, needs_of, program_of, tree_of

POD = "r.Create(ctx, &corev1.Pod{})"
HEAD = 'package main\nimport ("sigs.k8s.io/controller-runtime/pkg/client"; corev1 "k8s.io/api/core/v1")\n'
DELETES = HEAD + "func init() { var c client.Client; c.Delete(nil, &corev1.Pod{}) }\n"


def main_with(verb):
    return HEAD + f"func main() {{ var c client.Client; c.{verb}(nil, &corev1.Pod{{}}) }}\n"


def programs_of(files, cache=None):
    return read_source(tree_of(files), {} if cache is None else cache).programs


@pytest.mark.parametrize(
    "files",
    [
        {"cmd/main_test.go": DELETES},
        {"cmd/tool.go": "//go:build ignore\n\n" + DELETES},
        {"test/e2e/main.go": main_with("Delete")},
        {"hack/main.go": main_with("Delete")},
        {"cmd/testdata/main.go": main_with("Delete")},
        {"vendor/example.org/kit/main.go": main_with("Delete")},
    ],
)
def test_code_that_is_not_shipped_is_left_out(files):
    assert summary(operator(POD) | files) == "create pods"


def test_code_for_any_platform_counts():
    assert summary(operator(POD) | {"cmd/a.go": "//go:build linux\n\n" + DELETES}) == "create pods; delete pods"


@pytest.mark.parametrize("start", ["\ufeff", "/*\npackage comment\n*/\n", "\n\n// A licence.\n"])
def test_files_as_people_save_them(start):
    files = operator(POD, runtime="v0.99.0")
    saved = {path: text.replace("\n", "\r\n") for path, text in files.items()}
    program = program_of(saved | {"cmd/main.go": start + saved["cmd/main.go"], "go.mod": "\ufeff" + saved["go.mod"]})
    assert (needs_of(program), program.doubts, len(program.newer_libraries)) == ("create pods", (), 1)


def test_each_program_has_only_the_code_that_it_reaches():
    files = {"go.mod": go_mod()}
    for name, verb in (("api", "Create"), ("reaper", "Delete")):
        files[f"cmd/{name}/main.go"] = "package main\nfunc main() { run() }\n"
        files[f"cmd/{name}/run.go"] = main_with(verb).replace("main()", "run()")
    assert {it.names: needs_of(it) for it in programs_of(files)} == {
        ("api",): "create pods",
        ("reaper",): "delete pods",
    }


def test_a_second_module_of_the_repository_is_followed():
    files = {
        "cmd/go.mod": "module example.com/binary\n",
        "cmd/main.go": 'package main\nimport _ "example.com/widget-operator/lib"\nfunc main() {}\n',
        "go.mod": go_mod(),
        "lib/lib.go": DELETES.replace("package main", "package lib"),
    }
    assert summary(files) == "delete pods"


def test_a_program_has_the_name_that_go_build_gives_it():
    files = {"go.mod": "module example.com/widgets/v2\n", "main.go": "package main\nfunc main() {}\n"}
    files["cmd/wop/main.go"] = main_with("Create")
    assert {(it.folder, it.names, it.inert) for it in programs_of(files)} == {
        ("", ("widgets",), True),
        ("cmd/wop", ("wop",), False),
    }


def test_a_second_push_parses_only_what_changed(monkeypatch):
    cache, parsed = {}, []
    programs_of(operator(POD), cache)
    cache = pickle.loads(pickle.dumps(cache))
    monkeypatch.setattr(packages, "parse", lambda content: parsed.append(content) or syntax.parse(content))
    assert programs_of(operator(POD), cache) == (first := programs_of(operator(POD), cache))
    assert (needs_of(first[0]), parsed) == ("create pods", [])
    changed = operator("r.Delete(ctx, widget)")
    assert needs_of(programs_of(changed, cache)[0]) == "delete example.com/widgets"
    assert parsed == [changed["cmd/main.go"].encode()]


def test_new_with_a_value_is_valid_go():
    assert summary(operator(f"_ = new(int32(3) + 1); {POD}")) == "create pods"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("package main\nfunc f( {\n", "it is not valid Go"),
        (f"package main\nvar a = {'f(' * 500}{')' * 500}\n", "it nests deeper than 100 levels"),
        (f"package main\nvar a = b{'.c()' * 500}\n", "it nests deeper than 100 levels"),
    ],
    ids=["broken", "nested", "chained"],
)
def test_a_file_that_cannot_be_read_is_a_doubt(text, why):
    cache = {}
    (program,) = programs_of(operator(POD) | {"cmd/odd.go": text}, cache)
    assert [doubt.why for doubt in program.doubts] == [f"`cmd/odd.go` was not read, as {why}"]
    assert pickle.loads(pickle.dumps(cache)).keys() == cache.keys()


def test_a_long_chain_of_values_ends_in_a_need_or_a_doubt():
    chain = "".join(f"var a{number} = a{number + 1}\n" for number in range(6000)) + "var a6000 = &corev1.Pod{}"
    assert summary(operator("r.Create(ctx, a0)", chain)) in ("create pods", "? create *")


def test_source_past_the_limit_is_not_parsed():
    cache = {}
    (program,) = programs_of(operator(POD) | {f"{name}/a.go": "/" * 6 * 2**20 for name in "abc"}, cache)
    assert program.notice == "Usage is unknown, as the Go source is larger than the limit of 16 MiB."
    assert not any(isinstance(entry, go.File) for entry in cache.values())
    assert program.needs == ()


def test_a_program_past_its_steps_keeps_every_grant(monkeypatch):
    monkeypatch.setattr(programs, "PROGRAM_STEPS", 1)
    program = program_of(operator(f"{POD}; r.Delete(ctx, widget)"))
    assert "* *" in doubts_of(program)
    assert "limit of 1 steps" in program.notice


def test_matching_interfaces_counts_against_the_steps(monkeypatch):
    monkeypatch.setattr(programs, "PROGRAM_STEPS", 50)
    items = "".join(f"type I{n} interface{{ Do() }}\ntype T{n} int\nfunc (T{n}) Do() {{}}\n" for n in range(10))
    program = program_of(operator("".join(f"I{n}(T{n}(0)).Do()\n" for n in range(10)) + POD, items))
    assert (program.needs, doubts_of(program)) == ((), "* *")
    assert "limit of 50 steps" in program.notice


def test_a_string_that_keeps_doubling_is_not_built():
    body = 's0 := "git"\n' + "".join(f"s{n + 1} := s{n} + s{n}; exec.Command(s{n})\n" for n in range(60))
    assert doubts_of(program_of(operator(POD + "\n" + body))) == "* *"


def test_programs_past_the_steps_of_the_repository_are_not_read(monkeypatch):
    monkeypatch.setattr(programs, "REPOSITORY_STEPS", 1)
    first, second = programs_of({"go.mod": go_mod(), "a/a.go": main_with("Create"), "b/b.go": main_with("Delete")})
    assert (needs_of(first), needs_of(second), doubts_of(second)) == ("create pods", "", "* *")
    assert "limit of 1 steps" in second.notice


PIECES = [*"(){}[].,;*&=:\n", ":=", "...", "func", "type", "struct", "interface", "if", "else", "switch", "case", "for"]
PIECES += ["range", "return", "var", "map", "chan", "<-", "r", "ctx", "widget", "T", "Get", "Create", "nil", '"a"', "1"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join), st.booleans())
def test_any_text_in_another_file_leaves_a_request_in_place(text, in_function):
    odd = f"package main\nfunc init() {{ {text} }}\n" if in_function else f"package main\n{text}\n"
    assert "create pods" in summary(operator(POD) | {"cmd/odd.go": odd})
