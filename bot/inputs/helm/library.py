"""The parts of gotpl that we use: its parser and its Sprig functions. No other module imports it."""

from collections.abc import Callable
from functools import cache
from typing import Any

from gotpl.errors import TemplateSyntaxError
from gotpl.parse import nodes
from gotpl.parse.parser import parse_template
from gotpl.runtime.gofmt import sprintf
from gotpl.runtime.results import unwrap_function_result

__all__ = ["TemplateSyntaxError", "nodes", "parse_template", "sprig", "sprintf", "unwrap_function_result"]


@cache
def sprig() -> dict[str, Callable[..., Any]]:
    from gotpl.funcs.sprig import text_func_map

    return text_func_map()
