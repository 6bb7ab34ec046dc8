"""Makes the text of the API's reference from the docstrings, without importing the package."""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe

MODULES = [
    "ticklease",
    "ticklease.django",
    "ticklease.django.gunicorn",
    "ticklease.asgi",
    "ticklease.celery",
    "ticklease.opentelemetry",
    "ticklease.prometheus",
    "ticklease.pytest_plugin",
]

INTRODUCTION = """\
<!-- Generated from the docstrings by `make generate`. DO NOT EDIT. -->

# Python API reference

This page lists every public name. [ticklease for Python](python.md) shows how they are used.

`ticklease.aio` has the classes and functions of `ticklease`, with the same arguments. There, await
each call that waits, and give `async` functions as work. [asyncio](python.md#asyncio) lists the
other differences.
"""
MAX_SIGNATURE = 100


def reference(folder: Path) -> str:
    """Give the page, for the package that is in this folder."""
    package = griffe.load("ticklease", search_paths=[folder], allow_inspection=False)
    modules = [package.modules_collection[name] for name in MODULES]
    contents = "\n".join(
        f"| [`{module.path}`](#{anchor(module.path)}) | "
        + ", ".join(f"[`{name}`](#{anchor(f'{module.path}.{name}')})" for name in exports(module))
        + " |"
        for module in modules
    )
    blocks = [INTRODUCTION.strip(), f"| Module | Names |\n|---|---|\n{contents}"]
    for module in modules:
        blocks += [f"## `{module.path}`", *prose(module)]
        for name in exports(module):
            blocks += [f"### `{module.path}.{name}`", *describe(final(module[name]))]
    return "\n\n".join(blocks) + "\n"


def anchor(heading: str) -> str:
    """Name a heading as GitHub does."""
    return heading.lower().replace(".", "")


def exports(module: griffe.Module) -> list[str]:
    """List the names in `__all__`: the functions, then the classes, then the errors."""
    names = map(str, module.exports or [])
    return sorted(names, key=lambda name: (name.endswith("Error"), name[0].isupper(), name))


def final(member: griffe.Object | griffe.Alias) -> griffe.Object:
    """Follow an import to what it names."""
    return member.final_target if isinstance(member, griffe.Alias) else member


def describe(thing: griffe.Object) -> Iterator[str]:
    """Give the paragraphs about a function, a class or a type's alias."""
    if isinstance(thing, griffe.Function):
        yield signature(thing.name, thing)
    elif isinstance(thing, griffe.Attribute) and thing.value is not None:
        yield f"```python\n{thing.name} = {thing.value}\n```"
    elif isinstance(thing, griffe.Class) and is_made_by_users(thing):
        yield signature(thing.name, thing["__init__"])
    yield from prose(thing)
    if isinstance(thing, griffe.Class):
        yield from members(thing)


def is_made_by_users(kind: griffe.Class) -> bool:
    """Tell it from a constructor that has a docstring."""
    return "__init__" in kind.members and kind["__init__"].has_docstring


def members(kind: griffe.Class) -> Iterator[str]:
    """Give a table of the attributes, then each method. Those of a public base are left to it."""
    if is_made_by_users(kind):
        yield from prose(kind["__init__"])
    bases = [base for base in kind.resolved_bases if base.name in exports(kind.package)]
    for base in bases:
        yield f"It extends [`{base.name}`](#{anchor(f'ticklease.{base.name}')})."
    inherited = {name for base in bases for name in base.all_members} - set(kind.members)
    public = {
        name: final(member)
        for name, member in kind.all_members.items()
        if not name.startswith("_") and name not in inherited
    }
    rows = [
        f"| `{name}` | {cell(type_or_value(member))} | {cell(' '.join(prose(member)))} |"
        for name, member in public.items()
        if isinstance(member, griffe.Attribute)
    ]
    if rows:
        yield "\n".join(["| Attribute | Type or value | Meaning |", "|---|---|---|", *rows])
    for name, member in public.items():
        if isinstance(member, griffe.Function):
            yield from (f"#### `{kind.name}.{name}`", signature(name, member), *prose(member))


def type_or_value(attribute: griffe.Attribute) -> str:
    """Give an attribute's type, with a private alias spelled out, or else its value."""
    shown = str(attribute.annotation or attribute.value)
    if shown.startswith("_") and shown in attribute.module.attributes:
        shown = str(attribute.module[shown].value)
    return f"`{shown}`"


def cell(text: str) -> str:
    """Fit text into a table."""
    return " ".join(text.split()).replace("|", r"\|")


def signature(name: str, function: griffe.Function) -> str:
    """Give a block of code, on one line if it fits."""
    stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
    parts: list[str] = []
    for parameter in function.parameters:
        if parameter.name in ("self", "cls"):
            continue
        is_keyword = parameter.kind is griffe.ParameterKind.keyword_only
        if is_keyword and not any(part.startswith("*") for part in parts):
            parts.append("*")
        star = stars.get(parameter.kind or griffe.ParameterKind.positional_or_keyword, "")
        default = "" if star or parameter.default is None else f" = {parameter.default}"
        parts.append(f"{star}{parameter.name}: {parameter.annotation}{default}")
    start = f"async {name}(" if "async" in function.labels else f"{name}("
    end = ")" if function.name == "__init__" else f") -> {function.returns}"
    if any(str(one.value).endswith("asynccontextmanager") for one in function.decorators):
        start, end = f"{name}(", end.replace("AsyncIterator", "AbstractAsyncContextManager")
    line = start + ", ".join(parts) + end
    if len(line) > MAX_SIGNATURE:
        line = "\n".join([start, *(f"    {part}," for part in parts), end])
    return f"```python\n{line}\n```"


def prose(thing: griffe.Object) -> Iterator[str]:
    """Give the paragraphs of a docstring, with its arguments and its errors as lists."""
    for paragraph in thing.docstring.value.split("\n\n") if thing.docstring else []:
        title, _, rest = paragraph.partition("\n")
        if title in ("Args:", "Raises:"):
            lead = "Raises " if title == "Raises:" else ""
            items = re.findall(r"^    (\S+): (.*(?:\n {8}.*)*)", rest, re.M)
            yield "\n".join(f"- {lead}`{name}`: {' '.join(text.split())}" for name, text in items)
        else:
            yield paragraph
