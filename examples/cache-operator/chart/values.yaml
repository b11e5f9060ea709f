image: cache-operator

debug:
  enabled: false
