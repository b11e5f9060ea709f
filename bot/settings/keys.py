"""The keys and values that the file may hold. scripts/settings_schema.py writes the JSON Schema from these."""

from typing import get_args

from bot.checks.registry import CHECKS
from bot.model.findings import SEVERITIES
from bot.settings.policy import Comments

CHECK_NAMES = tuple(check.name for check in CHECKS)
ONLY_EXCEPTIONS = tuple(check.name for check in CHECKS if not check.adjustable)
ACCEPTABLE = (*CHECK_NAMES, "unread")
KEYS = (
    "checks",
    "ignore",
    "values",
    "chart-sources",
    "programs",
    "explanations",
    "fail-on",
    "fail-on-unchecked",
    "comments",
    "accept",
    "exceptions",
)
REQUIRED_EXCEPTION_KEYS = ("check", "role", "reason")
EXCEPTION_KEYS = (*REQUIRED_EXCEPTION_KEYS, "resource", "verb", "subject")
LEVELS = (*SEVERITIES, "off")
EXPLANATIONS = ("required", "unless-used")
FAIL_ON = (*SEVERITIES, "never")
COMMENTS: tuple[str, ...] = get_args(Comments)
