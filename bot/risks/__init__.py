"""What makes a grant dangerous, how far it reaches, and whether a change widens it."""
