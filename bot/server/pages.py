"""HTML pages from the files in `html/`. Every value is escaped."""

import html
from importlib.resources import files
from string import Template

from aiohttp import web

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def page(name: str, status: int = 200, **values: object) -> web.Response:
    content = _template(name).substitute({key: html.escape(str(value)) for key, value in values.items()})
    text = _template("layout").substitute(content=content)
    return web.Response(status=status, text=text, content_type="text/html", headers=_HEADERS)


def _template(name: str) -> Template:
    return Template((files("bot.server") / "html" / f"{name}.html").read_text(encoding="utf-8"))
