# App Engine standard. Its disk does not last, so set DATABASE_URL; see docs/service.md.
runtime: python311
entrypoint: python -m bot
instance_class: B4_1G

# Reviews run between requests, and only manual scaling keeps an instance up for that.
manual_scaling:
  instances: 1

env_variables:
  HOST: 0.0.0.0
