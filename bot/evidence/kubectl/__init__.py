"""What the `kubectl` commands of a container ask of the API server.

- `shell` parses a script into simple commands, with tree-sitter's bash grammar.
- `calls` follows a container's command line into inline and mounted scripts, and finds the calls of `kubectl`.
- `arguments` splits one call into subcommand, flags and operands.
- `requests` turns that into needs and doubts, by the rows of `commands.yaml`, which `table` loads.
- `programs` is the entry point.
"""
