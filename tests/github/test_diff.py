import pytest

from bot.github.diff import Diff, runs_of

PATCH = "@@ -1,4 +1,5 @@\n ---\r\n+a\x0cb\n c\u2028d\n-e\n+f\n g\n@@ -20 +21 @@\n-h\n\\ No newline at end of file\n+i"


@pytest.mark.parametrize(
    ("first", "last", "held"),
    [
        (1, 1, True),
        (1, 3, True),
        (4, 5, True),
        (21, 21, True),
        (3, 4, False),
        (6, 6, False),
        (5, 21, False),
        (3, 1, False),
    ],
)
def test_a_range_stays_in_one_hunk_and_crosses_no_deleted_line(first, last, held):
    assert Diff({"f": runs_of(PATCH)}).holds("f", first, last) == held


@pytest.mark.parametrize("patch", ["", "Binary files differ", "@@ -1,5 +1,5 @@\n cut short"])
def test_a_patch_that_is_absent_or_cut_offers_no_line(patch):
    assert runs_of(patch) == {}
