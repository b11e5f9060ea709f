"""What programs need, set against what their accounts are granted.

`judge` is the entry point. It works outwards from the pod:

- `programs`: which program a container runs.
- `accounts`: what runs under each ServiceAccount.
- `users`: who uses each role, with their `requests` and the roles that they bind (`binds`).
- `verdicts`: whether each permission is used, unused or unknown. `reasons` has the sentences.
- `gaps`: which requests are not allowed, given each account's `access` and the `companions` of its chart.
"""
