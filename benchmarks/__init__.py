"""Measurements. docs/figures.md has their commands and results."""
