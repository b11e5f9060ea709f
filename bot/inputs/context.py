"""What a format is told besides the tree: the user's values, and the files that other formats have taken."""

from dataclasses import dataclass, field

from bot.model.charts import Charts
from bot.model.needs import ParseCache


@dataclass(frozen=True)
class Values:
    """What Helm is given besides the chart."""

    repository_files: tuple[str, ...] = ()  # paths in the tree, from the settings
    files: tuple[tuple[str, str], ...] = ()  # name and content
    sets: tuple[str, ...] = ()
    api_versions: tuple[str, ...] = ()
    release: str = "release"
    namespace: str = "default"
    charts: Charts = field(default_factory=Charts)  # those that the caller has fetched
    programs: bool = True  # whether a container may run source that is read, so that all of its arms matter
    cache: ParseCache | None = field(default=None, repr=False, compare=False)  # for installs that were read before


@dataclass
class Claims:
    """Files that are not plain manifests, because another format reads them. Any number of installs may claim one."""

    files: set[str] = field(default_factory=set)
    if_templated: set[str] = field(default_factory=set)  # without a template action, these are also plain manifests
