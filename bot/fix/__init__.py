"""Edits that remove unused permissions, document rules and separate roles."""
