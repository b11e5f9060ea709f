"""The repository's Go packages, parsed when first asked for, and what each name in them refers to."""

import functools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from bot.base.limits import Unreadable
from bot.evidence.go import nodes as go
from bot.evidence.go.modules import Module, read_module
from bot.evidence.go.syntax import package_name, parse
from bot.model.needs import ParseCache, Site
from bot.model.results import reused
from bot.trees.inputs import VENDORED
from bot.trees.tree import Tree, decode

_NOT_BUILT = re.compile(r"_test\.go$|(?:^|/)(?:testdata/|[_.])")
_NOT_SHIPPED = re.compile(r"(?:^|/)(?:tests?|e2e|testing|hack|docs|scripts)(?:/|$)")
_SITE_WIDTH = 160
_RECENT_FILES = 32


@dataclass(eq=False)
class SourceFile:
    """A parsed file, at its place in the repository."""

    path: str
    file: go.File = field(repr=False)
    package: "Package" = field(repr=False)
    workspace: "Workspace" = field(repr=False)

    @functools.cached_property
    def imports(self) -> dict[str, str]:
        """Return the imported paths, by the names that the file may use for them."""
        guessed: dict[str, str] = {}
        known: dict[str, str] = {}
        for alias, path in self.file.imports:
            if alias:
                known[alias] = path
                continue
            guessed.update(dict.fromkeys(_likely_names(path), path))
            package = self.workspace.package(path)
            known[package.name if package else path.rpartition("/")[2]] = path
        return guessed | known

    def site(self, span: go.Span) -> Site:
        """Return the place of some code, with its text cut to one short line."""
        try:
            text = self.workspace.read_recent(self.path)[span.start : min(span.end, span.start + 4 * _SITE_WIDTH)]
        except Unreadable:
            text = b""
        words = " ".join(text.decode(errors="replace").split())
        return Site(self.path, span.line, words if len(words) <= _SITE_WIDTH else words[: _SITE_WIDTH - 1] + "…")


class Func(NamedTuple):
    """A function, with the file that declares it."""

    function: go.Function
    source: SourceFile


class Global(NamedTuple):
    """A package's variable or constant, with the file that declares it."""

    variable: go.Variable
    source: SourceFile


class Named(NamedTuple):
    """A declared type, or any name in a package outside the repository. The language's own have no package."""

    package: str
    name: str

    def __str__(self) -> str:
        return f"{self.package}.{self.name}"


Symbol: TypeAlias = list[Func] | Global | Named  # build tags allow a function to be declared more than once


@dataclass(eq=False, repr=False)
class Package:
    """The files of one folder, and what they declare. `path` is the import path."""

    path: str
    folder: str
    name: str = ""
    sources: list[SourceFile] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)
    types: dict[str, tuple[go.TypeDeclaration, SourceFile]] = field(default_factory=dict)
    methods: dict[str, dict[str, list[Func]]] = field(default_factory=dict)
    inits: list[Func] = field(default_factory=list)  # run on import

    @property
    def entry(self) -> list[Func]:
        """Return the declarations of `func main`."""
        main = self.symbols.get("main")
        return main if isinstance(main, list) else []

    def imported_paths(self) -> Iterator[str]:
        """Yield the path of each import in each file."""
        for source in self.sources:
            for _, path in source.file.imports:
                yield path

    def add(self, source: SourceFile) -> None:
        self.sources.append(source)
        self.name = self.name or source.file.package
        for name, declaration in source.file.types.items():
            self.types[name] = declaration, source
            self.symbols[name] = Named(self.path, name)
        self.symbols.update((name, Global(variable, source)) for name, variable in source.file.globals.items())
        for function in source.file.functions:
            func = Func(function, source)
            if function.receiver:
                self.methods.setdefault(function.receiver, {}).setdefault(function.name, []).append(func)
            elif function.name == "init":
                self.inits.append(func)
            elif function.name and isinstance(same := self.symbols.setdefault(function.name, []), list):
                same.append(func)


class Workspace:
    """Every Go module of one tree. Tests and vendored code are left out."""

    def __init__(self, tree: Tree, cache: ParseCache) -> None:
        self.tree, self._cache = tree, cache
        self._files: dict[str, list[str]] = {}
        self._modules: dict[str, Module] = {}
        self._packages: dict[str, Package | None] = {}
        self._imports = functools.cache(self._find_imports)
        self._named = functools.cache(Named)
        self.read_recent = functools.lru_cache(_RECENT_FILES)(tree.read)  # A tree may unpack a file for each read.
        self.size = 0  # of the source, in bytes
        for path in tree.paths:
            if path.endswith((".go", "go.mod")) and not VENDORED.search(path) and not _NOT_BUILT.search(path):
                folder, name = posixpath.split(path)
                if name != "go.mod":
                    self._files.setdefault(folder, []).append(path)
                    self.size += tree.entries[path].size
                elif module := read_module(folder, decode(self._content(path))):
                    self._modules[folder] = module
        self._folders = {imported: it for it in self._files if (imported := self._import_path(it))}
        self.module_file = posixpath.join(min(self._modules, default=""), "go.mod")

    def module_of(self, folder: str) -> Module | None:
        """Return the module of the nearest go.mod at or above a folder."""
        while folder and folder not in self._modules:
            folder = posixpath.dirname(folder)
        return self._modules.get(folder)

    def _import_path(self, folder: str) -> str | None:
        module = self.module_of(folder)
        return module and f"{module.path}/{folder[len(module.folder) :].lstrip('/')}".rstrip("/")

    def _content(self, path: str) -> bytes:
        try:
            return self.tree.read(path)
        except Unreadable:
            return b""

    def mains(self) -> Iterator[tuple[Package, Module]]:
        """Yield each `package main` that is shipped, with its module."""
        for path, folder in self._folders.items():
            if not _NOT_SHIPPED.search(folder) and self._is_main(folder):
                package, module = self.package(path), self.module_of(folder)
                if package and module and package.entry:
                    yield package, module

    def _is_main(self, folder: str) -> bool:
        """A file with no build constraint is in every build, so all the others must have its package's name."""
        for path in self._files[folder]:
            content = self._content(path)
            name = package_name(content)
            if name == "main":
                return True
            if name and b"go:build" not in content and b"+build" not in content:
                break
        return False

    def _parsed(self, path: str) -> go.File:
        try:
            blob = self.tree.entries[self.tree.resolve(path) or path].blob
            file = self._cache.get(blob)
            if not isinstance(file, go.File):
                file = self._cache[blob] = parse(self.tree.read(path))
        except (Unreadable, KeyError) as error:
            return go.File(fault=(1, str(error) if isinstance(error, Unreadable) else "it is a broken link"))
        return file

    def package(self, path: str) -> Package | None:
        """Return the package at an import path. None outside the repository, and for a generated client."""
        if path not in self._packages:
            self._packages[path] = self._load(path) if path in self._folders else None
        return self._packages[path]

    def _load(self, path: str) -> Package | None:
        package = Package(path, self._folders[path])
        for name in self._files[package.folder]:
            file = self._parsed(name)
            if file.generated_client:  # the tables know its shape
                return None
            if file.package or file.fault:
                package.add(SourceFile(name, file, package, self))
        return package

    def imported_by(self, main: Package) -> list[Package]:
        """Return `main` and the repository's packages that it imports, directly or not."""
        found, seen = [main], {main.path}
        for package in found:
            for path in package.imported_paths():
                if path not in seen and (imported := self.package(path)):
                    found.append(imported)
                seen.add(path)
        return found

    def fingerprint(self, main: Package) -> str | None:
        """Return a digest of the source of `main` and of all that it imports. What did not change is not parsed."""
        paths, seen = [main.path], {main.path}
        files: list[str] = []
        for path in paths:
            files += self._files[self._folders[path]]
            for imported in self._imports(path):
                if imported in self._folders and imported not in seen:
                    seen.add(imported)
                    paths.append(imported)
        return self.tree.fingerprint(files)

    def _find_imports(self, path: str) -> list[str]:
        def read() -> list[str]:
            package = self.package(path)
            return list(dict.fromkeys(package.imported_paths())) if package else []

        return reused(self._cache, "imports", self.tree.fingerprint(self._files[self._folders[path]]), (), read)

    def symbol(self, expr: go.Expr, source: SourceFile) -> Symbol | None:
        """Return what `name` or `package.Name` refers to. None for any other expression."""
        if isinstance(expr, go.Name):
            return source.package.symbols.get(expr.name) or self._dot_imported(expr.name, source)
        if isinstance(expr, go.Select) and isinstance(expr.operand, go.Name):
            path = source.imports.get(expr.operand.name)
            if path and expr.operand.name not in source.package.symbols:
                package = self.package(path)
                return (package and package.symbols.get(expr.name)) or self._named(path, expr.name)
        return None

    def _dot_imported(self, name: str, source: SourceFile) -> Symbol:
        """Return what a name that the package lacks means: one from an `import . "path"`, or the language's own."""
        outside = ""
        if "." in source.imports and name[:1].isupper():
            for path in (path for alias, path in source.file.imports if alias == "."):
                package = self.package(path)
                if package and name in package.symbols:
                    return package.symbols[name]
                outside = outside if package else path
        return self._named(outside, name)


def _likely_names(path: str) -> list[str]:
    """Return what a package may be called, which can differ from its folder: `yaml.v3`, `go-redis/v9`, `nats.go`."""
    last = re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2]
    return [re.sub(r"\W", "", last), *re.split(r"[-.]", last)]
