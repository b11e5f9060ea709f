"""What Go programs ask of the API server, read from their syntax alone.

`programs` is the entry point. It runs these stages, each of which builds on those above it:

    one file       syntax, lowering, scopes, conditions   source text to the small tree in `nodes`
    repository     modules, packages, names               what each import and name refers to
    one module     statics, generated, resources          static types, callees, and the resource of a type
    one program    summaries, reach, gates                the call graph, and the code that a setting switches on
    one value      flow, constants, objects, reads        where it comes from: which string, kind or client it is
    one call       calls, requests, bypasses, grants      the requests that it sends, or the doubt that it raises

Nothing is compiled and no dependency is read. The tables in data/ say what the libraries do.
"""
