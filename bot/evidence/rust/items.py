"""The declarations of one file, less its tests."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from bot.evidence.rust import attributes
from bot.evidence.rust.budget import Budget
from bot.evidence.rust.expressions import Lowering
from bot.evidence.rust.grammar import children, parse, path_of, text, type_of
from bot.evidence.rust.ir import Alias, Expr, Function, Impl, Items, Mod, Path, Struct, Type, no_items

_NESTING = 12
_GENERIC_NODES = ("type_parameter", "const_parameter")
_MAY_SEND = re.compile(rb"async|await|Api|Controller|watch")
# As in `lazy_static! { static ref NAME: T = ..; }`, and the macros of libraries that do the same.
_CONSTANT = re.compile(rb"[({]\s*(?:pub\S* )?(?:static ref )?([A-Z][A-Z0-9_]*\s*:[^=;]+=[^;]*?);?\s*[)}]")


def read_items(source: bytes, budget: Budget) -> Items:
    root = parse(source, budget)
    return _items([root] if root.is_error else children(root), Lowering(source, budget), 0)


def _items(nodes: Sequence[Node], file: Lowering, depth: int) -> Items:
    items = no_items()
    written: list[str] = []
    for node in nodes:
        if node.type == "inner_attribute_item" and attributes.is_test([text(node)]):
            return no_items()
        if node.type == "attribute_item":
            written.append(text(node))
            continue
        if node.is_error or depth > _NESTING:
            items.broken.append(file.opaque(node))
        elif not attributes.is_test(written):
            _add(items, node, written, file, depth)
        written = []
    return items


def _add(items: Items, node: Node, written: list[str], file: Lowering, depth: int) -> None:
    """Add one declaration to `items`. `written` holds the attributes above it."""
    kind, field = node.type, node.child_by_field_name
    name = text(field("name"))
    if kind == "use_declaration":
        items.uses.extend(_uses(field("argument"), ()))
    elif kind == "extern_crate_declaration" and field("alias"):
        items.uses.append((text(field("alias")), (name,)))
    elif kind == "mod_item":
        inner = _items(children(field("body")), file, depth + 1) if field("body") else None
        path = attributes.settings(written).get("path")
        items.mods.append(Mod(name, node.start_point[0] + 1, inner, path, attributes.features(written)))
    elif kind in ("function_item", "function_signature_item", "const_item", "static_item"):
        items.functions.append(_function(node, attributes.features(written), file, depth))
    elif kind in ("struct_item", "enum_item"):
        items.structs.extend(_structs(node, written))
    elif kind == "type_item":
        items.aliases.append(Alias(name, _generics(node), type_of(field("type"))))
    elif kind in ("impl_item", "trait_item"):
        _add_impl(items, node, attributes.features(written), file, depth)
    elif kind in ("macro_definition", "macro_invocation", "expression_statement"):
        _add_macro(items, node.named_children[0] if kind == "expression_statement" else node, file, depth)


def _add_impl(items: Items, node: Node, features: tuple[str, ...], file: Lowering, depth: int) -> None:
    """Add an `impl` block or a trait. Its `cfg` features apply to each of its functions."""
    field = node.child_by_field_name
    inner = _items(children(field("body")), file, depth + 1)
    functions = tuple(function._replace(features=function.features + features) for function in inner.functions)
    target = type_of(field("type")) if node.type == "impl_item" else None
    trait_name = field("trait") or field("name")
    trait = type_of(trait_name) if trait_name else None
    items.impls.append(Impl(target, trait, _generics(node), functions, tuple(inner.aliases)))
    items.macros.extend(inner.macros)
    items.broken.extend(inner.broken)


def _add_macro(items: Items, node: Node, file: Lowering, depth: int) -> None:
    """Add a macro as opaque code. One that may bring in another file counts as code that could not be parsed."""
    macro = file.opaque(node)._replace(name=text(node.child_by_field_name("name")))
    words = macro.type.path
    includes_source = words[:1] == ("include",) and b"OUT_DIR" not in (node.text or b"")
    if includes_source or "mod" in words:
        items.broken.append(macro)
    else:
        items.macros.append(macro)
    if node.type == "macro_invocation" and (constant := _CONSTANT.fullmatch(node.named_children[-1].text or b"")):
        declaration = b"const %b;" % constant[1]
        found = _items(children(parse(declaration, file.budget)), Lowering(declaration, file.budget), depth + 1)
        items.functions.extend(function._replace(line=macro.line) for function in found.functions)


def _function(node: Node, features: tuple[str, ...], file: Lowering, depth: int) -> Function:
    field = node.child_by_field_name
    lowering = Lowering(file.source, file.budget, depth=depth * 8)
    constant = node.type in ("const_item", "static_item")
    written = field("value" if constant else "body")
    body = lowering.expr(written) if written else None
    if body and node.has_error:  # the parser may have put a call where none is looked for
        body = Expr("block", (lowering.opaque(node), body))
    parameters = []
    for parameter in children(field("parameters")):
        if parameter.type == "self_parameter":
            parameters.append((Expr("bind", name="self"), Type(("Self",))))
        elif parameter.type == "parameter":
            pattern = lowering.pattern(parameter)
            parameters.append((pattern.parts[0], pattern.type))
    return Function(
        name=text(field("name")),
        line=node.start_point[0] + 1,
        body=body,
        returns=type_of(field("type" if constant else "return_type")),
        parameters=tuple(parameters),
        generics=_generics(node),
        constant=constant,
        may_send=bool(_MAY_SEND.search(file.source, node.start_byte, node.end_byte)),
        features=features,
        inner=_items(lowering.declared, file, depth + 1) if lowering.declared else None,
    )


def _structs(node: Node, written: list[str]) -> Iterator[Struct]:
    """Yield the struct or enum, and then the type that `CustomResource` derives from it, if any."""
    name, body = text(node.child_by_field_name("name")), node.child_by_field_name("body")
    generics = _generics(node)
    variants = tuple(_variant(variant, generics) for variant in children(body) if variant.type == "enum_variant")
    parent = attributes.inherited(written)
    fields = () if node.type == "enum_item" else _fields(body)
    inherits = Type(parent) if parent else None
    struct = Struct(name, generics, fields, variants, inherits=inherits, options=_options(body))
    yield struct._replace(command=attributes.is_command(written), decoded=attributes.is_decoded(written))
    if derived := attributes.custom_resource(name, written):
        yield Struct(derived[0], fields=(("spec", Type((name,))),), resource=derived[1:])


def _variant(node: Node, generics: tuple[str, ...]) -> Struct:
    body = node.child_by_field_name("body")
    return Struct(text(node.child_by_field_name("name")), generics, _fields(body), options=_options(body))


def _options(body: Node | None) -> tuple[tuple[str, str], ...]:
    """Return the fields that have attributes of clap's, each with those."""
    found, written = [], ""
    for node in children(body):
        if node.type == "attribute_item":
            written += text(node) if attributes.is_option(text(node)) else ""
            continue
        if written and node.type == "field_declaration":
            found.append((text(node.child_by_field_name("name")), written))
        written = ""
    return tuple(found)


def _fields(body: Node | None) -> tuple[tuple[str, Type], ...]:
    if body and body.type == "ordered_field_declaration_list":
        return tuple((str(at), type_of(node)) for at, node in enumerate(body.children_by_field_name("type")))
    return tuple(
        (text(node.child_by_field_name("name")), type_of(node.child_by_field_name("type")))
        for node in children(body)
        if node.type == "field_declaration"
    )


def _generics(node: Node) -> tuple[str, ...]:
    declared = children(node.child_by_field_name("type_parameters"))
    return tuple(text(one.child_by_field_name("name")) for one in declared if one.type in _GENERIC_NODES)


def _uses(node: Node | None, prefix: Path) -> Iterator[tuple[str, Path]]:
    """Yield each name that a `use` brings in, with its full path. The name of a glob is "*"."""
    todo = [(node, prefix)]
    for node, prefix in todo:
        if node is None:
            continue
        field = node.child_by_field_name
        if node.type == "use_list":
            todo += [(child, prefix) for child in children(node)]
        elif node.type == "scoped_use_list":
            todo.append((field("list"), (*prefix, *path_of(field("path")))[:40]))
        elif node.type == "use_wildcard":
            yield "*", (*prefix, *path_of(node.named_child(0) if node.named_child_count else None))
        else:
            path = (*prefix, *path_of(field("path") if node.type == "use_as_clause" else node))
            path = path[:-1] if path[-1:] == ("self",) else path
            if path:
                yield text(field("alias")) or path[-1], path
