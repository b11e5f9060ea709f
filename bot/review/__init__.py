"""The flow from trees to a review."""
