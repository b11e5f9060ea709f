web: env HOST=0.0.0.0 python -m bot
