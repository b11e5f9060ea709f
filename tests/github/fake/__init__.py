"""A GitHub on loopback, backed by real git and checked against GitHub's own descriptions."""
