"""The files of a repository at one revision."""
