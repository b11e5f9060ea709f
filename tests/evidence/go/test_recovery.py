"""Syntax that the grammar lacks loses its expression, and not its file."""

import pytest

from bot.evidence.go.recovery import ATTEMPTS
from tests.evidence.go.module import operator, summary
from tests.evidence.go.test_rows import sent
from tests.evidence.repository import program_of

CLEAN = "func clean(c client.Client, o client.Object) { c.Delete(nil, o) }"


@pytest.mark.parametrize(
    "body",
    [
        "_ = new(map[string]bool{}); _ = new([]string); _ = new(len(key.Name) + 1)",
        "_ = new(struct{}{}); _ = new(map[string]interface{}); _ = new([]int{1}); _ = new(func() {})",
        "size := widget.Size ?? fallback",
        "kit.Sort(names, one => one.Name)",
        "if enabled ?? fallback {\n_ = 1\n}",
    ],
)
def test_code_around_unknown_syntax_is_read_without_a_doubt(body):
    assert sent(f"{body}\nr.Delete(ctx, &corev1.Pod{{}})") == "delete pods"


def test_new_of_a_value_is_that_value():
    assert sent("r.Delete(ctx, new(corev1.Pod{})); _ = new([]int{1})") == "delete pods"


def test_a_generic_method_is_read():
    items = "func (r *Reconciler) drop[T client.Object](it T) { r.Delete(nil, it) }"
    assert sent("r.drop(&corev1.Pod{})", items=items) == "delete pods"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("it := first ?? second\nr.Delete(ctx, it)", "? delete *"),
        ("run := clean ?? other", "? delete *"),
        ("it := r.Client ?? other", "? * *"),
        ("it := kubekit.Run ?? other", "? * *"),
        ("it := find().Sync ?? other", "? * *"),
    ],
)
def test_what_the_lost_expression_names_is_doubted(body, expected):
    assert sent(body, items=CLEAN) == expected


def test_lost_code_that_is_not_reached_raises_no_doubt():
    assert sent("", items="func spare(c client.Client) {\nit := c ?? other\n}") == ""


def test_lines_stay_true_after_lost_code():
    files = operator("kit.Sum(first ??\nsecond)\nr.Delete(ctx, &corev1.Pod{})")
    (need,) = program_of(files).needs
    assert files["cmd/main.go"].split("\n")[need.site.line - 1] == need.site.text == "r.Delete(ctx, &corev1.Pod{})"


@pytest.mark.parametrize("body", ["{", "size := first ?? second\n" * (ATTEMPTS + 1)])
def test_a_file_that_cannot_be_mended_is_doubted_whole(body):
    assert summary(operator(body)).endswith("? * *")
