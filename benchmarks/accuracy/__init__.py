"""Accuracy on public repositories at pinned commits. docs/figures.md describes the cases."""
