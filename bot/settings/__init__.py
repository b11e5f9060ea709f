"""What a team has decided in `.github/rbac-bot.yml`."""
