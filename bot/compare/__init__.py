"""What changed between two revisions of an install."""
