"""Kustomize, evaluated with the source line of every value.

- `nodes`: YAML as plain data that is never changed in place, so overlays share what they do not patch.
- `files`: a tree's resource and patch files, each parsed once.
- `kustomization` (with `fields`): one kustomization file, as what it lists and the steps that it takes.
- `resources`, `selectors`: an object with its earlier names, and how a step picks objects.
- `patches` (with `merge` and `json_patch`), `transformers`, `replacements`: the steps.
- `references`: the names that follow a renamed object, and `vars`.
- `build`: all of it in kustomize's order. `install` reads the model from the result, and `format` finds the installs.
"""
