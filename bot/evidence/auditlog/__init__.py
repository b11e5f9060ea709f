"""An API server's audit log as evidence.

`events` takes the events from a stream, `requests` works out what each asked of the authorizer, and `tally` counts
them. Only the callers use `files`, which opens the logs.
"""
