"""`sensitive-access`: the holder can reach other workloads' secrets, shells or traffic."""

from collections.abc import Iterator

from bot.checks.check import Check
from bot.model.comparison import Comparison
from bot.model.findings import Finding
from bot.risks.findings import table_findings


def sensitive_access(comparison: Comparison) -> Iterator[Finding]:
    """The rows are in bot/risks/risks.toml."""
    return table_findings(comparison, CHECK.name)


CHECK = Check("sensitive-access", sensitive_access, severity=None)
