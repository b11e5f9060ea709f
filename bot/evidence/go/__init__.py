"""What Go programs ask of the API server, read from their syntax alone.

`programs` is the entry point. It runs these stages, each of which builds on those above it:

    one file       syntax, recovery, lowering, scopes,    source text to the small tree in `nodes`
                   branches
    repository     modules, packages, api_packages        what each import and name refers to
    one module     statics, generated, resources          static types, callees, and the resource of a type
    one program    summaries, reach, subcommands          the call graph, and who gets to each part of it
    one value      flow, pointers, constants, objects,    where it comes from: which string, kind, path or client it is
                   owners, reads, api_paths
    one condition  conditions, inputs, sources, gates     what must be true for the program to get to a call
    one call       calls, requests, by_hand, grants,      the requests that it sends, or the doubt that it raises
                   bypasses, tokens, commands

Nothing is compiled, and no dependency's code is followed. The tables in data/ say what the libraries do.
"""
