"""Everything that talks to GitHub: reading a pull request, publishing its review, answering commands."""
