"""The data that the layers pass on: RBAC objects, needs, usage, comparisons and findings."""
