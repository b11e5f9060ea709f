"""`python -m bot` starts the server. With arguments, it is the `rbac-bot` command."""

import sys

from bot.cli import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["serve"]))
