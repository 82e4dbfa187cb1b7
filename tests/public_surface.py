"""Describes the installed package. Run it to rewrite public_surface.txt and docs/api.md."""

import argparse
import ast
import importlib
import inspect
import pkgutil
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tauboltz
from tauboltz._cli.parser import build_parser

SNAPSHOT = Path(__file__).with_suffix(".txt")
REFERENCE = Path(__file__).parents[1] / "docs" / "api.md"
PROTOCOLS = {"__array__", "__call__", "__float__", "__getitem__", "__iter__", "__len__"}
# Users get these from the package and never make one, so their constructors are free to change.
RESULTS = {
    *("Answers", "CloneCurves", "CouplingTensor", "Diagnosis", "Estimate", "Gradient", "History"),
    *("LearningCurves", "Memorization", "Model", "PerceptronFlow", "Stats", "Status"),
    *("Balancing", "Comparison"),
}
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Warns):\n((?:    .*\n|\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """A public name."""

    name: str
    signature: str = ""
    doc: str = ""
    members: tuple["Entry", ...] = ()
    bases: tuple[str, ...] = ()


def public_modules():
    names = [found.name for found in pkgutil.iter_modules(tauboltz.__path__)]
    public = [f"tauboltz.{name}" for name in sorted(names) if not name.startswith("_")]
    return [tauboltz, *map(importlib.import_module, public)]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("tauboltz")


def doc_of(thing):
    return inspect.cleandoc(thing.__doc__ or "")


def signature_of(function):
    """Leaves annotations out, since they print differently with each version of NumPy."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def attributes_of(kind):
    """Return the names that a class annotates, or that its methods set on an instance."""
    names = list(inspect.get_annotations(kind))
    for node in ast.walk(ast.parse(inspect.getsource(kind))):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                names.append(name)
    return names


def members_of(kind):
    """Includes what comes from the package's own base classes, but not from other libraries'."""
    found = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        found = dict.fromkeys(attributes_of(base)) | found | vars(base)
    for name, member in sorted(found.items()):
        if name.startswith("_") and name not in PROTOCOLS:
            continue
        function = getattr(member, "__func__", member)
        if inspect.isfunction(function):
            if is_ours(function):
                yield Entry(name, signature_of(function), doc_of(function))
        elif isinstance(member, property | cached_property):
            yield Entry(name, doc=doc_of(member))
        elif not re.fullmatch(r"set_\w+_request", name):  # scikit-learn adds these to a subclass.
            yield Entry(name)


def entries_of(module):
    for name in sorted(module.__all__):
        thing = getattr(module, name)
        if inspect.isclass(thing):
            signature = (
                signature_of(thing) if is_ours(thing.__init__) and name not in RESULTS else ""
            )
            if issubclass(thing, tuple):
                signature = signature_of(thing)
            bases = [base.__name__ for base in thing.__bases__ if base is not object]
            public = tuple(base for base in bases if not base.startswith("_"))
            yield Entry(name, signature, doc_of(thing), tuple(members_of(thing)), public)
        elif callable(thing):
            yield Entry(name, signature_of(thing), doc_of(thing))
        elif not inspect.ismodule(thing):
            yield Entry(name)


def options_of(parser):
    for action in parser._actions:
        words = [parser.prog, *(action.option_strings or [action.metavar])]
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from options_of(command)
            continue
        if action.nargs is not None:
            words.append(f"nargs={action.nargs}")
        if action.choices:
            words.append("{" + " ".join(action.choices) + "}")
        if action.default not in (None, argparse.SUPPRESS):
            words.append(f"default={action.default}")
        yield " ".join(words)


def snapshot():
    """Return a line for each public name and each option of the command line."""
    lines = []
    for module in public_modules():
        for entry in entries_of(module):
            name = f"{module.__name__}.{entry.name}"
            lines.append(" < ".join([name + entry.signature, *entry.bases]))
            lines += [f"{name}.{member.name}{member.signature}" for member in entry.members]
    return "\n".join([*lines, *options_of(build_parser())]) + "\n"


def markdown(doc):
    """Convert a Google-style docstring."""

    def section(match):
        items = re.split(r"\n    (?=\S)", "\n" + match[2])[1:]
        items = [" ".join(item.split()) for item in items]
        if match[1] == "Returns":
            return f"**Returns:** {' '.join(items)}\n\n"
        text = "\n".join(re.sub(r"^([\w*, ]+):", r"- `\1`:", item) for item in items)
        return f"**{match[1].replace('Args', 'Arguments')}**\n\n{text}\n\n"

    return SECTION.sub(section, doc + "\n").strip()


def describe(entry, neighbours):
    bases = [other for other in neighbours if other.name in entry.bases and other is not entry]
    yield f"### {entry.name}"
    if entry.signature:
        yield f"`{entry.name}{entry.signature}`"
    yield markdown(entry.doc)
    for base in bases:
        yield f"It also has all that [{base.name}](#{base.name.lower()}) has."
    for member in entry.members:
        if member.doc and not any(member in base.members for base in bases):
            yield f"**`{entry.name}.{member.name}{member.signature}`**: {markdown(member.doc)}"


def reference():
    """Return the text of docs/api.md."""
    modules = {module: list(entries_of(module)) for module in public_modules()}
    rows = ["| module | names |", "| --- | --- |"]
    parts = []
    for module, entries in modules.items():
        name, names = module.__name__, ", ".join(f"`{entry.name}`" for entry in entries)
        rows.append(f"| [{name}](#{name.replace('.', '')}) | {names} |")
        parts += [f"## {name}", markdown(doc_of(module))]
        parts += [part for entry in entries for part in describe(entry, entries)]
    origin = (
        "Built from the docstrings by `python tests/public_surface.py`. A class that is shown with "
        "no signature is not meant to be called: the package makes its instances."
    )
    return "\n\n".join(filter(None, ["# API reference", origin, "\n".join(rows), *parts])) + "\n"


if __name__ == "__main__":
    SNAPSHOT.write_text(snapshot(), encoding="utf-8")
    REFERENCE.write_text(reference(), encoding="utf-8")
