"""Log lines that carry the delivery id, and no secret."""

import logging
import re
from contextvars import ContextVar

delivery: ContextVar[str] = ContextVar("delivery", default="-")

_SECRET = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|\bgh[opsur]_[\w.-]+"
    r"|\beyJ[\w-]+\.[\w-]+\.[\w-]*"
    r"|(?<=://)[^/\s:@]*:[^/\s]+(?=@)",
    re.DOTALL,
)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")


class Formatter(logging.Formatter):
    """Later lines of a record are indented, so that quoted text cannot pass for a record of its own."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s [%(delivery)s] %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record.delivery = delivery.get()
        line = _SECRET.sub("[hidden]", super().format(record))
        return _CONTROL.sub("?", line).replace("\n", "\n    ")


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    # DBOS adds a handler of its own to a logger that has none.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
