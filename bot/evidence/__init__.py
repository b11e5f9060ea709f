"""What the source code needs."""
