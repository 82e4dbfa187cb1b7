"""Includes and imports follow the layers of docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

import tauboltz as tb

ROOT = Path(__file__).parents[1]
CPP, PYTHON = ROOT / "cpp", ROOT / "python"

# A folder includes only itself and those before it.
LAYERS = ["base", "simd", "units", "models", "mcmc", "evaluate", "estimators", "train", "bindings"]
# Where a library's headers belong. xmmintrin.h is free: all of x86-64 has its control register.
HOMES = {r"pybind11/.*|Python\.h": "bindings", r"(?!xmm).*intrin\.h|arm_neon\.h": "simd"}

# Every other module of the package is the core.
ANALYSIS = {"inference", "overfitting", "plot", "simplicity"}
FRONT_ENDS = {"__main__", "_cli", "biology", "cdtau", "sklearn"}
OPEN_TO_ANALYSIS = {*tb.__all__, *ANALYSIS, "_axes", "_checks", "_types"}


def includes(text):
    return re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', text, re.MULTILINE)


def wrong_includes(layer, text):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for bracket, name in includes(text):
        folder = name.partition("/")[0]
        is_ours = bracket == '"' or folder in LAYERS
        is_astray = any(re.fullmatch(form, name) and layer != HOMES[form] for form in HOMES)
        if is_astray or (is_ours and (folder not in allowed or ".." in name)):
            yield name


def imports(package, text):
    """Yield the parts after `tauboltz.` of each name that is imported, or reached through it."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Import(names=names):
                found = [alias.name.split(".") for alias in names]
            case ast.ImportFrom(module=module, names=names, level=level):
                base = package[: len(package) + 1 - level] if level else ()
                found = [[*base, *(module or "").split("."), alias.name] for alias in names]
            case ast.Attribute(value=ast.Name(id="tb" | "tauboltz"), attr=name):
                found = [["tauboltz", name]]
            case _:
                continue
        for first, *rest in found:
            if first == "tauboltz" and rest:
                yield list(filter(None, rest))


def wrong_imports(path, text):
    own = path.parts[1].removesuffix(".py")
    for first, *rest in imports(path.parent.parts, text):
        if first == own or first.endswith("__"):
            continue
        if first in ANALYSIS and any(part.startswith("_") for part in rest):
            is_allowed = False
        elif own in ANALYSIS:
            is_allowed = first in OPEN_TO_ANALYSIS
        else:
            is_allowed = own in FRONT_ENDS or first not in ANALYSIS | FRONT_ENDS
        if not is_allowed:
            yield ".".join([first, *rest])


def private_attributes(text, contexts):
    return {
        node.attr
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, contexts)
        if node.attr.startswith("_") and not node.attr.endswith("__")
    }


def foreign_attributes(text):
    """Return the private attributes that the code uses but does not define."""
    defined = {*re.findall(r"def (\w+)", text), *private_attributes(text, ast.Store)}
    return private_attributes(text, ast.Load) - defined - {"_replace"}  # That of named tuples.


def sources(folder, pattern):
    found = {path.relative_to(folder): path.read_text("utf-8") for path in folder.rglob(pattern)}
    assert found
    return found


def test_a_folder_of_the_engine_includes_only_those_before_it():
    files = sources(CPP, "*.[ch]pp").items()
    assert [(path, n) for path, text in files for n in wrong_includes(path.parts[0], text)] == []


def test_the_kernels_use_no_library_code_that_the_linker_could_share_between_instruction_sets():
    files, reached, libraries = sources(CPP, "*.[ch]pp"), ["simd/kernels.cpp"], set()
    for name in reached:
        code = re.sub(r"//.*", "", files[Path(name)])
        assert re.findall(r"\bEigen\b|\bstd::(?!u?int\d+_t|size_t|ptrdiff_t)\w+", code) == [], name
        for bracket, header in includes(code):
            if bracket == "<":
                libraries.add(header)
            elif header not in reached:
                reached.append(header)
    assert "simd/vector.hpp" in reached
    assert libraries <= {"cstddef", "cstdint", "immintrin.h", "arm_neon.h"}


def test_analysis_imports_only_the_public_core_and_the_core_never_imports_it():
    files = sources(PYTHON, "*.py").items()
    assert [(path, name) for path, text in files for name in wrong_imports(path, text)] == []


@pytest.mark.parametrize("name", sorted(ANALYSIS))
def test_analysis_uses_no_private_attribute_of_the_core(name):
    files = sources(PYTHON / "tauboltz", "*.py").items()
    text = "\n".join(text for path, text in files if path.parts[0].removesuffix(".py") == name)
    assert foreign_attributes(text) == set()
    assert foreign_attributes(f"{text}\ndata._take(rows)") == {"_take"}


@pytest.mark.parametrize(
    ("layer", "line"),
    [
        ("units", '#include "models/rbm.hpp"'),
        ("units", "#include <models/rbm.hpp>"),
        ("units", '#include "base/../models/rbm.hpp"'),
        ("train", "#include <pybind11/numpy.h>"),
        ("mcmc", "#include <immintrin.h>"),
    ],
)
def test_an_include_against_the_layers_is_caught(layer, line):
    assert list(wrong_includes(layer, line))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("plot.py", "from tauboltz import RBM, _engine"),
        ("plot.py", "from tauboltz.inference._infer import infer"),
        ("inference/_infer.py", "from .._models import RBM"),
        ("inference/_infer.py", "tb._engine.Call"),
        ("_models/rbm.py", "def draw():\n    import tauboltz.plot"),
        ("_storage.py", "from . import sklearn"),
    ],
)
def test_an_import_against_the_layers_is_caught(path, line):
    assert list(wrong_imports(Path("tauboltz", path), line))
