"""Helm charts to text, with a source line and a condition on each piece."""
