"""Kubernetes objects, read from YAML into the model."""
