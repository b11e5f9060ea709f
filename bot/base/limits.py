"""Limits on what is read. But for those of fetching, they count bytes and steps, and not time."""

FILE_BYTES = 8 * 2**20
SEARCHED_BYTES = 64 * 2**20
ARCHIVE_BYTES = 64 * 2**20
ARCHIVE_FILES = 10_000
SUBCHARTS = 500
IGNORE_PATTERNS = 1_000
PATTERN_LENGTH = 500
INCLUDE_DEPTH = 60
TEMPLATE_BYTES = 2 * 2**20
TEMPLATE_ACTIONS = 30_000
TEMPLATE_STEPS = 1_000_000
OVERRUNS = 3
OUTPUT_BYTES = 16 * 2**20
RENDERINGS = 200
YAML_DEPTH = 100
YAML_NODES = 300_000
PERMISSIONS = 100_000
FETCH_INDEX_BYTES = 100 * 2**20
FETCH_REPLY_BYTES = 4 * 2**20
FETCH_BYTES = 64 * 2**20
FETCH_CHARTS = 200
FETCH_DEPTH = 5
FETCH_PAGES = 100
FETCH_REDIRECTS = 5
FETCH_REQUEST_SECONDS = 60
FETCH_SECONDS = 180
OVERLAY_DEPTH = 50
OVERLAY_STEPS = 2_000_000
LOG_OBSERVATIONS = 100_000
LOG_STRAY_LINES = 1_000
LOG_FIELD_VALUES = 10_000


class Unreadable(Exception):
    """A file cannot be read, or is past a limit. The message is the cause, as a user sees it."""

    def __init__(self, reason: str, line: int = 1, path: str | None = None) -> None:
        super().__init__(reason)
        self.line = line
        self.path = path  # when the cause lies in another file than the one being read


class PastLimit(Unreadable):
    """Nothing more of the file is read."""


class Budget:
    """The steps left for one template, over all of its renderings."""

    def __init__(self, overruns: int = 0) -> None:
        """`overruns` counts the chart's templates that ran out, so that many of them cannot add up to hours."""
        self.steps = self.left = TEMPLATE_STEPS if overruns < OVERRUNS else TEMPLATE_STEPS // 50

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise PastLimit(f"it takes more than the limit of {self.steps:,} steps")

    def allow_text(self, size: float) -> None:
        """Call this before building a string of that size."""
        if size > OUTPUT_BYTES:
            raise PastLimit(f"it builds text or a list larger than the limit of {OUTPUT_BYTES >> 20} MiB")
        self.spend(max(int(size), 0) >> 8)
