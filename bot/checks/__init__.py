"""One pure function for each check."""
