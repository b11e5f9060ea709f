"""The calls that run away from the event loop. Only plain data goes in and comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.fix.plan import Fix, fix
from bot.github.audit_logs import ClusterRun, with_logs
from bot.inputs.context import Values
from bot.model.charts import Charts
from bot.model.needs import ParseCache
from bot.model.result import Review
from bot.review.flow import Options, audit, review
from bot.settings.file import read_settings
from bot.settings.policy import Settings
from bot.trees.tree import Tree


@dataclass(frozen=True)
class Reviewed:
    review: Review = field(default_factory=Review)
    settings: Settings = field(default_factory=Settings)

    @property
    def passed(self) -> bool:
        return not self.review.fails(self.settings.fail_on)


def review_trees(base: Tree, head: Tree, tip: Tree, run: ClusterRun, charts: Charts, cache: ParseCache) -> Reviewed:
    """Settings come from the base branch's tip, so a pull request cannot excuse itself."""
    settings = read_settings(tip)
    options = Options(settings=settings, values=replace(run.values, charts=charts))
    if run.logs:
        options = with_logs(options, run.logs, (base, head))
    return Reviewed(review(base, head, options, cache), settings)


def audit_tree(head: Tree, tip: Tree, paths: Sequence[str], charts: Charts, cache: ParseCache) -> Review:
    return audit(head, _options(tip, charts), paths, cache)


def fix_tree(
    head: Tree, tip: Tree, paths: Sequence[str], copies_follow: bool, charts: Charts, cache: ParseCache
) -> Fix:
    return fix(head, _options(tip, charts), paths=paths, cache=cache, copies_follow=copies_follow)


def _options(tip: Tree, charts: Charts) -> Options:
    return Options(settings=read_settings(tip), values=Values(charts=charts))
