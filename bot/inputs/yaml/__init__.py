"""YAML that remembers where it was written."""
