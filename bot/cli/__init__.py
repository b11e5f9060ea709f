"""The `rbac-bot` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from bot.base.prose import printable
from bot.cli.startup import deferred_dataclass_methods


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 clean, 1 findings or something unread, 2 a wrong call or input."""
    with deferred_dataclass_methods():
        from bot.cli.arguments import UsageError, parser
    try:
        options = parser().parse_args(arguments)
        if options.command == "serve":
            from bot.server.main import serve

            return serve()
        if sys.stdout is None:
            raise UsageError("standard output is closed, so there is nowhere to print the report")
        gc.set_threshold(200_000, 50, 100)  # Nearly all that a run allocates lives until its end.
        atexit.register(gc.freeze)
        with deferred_dataclass_methods():
            from bot.cli.commands import run

            return run(options)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (UsageError, OSError) as error:
        print(f"rbac-bot: {printable(str(error))}", file=sys.stderr)
        return 2
    except Exception as error:
        if os.environ.get("RBAC_BOT_DEBUG"):
            raise
        cause = printable(f"{type(error).__name__}: {error}")
        print(f"rbac-bot: internal error ({cause}). Set RBAC_BOT_DEBUG=1 for the details.", file=sys.stderr)
        return 2
