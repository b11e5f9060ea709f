"""A tree's files, read into installs."""
