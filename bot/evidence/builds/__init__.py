"""What the build files make of the programs: which binary has which name, and what each image starts.

`read.read_builds` is the entry point. `makefile`, `dockerfile` and `releasers` each read one kind of file, and `shell`
reads the commands in them. Nothing is run, so a piece of text that only a build could supply becomes a `*`.
"""
