"""Roles, bindings and permissions: reading, covering and comparing them."""
