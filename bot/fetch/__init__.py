"""Fetching the charts that a review asks for. The command, the App and the action share this."""
