"""The parts of gotpl that we use: its parser and its Sprig functions. No other module imports it."""

import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec, module_from_spec
from typing import Any


def _defer(package: str) -> None:
    """Make a package's modules importable, and run its `__init__` only once one of its own names is asked for."""
    spec = None if package in sys.modules else find_spec(package)
    if spec is None or spec.loader is None:
        return
    module, loader = module_from_spec(spec), spec.loader

    def run_init(name: str) -> Any:
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = run_init
    sys.modules[package] = module


# These import gotpl's own renderers, which we never use and which would take a tenth of a small review.
_defer("gotpl")
_defer("gotpl.runtime")

from gotpl.errors import TemplateSyntaxError  # noqa: E402
from gotpl.parse import nodes  # noqa: E402
from gotpl.parse.parser import parse_template  # noqa: E402
from gotpl.runtime.gofmt import sprintf  # noqa: E402
from gotpl.runtime.results import unwrap_function_result  # noqa: E402

__all__ = ["TemplateSyntaxError", "nodes", "parse_template", "sprig", "sprintf", "unwrap_function_result"]


@cache
def sprig() -> dict[str, Callable[..., Any]]:
    from gotpl.funcs.sprig import text_func_map

    return text_func_map()
